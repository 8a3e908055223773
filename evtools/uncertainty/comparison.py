"""Several models on the same customers, compared in money."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core import display
from evtools.core.arrays import Floats
from evtools.core.errors import InputError, listing, quoted
from evtools.economics.cost_benefit import CostBenefit
from evtools.profit.curve import ProfitCurve, profit_curves, winner
from evtools.profit.cutoff import Cutoff
from evtools.profit.limits import Given, check_limits
from evtools.profit.scores import Rankable
from evtools.sample.checked import Sample
from evtools.sample.columns import PerRow, column_names, library, require_distinct
from evtools.sample.numbers import NOT_NEGATIVE, Seed, check_number
from evtools.sample.score import Score, without_direction
from evtools.uncertainty.belief import Belief, believe, believe_gain
from evtools.uncertainty.data_value import DataValue
from evtools.uncertainty.direction import require_fit_for_advice
from evtools.uncertainty.estimate import Estimate, Resampling, check_resampling
from evtools.uncertainty.forecast import Forecast, carrying_rows, few_rows, from_buckets, rounding, summarise
from evtools.uncertainty.leaders import by_limit
from evtools.uncertainty.sensitivity import Sensitivity, study
from evtools.uncertainty.trials import Trials, run_trials

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

#: On fewer rows than this, resamples differ too little to vouch for a lead.
_FEWEST_ROWS = 10


def compare(
    y_true: PerRow,
    scores: Mapping[str, Rankable] | Iterable[str | Score],
    cost_benefit: CostBenefit,
    *,
    data: Any = None,
    pos_label: object = None,
    sample_weight: PerRow | None = None,
    prior: float | None = None,
    population: float | None = None,
    drop_missing: bool = False,
    budget: float | None = None,
    capacity: float | None = None,
    max_share: float | None = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    rng: Seed = 0,
) -> "Comparison":
    """Which model earns the most, and whether that is more than chance.

    All models are judged on the same resamples of the rows, so that their differences are paired: far sharper
    than a look at whether their own intervals overlap.

    Parameters
    ----------
    scores
        Names with their scores, or a list of columns of ``data``. Any numbers or booleans can compete, and
        so can a `Score` or an `ExpectedValue`.
    data, pos_label, sample_weight, prior, population, drop_missing
        As in `evtools.rank`.
    budget, capacity, max_share
        As in `ProfitCurve.best`.

    Examples
    --------
    >>> chance, luck, noise = np.random.default_rng(0).random((3, 2000))
    >>> offer = CostBenefit.campaign(revenue=10, cost=5)
    >>> result = compare(luck < chance, {"model": chance, "dice": noise}, offer)
    >>> result.winner, result.clear
    ('model', True)
    """
    named = _named(scores)
    plan, given = check_resampling(confidence, n_resamples, rng), (budget, capacity, max_share)
    curves, sample = profit_curves(
        y_true,
        list(named.values()),
        cost_benefit,
        given,
        data=data,
        pos_label=pos_label,
        sample_weight=sample_weight,
        prior=prior,
        population=population,
        drop_missing=drop_missing,
    )
    return _judged(dict(zip(named, curves, strict=True)), sample, given, plan)


def alone(
    curve: ProfitCurve,
    *,
    budget: float | None = None,
    capacity: float | None = None,
    max_share: float | None = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    rng: Seed = 0,
) -> "Comparison":
    """One curve against its baselines."""
    plan = check_resampling(confidence, n_resamples, rng)
    given = (budget, capacity, max_share)
    curve = curve.exact_within(given)
    return _judged({curve.ranking.name or "the model": curve}, None, given, plan)


def _judged(
    curves: dict[str, ProfitCurve], sample: Sample | None, given: Given, plan: Resampling
) -> "Comparison":
    curves = {name: curve.exact_within(given).named(name) for name, curve in curves.items()}
    each = list(curves.values())
    for curve in each:
        require_fit_for_advice(curve)
    trials = run_trials(each, sample, check_limits(each[0].ledger, *given), plan)
    return Comparison(
        curves,
        {name: curve.best(*given) for name, curve in curves.items()},
        dict(zip(curves, trials, strict=True)),
        given,
        plan.confidence,
    )


def _named(scores: Any) -> dict[str, Rankable]:
    if library(scores) and len(getattr(scores, "shape", ())) == 2:
        pairs = [(name, scores[name]) for name in column_names(scores)]
    elif isinstance(scores, Mapping):
        pairs = list(scores.items())
    else:
        several = isinstance(scores, Iterable) and not isinstance(scores, str)
        pairs = [(without_direction(score), score) for score in (scores if several else [scores])]
    names = [name for name, _ in pairs]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(
            "scores must name each model, with a text: give a dict like {'tree': p}, or column names."
        )
    require_distinct("y_score", names)
    return dict(pairs)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Models side by side, as made by `compare`."""

    _curves: dict[str, ProfitCurve]
    _cutoffs: dict[str, Cutoff]
    _trials: dict[str, Trials]
    #: The budget, the capacity and the largest share.
    limits: Given
    confidence: float

    @property
    def curves(self) -> dict[str, ProfitCurve]:
        return dict(self._curves)

    @property
    def cutoffs(self) -> dict[str, Cutoff]:
        """Each model's best cutoff within the limits."""
        return dict(self._cutoffs)

    @cached_property
    def winner(self) -> str:
        """The model whose best cutoff earns the most on the sample."""
        return winner(self._cutoffs)

    @property
    def baselines(self) -> dict[str, Cutoff]:
        """As `ProfitCurve.baselines_at` the winner's share. One named like a model adds "(baseline)"."""
        return {self._baseline(name): cutoff for name, cutoff in self._baselines.items()}

    @cached_property
    def _baselines(self) -> Mapping[str, Cutoff]:
        return self._curves[self.winner].baselines_at(self._cutoffs[self.winner].share)

    def _baseline(self, name: str) -> str:
        return self._baseline(f"{name} (baseline)") if name in self._curves else name

    @property
    def forecasts(self) -> dict[str, Forecast[Cutoff]]:
        """Each model's forecast, had it been the only one."""
        return {
            name: summarise(curve, self._cutoffs[name], self._trials[name], self.confidence)
            for name, curve in self._curves.items()
        }

    @property
    def forecast(self) -> Forecast[Cutoff]:
        """The winner's forecast, less also the optimism of picking the best of several models."""
        return summarise(
            self._curves[self.winner], self._cutoffs[self.winner], self._winning, self.confidence
        )

    @cached_property
    def _winning(self) -> Trials:
        """The winner's trials, where each resample picks its own model."""
        trials = list(self._trials.values())
        chosen = np.argmax([each.gain for each in trials], axis=0)
        errors = np.array([each.error for each in trials])[chosen, np.arange(len(chosen))]
        return self._trials[self.winner]._replace(
            error=errors, gain=np.max([each.gain for each in trials], axis=0)
        )

    def leading(self, most: int) -> "Comparison":
        """The best few models only, the winner first."""
        names = list(self.ranked())[:most]
        curves, cutoffs, trials = self._curves, self._cutoffs, self._trials
        return replace(
            self,
            _curves={name: curves[name] for name in names},
            _cutoffs={name: cutoffs[name] for name in names},
            _trials={name: trials[name] for name in names},
        )

    @cached_property
    def _gains(self) -> dict[str, Belief]:
        """What each model, and each baseline that can be had, gains over doing nothing."""
        gains = {name: believe_gain(cutoff, self._trials[name]) for name, cutoff in self._cutoffs.items()}
        errors = self._trials[self.winner].everyone_error
        for name, cutoff in self.baselines.items():
            if not math.isnan(cutoff.threshold):
                gains[name] = believe(cutoff.incremental_profit, cutoff.share * errors)
        return gains

    def _gap(self, a: str, b: str, among: Collection[str]) -> Belief:
        gains = self._gains
        for name in (a, b):
            if not isinstance(name, str) or name not in among:
                there = listing([quoted(other) for other in among], most=60)
                raise InputError(f"There is no model {quoted(name)} to compare. Choose among {there}.")
        return gains[a].plus(gains[b], times=-1)

    @cached_property
    def _noise(self) -> float:
        return rounding(self._curves[self.winner])

    def total_difference(self, a: str, b: str) -> Estimate:
        """What ``a`` will earn on new customers above ``b``, in total. Either may be a baseline."""
        return self._gap(a, b, self._gains).as_gap(self.confidence, self._noise)

    def difference(self, a: str, b: str) -> Estimate:
        """`total_difference`, per customer of the population."""
        return self.total_difference(a, b) / self._curves[self.winner].ranking.population

    @property
    def p_best(self) -> dict[str, float]:
        """Each model's chance of earning the most on new customers. Equals share it."""
        gains = self._gains
        draws = np.array([gains[name].draws for name in self._curves])
        ahead = draws >= draws.max(axis=0) - self._noise
        return dict(zip(self._curves, (ahead / ahead.sum(axis=0)).mean(axis=1).tolist(), strict=True))

    @cached_property
    def _closest(self) -> tuple[str, Estimate] | None:
        """The nearest rival, among those that the winner does not clearly beat if there are any."""
        leads = {
            name: self.total_difference(self.winner, name) for name in self._curves if name != self.winner
        }
        return min(leads.items(), key=lambda lead: (lead[1].low > 0, lead[1].value), default=None)

    @property
    def clear(self) -> bool:
        """Whether the winner's paired interval against every other model lies above zero, on enough rows."""
        closest = self._closest
        return closest is None or (closest[1].low > 0 and self._carrying >= _FEWEST_ROWS)

    @cached_property
    def _carrying(self) -> float:
        return carrying_rows(self._curves[self.winner], self._cutoffs[self.winner])

    @property
    def verdict(self) -> str:
        """Whether the winner is clear, in a sentence."""
        name, closest = display.printable(self.winner), self._closest
        if not self._cutoffs[self.winner].targeted:
            return "No model earns more than doing nothing."
        if closest is None:
            return f"{name} is the only model."
        rival, lead = display.printable(closest[0]), closest[1]
        if lead.low == lead.high == 0:
            return f"There is no clear winner: {name} and {rival} earn the same."
        if lead.low > 0 and not self.clear:
            return f"There is no clear winner: {name} leads {rival}, but on too few rows to tell."
        if self.clear:
            return f"{name} is clearly the best: it beats {rival} by {lead.words(self.confidence)}."
        return (
            f"There is no clear winner: {name} leads in sample, but its edge over {rival} is forecast at "
            f"{lead.words(self.confidence)}."
        )

    def to_frame(self) -> "pd.DataFrame":
        """The models, best first, and then the baselines.

        ``threshold``, ``share``, ``profit`` and ``total_profit`` are the sample's. ``forecast``, ``low`` and
        ``high`` are the total profit on new customers; ``p_best`` is the chance of being the best model.
        Baselines ignore the limits, and ``within_limits`` says which keep to them anyway.
        """
        import pandas as pd

        rows, chances = self.ranked() | self.baselines, self.p_best
        columns = {
            key: [getattr(each, key) for each in rows.values()]
            for key in ("threshold", "share", "profit", "total_profit")
        }
        totals = self.totals()
        for column, key in (("forecast", "value"), ("low", "low"), ("high", "high")):
            columns[column] = [getattr(totals.get(name), key, math.nan) for name in rows]
        columns["p_best"] = [chances.get(name, math.nan) for name in rows]
        limits = check_limits(self._curves[self.winner].ledger, *self.limits)
        columns["within_limits"] = list(map(limits.allow, rows.values()))
        return pd.DataFrame(columns, index=pd.Index(list(rows), name="model"))

    def ranked(self) -> dict[str, Cutoff]:
        """`cutoffs`, the winner first and then by profit."""
        first = self.winner
        return dict(sorted(self._cutoffs.items(), key=lambda each: (each[0] != first, -each[1].total_profit)))

    def totals(self) -> dict[str, Estimate]:
        """The total profit on new customers of each model, and of each baseline but the perfect one."""
        nobody = believe(self._baselines["nobody"].total_profit, self._trials[self.winner].nobody_error)
        return {
            name: gain.plus(nobody).as_level(self.confidence, self._noise)
            for name, gain in self._gains.items()
        }

    def value_of_data(self, *, with_data: str, without: str, price: float) -> DataValue:
        """Whether a source of data is worth its price, from a model that has it and one that does not.

        ``price`` is the total for the population.
        """
        price, gap = check_number("price", price, NOT_NEGATIVE), self._gap(with_data, without, self._curves)
        gain = gap.as_gap(self.confidence, self._noise)
        return DataValue(
            gain=gain,
            net=Estimate(gain.value - price, gain.low - price, gain.high - price),
            price=price,
            p_worth=float((gap.draws > price + self._noise).mean()),
            confidence=self.confidence,
            carrying_rows=carrying_rows(self._curves[with_data], self._cutoffs[with_data]),
        )

    def by_budget(self, budgets: "Sequence[float] | Floats | None" = None) -> "pd.DataFrame":
        """Each model's best total profit on the sample at each budget, with the ``winner`` and its ``lead``.

        By default, ten budgets up to the most that any model would spend. The other limits stay.
        """
        return by_limit(self._curves, self.limits, "budget", budgets).to_frame()

    def by_capacity(self, capacities: "Sequence[float] | Floats | None" = None) -> "pd.DataFrame":
        """As `by_budget`, for the number of customers that may be targeted."""
        return by_limit(self._curves, self.limits, "capacity", capacities).to_frame()

    def sensitivity(self, ranges: Mapping[str, tuple[float, float]] | None = None) -> Sensitivity:
        """The winner's `ProfitCurve.sensitivity`, with the values at which another model earns more."""
        return study(self._curves, ranges, self.limits)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw every model's profit curve, with the winner's band, the baselines and the verdict."""
        from evtools.present.plots.comparison import plot_comparison

        return plot_comparison(self, ax)

    def plot_budgets(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's best profit against the budget or, if the spend is unknown, the capacity."""
        from evtools.present.plots.comparison import plot_budgets

        return plot_budgets(self, ax)

    def _lines(self) -> list[tuple[str, str]]:
        totals, chances = self.totals(), self.p_best
        return [
            (
                name,
                f"forecast {totals[name]} at {display.percent(cutoff.share)}, "
                f"{chances[name]:.0%} chance of being best",
            )
            for name, cutoff in self.ranked().items()
        ]

    def _notes(self) -> list[str]:
        bounds = [curve.error_bound for curve in self._curves.values() if curve.ranking.buckets]
        return [*few_rows(self._carrying), *from_buckets(max(bounds, default=None))]

    def __repr__(self) -> str:
        models = (f"{display.printable(name)}: {line}" for name, line in self._lines())
        return "\n".join([self.verdict, *models, *self._notes()])

    def _repr_html_(self) -> str:
        return display.html_table(" ".join([self.verdict, *self._notes()]), self._lines())
