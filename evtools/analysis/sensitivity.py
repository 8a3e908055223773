"""Which assumptions the answer hangs on, and where it flips."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evtools.core import display
from evtools.core.errors import InputError, listing, quoted
from evtools.core.findings import Facts, Findings, Result
from evtools.decision.cutoff import BaseCutoff, SomeCutoff, winner
from evtools.decision.gains import Assumption, Gains, Solution
from evtools.sample.numbers import AMOUNT, check_number, some_numbers

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


#: Steps from today's value to an end of its range at which a rival is looked for, and halvings after that.
_STEPS, _HALVINGS = 16, 20


class Swing(NamedTuple):
    """One assumption at the two ends of its range. Profits are totals above doing nothing."""

    assumption: str
    value: float
    low: float
    high: float
    profit_at_low: float
    profit_at_high: float
    share_at_low: float
    share_at_high: float
    #: The value at which today's cutoff earns no more than doing nothing; NaN if there is none.
    stops_paying: float
    #: The value in the range, nearest to today's, at which another model earns more; and that model.
    rival_wins: float
    rival: str | None
    #: Whether the values are averages of an amount that differs by row.
    per_row: bool

    @property
    def label(self) -> str:
        words = self.assumption.replace("_", " ")
        return f"average {words}" if self.per_row else words

    def sentence(self) -> str:
        ends = ((self.profit_at_low, self.low), (self.profit_at_high, self.high))
        parts = [", ".join(f"{display.money(profit)} at {display.setting(value)}" for profit, value in ends)]
        if not math.isnan(self.stops_paying):
            side = "below" if self.stops_paying < self.value else "above"
            parts.append(f"stops paying {side} {display.setting(self.stops_paying)}")
        if self.rival is not None:
            parts.append(
                f"{display.printable(self.rival)} first takes the lead at {display.setting(self.rival_wins)}"
            )
        return "; ".join(parts)


@dataclass(frozen=True, repr=False)
class Sensitivity(Result):
    """How the best cutoff's profit on the sample moves with each assumption, the weightiest first."""

    cutoff: BaseCutoff
    swings: tuple[Swing, ...]

    _internal = ("swings",)

    def to_frame(self) -> pd.DataFrame:
        """A row for each assumption. Profits are the best cutoff's there, in total above doing nothing."""
        import pandas as pd

        return pd.DataFrame(self.swings, columns=Swing._fields).set_index("assumption")

    def to_dict(self) -> dict[str, Any]:
        """The rows of `to_frame` by assumption, with None for NaN."""
        return {
            swing.assumption: {
                key: None if value != value else value for key, value in list(swing._asdict().items())[1:]
            }
            for swing in self.swings
        }

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the tornado chart."""
        from evtools.present.plots.comparison import plot_tornado

        return plot_tornado(self, ax)

    def findings(self) -> Findings:
        today = display.money(self.cutoff.incremental_profit)
        swings = [(f"{each.label} {display.setting(each.value)}", each.sentence()) for each in self.swings]
        return [f"In-sample profit above doing nothing: {today} as assumed", Facts(swings, indent="  ")]


def vary(solution: Solution[Any], name: str, values: Any) -> pd.DataFrame:
    import pandas as pd

    gains, limits = solution.gains, solution.limits
    assumption = _find(gains, name)
    values = [_checked(gains, assumption, value) for value in some_numbers(name, values, AMOUNT)]
    keys = ["threshold", "tie_share", "share", "profit", "total_profit", "incremental_profit"]
    if gains.totals.knows_spend:
        keys.append("spend")
    rows = []
    for value in values:
        repriced = gains.repriced(assumption, value)
        best, unchanged = repriced.solve(limits).cutoff, repriced.price(solution.place)
        kept_profit = unchanged.total_profit if limits.allow(unchanged) else math.nan
        rows.append([*(getattr(best, key) for key in keys), kept_profit])
    return pd.DataFrame(rows, pd.Index(values, name=name), [*keys, "unchanged_profit"])


def study(solutions: Mapping[str, Solution[Any]], ranges: Any) -> Sensitivity:
    """Move each assumption for the model that leads, and see whether another one overtakes it."""
    leader = winner({name: each.cutoff for name, each in solutions.items()})
    today = solutions[leader]
    if len(solutions) > 1:
        today.gains.require_rows("The sensitivity of several models", "Ask one of the curves for its own.")
    swings = []
    for assumption, ends in _ranges(today.gains, ranges):
        low, high = (_best_at(today, assumption, end) for end in ends)
        found = (_rival(solutions, leader, assumption, end) for end in ends if len(solutions) > 1)
        flips: list[tuple[float, str | None]] = [each for each in found if each is not None]
        flip = min(flips or [(math.nan, None)], key=lambda each: abs(each[0] - assumption.value))
        figures = (low.incremental_profit, high.incremental_profit, low.share, high.share)
        stops = _break_even(today, assumption)
        swings.append(
            Swing(assumption.name, assumption.value, *ends, *figures, stops, *flip, assumption.per_row)
        )
    swings.sort(key=lambda swing: -abs(swing.profit_at_high - swing.profit_at_low))
    return Sensitivity(today.cutoff, tuple(swings))


def _find(gains: Gains[Any], name: object) -> Assumption:
    known = {each.name: each for each in gains.assumptions()}
    usable = [each.name for each in known.values() if each.value or not each.per_row]
    if not isinstance(name, str) or name not in known:
        raise InputError(f"There is no assumption {quoted(name)}. Choose among {listing(usable, most=9)}.")
    if name not in usable:
        raise InputError(f"{name} averages zero over the rows, so it cannot be scaled to another average.")
    return known[name]


def _checked(gains: Gains[Any], assumption: Assumption, given: Any) -> float:
    """A value that a `CostBenefit` would take too."""
    value = check_number(assumption.name, given, assumption.allowed)
    gains.refuse_slip(assumption.name, value)
    return value


def _best_at(today: Solution[SomeCutoff], assumption: Assumption, value: float) -> SomeCutoff:
    return today.gains.repriced(assumption, value).solve(today.limits).cutoff


def _break_even(today: Solution[Any], assumption: Assumption) -> float:
    """The value at which today's cutoff gains nothing; NaN if there is none. Gain is linear in each."""
    other = assumption.value / 2 or 1.0
    place, totals, moved = today.place, today.gains.totals, today.gains.repriced(assumption, other).totals
    gain = totals.gain_at(place)
    change = moved.gain_at(place) - gain
    if today.cutoff.targeted:
        gain -= today.limits.rules.fixed_cost
    if abs(change) <= place.read(moved.noise) + place.read(totals.noise):
        return math.nan
    value = float(assumption.value - gain * (other - assumption.value) / change)
    if abs(value) <= 1e-12 * abs(assumption.value):
        value = 0.0
    return value if assumption.allowed.low <= value <= assumption.allowed.high else math.nan


