"""Several models on the same customers, compared in money."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evtools.analysis.curve import Curve
from evtools.analysis.holdout import profit_curves
from evtools.analysis.leaders import DataValue, Leaders, find_leaders
from evtools.analysis.sensitivity import Sensitivity, study
from evtools.core import display
from evtools.core.arrays import Floats
from evtools.core.errors import InputError, listing, quoted
from evtools.core.findings import Facts, Findings, Headline, Result
from evtools.decision.cutoff import BaseCutoff, winner
from evtools.decision.estimate import Estimate, Resampling, check_resampling
from evtools.decision.forecast import Forecast, conclude, down_to_no_effect, few_rows, from_buckets
from evtools.decision.gains import Solution
from evtools.decision.limits import Limits
from evtools.decision.replays import Replays, ResampledTotal, replay
from evtools.decision.rules import Rules
from evtools.economics.cost_benefit import CostBenefit
from evtools.economics.expected_value import Rankable
from evtools.sample.checked import SampleSpec
from evtools.sample.columns import PerRow, column_names, library, require_distinct
from evtools.sample.numbers import NOT_NEGATIVE, Seed, check_number
from evtools.sample.score import Score, without_direction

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
    rules: Rules | None = None,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    rng: Seed = 0,
) -> Comparison:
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
    budget, capacity, max_share, rules
        As in `ProfitCurve.best`.

    Returns
    -------
    Comparison
        With the `winner`, whether its lead is `clear`, and its `forecast`.

    Examples
    --------
    >>> chance, luck, noise = np.random.default_rng(0).random((3, 2000))
    >>> offer = CostBenefit.campaign(revenue=10, cost=5)
    >>> result = compare(luck < chance, {"model": chance, "dice": noise}, offer)
    >>> result.winner, result.clear
    ('model', True)
    """
    spec = SampleSpec(y_true, data, pos_label, sample_weight, prior, population, drop_missing)
    plan = check_resampling(confidence, n_resamples, rng)
    return compare_scores(
        spec, named_scores(scores), cost_benefit, Limits.of(budget, capacity, max_share, rules), plan
    )


def compare_scores(
    spec: SampleSpec, scores: Mapping[str, Rankable], money: CostBenefit, limits: Limits, plan: Resampling
) -> Comparison:
    curves, sample = profit_curves(spec, list(scores.values()), money, limits)
    return judge(dict(zip(scores, curves, strict=True)), sample, limits, plan)


def alone(curve: Curve[Any], limits: Limits, plan: Resampling) -> Comparison:
    """One curve against its baselines."""
    name = curve.gains.solve(limits).gains.source.name
    return judge({name or "the model": curve}, None, limits, plan)


def judge(curves: Mapping[str, Curve[Any]], sample: Any, limits: Limits, plan: Resampling) -> Comparison:
    """Find each curve's best cutoff, and choose again on resamples of the ``sample`` that they share."""
    solutions = []
    for name, curve in curves.items():
        solution = curve.gains.solve(limits)
        solutions.append(replace(solution, gains=solution.gains.named(name)))
        solutions[-1].gains.require_fit_for_advice()
    models = {}
    for name, solution, replays in zip(curves, solutions, replay(solutions, sample, plan), strict=True):
        models[name] = Contender(replace(curves[name], gains=solution.gains), solution, replays)
    return Comparison(models, limits, plan.confidence)


def named_scores(scores: Any) -> dict[str, Any]:
    """Each model's score by its name, from any of the forms that `compare` takes."""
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


