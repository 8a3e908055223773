"""The ways in which tools of this kind go wrong, each small enough to check by hand."""

import math
import re

import numpy as np
import pytest

import evtools as ev
from evtools import CostBenefit
from evtools.decision.cutoff import winner


def found(cutoff):
    return pytest.approx(
        (cutoff.threshold, cutoff.tie_share, cutoff.targeted, cutoff.total_profit), rel=1e-12
    )


def test_the_optimum_may_lie_between_the_points_of_any_grid():
    curve = ev.profit_curve([1, 1, 0, 0], [0.8, 0.0003, 0.0002, 0.0001], CostBenefit(tp=4, fp=-3))
    assert found(curve.best()) == (0.0003, 1, 2, 8)


@pytest.mark.parametrize("scores", [[1.0, 1.0, 0.3], [850, 850, 420], [-1, -1, -2]])
def test_nobody_is_targeted_when_every_cutoff_loses(scores):
    best = ev.profit_curve([0, 0, 1], scores, CostBenefit(tp=3, fp=-2)).best()
    assert found(best) == (math.inf, 1, 0, 0)
    assert not best.select(scores).any()
    assert math.isnan(best.lift)


def test_per_row_values_follow_their_rows_and_are_not_averaged():
    curve = ev.profit_curve([0, 1, 1], [0.1, 0.9, 0.5], CostBenefit(tp=[1, 100, 10]))
    assert curve.to_frame()["total_profit"].tolist() == [0, 100, 110, 110]
    averaging_would_go_on = ev.profit_curve([1, 0, 1], [3, 2, 1], CostBenefit(tp=[80, 0, 2], fp=-10))
    assert found(averaging_would_go_on.best()) == (3, 1, 1, 80)


def test_the_prior_moves_the_cutoff_of_an_oversampled_holdout():
    given = ([1, 0, 1, 0], [4, 3, 2, 1], CostBenefit(tp=9, fp=-1))
    assert found(ev.profit_curve(*given, population=2000).best()) == (2, 1, 1500, 8500)
    best = ev.profit_curve(*given, prior=0.04, population=2000).best()
    assert found(best) == (4, 1, 40, 360)
    assert (best.share, best.lift) == pytest.approx((0.02, 25))


@pytest.mark.parametrize("unit", [1e-9, 0.1, 1, 10, 1e9])
@pytest.mark.parametrize("shift", [0, 1000])
def test_among_profits_equal_up_to_rounding_the_fewest_customers_win(unit, shift):
    tp, fp, rest = (1 + shift) * unit, (shift - 3) * unit, shift * unit
    curve = ev.profit_curve([1, 0, 1, 1, 1], [5, 4, 3, 2, 1], CostBenefit(tp=tp, fp=fp, fn=rest, tn=rest))
    assert curve.best().threshold == 5


def test_a_small_real_gain_is_not_taken_for_rounding():
    assert ev.profit_curve([0, 1], [2, 1], CostBenefit(tp=1e12 + 1, fp=-1e12)).best().total_profit == 1
    assert ev.profit_curve([1, 0], [2, 1], CostBenefit(tp=1e-3, fp=-1e18)).best().total_profit == 1e-3


def test_breaking_even_is_zero_and_not_a_tiny_loss():
    curve = ev.profit_curve([1, 0, 0, 0], [4, 3, 2, 1], CostBenefit(tp=0.3, fp=-0.1))
    for cutoff in (curve.at(share=1), curve.baselines["everyone"], curve.baselines["random"]):
        assert (cutoff.total_profit, cutoff.incremental_profit) == (0, 0)


def test_perfect_knowledge_does_not_target_for_a_gain_that_is_only_rounding():
    offer = CostBenefit.churn(value=[0.8, 2, 0], incentive=0.6, acceptance=0.5, contact=0.1)
    assert ev.profit_curve([1, 1, 0], [3, 2, 1], offer).baselines["perfect"].targeted == 1


def test_a_small_total_survives_beside_a_huge_cost_that_was_avoided():
    assert ev.profit_curve([0, 1], [2, 1], CostBenefit(fp=-3, fn=-1e18)).best().total_profit == -3


def test_equal_scores_are_one_block_whatever_the_row_order():
    assert ev.profit_curve([1, 1, 0, 0, 0, 0], [0.5] * 6, CostBenefit(tp=3, fp=-2)).best().targeted == 0


def test_a_capacity_inside_a_block_takes_whole_customers_from_it():
    curve = ev.profit_curve([1, 0, 1, 1, 1, 0], [7, 7, 7, 7, 7, 1], CostBenefit(tp=9, fp=-1))
    assert found(curve.best(capacity=2)) == found(curve.best(capacity=2.9)).expected == (7, 0.4, 2, 14)


