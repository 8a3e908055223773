"""How far down the ranking a budget or a capacity reaches."""

import math
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from evtools.core import display
from evtools.core.arrays import ROUNDING
from evtools.core.errors import InputError, say
from evtools.profit.decision import Chosen, Decision
from evtools.ranking.ladder import Cuts, Depth, Ladder, Measure
from evtools.sample.numbers import LIMIT, SHARE, check_number

#: A budget, a capacity and a largest share, as a user gave them.
Given: TypeAlias = tuple[float | None, float | None, float | None]
NO_LIMITS: Given = (None, None, None)


class Spending(Protocol):
    """A ladder that knows what targeting pays out."""

    @property
    def ladder(self) -> Ladder: ...
    @property
    def knows_spend(self) -> bool: ...
    def spend(self, cuts: Cuts) -> Any: ...


class Limits(NamedTuple):
    """The most that may be spent and the most customers that may be targeted; inf where there is no limit."""

    budget: float
    capacity: float
    max_share: float

    def allow(self, cutoff: Decision) -> bool:
        used = (
            (cutoff.spend or 0.0, self.budget),
            (cutoff.targeted, self.capacity),
            (cutoff.share, self.max_share),
        )
        return all(amount <= limit * (1 + ROUNDING) for amount, limit in used)

    def describe(self, name: str) -> str:
        """One of the limits, in words."""
        if name == "budget":
            return f"Budget of {display.money(self.budget)}"
        if name == "capacity":
            return f"Capacity of {display.customers(self.capacity)}"
        return f"Limit of {display.percent(self.max_share)}"

    def trim(self, cutoff: Chosen) -> Chosen:
        """Take out the rounding by which an exact fit would seem to go over: 0.1 + 0.1 + 0.1 > 0.3."""
        caps = {"spend": self.budget, "targeted": self.capacity, "share": self.max_share}
        over: dict[str, Any] = {name: cap for name, cap in caps.items() if (getattr(cutoff, name) or 0) > cap}
        return replace(cutoff, **over) if over else cutoff


def check_limits(
    ledger: Spending, budget: float | None, capacity: float | None, max_share: float | None
) -> Limits:
    return read_limits(ledger.knows_spend, budget, capacity, max_share)


def read_limits(
    knows_spend: bool, budget: float | None, capacity: float | None, max_share: float | None
) -> Limits:
    if budget is not None and not knows_spend:
        raise InputError(
            f"{say().argument('budget')} needs to know what one targeted customer costs. Give "
            f"{say().argument('spend')} with the four outcomes, or limit the head count with "
            f"{say().argument('capacity')}."
        )
    limits = Limits(
        math.inf if budget is None else check_number("budget", budget, LIMIT),
        math.inf if capacity is None else check_number("capacity", capacity, LIMIT),
        math.inf if max_share is None else check_number("max_share", max_share, SHARE),
    )
    if 0 < limits.capacity < 1:
        raise InputError(
            f"{say().argument('capacity')} counts customers, and {limits.capacity:g} is less than one. For "
            f"a share of them, give {say().setting('max_share', limits.capacity)}."
        )
    return limits


def reach(ledger: Spending, limits: Limits) -> tuple[str, Depth] | None:
    """The limit that binds first, and the deepest place within it. None if everyone fits."""
    ladder = ledger.ladder
    stops = []
    measures: tuple[Measure, ...] = (ledger.spend, ladder.targeted, ladder.targeted)
    sizes = (limits.budget, limits.capacity, limits.max_share * ladder.population)
    for name, measure, limit in zip(limits._fields, measures, sizes, strict=True):
        if limit < math.inf and measure(ladder.everyone) > limit * (1 + ROUNDING):
            stops.append((name, _deepest(ladder, measure, limit)))
    return min(stops, key=lambda stop: (-stop[1].after.thresholds, stop[1].part), default=None)


def stop_at(ledger: Spending, limits: Limits) -> Depth | None:
    """The deepest place within the limits. None if everyone fits."""
    stop = reach(ledger, limits)
    return stop and stop[1]


def _deepest(ladder: Ladder, measure: Measure, limit: float) -> Depth:
    """All the blocks that fit, and as many whole customers as fit of the first block that does not."""
    allowed = limit * (1 + ROUNDING)
    before, after = (cuts.one(0) for cuts in ladder.crossing(measure, np.array([allowed])))
    used = measure(before)
    reached = ladder.targeted(after)
    block = float(reached - ladder.targeted(before))
    fit = math.floor((allowed - used) / (measure(after) - used) * block + min(ROUNDING * reached, 1e-3))
    return Depth(before, after, min(1.0, fit / block) if fit else 0.0)
