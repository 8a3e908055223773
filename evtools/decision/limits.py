"""The limits on a campaign, and where they stop a ranking: on a sample, in its resamples and on a list."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from evtools.core import display
from evtools.core.arrays import ROUNDING, Floats
from evtools.core.errors import InputError, say
from evtools.decision.cutoff import BaseCutoff, SomeCutoff
from evtools.decision.rules import NO_RULES, Rules, check_rules
from evtools.ranking.ladder import Depth, Ladder, Measure
from evtools.ranking.tally import running_sum
from evtools.sample.numbers import LIMIT, SHARE, Range, check_number

Sum = TypeVar("Sum")


class _LimitKind(NamedTuple):
    """How one limit is checked, what it limits, and how it is put in words."""

    allowed: Range
    #: The figure of a cutoff that it limits.
    figure: str
    title: str
    show: Callable[[float], str]


_KINDS = {
    "budget": _LimitKind(LIMIT, "spend", "Budget", display.money),
    "capacity": _LimitKind(LIMIT, "targeted", "Capacity", display.customers),
    "max_share": _LimitKind(SHARE, "share", "Limit", display.percent),
}


class Stop(NamedTuple):
    """The limit that binds first, and the deepest place within it."""

    limit: str
    place: Depth


class Limits(NamedTuple):
    """The most that may be spent, the most customers to target, and other `Rules`. No limit is inf."""

    budget: float = math.inf
    capacity: float = math.inf
    max_share: float = math.inf
    rules: Rules = NO_RULES

    @classmethod
    def of(
        cls,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
        rules: Rules | None = None,
    ) -> Self:
        """The limits as a user gave them, with None for one that is absent."""
        budget, capacity, max_share = (
            math.inf if given is None else check_number(name, given, _KINDS[name].allowed)
            for name, given in zip(_KINDS, (budget, capacity, max_share), strict=True)
        )
        limits = cls(budget, capacity, max_share, check_rules(rules))
        if 0 < limits.capacity < 1:
            raise InputError(
                f"{say().argument('capacity')} counts customers, and {limits.capacity:g} is less than one. "
                f"For a share of them, give {say().setting('max_share', limits.capacity)}."
            )
        return limits

    @property
    def stated(self) -> dict[str, float]:
        """The limits that there are, by name."""
        return {name: getattr(self, name) for name in _KINDS if getattr(self, name) < math.inf}

    @property
    def has_budget(self) -> bool:
        return self.budget < math.inf

    def require_spend(self, knows_spend: bool) -> None:
        """Refuse a limit on spend where the money does not say what is spent."""
        on_spend = {
            "budget": self.has_budget,
            "min_roi": self.rules.min_roi is not None,
            "cap": any(cap.measure == "spend" for cap in self.rules.caps),
        }
        if any(on_spend.values()) and not knows_spend:
            name = next(name for name, is_given in on_spend.items() if is_given)
            raise InputError(
                f"{say().argument(name)} needs to know what one targeted customer costs. Give "
                f"{say().argument('spend')} with the four outcomes, or limit the head count with "
                f"{say().argument('capacity')}."
            )

    def describe(self, name: str) -> str:
        """One of the limits, in words."""
        return f"{_KINDS[name].title} of {_KINDS[name].show(getattr(self, name))}"

    def words(self) -> dict[str, str]:
        """Each limit and each rule in words, under its name."""
        return {name: self.describe(name) for name in self.stated} | self.rules.describe()

    def describe_all(self) -> list[str]:
        return list(self.words().values())

    def without(self, name: str) -> "Limits":
        """Less the limit or the rule that `words` has under a name."""
        changed: dict[str, Any] = {name: math.inf} if name in _KINDS else {"rules": self.rules.without(name)}
        return self._replace(**changed)

    def allow(self, cutoff: BaseCutoff) -> bool:
        """Whether a cutoff keeps to all of them."""
        return all(_used(cutoff, name) <= limit * (1 + ROUNDING) for name, limit in self.stated.items())

    def trim(self, cutoff: SomeCutoff) -> SomeCutoff:
        """Take out the rounding by which an exact fit would seem to go over: 0.1 + 0.1 + 0.1 > 0.3."""
        over: dict[str, Any] = {
            _KINDS[name].figure: limit for name, limit in self.stated.items() if _used(cutoff, name) > limit
        }
        return replace(cutoff, **over) if over else cutoff

    def largest_share(self, population: float) -> float:
        """The part of a population that the limits on the head count let in."""
        return min(1.0, self.capacity / population, self.max_share)

    def _ceilings(self, population: float, customers: Sum, spend: Sum) -> Iterator[tuple[str, Sum, float]]:
        """Each limit's name, the running sum that it holds down, and the most that this sum may reach."""
        for name, limit in self.stated.items():
            figure = _KINDS[name].figure
            most = limit * population if figure == "share" else limit
            yield name, spend if figure == "spend" else customers, most * (1 + ROUNDING)

    def stop_on_ladder(self, ladder: Ladder, spend: Measure) -> Stop | None:
        """Where they stop on a sample. None if everyone fits."""
        customers: Measure = ladder.targeted
        stops = [
            Stop(name, _deepest(ladder, measure, most))
            for name, measure, most in self._ceilings(ladder.population, customers, spend)
            if measure(ladder.everyone) > most
        ]
        return min(stops, key=lambda stop: (-stop.place.after.thresholds, stop.place.part), default=None)

    def stop_in_resamples(self, population: float, customers: Floats, spend: Floats | None) -> Floats:
        """Where they stop in each row of some running sums: a column's number, and a part of the next."""
        rows, last = np.arange(len(customers)), customers.shape[1] - 1
        stop = np.full(len(rows), float(last))
        for _, used, most in self._ceilings(population, customers, spend):
            assert used is not None
            before = np.count_nonzero(used <= most, axis=1) - 1
            start, end = used[rows, before], used[rows, np.minimum(before + 1, last)]
            part = np.divide(most - start, end - start, np.zeros(len(rows)), where=end > start)
            stop = np.minimum(stop, before + part)
        return stop

    def stop_on_list(self, population: int, qualified: int, spend: Floats | None) -> tuple[str | None, int]:
        """The limit that ends a list of the ``qualified`` customers, if any does, and the list's length."""
        lengths: dict[str | None, float] = {None: qualified}
        # A head count needs no running sum. Where two limits end the list alike, it is the one to be named.
        for name, each_spends, most in self._ceilings(population, None, spend):
            if each_spends is None:
                lengths[name] = most
            else:
                lengths[name] = int(running_sum(each_spends).searchsorted(most, side="right")) - 1
        first = min(lengths, key=lambda name: (lengths[name], name == "budget"))
        return first, math.floor(lengths[first])


NO_LIMITS = Limits()


def _used(cutoff: BaseCutoff, limit: str) -> float:
    return getattr(cutoff, _KINDS[limit].figure) or 0.0


def _deepest(ladder: Ladder, measure: Measure, most: float) -> Depth:
    """All the blocks that fit, and as many whole customers as fit of the first block that does not."""
    before, after = (cuts.one(0) for cuts in ladder.crossing(measure, np.array([most])))
    used = measure(before)
    reached = ladder.targeted(after)
    block = float(reached - ladder.targeted(before))
    fit = math.floor((most - used) / (measure(after) - used) * block + min(ROUNDING * reached, 1e-3))
    return Depth(before, after, min(1.0, fit / block) if fit else 0.0)
