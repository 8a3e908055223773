"""Profit at every threshold, and the best of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from evtools.core import display
from evtools.core.arrays import ROUNDING, Floats, read_only
from evtools.economics.cost_benefit import CostBenefit, require_cost_benefit, require_stated_default
from evtools.economics.expected_value import ExpectedValue
from evtools.profit import pricing
from evtools.profit.cutoff import Cutoff
from evtools.profit.decision import cutoff_at
from evtools.profit.ledger import Ledger, open_ledger
from evtools.profit.limits import NO_LIMITS, Given, check_limits, stop_at
from evtools.profit.plateau import plateau
from evtools.profit.scores import Rankable, check_scores
from evtools.ranking.ladder import Cuts, Depth
from evtools.ranking.ranking import Ranking
from evtools.sample.checked import Sample, SampleSpec
from evtools.sample.columns import PerRow, in_engine
from evtools.sample.numbers import SHARE, Seed, check_number

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from evtools.uncertainty.forecast import Forecast
    from evtools.uncertainty.sensitivity import Sensitivity

Name = TypeVar("Name")


def profit_curve(
    y_true: PerRow,
    y_score: Rankable,
    cost_benefit: CostBenefit,
    *,
    data: Any = None,
    pos_label: object = None,
    sample_weight: PerRow | None = None,
    prior: float | None = None,
    population: float | None = None,
    drop_missing: bool = False,
) -> "ProfitCurve":
    """The expected profit of targeting everyone at or above a score, for every score.

    Parameters
    ----------
    y_true, y_score
        Each row's outcome and score, or the names of those columns of ``data``. The score may be a
        `Score` or an `ExpectedValue`.
    cost_benefit
        What each outcome is worth. Per-row amounts are summed row by row.
    data, pos_label, sample_weight, prior, population, drop_missing
        As in `evtools.rank`. Totals, budgets and capacities refer to the population.

    Examples
    --------
    >>> offer = CostBenefit.campaign(revenue=10, cost=2)
    >>> curve = profit_curve([1, 0, 1, 0, 0], [0.9, 0.7, 0.6, 0.3, 0.1], offer, population=1000)
    >>> curve.best()
    Target the top 60.0% (600 customers): score >= 0.6
    Spend 1,200, earn 2,800 more than doing nothing (ROI 2.33), lift 1.67
    """
    return profit_curves(
        y_true,
        [y_score],
        cost_benefit,
        data=data,
        pos_label=pos_label,
        sample_weight=sample_weight,
        prior=prior,
        population=population,
        drop_missing=drop_missing,
    )[0][0]


def profit_curves(
    y_true: PerRow,
    scores: Sequence[Rankable],
    cost_benefit: CostBenefit,
    given: Given | None = None,
    *,
    data: Any,
    **options: Any,
) -> tuple[list["ProfitCurve"], Sample | None]:
    """A curve for each of several scores, and the rows that they share unless an engine keeps those.

    The limits are ``given`` where they are known already.
    """
    require_cost_benefit(cost_benefit).require_certain()
    if in_engine(data):
        from evtools.engines.curve import curves_in_engine

        sample = None
        curves = curves_in_engine(y_true, scores, cost_benefit, given or NO_LIMITS, data, **options)
    else:
        curves, sample = _curves_in_memory(y_true, scores, cost_benefit, given, data, options)
    if cost_benefit.kind == "credit":
        ranking = curves[0].ranking
        require_stated_default(cost_benefit, ranking.origin, ranking.ladder.sample_prior, ranking.rows)
    return curves, sample


def _curves_in_memory(
    y_true: PerRow,
    scores: Sequence[Rankable],
    cost_benefit: CostBenefit,
    given: Given | None,
    data: Any,
    options: dict[str, Any],
) -> tuple[list["ProfitCurve"], Sample]:
    may_have_budget = given is None or given[0] is not None
    settled = [each.under(may_have_budget) if isinstance(each, ExpectedValue) else each for each in scores]
    first = scores[0]
    # Until the limits are known, it is open whether an expected value should count per unit of spend.
    if given is None and isinstance(first, ExpectedValue) and first.depends_on_budget:
        sample = check_scores(
            SampleSpec(y_true, data, **options), [*settled, first.under(False)], cost_benefit
        )
        by_value = partial(_curve_of, sample.own_copy(1), 0, cost_benefit, first.under(False).without_rows)
        return [replace(_curve_of(sample, 0, cost_benefit, settled[0]), _make_by_value=by_value)], sample
    sample = check_scores(SampleSpec(y_true, data, **options), settled, cost_benefit)
    return [_curve_of(sample, model, cost_benefit, score) for model, score in enumerate(settled)], sample


def _curve_of(sample: Sample, model: int, cost_benefit: CostBenefit, score: Rankable) -> "ProfitCurve":
    ledger = open_ledger(sample, model, cost_benefit)
    return ProfitCurve(
        Ranking(ledger.ladder, sample.sources[model], sample.origin),
        cost_benefit,
        ledger,
        {name: float(amount.mean()) for name, amount in sample.amounts.items()},
        score.without_rows if isinstance(score, ExpectedValue) else None,
    )


def winner(cutoffs: Mapping[Name, Cutoff]) -> Name:
    """The name of the most profitable cutoff. Among equals, the fewest customers win, then the first."""
    top = max(cutoffs.values(), key=lambda cutoff: cutoff.total_profit)
    noise = ROUNDING * (abs(top.total_profit) + abs(top.incremental_profit) + (top.spend or 0.0))
    equals = [name for name, cutoff in cutoffs.items() if cutoff.total_profit >= top.total_profit - noise]
    return min(equals, key=lambda name: cutoffs[name].targeted)


@dataclass(frozen=True, eq=False, repr=False)
class ProfitCurve:
    """A ranking with money on it, as made by `profit_curve`."""

    ranking: Ranking
    cost_benefit: CostBenefit
    ledger: Ledger
    #: The average over the sample's rows of each amount that differs by row.
    averages: Mapping[str, float]
    #: The expected value that it is ranked by, if any. Its probability is a column's name, or empty.
    rank_by: ExpectedValue | None
    #: Where that is per unit of spend only by default: how to make the curve that ranks by value alone.
    _make_by_value: Callable[[], "ProfitCurve"] | None = field(default=None, kw_only=True)

    def named(self, name: str) -> "ProfitCurve":
        """The same curve, with another name on its charts."""
        source = self.ranking.source._replace(name=name)
        return replace(self, ranking=replace(self.ranking, source=source))

    @property
    def error_bound(self) -> float:
        """The most by which the drawn total profit is off between an engine's buckets; 0 in memory."""
        return 0.0

    def _for_limits(self, given: Given) -> "ProfitCurve":
        """Ranking per unit of spend is best under a budget, but not where only the head count is limited."""
        if self._make_by_value is not None and given[0] is None and given != NO_LIMITS:
            return self._by_value
        return self

    @cached_property
    def _by_value(self) -> "ProfitCurve":
        assert self._make_by_value is not None
        return self._make_by_value()

    # In memory, a ledger is exact everywhere. A curve in an engine gets further sums for these three.
    def exact_within(self, *given: Given) -> "ProfitCurve":
        return self._for_limits(given[0]) if given else self

    def exact_at(self, shares: Floats) -> "ProfitCurve":
        return self

    def exact_repriced(self, reprice: Callable[[Ledger], Ledger], given: Given) -> Ledger:
        return reprice(self.ledger)

    def best(
        self, budget: float | None = None, capacity: float | None = None, max_share: float | None = None
    ) -> Cutoff:
        """The most profitable cutoff within all the limits, which may be to target nobody.

        Where a limit falls inside a block of equal scores that pays, as many whole customers are taken from
        the block as fit. Among profits equal up to rounding, the fewest customers win.

        Parameters
        ----------
        budget
            The most that may be spent. It needs a `CostBenefit` that knows its spend.
        capacity
            The most customers that may be targeted.
        max_share
            The largest part of the population that may be targeted, from 0 to 1.
        """
        curve = self.exact_within((budget, capacity, max_share))
        return curve._marked(pricing.best(curve.ledger, budget, capacity, max_share))

    def _marked(self, cutoff: Cutoff) -> Cutoff:
        return cutoff if self.rank_by is None else replace(cutoff, per_spend=self.rank_by.per_spend)

    def forecast(
        self,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
        *,
        confidence: float = 0.95,
        n_resamples: int = 1000,
        rng: Seed = 0,
    ) -> "Forecast[Cutoff]":
        """What the `best` cutoff will earn on new customers, with an interval.

        The best cutoff's own profit is too high, because the same rows chose it. Choosing again on resampled
        rows shows by how much, and how far the truth may lie from it. A score that ranks backwards is
        refused, unless a `Score` states its direction.

        Examples
        --------
        >>> scores = np.linspace(1, 0, 500)
        >>> bought = np.random.default_rng(1).random(500) < scores**3
        >>> curve = profit_curve(bought, scores, CostBenefit.campaign(revenue=10, cost=4))
        >>> estimate = curve.forecast().total_profit
        >>> estimate.low < estimate.value < curve.best().total_profit < estimate.high
        True
        """
        from evtools.uncertainty.forecast import forecast_curve

        return forecast_curve(self, (budget, capacity, max_share), confidence, n_resamples, rng)

    def near_best(
        self,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
        *,
        within: float = 0.05,
    ) -> tuple[float, float]:
        """The range of shares, around the `best` and within the limits, that gains nearly as much.

        Every share in it earns at least ``1 - within`` of the best cutoff's profit above doing nothing.

        >>> profit_curve([1, 1, 0, 0], [4, 3, 2, 1], CostBenefit(tp=10, fp=-5)).near_best(within=0.25)
        (0.375, 0.75)
        """
        within = check_number("within", within, SHARE)
        ledger = self.exact_within((budget, capacity, max_share)).ledger
        return plateau(ledger, stop_at(ledger, check_limits(ledger, budget, capacity, max_share)), within)

    def vary(
        self,
        assumption: str,
        values: "Sequence[float] | Floats",
        *,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
    ) -> "pd.DataFrame":
        """The best cutoff and its profit for each value of one assumption: a term of the money, or "prior".

        For a term that differs by row, a value is the rows' average, and all are scaled alike. The column
        ``unchanged_profit`` is the total profit if today's best cutoff is kept; NaN if that breaks a limit.

        >>> curve = profit_curve([1, 0, 1, 0], [4, 3, 2, 1], CostBenefit.campaign(revenue=10, cost=2))
        >>> curve.vary("cost", [2, 6])[["threshold", "total_profit", "unchanged_profit"]]
              threshold  total_profit  unchanged_profit
        cost
        2.0         2.0          14.0              14.0
        6.0         4.0           4.0               2.0
        """
        from evtools.uncertainty.assumptions import vary

        return vary(self, assumption, values, (budget, capacity, max_share))

    def sensitivity(
        self,
        ranges: Mapping[str, tuple[float, float]] | None = None,
        *,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
    ) -> "Sensitivity":
        """Which assumptions matter most, and at which value of each the campaign stops paying.

        ``ranges`` gives the lowest and highest plausible value of some assumptions, as `vary` takes them. By
        default, every assumption that is not zero moves by half its value, both ways.
        """
        from evtools.uncertainty.sensitivity import study

        return study({"": self}, ranges, (budget, capacity, max_share))

    def at(self, *, threshold: float | None = None, share: float | None = None) -> Cutoff:
        """The cutoff at a threshold, or at a share of the population.

        A share that ends inside a block of equal scores takes that part of the block, as a random draw is
        expected to.
        """
        return self._marked(
            cutoff_at(self.ledger.ladder, partial(pricing.price, self.ledger), threshold, share)
        )

    @cached_property
    def _table(self) -> Cuts:
        return self.ledger.ladder.table()

    @cached_property
    def _thresholds(self) -> Floats:
        thresholds: Floats = self.ledger.ladder.thresholds(self._table)
        return thresholds

    @cached_property
    def _profits(self) -> Floats:
        profits: Floats = self.ledger.profit(self._table)
        profits /= self.ranking.population
        return profits

    @property
    def thresholds(self) -> Floats:
        """Infinity for nobody, then every distinct score, best first (in an engine, each bucket's last)."""
        return read_only(self._thresholds)

    @property
    def profits(self) -> Floats:
        """The profit per customer of the population at each of `thresholds`."""
        return read_only(self._profits)

    @property
    def baselines(self) -> dict[str, Cutoff]:
        """What the best cutoff is up against: see `baselines_at`."""
        return self.baselines_at(self.best().share)

    def baselines_at(self, share: float) -> dict[str, Cutoff]:
        """The ways to decide without this model, by name. They ignore any limit.

        ``nobody`` and ``everyone``; ``majority``, which treats all as the commoner class; ``random``, the
        expected result of drawing ``share`` of the population; and ``perfect``, which targets exactly those
        for whom it turns out to pay.
        """
        return pricing.baselines(self.ledger, check_number("share", share, SHARE))

    def to_frame(self) -> "pd.DataFrame":
        """A row per threshold, from nobody to everyone.

        The columns are ``threshold``, ``share``, ``tp``, ``fp``, ``fn``, ``tn``, ``lift``, ``profit``,
        ``total_profit``, ``incremental_profit`` and, where it is known, ``spend``.
        """
        from evtools.ranking.tables import by_threshold

        cuts = self._table
        return by_threshold(self.ledger.ladder, cuts, "lift").assign(**self._money(Depth.at(cuts)))

    def gains_table(self, bins: int = 10) -> "pd.DataFrame":
        """`Ranking.gains_table`, with money.

        Down to and including each bin: ``profit``, ``total_profit``, ``incremental_profit`` and, where it is
        known, ``spend``. For the bin alone: ``bin_profit``, what targeting it adds.
        """
        from evtools.ranking.tables import bin_ends, by_bin

        shares = bin_ends(bins)
        curve = self.exact_at(shares)
        table, edges = by_bin(curve.ledger.ladder, shares)
        money = curve._money(edges)
        bin_profit = np.diff(money["incremental_profit"], prepend=0)
        return table.assign(**money, bin_profit=bin_profit)

    def _money(self, depth: Depth) -> dict[str, Floats]:
        total = depth.read(self.ledger.profit)
        return {
            "profit": total / self.ranking.population,
            "total_profit": total,
            "incremental_profit": depth.read(self.ledger.gain),
            **({"spend": depth.read(self.ledger.spend)} if self.ledger.knows_spend else {}),
        }

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        x: Literal["share", "threshold"] = "share",
        label: str | None = None,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
        confidence: float | None = 0.95,
    ) -> "Axes":
        """Draw total profit against the share targeted or the threshold, with the baselines and the optimum.

        The limits are those of `best`, and the one that binds first is drawn. To compare models, pass the
        returned axes to the next curve's ``plot``. The band holds each threshold's true profit with the given
        ``confidence``; None leaves it out.
        """
        from evtools.present.plots.profit import plot_profit

        return plot_profit(self, ax, x, label, (budget, capacity, max_share), confidence)

    def plot_roc(
        self,
        ax: "Axes | None" = None,
        *,
        label: str | None = None,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
    ) -> "Axes":
        """Draw the ROC curve with the best cutoff, and the line of all points that would earn the same.

        With per-row amounts, profit is no function of the two rates, so there is no such line.
        """
        from evtools.present.plots.ranking import plot_roc_with_profit

        curve = self._for_limits((budget, capacity, max_share))
        return plot_roc_with_profit(curve, curve.best(budget, capacity, max_share), ax, label)

    def _objection(self) -> str | None:
        """Why a summary should not show the best cutoff as if it were advice."""
        from evtools.uncertainty.direction import backwards_message, ranks_backwards

        return backwards_message(self) if ranks_backwards(self) else None

    def __repr__(self) -> str:
        return f"Profit curve of {self.ranking.describe_sample()}\n{self._objection() or self.best()}"

    def _repr_html_(self) -> str:
        if objection := self._objection():
            return display.html_table(self.ranking.describe_sample(), [("", objection)])
        best = self.best()
        rivals = {"best cutoff": best, **self.baselines_at(best.share)}
        rows = [(f"Total profit, {name}", display.money(each.total_profit)) for name, each in rivals.items()]
        return display.html_table(f"{self.ranking.describe_sample()}. {best.rule()}", rows)
