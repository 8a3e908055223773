"""Amounts that are not known, but have a distribution."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol

import numpy as np

from evtools.core.arrays import Floats
from evtools.core.errors import InputError, quoted
from evtools.core.findings import Documented
from evtools.sample.numbers import AMOUNT, SHARE, Range, check_number, is_number

#: So little probability lies beyond `Uncertain.low` and `Uncertain.high` that a float cannot hold it.
_TAIL = 1e-15
#: A normal distribution reaches below zero. This much of it may.
_STRAY = 1e-6


class Distribution(Protocol):
    """What is used of a frozen ``scipy.stats`` distribution."""

    def cdf(self, x: Any, /) -> Any: ...
    def ppf(self, q: Any, /) -> Any: ...
    def mean(self) -> Any: ...


@dataclass(frozen=True, repr=False)
class Uncertain:
    """A checked distribution."""

    distribution: Distribution
    mean: float = field(compare=False)
    low: float = field(compare=False)
    high: float = field(compare=False)

    def __repr__(self) -> str:
        return f"<distribution with mean {self.mean:g}>"


def is_distribution(given: object) -> bool:
    # Looked up on the type, since a DataFrame answers to the names of its columns.
    return hasattr(type(given), "cdf")


def check_distribution(name: str, given: Any, allowed: Range) -> Uncertain:
    # SciPy would look for the end of such a tail by adding up billions of terms.
    if hasattr(getattr(given, "dist", None), "pmf") and not np.isfinite(given.var()).all():
        raise InputError(
            f"{name} is a discrete distribution without a finite variance. Use a continuous one."
        )
    try:
        mean = float(np.asarray(given.mean()).item())
        low, least, most, high = map(float, given.ppf([_TAIL, _STRAY, 1 - _STRAY, 1 - _TAIL]))
    except (TypeError, ValueError, AttributeError):
        raise InputError(
            f"{name} must be one frozen scipy.stats distribution with its parameters, like stats.beta(6, 14)."
        ) from None
    if not math.isfinite(mean + low + high):
        raise InputError(f"{name} is a distribution without a finite mean. Check its parameters.")
    if least < allowed.low or most > allowed.high:
        raise InputError(
            f"{name} {allowed.rule}, but its distribution reaches "
            f"{least if least < allowed.low else most:g}. Use a bounded one, such as stats.beta."
        )
    return Uncertain(given, mean, low, high)


class Mixture(Documented):
    """A distribution made of numbers and other distributions, each with its probability.

    Examples
    --------
    A loss that is often nothing, sometimes total, and otherwise anywhere between:

    >>> from scipy import stats
    >>> Mixture([(0.55, 0), (0.1, 1), (0.35, stats.uniform(0, 1))]).mean()
    0.275
    """

    _internal = ("mean", "cdf", "ppf")

    def __init__(self, parts: Iterable[tuple[float, float | Distribution]]) -> None:
        try:
            pairs = [(chance, part) for chance, part in parts]
        except (TypeError, ValueError):
            raise InputError(
                f"A Mixture takes pairs of a probability and an amount, not {quoted(parts)}."
            ) from None
        checked = [(check_number("a probability", chance, SHARE), _part(part)) for chance, part in pairs]
        total = math.fsum(chance for chance, _ in checked)
        if not math.isclose(total, 1):
            raise InputError(f"A Mixture's probabilities must add up to 1, but add up to {total:g}.")
        self._parts = [(chance / total, part) for chance, part in checked if chance]

    def __repr__(self) -> str:
        return f"<mixture of {len(self._parts)} with mean {self.mean():g}>"

    def mean(self) -> float:
        return math.fsum(chance * part.mean for chance, part in self._parts)

    def cdf(self, x: Any, /) -> Floats:
        x = np.asarray(x, dtype=float)
        below = (
            x >= part.mean if part.low == part.high else part.distribution.cdf(x) for _, part in self._parts
        )
        return np.asarray(sum(chance * each for (chance, _), each in zip(self._parts, below, strict=True)))

    def ppf(self, q: Any, /) -> Floats:
        q = np.asarray(q, dtype=float)
        ends = (min(part.low for _, part in self._parts), max(part.high for _, part in self._parts))
        low, high = (np.full(q.shape, end) for end in ends)
        at_start = self.cdf(low) >= q
        for _ in range(100):
            middle = (low + high) / 2
            reached = self.cdf(middle) >= q
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.where(at_start, ends[0], high)


def _part(given: Any) -> Uncertain:
    if is_number(given):
        number = check_number("an amount", given, AMOUNT)
        return Uncertain(given, number, number, number)
    return check_distribution("each part of a Mixture", given, AMOUNT)


@cache
def _lobatto() -> tuple[Floats, Floats]:
    """The nine nodes from -1 to 1, and weights that add up to 1."""
    legendre = np.polynomial.Legendre.basis(8)
    nodes = np.concatenate([[-1], legendre.deriv().roots().real, [1]])
    return nodes, 1 / (72 * legendre(nodes) ** 2)


def area_under(cdf: Callable[[Floats], Floats], knots: Floats) -> Floats:
    """The integral of a distribution function from the first knot to each.

    Each stretch is halved until Lobatto's rule agrees with itself. That rule looks at both ends, so it cannot
    miss a step of a function that only rises; and all stretches share each call of ``cdf``, which is slow.
    """
    nodes, weights = _lobatto()
    # An uneven split, so that a step in the very middle cannot fool both estimates alike.
    starts, stops = np.array([0, 0, 0.45]), np.array([1, 0.45, 1])
    places = starts[:, None] + (stops - starts)[:, None] * (nodes + 1) / 2

    areas = np.zeros(len(knots))
    low, high, owner = knots[:-1], knots[1:], np.arange(1, len(knots))
    while len(low):
        width = high - low
        parts = cdf(low[:, None, None] + width[:, None, None] * places) @ weights * (stops - starts)
        whole, split = parts[:, 0] * width, (parts[:, 1] + parts[:, 2]) * width
        size = np.abs(knots[owner]) + np.abs(knots[owner - 1])
        again = (np.abs(whole - split) > 1e-13 * size) & (len(low) < 200_000)
        areas += np.bincount(owner[~again], split[~again], len(knots))
        middle = (low + 0.45 * width)[again]
        low, high, owner = (
            np.append(low[again], middle),
            np.append(middle, high[again]),
            np.tile(owner[again], 2),
        )
    return areas.cumsum()
