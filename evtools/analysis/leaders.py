"""Which model earns the most at which budget or capacity, and whether its data is worth a price."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evtools.core import display
from evtools.core.findings import Details, Facts, Findings, Headline, Result
from evtools.decision.cutoff import BaseCutoff, winner
from evtools.decision.estimate import Estimate
from evtools.decision.forecast import few_rows
from evtools.decision.gains import Gains
from evtools.decision.limits import ClashError, Limits
from evtools.sample.numbers import LIMIT, some_numbers

if TYPE_CHECKING:
    import pandas as pd


class Leaders(NamedTuple):
    #: "budget" or "capacity".
    limit: str
    levels: list[float]
    #: At each level, each model's best cutoff.
    cutoffs: list[dict[str, BaseCutoff]]

    @property
    def winners(self) -> list[str | None]:
        """None where no model targets anybody."""
        return [name if each[name := winner(each)].targeted else None for each in self.cutoffs]

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        profits = [{name: cutoff.total_profit for name, cutoff in each.items()} for each in self.cutoffs]
        frame = pd.DataFrame(profits, index=pd.Index(self.levels, name=self.limit))
        tops = [sorted(each.values())[-2:] for each in profits]
        for name, values in (("winner", self.winners), ("lead", [top[-1] - top[0] for top in tops])):
            while name in frame:
                name = f"{name}_"
            frame[name] = values
        return frame

    def stretches(self) -> list[tuple[str | None, float, float]]:
        """Each run of levels with one winner: its name, and the first and the last level."""
        runs = groupby(zip(self.winners, self.levels, strict=True), lambda pair: pair[0])
        return [(name, (levels := [level for _, level in run])[0], levels[-1]) for name, run in runs]

    def findings(self) -> Findings:
        show = display.money if self.limit == "budget" else display.count
        stretches = [
            (
                f"{show(first)} to {show(last)}" if last > first else show(first),
                display.printable(name or "none pays"),
            )
            for name, first, last in self.stretches()
        ]
        heading = f"The leader in sample, by {self.limit}, checked at {len(self.levels)} levels only:"
        return [heading, Facts(stretches, indent="  ")]


def find_leaders(
    models: Mapping[str, Gains[Any]], limits: Limits, limit: str, levels: Any, steps: int
) -> Leaders:
    """Without ``levels``, so many ``steps`` lead up to the most that any model would use."""

    def at(level: float) -> Limits:
        changed: dict[str, Any] = {limit: level}
        return limits._replace(**{limit: getattr(Limits.of(**changed), limit)})

    if levels is None:
        unlimited = [gains.solve(at(math.inf)).cutoff for gains in models.values()]
        most = max((each.spend if limit == "budget" else each.targeted) or 0.0 for each in unlimited)
        # Round figures, which end just beyond it.
        step = (most or steps) / steps
        unit = 10 ** np.floor(np.log10(step) - 1)
        unit = max(unit, 1.0) if limit == "capacity" else unit
        levels = np.arange(1, steps + 1) * np.ceil(step / unit) * unit
        if limits.rules.max_missed_rate is not None:
            levels = [
                level for level in levels if all(_can_keep(each, at(level)) for each in models.values())
            ]
    levels = some_numbers(limit, levels, LIMIT)
    solved = {name: gains.solve_each([at(level) for level in levels]) for name, gains in models.items()}
    return Leaders(
        limit,
        levels,
        [{name: each[place].cutoff for name, each in solved.items()} for place in range(len(levels))],
    )


def _can_keep(gains: Gains[Any], limits: Limits) -> bool:
    try:
        gains.solve(limits)
    except ClashError:
        return False
    return True


@dataclass(frozen=True, kw_only=True, repr=False)
class DataValue(Result):
    """As made by `Comparison.value_of_data`. Amounts are totals for the population.

    Attributes
    ----------
    gain, net
        What the model with the data earns above the one without, on new customers; and that less the price.
    p_worth
        The chance that the gain exceeds the price.
    carrying_rows
        As in the `Forecast` of the model with the data.
    """

    gain: Estimate
    net: Estimate
    price: float
    p_worth: float
    confidence: float
    carrying_rows: float

    def findings(self) -> Findings:
        price = f"its price of {display.money(self.price)}"
        if self.net.low > 0:
            verdict = f"The data is clearly worth {price}"
        elif self.net.high <= 0:
            verdict = f"The data is clearly not worth {price}"
        else:
            verdict = f"It is not clear whether the data is worth {price}: the chance is {self.p_worth:.0%}"
        adds, net = (
            f"It adds {self.gain.words(self.confidence)}",
            Details([("Less the price", repr(self.net))]),
        )
        return [Headline(verdict), adds, *few_rows(self.carrying_rows), net]