def _ranges(gains: Gains[Any], ranges: Any) -> list[tuple[Assumption, tuple[float, float]]]:
    if ranges is None:
        return [(each, _around(each)) for each in gains.assumptions() if each.value]
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputError(f"ranges must be like {{'cost': (1, 4)}}, not {quoted(ranges)}.")
    checked = []
    for name, ends in ranges.items():
        assumption = _find(gains, name)
        if not isinstance(ends, (tuple, list, np.ndarray)) or len(ends) != 2:
            raise InputError(f"The range of {name} must be its lowest and highest value, not {quoted(ends)}.")
        low, high = sorted(_checked(gains, assumption, end) for end in ends)
        checked.append((assumption, (low, high)))
    return checked


def _around(assumption: Assumption) -> tuple[float, float]:
    """Half the value either way, within what is allowed. A prior stays as far from 1 as from 0."""
    name, value, allowed, _ = assumption
    move = (min(value, 1 - value) if name == "prior" else abs(value)) / 2
    return value - move, min(value + move, allowed.high)


def _rival(
    solutions: Mapping[str, Solution[Any]], leader: str, assumption: Assumption, end: float
) -> tuple[float, str] | None:
    """The first value on the way to ``end`` at which another model earns more than the leader."""

    def ahead(value: float) -> str | None:
        cutoffs = {name: _best_at(each, assumption, value) for name, each in solutions.items()}
        first = winner({leader: cutoffs[leader]} | cutoffs)
        return (
            None
            if math.isclose(cutoffs[first].total_profit, cutoffs[leader].total_profit, rel_tol=1e-12)
            else first
        )

    safe = assumption.value
    for value in np.linspace(safe, end, _STEPS + 1)[1:].tolist():
        if (rival := ahead(value)) is not None:
            for _ in range(_HALVINGS):
                middle = (safe + value) / 2
                if (found := ahead(middle)) is None:
                    safe = middle
                else:
                    value, rival = middle, found
            return value, rival
        safe = value
    return None
