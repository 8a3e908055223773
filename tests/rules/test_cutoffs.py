"""The rules that a threshold can keep: a fixed cost, a least ROI and a highest rate of misses."""

from fractions import Fraction

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evtools as ev

OFFER = ev.CostBenefit.campaign(revenue=10, cost=2)


def best_by_hand(rows, budget, fixed, roi, rate):
    """The gain and the size of the best campaign, trying every number of customers from each block."""
    places, size, hits = [(0, Fraction(0))], 0, Fraction(0)
    for score in sorted({score for score, _ in rows}, reverse=True):
        block = [bought for other, bought in rows if other == score]
        for _ in block:
            size, hits = size + 1, hits + Fraction(sum(block), len(block))
            places.append((size, hits))
    allowed = []
    for taken, caught in places:
        spend = 2 * taken + (fixed if taken else 0)
        gain = 10 * caught - spend
        keeps_rate = rate is None or hits - caught <= rate * (size - taken)
        if spend <= budget and (roi is None or gain >= roi * spend) and keeps_rate:
            allowed.append((gain, -taken))
    return max(allowed, default=None)


@settings(max_examples=400, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=14),
    st.sampled_from([3, 9, 16, 1000]),
    st.sampled_from([0, 1, 5, 20]),
    st.sampled_from([None, 0, Fraction(1, 2), Fraction(3, 2), 3]),
    st.sampled_from([None, 0, Fraction(1, 10), Fraction(1, 4), Fraction(1, 2)]),
)
def test_the_best_cutoff_under_rules_is_the_best_by_hand(rows, budget, fixed, roi, rate):
    rows = [*rows, (4, True), (1, False)]
    curve = ev.profit_curve([y for _, y in rows], [score for score, _ in rows], OFFER)
    rules = ev.Rules(fixed_cost=fixed, min_roi=roi, max_missed_rate=rate)
    expected = best_by_hand(rows, budget, fixed, roi, rate)
    if expected is None:
        with pytest.raises(ev.InputError, match=r"cannot all hold. .*max_missed_rate=.* \d[\d.]* points too"):
            curve.best(budget, rules=rules)
        return
    best = curve.best(budget, rules=rules)
    assert (best.incremental_profit, -best.targeted) == pytest.approx(expected)
    assert best.spend == pytest.approx(2 * best.targeted + (fixed if best.targeted else 0))


@pytest.fixture(scope="module")
def data():
    p, luck, noise, arm = np.random.default_rng(0).random((4, 3000))
    return pd.DataFrame(
        {"y": luck < p**2, "p": p, "q": p + noise, "arm": arm < 0.5, "won": luck < p * (arm < 0.5)}
    )


def test_a_fixed_cost_comes_out_of_every_figure_once(data):
    rules = ev.Rules(fixed_cost=500)
    plain = ev.compare("y", ["p", "q"], OFFER, data=data, budget=2000)
    paid = ev.compare("y", ["p", "q"], OFFER, data=data, budget=2500, rules=rules)
    for name in ("incremental_profit", "total_profit"):
        before, after = getattr(plain.forecast, name), getattr(paid.forecast, name)
        assert (after.value, after.low) == pytest.approx((before.value - 500, before.low - 500))
    for name in ("over_everyone", "over_random"):
        assert getattr(paid.forecast, name).value == pytest.approx(getattr(plain.forecast, name).value)
    change = paid.to_frame()["total_profit"] - plain.to_frame()["total_profit"]
    assert change[["p", "q", "nobody", "everyone"]].tolist() == pytest.approx([-500, -500, 0, -500])
    in_engine = ev.profit_curve("y", "p", OFFER, data=duckdb.from_df(data))
    assert in_engine.best(2500, rules=rules).total_profit == paid.cutoffs["p"].total_profit
    with pytest.raises(ev.InputError, match="min_roi needs single rows"):
        in_engine.best(rules=ev.Rules(min_roi=2))


@pytest.mark.parametrize("rules", [ev.Rules(min_roi=2.5, fixed_cost=100), ev.Rules(max_missed_rate=0.03)])
def test_the_forecast_and_the_near_best_range_are_of_the_cutoff_that_keeps_the_rule(data, rules):
    curve = ev.profit_curve("y", "p", OFFER, data=data)
    forecast = curve.forecast(rules=rules)
    assert forecast.cutoff == curve.best(rules=rules) != curve.best()
    # With a chance of p^2, those above a threshold t gain 10 (1 - t^3) / 3 - 2 (1 - t) for each customer.
    t = forecast.cutoff.threshold
    truth = 3000 * (10 * (1 - t**3) / 3 - 2 * (1 - t)) - rules.fixed_cost
    assert forecast.incremental_profit.low < truth < forecast.incremental_profit.high
    assert forecast.share.low < forecast.cutoff.share < forecast.share.high
    assert not forecast.share.low < curve.best().share < forecast.share.high
    for share in curve.near_best(rules=rules):
        there = curve.at(share=share)
        assert (there.incremental_profit - 100) / (there.spend + 100) >= (rules.min_roi or 0) - 1e-9
        assert there.confusion.fn <= (rules.max_missed_rate or 1) * (3000 - there.targeted) + 1e-9


def test_a_trial_keeps_an_roi_and_has_no_positives_to_miss(data):
    curve = ev.uplift_curve("won", "arm", "p", value=10, cost=2, data=data)
    assert curve.best().roi < 2.5 <= curve.best(rules=ev.Rules(min_roi=2.5, fixed_cost=50)).roi < 2.6
    with pytest.raises(ev.InputError, match="max_missed_rate needs two classes"):
        curve.best(rules=ev.Rules(max_missed_rate=0.9))


def test_a_cutoff_refuses_the_rules_that_it_cannot_keep(data):
    with pytest.raises(ev.InputError, match="A cutoff cannot keep exclude and one_per"):
        ev.profit_curve("y", "p", OFFER, data=data).best(rules=ev.Rules(exclude="arm", one_per="q"))
