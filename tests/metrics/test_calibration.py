import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression

import evtools as ev
from tests.metrics.samples import samples


@given(samples())
def test_the_table_is_scikit_learns_with_wilsons_interval(sample):
    table = ev.metrics.calibration(sample.y, sample.p).to_frame()
    assert_allclose([table["observed"], table["predicted"]], calibration_curve(sample.y, sample.p, n_bins=10))
    for row in table.itertuples():
        ends = stats.binomtest(round(row.observed * row.rows), row.rows).proportion_ci(method="wilson")
        assert (row.low, row.high) == pytest.approx(tuple(ends))


@given(samples(), st.sampled_from(["uniform", "quantile"]), st.integers(1, 12))
def test_bins_hold_the_weighted_rows_between_their_edges_and_never_split_a_tie(sample, strategy, bins):
    found = ev.metrics.calibration(sample.y, sample.p, bins=bins, strategy=strategy, **sample.options)
    table, weight = found.to_frame(), sample.weight / sample.weight.sum()
    members = table["up_to"].to_numpy().searchsorted(sample.p)
    sums = [np.bincount(members, each * weight) for each in (1, sample.p, sample.y)]
    assert len(table) <= bins
    assert table["rows"].tolist() == np.bincount(members).tolist()
    assert_allclose([table["share"], table["predicted"], table["observed"]], [sums[0], *(sums[1:] / sums[0])])
    assert found.error == pytest.approx(np.abs(sums[1] - sums[2]).sum())
    assert ((table["low"] <= table["observed"]) & (table["observed"] <= table["high"])).all()


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_probability_of_one_joins_the_last_bin_and_an_edge_the_bin_below(kind):
    table = ev.metrics.calibration([0, 0, 1, 0, 1, 1], kind([0, 0.1, 0.25, 0.3, 0.95, 1])).to_frame()
    assert table[["up_to", "rows"]].to_numpy().tolist() == [[0.1, 2], [0.3, 2], [1, 2]]


def test_quantile_bins_are_equal():
    p = np.arange(100) / 1000
    assert ev.metrics.calibration(p > 0.09, p, strategy="quantile").to_frame()["rows"].tolist() == [10] * 10


@given(samples())
def test_isotonic_recalibration_is_scikit_learns(sample):
    scores, new = 10 * sample.p - 4, np.linspace(-5, 7, 97)
    peer = IsotonicRegression(out_of_bounds="clip").fit(scores, sample.y, sample_weight=sample.weight)
    ours = pickle.loads(pickle.dumps(ev.metrics.isotonic(sample.y, scores, **sample.options)))
    assert_allclose(ours.probability([*scores, *new]), peer.predict([*scores, *new]), atol=1e-9)


def test_the_prior_correction_undoes_down_sampling():
    # A segment with 10 positives in 100; the training set kept one negative in nine.
    assert ev.metrics.correct_prior(10 / 20, trained_prior=0.5, prior=0.1) == pytest.approx(10 / 100)
    assert ev.metrics.correct_prior(
        "p", trained_prior=0.2, prior=0.7, data={"p": [0, 0.2, 1]}
    ) == pytest.approx([0, 0.7, 1])


@settings(max_examples=50)
@given(samples())
def test_with_one_price_for_all_trust_is_the_break_even_cutoff_against_the_best(sample):
    offer = ev.CostBenefit(tp=0.3, fp=-0.1, fn=-0.4, tn=0.2)
    curve = ev.profit_curve(sample.y, sample.p, offer, **sample.options)
    trusted, best = curve.at(threshold=0.3), curve.best()
    trust = ev.metrics.calibration(sample.y, sample.p, offer, **sample.options).trust
    assert (trust.share, trust.earned) == pytest.approx((trusted.share, trusted.incremental_profit), abs=1e-8)
    assert trust.lost == pytest.approx(best.total_profit - trusted.total_profit, abs=1e-8)


def test_with_values_by_row_each_customer_has_their_own_break_even():
    y, p = [1, 0, 0, 1, None], [0.8, 0.8, 0.8, 0.1, 0.5]
    offer = ev.CostBenefit.campaign(revenue=[100, 15, 5, 30, 1], cost=10)
    trust = ev.metrics.calibration(y, p, offer, drop_missing=True).trust
    # As they are, rows 0 and 1 pay. Recalibrated, all have the chance 1/2, and rows 0 and 3 pay.
    assert (trust.promised, trust.earned, trust.recalibrated, trust.lost) == pytest.approx((72, 80, 110, 30))


@given(samples())
def test_net_benefit_is_its_formula(sample):
    levels, weight = [0.5, 0, 0.1, 0.99], sample.weight / sample.weight.sum()
    table = ev.metrics.net_benefit(sample.y, sample.p, thresholds=levels, **sample.options)
    worth = [np.where(sample.y, 1, -t / (1 - t)) * weight for t in levels]
    expected = [[t, each[sample.p >= t].sum(), each.sum()] for t, each in zip(levels, worth, strict=True)]
    assert list(table) == ["threshold", "model", "everyone"]
    assert_allclose(table, expected, atol=1e-12)


def test_net_benefit_at_one_is_undefined():
    assert ev.metrics.net_benefit([1, 0], [1, 0], thresholds=1).isna().to_numpy().tolist() == [
        [False, True, True]
    ]


@pytest.mark.parametrize("call", [ev.metrics.calibration, ev.metrics.net_benefit])
def test_scores_that_are_not_probabilities_are_refused(call):
    with pytest.raises(ev.InputError, match=r"y_score must be a probability, .* row 1 .* it has 70"):
        call([1, 0], [0.5, 70])


def test_a_large_tie_does_not_swallow_a_quantile_bin():
    p = np.repeat([0.1, 0.9], [4, 6])
    assert len(ev.metrics.calibration(p > 0.5, p, bins=2, strategy="quantile").to_frame()) == 2


def test_single_precision_probabilities_reach_the_break_even_that_they_were_typed_as():
    offer = ev.CostBenefit.campaign(revenue=10, cost=7)
    assert ev.metrics.calibration([1, 0], np.float32([0.7, 0.1]), offer).trust.earned == 3


def test_net_benefit_looks_closer_where_the_class_is_rare():
    table = ev.metrics.net_benefit([1, 0, 0], [0.008, 0.008, 0.0002], prior=0.001)
    assert table["threshold"].is_monotonic_increasing
    assert table["threshold"].iloc[[1, -1]].tolist() == [0.0001, 0.99]
    assert (table["model"] > table["everyone"].clip(0)).any()
