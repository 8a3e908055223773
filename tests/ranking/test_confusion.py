import math

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

import evtools as ev
from evtools import ConfusionMatrix


def test_rates():
    matrix = ConfusionMatrix(tp=1, fp=1, fn=8, tn=90)
    rates = (matrix.precision, matrix.tpr, matrix.fpr, matrix.prior, matrix.share, matrix.lift)
    assert rates == pytest.approx((1 / 2, 1 / 9, 1 / 91, 0.09, 0.02, 50 / 9))


def test_an_undefined_rate_is_nan():
    assert math.isnan(ConfusionMatrix(tp=0, fp=0, fn=1, tn=1).precision)


def test_from_rates_is_the_matrix_of_one_customer():
    matrix = ConfusionMatrix.from_rates(tpr=0.8, fpr=0.1, prior=0.25)
    assert (matrix.tp, matrix.fp, matrix.fn, matrix.tn) == pytest.approx((0.2, 0.075, 0.05, 0.675))


def test_from_labels_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, guess, weight = rng.choice(["stay", "go"], 200), rng.choice(["stay", "go"], 200), rng.random(200)
    matrix = ConfusionMatrix.from_labels(truth, guess, pos_label="go", sample_weight=weight)
    expected = confusion_matrix(truth, guess, labels=["go", "stay"], sample_weight=weight).ravel()
    assert [matrix.tp, matrix.fn, matrix.fp, matrix.tn] == pytest.approx(expected)


def test_from_labels_honours_prior_and_population():
    matrix = ConfusionMatrix.from_labels([1, 1, 0, 0], [1, 0, 0, 0], prior=0.25, population=80)
    assert matrix == ConfusionMatrix(tp=10, fp=0, fn=10, tn=60)


@pytest.mark.parametrize(
    ("truth", "positive"), [(["a", "b", "b"], "a"), ([0, 1, 1], 0), (["yes", "no", "no"], None)]
)
def test_a_mask_means_targeted_whatever_the_labels(truth, positive):
    matrix = ConfusionMatrix.from_labels(truth, np.array([True, False, False]), pos_label=positive)
    assert matrix == ConfusionMatrix(tp=1, fp=0, fn=0, tn=2)


def test_dropped_rows_are_counted():
    matrix = ConfusionMatrix.from_labels([1, 0, 1], [0, 0, None], drop_missing=True)
    assert (matrix.fn, matrix.tn, matrix.dropped) == (1, 1, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ConfusionMatrix(tp=-1, fp=0, fn=0, tn=3), "tp must be a finite count"),
        (lambda: ConfusionMatrix(tp=0, fp=0, fn=0, tn=0), "all zero"),
        (lambda: ConfusionMatrix.from_rates(tpr=80, fpr=0.1, prior=0.5), "tpr must lie between 0 and 1"),
        (lambda: ConfusionMatrix.from_rates(tpr=1, fpr=0.1, prior=2), "prior must lie between 0 and 1"),
        (lambda: ConfusionMatrix.from_labels([1, 0], [0.9, 0.2]), "y_pred has 0.9 in row 0"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ev.InputError, match=message):
        call()