class Contender(NamedTuple):
    """One model of a comparison."""

    curve: Curve[Any]
    solution: Solution[Any]
    replays: Replays
    #: What its score owes to having been fitted on the same rows.
    optimism: float = 0.0

    def forecast(self, confidence: float) -> Forecast[Any]:
        return conclude(self.solution, self.replays, confidence, self.optimism)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Models side by side, as made by `compare` or `compare_uplift`.

    Attributes
    ----------
    limits
        The ``budget``, the ``capacity`` and the ``max_share``, as in a `Policy`; inf where there is none.
    confidence
        That of all its intervals.
    """

    models: Mapping[str, Contender]
    limits: Limits
    confidence: float

    _internal = ("models", "solution", "picked", "ranked", "totals", "leaders", "notes")

    @property
    def curves(self) -> dict[str, Any]:
        """Each model's `ProfitCurve` or `UpliftCurve`."""
        return {name: each.curve for name, each in self.models.items()}

    @property
    def cutoffs(self) -> dict[str, Any]:
        """Each model's best cutoff within the limits."""
        return {name: each.solution.cutoff for name, each in self.models.items()}

    @property
    def solution(self) -> Solution[Any]:
        """The winner's."""
        return self.models[self.winner].solution

    @cached_property
    def winner(self) -> str:
        """The model whose best cutoff earns the most on the sample."""
        return winner(self.cutoffs)

    @property
    def baselines(self) -> dict[str, Any]:
        """As `ProfitCurve.baselines_at` the winner's share. One named like a model adds "(baseline)"."""
        return {self._baseline(name): cutoff for name, cutoff in self._baselines.items()}

    @cached_property
    def _baselines(self) -> Mapping[str, BaseCutoff]:
        return self.solution.gains.baselines(self.solution.cutoff.share)

    def _baseline(self, name: str) -> str:
        return self._baseline(f"{name} (baseline)") if name in self.models else name

    @property
    def forecasts(self) -> dict[str, Forecast[Any]]:
        """Each model's forecast, had it been the only one."""
        return {name: each.forecast(self.confidence) for name, each in self.models.items()}

    @cached_property
    def forecast(self) -> Forecast[Any]:
        """The winner's forecast, less also the optimism of picking the best of several models."""
        return self.picked.forecast(self.confidence)

    @property
    def picked(self) -> Contender:
        """The winner, where each resample picks its own model."""
        gains = np.array([each.replays.gain for each in self.models.values()])
        errors = np.array([each.replays.error for each in self.models.values()])
        chosen = gains.argmax(axis=0), np.arange(gains.shape[1])
        replays = self.models[self.winner].replays._replace(gain=gains[chosen], error=errors[chosen])
        return self.models[self.winner]._replace(replays=replays)

    def leading(self, most: int) -> Comparison:
        """Return the comparison of the best few models only, the winner first."""
        return replace(self, models={name: self.models[name] for name in list(self.ranked())[:most]})

    @cached_property
    def _gains(self) -> dict[str, ResampledTotal]:
        """What each model, and each baseline that can be had, gains over doing nothing."""
        gains = {
            name: ResampledTotal.of_best(each.solution.cutoff, each.replays, each.optimism)
            for name, each in self.models.items()
        }
        errors = self.models[self.winner].replays.everyone_error
        for name, cutoff in self.baselines.items():
            if not math.isnan(cutoff.threshold):
                gains[name] = ResampledTotal.of_fixed(cutoff.incremental_profit, cutoff.share * errors)
        return gains

    def _gap(self, a: str, b: str, among: Collection[str]) -> ResampledTotal:
        gains = self._gains
        for name in (a, b):
            if not isinstance(name, str) or name not in among:
                there = listing([quoted(other) for other in among], most=60)
                raise InputError(f"There is no model {quoted(name)} to compare. Choose among {there}.")
        return gains[a].plus(gains[b], times=-1)

    @cached_property
    def _noise(self) -> float:
        return self.solution.gains.resampling_noise

    def total_difference(self, a: str, b: str) -> Estimate:
        """Return an `Estimate` of what ``a`` will earn above ``b`` in total. Either may be a baseline."""
        return self._gap(a, b, self._gains).as_gap(self.confidence, self._noise)

    def difference(self, a: str, b: str) -> Estimate:
        """`total_difference`, per customer of the population."""
        return self.total_difference(a, b) / self.solution.gains.ladder.population

    @property
    def p_best(self) -> dict[str, float]:
        """Each model's chance of earning the most on new customers. Equals share it."""
        gains = self._gains
        draws = np.array([gains[name].draws for name in self.models])
        ahead = draws >= draws.max(axis=0) - self._noise
        return dict(zip(self.models, (ahead / ahead.sum(axis=0)).mean(axis=1).tolist(), strict=True))

    @cached_property
    def _closest(self) -> tuple[str, Estimate] | None:
        """The nearest rival, among those that the winner does not clearly beat if there are any."""
        leads = {
            name: self.total_difference(self.winner, name) for name in self.models if name != self.winner
        }
        return min(leads.items(), key=lambda lead: (lead[1].low > 0, lead[1].value), default=None)

    @property
    def clear(self) -> bool:
        """Whether the winner's paired interval against every other model lies above zero, on enough rows."""
        closest = self._closest
        return closest is None or (closest[1].low > 0 and self._rests_on_enough)

    @property
    def _rests_on_enough(self) -> bool:
        return self._carrying >= _FEWEST_ROWS and self.solution.gains.can_show_gain(self.solution)

    @cached_property
    def _carrying(self) -> float:
        return self.solution.gains.carrying_rows(self.solution)

    @property
    def verdict(self) -> str:
        """Whether the winner is clear, in a sentence."""
        name, closest = display.printable(self.winner), self._closest
        if not self.solution.cutoff.targeted:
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

    def to_frame(self) -> pd.DataFrame:
        """Return a DataFrame of the models, best first, and then the baselines.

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
        columns["within_limits"] = list(map(self.limits.allow, rows.values()))
        return pd.DataFrame(columns, index=pd.Index(list(rows), name="model"))

    def ranked(self) -> dict[str, Any]:
        """`cutoffs`, the winner first and then by profit."""
        first = self.winner
        return dict(sorted(self.cutoffs.items(), key=lambda each: (each[0] != first, -each[1].total_profit)))

    def totals(self) -> dict[str, Estimate]:
        """The total profit on new customers of each model, and of each baseline but the perfect one."""
        errors = self.models[self.winner].replays.nobody_error
        nobody = ResampledTotal.of_fixed(self._baselines["nobody"].total_profit, errors)
        totals = {
            name: gain.plus(nobody).as_level(self.confidence, self._noise)
            for name, gain in self._gains.items()
        }
        return totals | {
            name: down_to_no_effect(each.solution, totals[name]) for name, each in self.models.items()
        }

    def value_of_data(self, *, with_data: str, without: str, price: float) -> DataValue:
        """Return a `DataValue`: whether a source of data is worth its price.

        It compares a model that has the data with one that does not. ``price`` is the
        total for the population.
        """
        price, gap = check_number("price", price, NOT_NEGATIVE), self._gap(with_data, without, self.models)
        solution = self.models[with_data].solution
        gain = gap.as_gap(self.confidence, self._noise)
        return DataValue(
            gain=gain,
            net=Estimate(gain.value - price, gain.low - price, gain.high - price),
            price=price,
            p_worth=float((gap.draws > price + self._noise).mean()),
            confidence=self.confidence,
            carrying_rows=solution.gains.carrying_rows(solution),
        )

    def by_budget(self, budgets: Sequence[float] | Floats | None = None) -> pd.DataFrame:
        """Each model's best total profit on the sample at each budget, with the ``winner`` and its ``lead``.

        By default, ten budgets up to the most that any model would spend. The other limits stay.
        """
        return self.leaders("budget", budgets).to_frame()

    def by_capacity(self, capacities: Sequence[float] | Floats | None = None) -> pd.DataFrame:
        """As `by_budget`, for the number of customers that may be targeted."""
        return self.leaders("capacity", capacities).to_frame()

    def leaders(self, limit: str | None = None, levels: Any = None, steps: int = 10) -> Leaders:
        """Who earns the most at each level of a limit: by default, of the one that the user thinks in."""
        if limit is None:
            by_head = self.limits.capacity < math.inf and not self.limits.has_budget
            limit = "budget" if self.solution.gains.totals.knows_spend and not by_head else "capacity"
        models = {name: each.solution.gains for name, each in self.models.items()}
        return find_leaders(models, self.limits, limit, levels, steps)

    def sensitivity(self, ranges: Mapping[str, tuple[float, float]] | None = None) -> Sensitivity:
        """The winner's `ProfitCurve.sensitivity`, with the values at which another model earns more."""
        return study({name: each.solution for name, each in self.models.items()}, ranges)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw every model's profit curve, with the winner's band, the baselines and the verdict."""
        from evtools.present.plots.comparison import plot_comparison

        return plot_comparison(self, ax)

    def plot_budgets(self, ax: Axes | None = None) -> Axes:
        """Draw each model's best profit against the budget or, if the spend is unknown, the capacity."""
        from evtools.present.plots.comparison import plot_budgets

        return plot_budgets(self, ax)

    def notes(self) -> list[str]:
        """What a reader should know of the sample and the method, in sentences."""
        bounds = [each.solution.gains.error_bound for each in self.models.values()]
        largest = max((bound for bound in bounds if bound is not None), default=None)
        return [*few_rows(self._carrying), *self.solution.gains.doubts(), *from_buckets(largest)]

    def findings(self) -> Findings:
        totals, chances = self.totals(), self.p_best
        models = [
            (
                display.printable(name),
                f"forecast {totals[name]} at {display.percent(cutoff.share)}, "
                f"{chances[name]:.0%} chance of being best",
            )
            for name, cutoff in self.ranked().items()
        ]
        return [Headline(self.verdict), Facts(models), *self.notes()]
