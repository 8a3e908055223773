import math

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

import evtools as ev
from tests.metrics.samples import samples


def by_pairs(y, weight, *scores):
    """DeLong's estimate of the first AUC minus any second, from every pair of rows."""
    wins = sum(
        sign * (np.sign(p[y][:, None] - p[~y]) + 1) / 2 for sign, p in zip((1, -1), scores, strict=False)
    )
    a, b = weight[y] / weight[y].sum(), weight[~y] / weight[~y].sum()
    value = a @ wins @ b
    parts = ((a, wins @ b), (b, a @ wins))
    return value, math.sqrt(sum(((w * (v - value)) ** 2).sum() * len(w) / (len(w) - 1) for w, v in parts))


@given(samples().filter(lambda sample: 1 < sample.y.sum() < len(sample.y) - 1))
def test_the_interval_and_the_paired_test_match_a_count_of_all_pairs(sample):
    y, p, other = sample.y, sample.p, np.roll(sample.p, 1) + sample.p
    auc, error = by_pairs(y, sample.weight, p)
    ours = ev.metrics.roc_auc(y, p, confidence=0.9, **sample.options)
    ends = np.clip(auc + error * stats.norm.ppf([0.05, 0.95]), 0, 1)
    assert (ours.value, ours.low, ours.high) == pytest.approx((auc, *ends))

    gap, error = by_pairs(y, sample.weight, p, other)
    ours = ev.metrics.roc_auc_difference(y, p, other, **sample.options)
    assert (ours.value, ours.standard_error) == pytest.approx((gap, error))
    if error > 1e-9:
        assert ours.p_value == pytest.approx(2 * stats.norm.sf(abs(gap / error)))


def test_hanley_and_mcneils_ratings():
    # Radiology 143 (1982), table 1. Stata's roctab gives the area 0.8932 and DeLong's error 0.0307.
    counts = [33, 6, 6, 11, 2, 3, 2, 2, 11, 33]
    ours = ev.metrics.roc_auc(np.repeat([0] * 5 + [1] * 5, counts), np.repeat([1, 2, 3, 4, 5] * 2, counts))
    assert (ours.value, ours.standard_error, ours.low, ours.high) == pytest.approx(
        (0.8932, 0.0307, 0.83295, 0.95339), abs=5e-5
    )


def test_equal_rankings_do_not_differ_and_one_positive_gives_no_interval():
    y, p = [1, 0, 1, 0, 0], np.array([5, 4, 3, 2, 1])
    same = ev.metrics.roc_auc_difference(y, p, np.exp(p))
    assert (same.value, same.low, same.high, same.p_value) == (0, 0, 0, 1)
    assert repr(ev.metrics.roc_auc([1, 0, 0], [2, 3, 1])) == "0.5000 (too few rows for an interval)"
