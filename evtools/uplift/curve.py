"""The profit that targeting causes, at every threshold."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core import display
from evtools.core.arrays import Columns
from evtools.core.errors import InputError, quoted
from evtools.profit.decision import cutoff_at
from evtools.profit.limits import check_limits, stop_at
from evtools.sample.columns import PerRow, ScoreLike, find_column
from evtools.sample.numbers import POSITIVE, Seed, check_number
from evtools.uncertainty.estimate import Estimate, check_resampling
from evtools.uncertainty.forecast import Forecast
from evtools.uplift.arms import read_arms
from evtools.uplift.bins import by_bin
from evtools.uplift.build import sort_trial, without_lone_top
from evtools.uplift.cutoff import UpliftCutoff, price
from evtools.uplift.direction import backwards_message, ranks_effect_backwards
from evtools.uplift.forecast import forecast_trial, gain_of_everyone
from evtools.uplift.qini import qini, qini_coefficient
from evtools.uplift.rows import Names, check_trial
from evtools.uplift.search import most_caused
from evtools.uplift.trial import Trial

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def uplift_curve(
    outcome: PerRow,
    treated: PerRow,
    y_score: ScoreLike,
    value: float | PerRow = 1,
    cost: float | PerRow = 0,
    propensity: float | PerRow | None = None,
    *,
    data: Any = None,
    pos_label: object = None,
    treated_label: object = None,
    control_label: object = None,
    sample_weight: PerRow | None = None,
    population: float | None = None,
    drop_missing: bool = False,
) -> "UpliftCurve":
    """From a randomized campaign, the profit that treating everyone at or above a score causes.

    It is customers x (the treated arm's mean of value x outcome - the control arm's) - their cost, all among
    those at or above the score.

    Parameters
    ----------
    outcome
        Yes or no, as labels are written anywhere; or an amount, such as the money spent.
    treated
        Each row's arm. 0/1, booleans, yes/no, and "control" beside one other label speak for themselves.
    y_score
        Each row's score. The highest are treated first, unless a `Score` says otherwise.
    treated_label, control_label
        The labels of the two arms to compare. The rows of any further arms are left out.
    value, cost
        What a yes, or a unit of the amount, is worth; and what treating a customer costs. Each is a number or
        one value per row, also for the control arm's rows.
    propensity
        Each row's chance of being treated, where that differed. One that is the same for all cancels out.
    data, pos_label, sample_weight, population, drop_missing
        As in `evtools.rank`.

    Examples
    --------
    >>> bought, mailed = [1, 0, 1, 1, 0, 0], [1, 0, 1, 0, 1, 0]
    >>> uplift_curve(bought, mailed, [3, 3, 2, 2, 1, 1], value=10, cost=2).best()
    Target the top 33.3% (2 customers): score >= 3
    Spend 4, earn 16 more than doing nothing (ROI 4.00); mean outcome 1 if treated, 0 if not
    """
    terms = {"value": value, "cost": cost, "propensity": propensity}
    population = None if population is None else check_number("population", population, POSITIVE)
    rows, names = check_trial(
        outcome,
        read_arms(find_column("treated", treated, data), treated_label, control_label),
        y_score,
        terms,
        data=data,
        pos_label=pos_label,
        sample_weight=sample_weight,
        drop_missing=drop_missing,
    )
    stated = {
        name: checked if isinstance(checked, float) else given if isinstance(given, str) else None
        for name, given, checked in (("revenue", value, rows.value), ("cost", cost, rows.cost))
    }
    whole = sort_trial(rows, population, names.score.direction)
    return UpliftCurve(without_lone_top(whole), whole, names, tuple(stated.items()))


@dataclass(frozen=True, eq=False, repr=False)
class UpliftCurve:
    """A trial in the order of a score, as made by `uplift_curve`."""

    trial: Trial
    #: The same with every row in its arm's means, even a lone top.
    _whole: Trial
    names: Names
    #: The value and the cost as a campaign's terms: each a number, a column's name, or None for values.
    terms: tuple[tuple[str, float | str | None], ...]

    @property
    def rows(self) -> int:
        return sum(len(side.scores) for side in self.trial.ladder.sides)

    @property
    def population(self) -> float:
        return self.trial.ladder.population

    @property
    def dropped(self) -> int:
        """How many incomplete rows were left out."""
        return self.names.dropped

    def best(
        self, budget: float | None = None, capacity: float | None = None, max_share: float | None = None
    ) -> UpliftCutoff:
        """The cutoff that causes the most profit within the limits of `ProfitCurve.best`.

        A top of the ranking that lacks an arm, or has far less of it than chance would give, is no candidate.
        """
        limits = check_limits(self.trial, budget, capacity, max_share)
        return limits.trim(price(self.trial, most_caused(self.trial, stop_at(self.trial, limits))))

    def at(self, *, threshold: float | None = None, share: float | None = None) -> UpliftCutoff:
        """The cutoff at a threshold, or at a share of the population."""
        return cutoff_at(
            self.trial.ladder, partial(price, self._whole if share == 1 else self.trial), threshold, share
        )

    def forecast(
        self,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
        *,
        confidence: float = 0.95,
        n_resamples: int = 1000,
        rng: Seed = 0,
    ) -> Forecast[UpliftCutoff]:
        """What the `best` cutoff will cause on new customers, as in `ProfitCurve.forecast`."""
        limits = check_limits(self.trial, budget, capacity, max_share)
        plan = check_resampling(confidence, n_resamples, rng)
        refuse_backwards_effect(self)
        # A seed gives the same forecast again, as when a report follows one. A Generator does not.
        made = self._forecasts if isinstance(rng, int) else {}
        key = limits, plan.confidence, n_resamples, str(rng)
        if key not in made:
            made[key] = replace(forecast_trial(self.trial, limits, plan), doubts=tuple(self.doubts()))
        return made[key]

    @cached_property
    def _forecasts(self) -> dict[object, Forecast[UpliftCutoff]]:
        return {}

    def everyone(self, confidence: float = 0.95) -> Estimate:
        """The profit that treating everyone causes, with a normal interval. No choice flatters it."""
        return gain_of_everyone(self._whole, confidence)

    @cached_property
    def qini_coefficient(self) -> float:
        """The Qini curve's area above the random line, over that of a ranking that knows the outcomes."""
        return qini_coefficient(self.trial)

    @cached_property
    def looks_random(self) -> bool:
        """Whether the arms are spread over the ranking as by chance, at the top and at each tenth."""
        tenths = self.trial.ladder.depth(np.arange(1, 10) / 10).after
        return not self.trial.set_aside and bool(self.trial.looks_random(tenths).all())

    @property
    def columns(self) -> Columns:
        """The columns of `to_frame`, as arrays."""
        trial, cuts = self.trial, self.trial.ladder.table()
        (treated, control), targeted = trial.means(cuts, "outcome"), trial.ladder.targeted(cuts)
        return {
            "threshold": trial.ladder.thresholds(cuts),
            "share": targeted / targeted[-1],
            "targeted": targeted,
            "treated_mean": treated,
            "control_mean": control,
            "uplift": treated - control,
            "qini": qini(trial, cuts),
            "incremental_profit": trial.gain(cuts),
            "spend": trial.spend(cuts),
        }

    def to_frame(self) -> "pd.DataFrame":
        """A row per threshold, from nobody to everyone."""
        import pandas as pd

        return pd.DataFrame(self.columns, copy=False)

    def gains_table(self, bins: int = 10, confidence: float = 0.95) -> "pd.DataFrame":
        """The population in equal bins, best first: by default, deciles.

        Down to and including each bin: ``threshold``, ``share``, ``targeted``, ``uplift``,
        ``incremental_profit`` and ``spend``. For the bin alone: each arm's rows and mean outcome, and
        ``bin_uplift`` with a normal interval from ``bin_low`` to ``bin_high``.
        """
        import pandas as pd

        return pd.DataFrame(
            by_bin(self.trial, bins, confidence), index=pd.RangeIndex(1, bins + 1, name="bin")
        )

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        label: str | None = None,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
        confidence: float | None = 0.95,
    ) -> "Axes":
        """Draw the caused profit against the share treated. The keywords are those of `ProfitCurve.plot`."""
        from evtools.present.plots.uplift import plot_uplift

        return plot_uplift(self, ax, label, (budget, capacity, max_share), confidence)

    def plot_qini(self, ax: "Axes | None" = None, *, label: str | None = None) -> "Axes":
        """Draw the Qini curve against the random line."""
        from evtools.present.plots.uplift import plot_qini

        return plot_qini(self, ax, label)

    def plot_bins(self, ax: "Axes | None" = None, *, bins: int = 10, confidence: float = 0.95) -> "Axes":
        """Draw the uplift in each bin of the `gains_table`, with its interval."""
        from evtools.present.plots.uplift import plot_bins

        return plot_bins(self, ax, bins, confidence)

    def describe_sample(self) -> str:
        """The rows and the population behind every figure, in a line."""
        treated, control = (len(side.scores) for side in self.trial.ladder.sides)
        stands_for = f" for {display.customers(self.population)}" * (self.population != self.rows)
        names, parts = self.names, [f"{treated:,} treated and {control:,} control rows{stands_for}"]
        if names.arms is not None:
            parts.append(f"where {display.printable(names.arms)} is {' or '.join(map(quoted, names.labels))}")
        if names.in_other_arms:
            parts.append(f"{display.rows(names.in_other_arms)} of other arms left out")
        return ", ".join(parts + display.dropped_rows(self.dropped))

    def doubts(self) -> list[str]:
        """The line that a summary owes its reader when the trial does not look randomized."""
        lone = self.trial.set_aside
        top = f"The top {lone:,} rows are all of one arm, which is no chance, so their outcomes are left out"
        rest = "The arms are not spread over the scores as by chance. If their chances differed, give the "
        return [top] * bool(lone) + [f"{rest}propensity"] * (not self.looks_random)

    @cached_property
    def _objection(self) -> str | None:
        """Why the best cutoff should not be taken as advice."""
        score = self.names.score
        return backwards_message(score) if ranks_effect_backwards(self.trial, score) else None

    def __repr__(self) -> str:
        finding = self._objection or repr(self.best())
        return "\n".join([f"Uplift curve of {self.describe_sample()}", finding, *self.doubts()])

    def _repr_html_(self) -> str:
        if self._objection:
            return display.html_table(self.describe_sample(), [("", self._objection)])
        rows = [("Best cutoff", self.best().outcome()), ("Everyone", self.at(share=1).outcome())]
        return display.html_table(
            ". ".join([self.describe_sample(), self.best().rule(), *self.doubts()]), rows
        )


def refuse_backwards_effect(curve: UpliftCurve) -> None:
    if curve._objection:
        raise InputError(curve._objection)
