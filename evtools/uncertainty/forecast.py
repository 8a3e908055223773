"""What the chosen cutoff will earn on new customers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple

import numpy as np

from evtools.core import display
from evtools.core.arrays import Values, in_precision_of
from evtools.profit.curve import ProfitCurve
from evtools.profit.cutoff import Cutoff
from evtools.profit.decision import Chosen
from evtools.profit.limits import Given, check_limits
from evtools.ranking.ladder import Side
from evtools.sample.numbers import Seed
from evtools.uncertainty.belief import believe, believe_gain
from evtools.uncertainty.direction import require_fit_for_advice
from evtools.uncertainty.estimate import Estimate, central, check_resampling
from evtools.uncertainty.resampling import amounts_of
from evtools.uncertainty.trials import Trials, run_trials

#: With fewer rows than this behind it, a forecast says so.
FEW_ROWS = 50


@dataclass(frozen=True, kw_only=True, repr=False)
class Forecast(Generic[Chosen]):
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

    cutoff: Chosen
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

    @property
    def optimism(self) -> float:
        """By how much the sample's total profit overstates the forecast."""
        return self.cutoff.incremental_profit - self.incremental_profit.value

    @property
    def profitable(self) -> bool:
        """Whether even the low end of the interval earns more than doing nothing."""
        return self.incremental_profit.low > 0

    def to_dict(self) -> dict[str, Any]:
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

    def __repr__(self) -> str:
        measured = [f"In sample: {self.cutoff.outcome()}"] if self.cutoff.targeted else []
        return "\n".join([*self.outlook(), self.cutoff.rule(), *measured])

    def _repr_html_(self) -> str:
        rows = [
            ("Total profit", repr(self.total_profit)),
            ("Total profit in sample", display.money(self.cutoff.total_profit)),
            ("Best share", f"{display.percent(self.share.low)} to {display.percent(self.share.high)}"),
        ]
        return display.html_table(". ".join([*self.outlook(), self.cutoff.rule()]), rows)


def few_rows(carrying: float) -> list[str]:
    """The line that a summary owes its reader when few rows carry it."""
    rows = max(1, round(carrying))
    line = f"The gain rests on only about {rows} row{'s' * (rows > 1)}, so even the interval is rough"
    return [line] if 0 < carrying < FEW_ROWS else []


def from_buckets(error_bound: float | None) -> list[str]:
    """The line that a forecast owes its reader when the rows stayed in an engine."""
    if error_bound is None:
        return []
    off = f", inside which profit is off by at most {display.money(display.rounded_up(error_bound))}"
    return ["The cutoff is exact; its forecast is from sums by score bucket" + off * (error_bound > 0)]


def forecast_curve(
    curve: ProfitCurve, given: Given, confidence: float, n_resamples: int, rng: Seed
) -> Forecast[Cutoff]:
    plan = check_resampling(confidence, n_resamples, rng)
    curve = curve.exact_within(given)
    require_fit_for_advice(curve)
    (trials,) = run_trials([curve], None, check_limits(curve.ledger, *given), plan)
    return summarise(curve, curve.best(*given), trials, plan.confidence)


def rounding(curve: ProfitCurve) -> float:
    """How far rounding may have moved a resample's totals."""
    return 64 * float(curve.ledger.noise(curve.ledger.ladder.everyone))


def summarise(curve: ProfitCurve, best: Cutoff, trials: Trials, confidence: float) -> Forecast[Cutoff]:
    everyone = curve.ledger.gain(curve.ledger.ladder.everyone)
    scale = Scale(curve.ranking.population, rounding(curve), float(everyone), carrying_rows(curve, best))
    forecast = conclude(best, trials, confidence, scale)
    return replace(forecast, error_bound=curve.error_bound) if curve.ranking.buckets else forecast


class Scale(NamedTuple):
    """What a forecast needs to know of the sample, besides its best cutoff."""

    population: float
    noise: float
    #: The gain of targeting everyone.
    everyone: float
    carrying_rows: float


def conclude(best: Chosen, trials: Trials, confidence: float, scale: Scale) -> Forecast[Chosen]:
    population, noise, everyone, carrying = scale
    gain, blanket = believe_gain(best, trials), believe(everyone, trials.everyone_error)
    nobody = believe(best.total_profit - best.incremental_profit, trials.nobody_error)
    total = gain.plus(nobody).as_level(confidence, noise)
    return Forecast(
        cutoff=best,
        profit=total / population,
        total_profit=total,
        incremental_profit=gain.as_level(confidence, noise),
        over_everyone=gain.plus(blanket, times=-1).as_gap(confidence, noise),
        over_random=gain.plus(blanket, times=-best.share).as_gap(confidence, noise),
        share=Estimate.spanning(best.share, central(trials.share, confidence)),
        confidence=confidence,
        carrying_rows=carrying,
    )


def carrying_rows(curve: ProfitCurve, best: Cutoff) -> float:
    """The effective number of the targeted rows that pay."""
    if curve.ranking.buckets:
        from evtools.uncertainty.normal import buckets_of

        buckets = buckets_of(curve)
        edge = int(buckets.edges.edge_at(best.level))
        return _kish(buckets.running(1, "upside")[edge], buckets.running(2, "upside", "upside")[edge])
    classes = zip(curve.ledger.books, curve.ledger.ladder.sides, strict=True)
    return effective_rows(((side, amounts_of(book, side).gain) for book, side in classes), best.level)


def effective_rows(classes: Iterable[tuple[Side, Values]], level: float) -> float:
    """Over the rows at or above an oriented threshold that gain."""
    total = squares = 0.0
    for side, gain in classes:
        rows = int(side.rows_from(in_precision_of(side.scores, level))[0])
        paying, times = (
            (np.maximum(gain[:rows], 0), 1) if isinstance(gain, np.ndarray) else (max(gain, 0), rows)
        )
        total += times * float(np.sum(paying))
        squares += times * float(np.sum(np.square(paying)))
    return _kish(total, squares)


def _kish(total: float, squares: float) -> float:
    """Kish's effective number of rows: (sum of gains)^2 / sum of their squares."""
    return float(total * (total / squares)) if squares else 0.0
