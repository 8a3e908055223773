"""Which assumptions the answer hangs on, and where it flips."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evtools.core import display
from evtools.core.errors import InputError, beyond_sums, quoted
from evtools.profit.curve import ProfitCurve, winner
from evtools.profit.cutoff import Cutoff
from evtools.profit.limits import Given
from evtools.uncertainty.assumptions import (
    Assumption,
    assumptions,
    best_at,
    best_place,
    break_even,
    check_value,
    find_assumption,
)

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
        return "average " * self.per_row + self.assumption.replace("_", " ")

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
class Sensitivity:
    """How the best cutoff's profit on the sample moves with each assumption, the weightiest first."""

    cutoff: Cutoff
    swings: tuple[Swing, ...]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each assumption. Profits are the best cutoff's there, in total above doing nothing."""
        import pandas as pd

        return pd.DataFrame(self.swings, columns=Swing._fields).set_index("assumption")

    def to_dict(self) -> dict[str, Any]:
        return {
            swing.assumption: {
                key: None if value != value else value for key, value in list(swing._asdict().items())[1:]
            }
            for swing in self.swings
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the tornado chart."""
        from evtools.present.plots.tornado import plot_tornado

        return plot_tornado(self, ax)

    def _lines(self) -> tuple[str, list[tuple[str, str]]]:
        today = display.money(self.cutoff.incremental_profit)
        caption = f"In-sample profit above doing nothing: {today} as assumed"
        return caption, [
            (f"{swing.label} {display.setting(swing.value)}", swing.sentence()) for swing in self.swings
        ]

    def __repr__(self) -> str:
        caption, lines = self._lines()
        return "\n".join([caption, *(f"  {name}: {line}" for name, line in lines)])

    def _repr_html_(self) -> str:
        return display.html_table(*self._lines())


def study(curves: Mapping[str, ProfitCurve], ranges: Any, given: Given) -> Sensitivity:
    cutoffs = {name: curve.best(*given) for name, curve in curves.items()}
    leader = winner(cutoffs)
    curve = curves[leader].exact_within(given)
    if curve.ranking.buckets and len(curves) > 1:
        raise beyond_sums("The sensitivity of several models", "Ask one of the curves for its own.")
    today = best_place(curve.ledger, given)

    swings = []
    for assumption, ends in _ranges(curve, ranges):
        low, high = (best_at(curve, assumption, end, given) for end in ends)
        found = (_rival(curves, leader, assumption, end, given) for end in ends if len(curves) > 1)
        flips: list[tuple[float, str | None]] = [each for each in found if each is not None]
        flip = min(flips or [(math.nan, None)], key=lambda each: abs(each[0] - assumption.value))
        figures = (low.incremental_profit, high.incremental_profit, low.share, high.share)
        stops = break_even(curve, assumption, today)
        swings.append(
            Swing(assumption.name, assumption.value, *ends, *figures, stops, *flip, assumption.per_row)
        )
    swings.sort(key=lambda swing: -abs(swing.profit_at_high - swing.profit_at_low))
    return Sensitivity(cutoffs[leader], tuple(swings))


def _ranges(curve: ProfitCurve, ranges: Any) -> list[tuple[Assumption, tuple[float, float]]]:
    if ranges is None:
        return [(each, _around(each)) for each in assumptions(curve).values() if each.value]
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputError(f"ranges must be like {{'cost': (1, 4)}}, not {quoted(ranges)}.")
    checked = []
    for name, ends in ranges.items():
        assumption = find_assumption(curve, name)
        if not isinstance(ends, (tuple, list, np.ndarray)) or len(ends) != 2:
            raise InputError(f"The range of {name} must be its lowest and highest value, not {quoted(ends)}.")
        low, high = sorted(check_value(curve, assumption, end) for end in ends)
        checked.append((assumption, (low, high)))
    return checked


def _around(assumption: Assumption) -> tuple[float, float]:
    """Half the value either way, within what is allowed. A prior stays as far from 1 as from 0."""
    name, value, allowed, _ = assumption
    move = (min(value, 1 - value) if name == "prior" else abs(value)) / 2
    return value - move, min(value + move, allowed.high)


def _rival(
    curves: Mapping[str, ProfitCurve], leader: str, assumption: Assumption, end: float, given: Given
) -> tuple[float, str] | None:
    """The first value on the way to ``end`` at which another model earns more than the leader."""

    def ahead(value: float) -> str | None:
        cutoffs = {name: best_at(curve, assumption, value, given) for name, curve in curves.items()}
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
