"""What it earns to take probabilities at their word."""

from dataclasses import dataclass

import numpy as np

from evtools.core import display
from evtools.core.arrays import ROUNDING, Floats, settled_sum
from evtools.economics.cost_benefit import CostBenefit
from evtools.economics.formulas import expected_gain
from evtools.metrics.scored import Scored


@dataclass(frozen=True, repr=False)
class Trust:
    """Targeting everyone whose probability reaches their break-even. Profits are totals above doing nothing.

    Attributes
    ----------
    share, promised, earned
        Whom the probabilities as they are target, what they say that earns, and what it does earn.
    recalibrated_share, recalibrated
        The same after isotonic recalibration on these very rows, which flatters it.
    lost
        ``recalibrated`` - ``earned``.
    """

    share: float
    promised: float
    earned: float
    recalibrated_share: float
    recalibrated: float
    lost: float

    def __repr__(self) -> str:
        share, better_share = map(display.percent, (self.share, self.recalibrated_share))
        promised, earned, better, lost = map(
            display.money, (self.promised, self.earned, self.recalibrated, abs(self.lost))
        )
        return (
            f"Taken at their word, the probabilities target {share}, promise {promised} more than doing "
            f"nothing, and earn {earned}.\nRecalibrated on these rows, they target {better_share} and earn "
            f"{better}: {lost} {'less' if self.lost < 0 else 'more'}, in sample."
        )


def trust(scored: Scored, money: CostBenefit, recalibrated: Floats) -> Trust:
    sample, ladder = scored.sample, scored.ladder
    payoffs = money.payoffs(sample.amounts)
    gain, loss = (expected_gain(chance, *payoffs) for chance in (1.0, 0.0))
    size = np.abs(gain) + np.abs(loss)
    factors = [side.customers.factor for side in ladder.sides]
    customers = np.where(sample.positive, *factors) * (1.0 if sample.weight is None else sample.weight)
    realised = customers * np.where(sample.positive, gain, loss)

    def follow(probability: Floats) -> tuple[float, float, float]:
        value = expected_gain(probability.astype(float, copy=False), *payoffs)
        # As at any threshold, a probability that reaches the break-even in its own precision is targeted.
        noise = size * (ROUNDING + np.spacing(probability).astype(float) / 2)
        chosen = np.flatnonzero(np.where(gain > np.maximum(loss, 0), value >= -noise, value > noise))
        return (
            min(1.0, settled_sum(customers.take(chosen)) / ladder.population),
            settled_sum((customers * value).take(chosen)),
            settled_sum(realised.take(chosen)),
        )

    share, promised, earned = follow(scored.score)
    better_share, _, better = follow(recalibrated)
    return Trust(share, promised, earned, better_share, better, settled_sum(np.array([better, -earned])))
