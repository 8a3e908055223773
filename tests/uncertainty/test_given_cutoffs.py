"""A cutoff of the user's own: followed, forecast, saved and held."""

import numpy as np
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
