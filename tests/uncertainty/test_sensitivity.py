"""Other assumptions give what a fresh curve would, without a fresh sort."""

import math

import numpy as np
import pytest

import evtools as ev

RNG = np.random.default_rng(0)
Y = RNG.random(2000) < 0.2
SCORE, VALUE, WEIGHT = Y + RNG.normal(size=2000), RNG.lognormal(4, 1, 2000), RNG.uniform(0.5, 2, 2000)
TERMS = {"value": VALUE, "incentive": 8.0, "acceptance": 0.3, "contact": 1.0}


def curve(name=None, value=None):
    terms, prior = dict(TERMS), value if name == "prior" else None
    if name in terms:
        terms[name] = VALUE * value / VALUE.mean() if name == "value" else value
    return ev.profit_curve(
        Y, SCORE, ev.CostBenefit.churn(**terms), sample_weight=WEIGHT, prior=prior, population=1e4
    )


@pytest.mark.parametrize("limits", [{}, {"budget": 6000}])
@pytest.mark.parametrize(
    ("name", "values"),
    [("value", [20, 300]), ("incentive", [0, 30]), ("acceptance", [0, 0.9]), ("prior", [0.01, 0.6])],
)
def test_each_value_gives_what_a_fresh_curve_does(monkeypatch, name, values, limits):
    fresh, base = [curve(name, value) for value in values], curve()
    monkeypatch.setattr("evtools.ranking.build.sort_class", pytest.fail)
    table = base.vary(name, values, **limits)
    for each, (_, row) in zip(fresh, table.iterrows(), strict=True):
        best = each.best(**limits)
        assert row[["threshold", "total_profit", "spend"]].tolist() == pytest.approx(
            [best.threshold, best.total_profit, best.spend]
        )
        if not limits:
            assert row["unchanged_profit"] == pytest.approx(
                each.at(threshold=base.best().threshold).total_profit
            )


def test_at_its_break_even_value_the_campaign_earns_only_its_optimism():
    base = curve()
    table, optimism = base.sensitivity().to_frame(), base.forecast().optimism
    assert set(table.index) == {*TERMS, "prior"}
    gains = {
        name: curve(name, value).at(threshold=base.best().threshold).incremental_profit
        for name, value in table["stops_paying"].items()
    }
    # Luck lies in who turned out positive, so it does not depend on the cost of a contact.
    assert gains["contact"] == pytest.approx(optimism)
    assert 0 < gains["value"] < optimism
    assert all(gain > 0 for gain in gains.values())


def test_in_credit_a_higher_loss_reads_as_less_profit():
    loans = ev.CostBenefit.credit(amount=VALUE, margin=0.1, loss_given_default=0.5)
    study = ev.profit_curve(Y, SCORE, loans).sensitivity({"loss_given_default": (0.3, 0.8)})
    row, approved = study.to_frame().iloc[0], study.cutoff.threshold > SCORE
    kept = [(VALUE * np.where(Y, -loss, 0.1))[approved].sum() for loss in (0.3, 0.8)]
    assert row[["unchanged_at_low", "unchanged_at_high"]].tolist() == pytest.approx(kept)
    assert kept[1] < row["total_at_high"] < study.cutoff.total_profit < kept[0] < row["total_at_low"]
    ends = sorted(bar.get_x() + bar.get_width() for bar in study.plot().patches)
    assert ends == pytest.approx(sorted(kept))


def test_a_kept_cutoff_that_would_break_the_budget_has_no_profit():
    small = ev.profit_curve([1, 0, 1, 0], [4, 3, 2, 1], ev.CostBenefit.campaign(revenue=10, cost=2))
    assert small.vary("cost", [1, 3], budget=6)["unchanged_profit"].fillna(-1).tolist() == [17, -1]


def test_a_small_case_by_hand():
    small = ev.profit_curve([1, 0, 1, 0], [4, 3, 2, 1], ev.CostBenefit.campaign(revenue=10, cost=2))
    cost, revenue = small.sensitivity({"revenue": (8, 12), "cost": (1, 6)}).swings
    assert (cost.profit_at_low, cost.profit_at_high, cost.share_at_high) == (17, 4, 0.25)
    assert (cost.unchanged_at_low, cost.unchanged_at_high) == (17, 2)
    # Three customers bring in 20 less the optimism, which grows with the revenue.
    earned = 20 - small.forecast().optimism
    assert (cost.stops_paying, revenue.stops_paying) == pytest.approx((earned / 3, 10 * 6 / earned))
    assert math.isnan(cost.rival_wins)
    assert "cost: 2 1 17 17 above 5.26 6 2 4" in " ".join(repr(small.sensitivity({"cost": (1, 6)})).split())


def test_another_model_wins_where_their_profits_cross():
    # "sharp" earns 10 - cost at best, and "broad" 30 - 5 x cost: they cross at 5.
    scores = {"sharp": [9, 0, 0, 5, 4, 3, 2, 1], "broad": [7, 6, 5, 9, 8, 3, 2, 1]}
    bought, offer = [1, 1, 1, 0, 0, 0, 0, 0], ev.CostBenefit.campaign(revenue=10, cost=4)
    assert ev.compare(bought, scores, offer).sensitivity({"cost": (3, 7)}).swings[0].rival is None
    result = ev.compare(
        bought * 500, {name: ev.Score(each * 500, "high") for name, each in scores.items()}, offer
    )
    cost, revenue = (
        result.sensitivity({name: ends}).swings[0] for name, ends in [("cost", (3, 7)), ("revenue", (5, 20))]
    )
    assert (cost.rival, cost.rival_wins, revenue.rival_wins) == ("sharp", pytest.approx(5), pytest.approx(8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: curve().vary("cost", [1]), "Choose among value, incentive"),
        (lambda: curve().vary("acceptance", [30]), "between 0 and 1"),
        (lambda: curve().sensitivity({"prior": (0, 0.5)}), "strictly between"),
        (lambda: curve().sensitivity({"prior": 0.5}), "lowest and highest"),
        (lambda: curve().vary(["prior"], 0.5), "no assumption"),
        (lambda: curve().sensitivity({"contact": (2, (3, 4))}), "must be a number"),
        (lambda: ev.profit_curve([1, 0], [1, 0], ev.CostBenefit(tp=5, fp=-2)).vary("fp", 2), "would pay"),
        (lambda: curve().sensitivity(["prior"]), "ranges must be"),
        (
            lambda: ev.profit_curve([1, 0], [1, 0], ev.CostBenefit(tp=[1, -1])).vary("tp", [1]),
            "averages zero",
        ),
        (
            lambda: ev.profit_curve(
                [1, 0], [1, 0], ev.CostBenefit.churn(value=9, incentive=1, acceptance=[0.8, 0.2])
            ).vary("acceptance", [0.7]),
            "at most 0.625",
        ),
    ],
)
def test_bad_assumptions_are_refused(call, message):
    with pytest.raises(ev.InputError, match=message):
        call()
