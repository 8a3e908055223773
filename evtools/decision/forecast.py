"""What the chosen cutoff will earn on new customers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np

from evtools.core import display
from evtools.core.arrays import Values, in_precision_of
from evtools.core.findings import Details, Findings, Headline, Result
from evtools.decision.cutoff import SomeCutoff
from evtools.decision.estimate import Estimate, central
from evtools.decision.gains import Solution
from evtools.decision.replays import Replays, ResampledTotal
from evtools.ranking.ladder import Side

#: With fewer rows than this behind it, a forecast says so.
FEW_ROWS = 50


@dataclass(frozen=True, kw_only=True, repr=False)
class Forecast(Result, Generic[SomeCutoff]):
    """What a cutoff that was chosen on a sample will earn on new customers.

    Attributes
    ----------
    cutoff
        The cutoff, with the figures of the sample that chose it.
    profit, total_profit, incremental_profit
        Estimates of the cutoff's figures of the same names, with the optimism taken out.
    over_everyone, over_random
        The total gain above targeting everyone, and above targeting as many at random.
    share
        The cutoff's share, and the range in which the best share falls from one resample to another.
    carrying_rows
        How many rows the gain rests on: those targeted that pay. Where their amounts or weights are uneven,
        it is the number of equal rows that would be as steady.
    error_bound
        None for a sample in memory. In an engine, resamples are normal draws from sums by bucket, and inside
        a bucket the total profit is known to within this.
    """

    cutoff: SomeCutoff
    profit: Estimate
    total_profit: Estimate
    incremental_profit: Estimate
    over_everyone: Estimate
    over_random: Estimate
    share: Estimate
    confidence: float
    carrying_rows: float
    #: What else a reader should know of the sample.
    doubts: tuple[str, ...] = ()
    error_bound: float | None = None

    _internal = ("doubts", "notes", "outlook")

    @property
    def optimism(self) -> float:
        """By how much the sample's total profit overstates the forecast."""
        return self.cutoff.incremental_profit - self.incremental_profit.value

    @property
    def profitable(self) -> bool:
        """Whether even the low end of the interval earns more than doing nothing."""
        return self.incremental_profit.low > 0

    def to_dict(self) -> dict[str, Any]:
        """The estimates and the other figures, without the cutoff."""
        estimates = {name: each.to_dict() for name, each in vars(self).items() if isinstance(each, Estimate)}
        return estimates | {
            name: getattr(self, name)
            for name in ("confidence", "optimism", "profitable", "carrying_rows", "error_bound")
        }

    @property
    def notes(self) -> list[str]:
        """What a reader should know of the sample and the method, in sentences."""
        return [*few_rows(self.carrying_rows), *self.doubts, *from_buckets(self.error_bound)]

    def outlook(self) -> list[str]:
        """The forecast and what to make of it, in sentences."""
        gain, total = self.incremental_profit, self.total_profit
        if not self.cutoff.targeted:
            nothing = total.words(self.confidence)
            return [f"No cutoff earns more than doing nothing. Forecast for that: {nothing}", *self.notes]
        lines = [f"Forecast: {gain.words(self.confidence, ' more than doing nothing')}"]
        if total != gain:
            lines.append(f"That is a total profit of {total}")
        if not self.profitable:
            lines.append("It is not clear that the campaign pays")
        return [*lines, *self.notes]

    def findings(self, score: str | None = None) -> Findings:
        first, *doubts = self.outlook()
        measured = [f"In sample: {self.cutoff.outcome()}"] if self.cutoff.targeted else []
        details = [
            ("Total profit", repr(self.total_profit)),
            ("Best share", display.span(self.share.low, self.share.high)),
        ]
        return [Headline(first), *doubts, Headline(self.cutoff.rule(score)), *measured, Details(details)]


def few_rows(carrying: float) -> list[str]:
    """The line that a summary owes its reader when few rows carry it."""
    line = (
        f"The gain rests on only about {display.rows(max(1, round(carrying)))}, so even the interval is rough"
    )
    return [line] if 0 < carrying < FEW_ROWS else []


def from_buckets(error_bound: float | None) -> list[str]:
    """The line that a forecast owes its reader when the rows stayed in an engine."""
    if error_bound is None:
        return []
    line = "The cutoff is exact; its forecast is from sums by score bucket"
    if error_bound > 0:
        line += f", inside which profit is off by at most {display.money(display.rounded_up(error_bound))}"
    return [line]


def conclude(
    solution: Solution[SomeCutoff], replays: Replays, confidence: float, optimism: float = 0.0
) -> Forecast[SomeCutoff]:
    """The forecast of a cutoff, from what its resamples have shown.

    ``optimism`` is a further total to take off the gain, such as that of a score fitted on the same rows.
    """
    gains, best = solution.gains, solution.cutoff
    noise = gains.resampling_noise
    gain = ResampledTotal.of_best(best, replays, optimism)
    # The rivals that target anybody pay the fixed cost too.
    gross = gain.plus(ResampledTotal.of_fixed(gains.rules.fixed_cost, np.zeros(len(replays.gain))))
    everyone = ResampledTotal.of_fixed(float(gains.known_gain(gains.ladder.everyone)), replays.everyone_error)
    nobody = ResampledTotal.of_fixed(best.total_profit - best.incremental_profit, replays.nobody_error)
    total = down_to_no_effect(solution, gain.plus(nobody).as_level(confidence, noise))
    return Forecast(
        cutoff=best,
        profit=total / gains.ladder.population,
        total_profit=total,
        incremental_profit=down_to_no_effect(solution, gain.as_level(confidence, noise)),
        over_everyone=gross.plus(everyone, times=-1).as_gap(confidence, noise),
        over_random=(gross if best.targeted else gain)
        .plus(everyone, times=-best.share)
        .as_gap(confidence, noise),
        share=Estimate.spanning(best.share, central(replays.share, confidence)),
        confidence=confidence,
        carrying_rows=gains.carrying_rows(solution),
        doubts=tuple(gains.doubts()),
        error_bound=gains.error_bound,
    )


def down_to_no_effect(solution: Solution[Any], profit: Estimate) -> Estimate:
    """Where too few rows are targeted to show a gain, stretch its interval to the loss of all the spend."""
    if solution.gains.can_show_gain(solution):
        return profit
    return replace(profit, low=min(profit.low, 0.0 - (solution.cutoff.spend or 0.0)))


def effective_rows(classes: Iterable[tuple[Side, Values]], level: float) -> float:
    """The effective number of the rows that gain, among those at or above an oriented threshold."""
    total = squares = 0.0
    for side, gain in classes:
        rows = int(side.rows_from(in_precision_of(side.scores, level))[0])
        paying, times = (
            (np.maximum(gain[:rows], 0), 1) if isinstance(gain, np.ndarray) else (max(gain, 0), rows)
        )
        total += times * float(np.sum(paying))
        squares += times * float(np.sum(np.square(paying)))
    return kish(total, squares)


def kish(total: float, squares: float) -> float:
    """Kish's effective number of rows: (sum of gains)^2 / sum of their squares."""
    return float(total * (total / squares)) if squares else 0.0