def test_a_budget_that_fits_exactly_is_used_and_not_exceeded():
    curve = ev.profit_curve([1, 1, 1, 1, 0], [5, 4, 3, 2, 1], CostBenefit(tp=2, fp=-0.1, spend=0.1))
    best = curve.best(budget=0.3)
    assert (best.targeted, best.spend) == (3, 0.3)


def test_a_budget_still_fits_exactly_after_a_million_additions():
    rows = 1_000_000
    offer = CostBenefit.campaign(revenue=1, cost=np.full(rows, 0.1))
    best = ev.profit_curve(np.arange(rows) > 0, np.arange(rows), offer).best(budget=90_000)
    assert (best.targeted, best.tie_share, best.spend) == (900_000, 1, 90_000)


def test_a_budget_need_not_be_spent():
    best = ev.profit_curve([1, 0, 0], [3, 2, 1], CostBenefit.campaign(revenue=10, cost=2)).best(budget=5)
    assert (best.targeted, best.spend, best.roi) == (1, 2, 4)


@pytest.mark.parametrize("percent", [7, 14, 28, 29])
def test_a_percentage_of_a_hundred_is_that_many_customers(percent):
    curve = ev.profit_curve([1, 0], [2, 1], CostBenefit(tp=5, fp=-1), population=100)
    assert curve.best(max_share=percent / 100).targeted == curve.at(share=percent / 100).targeted == percent


def test_a_row_of_zero_weight_is_no_candidate():
    curve = ev.profit_curve([0, 1, 0], [9, 6, 4], CostBenefit(tp=1, fp=-2), sample_weight=[0, 1, 1])
    assert curve.thresholds.tolist() == [math.inf, 6, 4]


def test_doing_nothing_can_have_a_cost():
    best = ev.profit_curve([1, 0, 1, 0], [-1, -2, -3, -4], CostBenefit.from_costs(fp=1, fn=4)).best()
    assert found(best) == (-3, 1, 3, -1)
    assert (best.incremental_profit, best.spend, best.roi) == (7, None, None)


def test_the_optimum_may_lie_at_a_negative_for_whom_targeting_pays():
    curve = ev.profit_curve([1, 0, 0, 0], [4, 3, 2, 1], CostBenefit(tp=1, fp=[-1, 5, -1, -1]))
    assert found(curve.best()) == (3, 1, 2, 6)


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("score", [0.61238, 0.7, 1 / 3, -2 / 3, 1e-30 / 3, 123456789.0, 1e25 / 3, 0.0])
@pytest.mark.parametrize("gap", [1, 1000, 10**6])
def test_a_printed_threshold_selects_the_same_rows(kind, score, gap):
    scores = np.array([score, kind(score) - gap * abs(np.spacing(kind(score)))], dtype=kind)
    best = ev.profit_curve([1, 0], scores, CostBenefit(tp=3, fp=-2)).best()
    printed = float(re.search(r">= (\S+)", str(best))[1])
    assert (scores >= printed).tolist() == (scores.astype(float) >= printed).tolist() == [True, False]


def test_a_printed_threshold_is_short_where_it_can_be():
    assert "score >= 0.666666\n" in str(ev.profit_curve([1, 0], [2 / 3, 0.5], CostBenefit(tp=1)).best())


def test_a_threshold_reaches_the_float32_score_that_is_written_the_same():
    scores = np.array([0.7, 0.1], dtype=np.float32)
    cutoff = ev.profit_curve([1, 0], scores, CostBenefit(tp=1)).at(threshold=0.7)
    assert (cutoff.threshold, cutoff.targeted) == (0.7, 1)
    assert cutoff.select(scores).tolist() == (scores >= 0.7).tolist()


@pytest.mark.parametrize("weight", [None, [1, 1, 1]])
def test_negative_zero_is_zero(weight):
    curve = ev.profit_curve([1, 0, 0], [-0.0, 0.0, -0.0], CostBenefit(tp=3, fp=-1), sample_weight=weight)
    assert repr(curve.thresholds.tolist()) == "[inf, 0.0]"
    assert repr(curve.best().threshold) == "0.0"


def test_sums_of_narrow_types_do_not_overflow():
    narrow = np.full(300, 200, dtype=np.uint8)
    curve = ev.profit_curve(np.arange(300) > 0, np.arange(300), CostBenefit(tp=narrow), sample_weight=narrow)
    assert curve.best().total_profit == 299 * 200 * 200


def test_between_models_of_equal_profit_the_fewest_customers_win():
    money = CostBenefit(tp=0.1, fp=-0.3)
    scores = {"wide": [5, 4, 3, 2, 1], "narrow": [5, 4, 1, 1, 1], "worse": [1, 5, 1, 1, 1]}
    curves = {name: ev.profit_curve([1, 0, 1, 1, 1], score, money) for name, score in scores.items()}
    cutoffs = {"wide": curves["wide"].at(share=1), "narrow": curves["narrow"].best()}
    assert winner(cutoffs | {"worse": curves["worse"].at(threshold=5)}) == "narrow"
