"""One decision on a trial: whom to treat, and what that causes."""

import math
from dataclasses import dataclass, field
from typing import Any

from evtools.core import display
from evtools.core.arrays import ratio
from evtools.profit.decision import Decision, head_count
from evtools.ranking.ladder import Depth
from evtools.uplift.trial import Trial


@dataclass(frozen=True, kw_only=True, repr=False)
class UpliftCutoff(Decision):
    """Treat when score >= ``threshold`` or, if low scores come first, when score <= ``threshold``.

    Its other fields are those of a `Cutoff`. All profits are the caused ones, so ``total_profit`` is
    ``incremental_profit``. They are NaN if only one arm lies above the threshold.

    Attributes
    ----------
    treated_mean, control_mean
        Each arm's mean outcome among those targeted.
    """

    # They are NaN for nobody, who must still equal nobody.
    treated_mean: float = field(compare=False)
    control_mean: float = field(compare=False)

    @property
    def uplift(self) -> float:
        """What treatment adds to the outcome of a targeted customer."""
        return self.treated_mean - self.control_mean

    @property
    def break_even_multiples(self) -> tuple[float, float]:
        """The multiples of the cost, and of the value, at which this cutoff gains nothing."""
        spend = self.spend or 0.0
        return ratio(spend + self.incremental_profit, spend), ratio(spend, spend + self.incremental_profit)

    def to_dict(self) -> dict[str, Any]:
        return self._finite("uplift", "treated_mean", "control_mean")

    def outcome(self) -> str:
        if not self.targeted:
            return "Total profit 0"
        if math.isnan(self.incremental_profit):
            return "The effect there is unknown: only one arm of the trial scores so high"
        treated, control = map(display.figure, (self.treated_mean, self.control_mean))
        return f"{self._earnings()}; mean outcome {treated} if treated, {control} if not"

    def _repr_html_(self) -> str:
        return display.html_table(self.rule(), [("", self.outcome())])


def price(trial: Trial, depth: Depth) -> UpliftCutoff:
    ladder, gain = trial.ladder, float(trial.gain_at(depth))
    everyone = depth.part == 1 and depth.after[1:] == ladder.everyone[1:]
    targeted = ladder.population if everyone else head_count(float(depth.read(ladder.targeted)))
    treated, control = (float(ratio(*sums)) for sums in outcome_sums(trial, depth))
    return UpliftCutoff(
        threshold=float(ladder.thresholds(depth.after)),
        tie_share=float(depth.part),
        share=min(1.0, targeted / ladder.population),
        targeted=targeted,
        profit=gain / ladder.population,
        total_profit=gain,
        incremental_profit=gain,
        spend=float(depth.read(trial.spend)),
        treated_mean=treated,
        control_mean=control,
        direction=ladder.direction,
        next_score=ladder.score_below(depth.after),
    )


def outcome_sums(trial: Trial, depth: Depth) -> list[list[Any]]:
    """For each arm, the sum of its outcomes and its mass, down to a place."""
    return [
        [depth.sum_of(tally, side) for tally in (arm.outcome, arm.mass)]
        for side, arm in enumerate(trial.arms)
    ]
