"""A cutoff of the user's own: followed, forecast, saved and held."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evtools as ev
from evtools.decision.estimate import check_resampling
from evtools.decision.forecast import conclude
from evtools.decision.limits import Limits
from evtools.decision.replays import replay

OFFER = ev.CostBenefit.campaign(revenue=10, cost=3)
SCORE, LUCK = np.random.default_rng(0).random((2, 4000))
BOUGHT = LUCK < SCORE


def replayed(solution):
    return replay([solution], None, check_resampling(0.95, 2000, 0))[0]


@pytest.mark.parametrize(("threshold", "capacity"), [(0.6, None), (0.6, 3000), (0.6, 500), (-5, None)])
def test_a_given_threshold_is_followed_to_the_first_limit_without_optimism(threshold, capacity):
    solution = ev.profit_curve(BOUGHT, SCORE, OFFER).gains.follow(Limits.of(capacity=capacity), threshold)
    chosen = np.argsort(-SCORE)[: np.count_nonzero(threshold <= SCORE)][:capacity]
    forecast = conclude(solution, replayed(solution), 0.95)
    assert forecast.cutoff.targeted == len(chosen)
    assert forecast.incremental_profit.value == pytest.approx((10 * BOUGHT[chosen] - 3).sum())
    assert forecast.optimism == 0


def test_optimism_measured_elsewhere_moves_every_estimate():
    solution = ev.profit_curve(BOUGHT, SCORE, OFFER).gains.solve(Limits())
    plain, less = (conclude(solution, replayed(solution), 0.95, optimism) for optimism in (0, 100))
    assert less.optimism == pytest.approx(plain.optimism + 100)
    for name in ("incremental_profit", "total_profit", "over_random"):
        moved = np.subtract(*(list(getattr(each, name).to_dict().values()) for each in (plain, less)))
        assert moved == pytest.approx([100] * 3)


def loans():
    points, more, luck, size = np.random.default_rng(1).random((4, 3000))
    columns = {
        "bad": luck < 0.6 * (1 - points) * more,
        "new": (1.3 - points) * more,
        "amount": 100 + 900 * size,
    }
    return pd.DataFrame(columns).assign(points=(500 + 300 * points).round(), weight=1 + (size > 0.5))


LENDING = ev.CostBenefit.credit(amount="amount", margin=0.1, loss_given_default=0.4)
POINTS = ev.Score("points", positive="low")


@pytest.mark.parametrize("table", [pl.DataFrame, pl.LazyFrame])
def test_a_threshold_is_forecast_and_saved_as_it_is(table):
    data = loans()
    curve = ev.profit_curve("bad", POINTS, LENDING, data=table(data.to_dict("list")))
    gain = (data["amount"] * np.where(data["bad"], 0.4, -0.1))[data["points"] <= 620].sum()
    forecast = curve.forecast(threshold=620)
    assert (forecast.campaign.value, forecast.optimism) == (pytest.approx(gain), 0)
    assert (
        ev.Policy.from_curve(curve, threshold=620).select(data).tolist() == (data["points"] <= 620).tolist()
    )


def test_the_swap_set_accounts_for_the_whole_gain_over_a_held_incumbent():
    data = loans()
    result = ev.compare(
        "bad", ["new", POINTS], LENDING, data=data, sample_weight="weight", fixed={"points": 720}
    )
    new, old = data["new"] >= result.cutoffs["new"].threshold, data["points"] <= 720
    swaps, gains = result.swap_set("new", "points"), data["amount"] * np.where(data["bad"], 0.4, -0.1)
    assert list(swaps.index) == ["both", "new only", "points only", "neither"]
    for (_, row), rows in zip(
        swaps.iterrows(), (new & old, new & ~old, ~new & old, ~new & ~old), strict=True
    ):
        weight = data["weight"] * rows
        expected = [weight.sum(), np.average(data["bad"], weights=weight), weight @ gains]
        assert row[["customers", "positive_rate", "incremental_profit"]].tolist() == pytest.approx(expected)
    assert (result.cutoffs["points"].threshold, result.forecasts["points"].optimism) == (720, 0)
    assert result.by_capacity([5000])["points"].item() == result.cutoffs["points"].total_profit
    assert (result.winner, result.clear) == ("new", True)


def test_an_incumbent_is_not_beaten_by_its_own_copy_tuned_on_the_sample():
    result = ev.compare(BOUGHT, {"tuned": SCORE, "held": SCORE}, OFFER, fixed={"held": 0.3})
    assert result.cutoffs["tuned"].total_profit > result.cutoffs["held"].total_profit
    assert result.forecast.campaign.value == max(each.campaign.value for each in result.forecasts.values())


@pytest.mark.parametrize("table", [pl.DataFrame, pl.LazyFrame])
def test_a_gains_table_takes_the_users_own_edges(table):
    data = loans()
    bands = ev.profit_curve("bad", POINTS, LENDING, data=table(data.to_dict("list"))).gains_table(
        [700, 400, 600]
    )
    expected = data.groupby(pd.cut(data["points"], [0, 400, 600, 700, 900]), observed=False)["bad"]
    assert bands["threshold"].tolist() == [400, 600, 700, 800]
    assert bands["targeted"].tolist() == expected.size().cumsum().tolist()
    assert bands["bin_response_rate"].tolist() == pytest.approx(expected.mean().tolist(), nan_ok=True)


def test_slices_take_the_users_own_edges():
    data = loans()
    table = ev.metrics.slices("bad", "new", by="points", ranges=[600, 700], data=data)
    assert list(table.index) == ["under 600", "600 to under 700", "700 or more"]
    assert table["rows"].tolist() == np.histogram(data["points"], [0, 600, 700, 900])[0].tolist()


@pytest.mark.parametrize(
    ("fixed", "message"),
    [({"old": 1}, "no model 'old'"), ({"new": "high"}, "fixed must"), (620, "must be like")],
)
def test_a_bad_fixed_is_refused(fixed, message):
    with pytest.raises(ev.InputError, match=message):
        ev.compare("bad", ["new", POINTS], LENDING, data=loans(), fixed=fixed)
