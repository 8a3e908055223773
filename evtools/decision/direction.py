"""Refuse to advise on a score that ranks backwards, unless its direction was stated.

A ranking is backwards if some amount, such as the gain of targeting a row, rises on the way down it. The test
is that of Mann and Whitney, for any amount: the sum over rows of (amount - its mean) x (rank - its mean).
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evtools.core.arrays import BEYOND_CHANCE, ROUNDING, Floats, Integers, Values, ratio
from evtools.core.errors import quoted, say
from evtools.sample.score import ScoreSource

#: The money has only to confirm what the classes show, by standard errors that chance gives once in 40 times.
_CONFIRMED = 1.96


class Moments(NamedTuple):
    """For some rows of weight w and amount a, running sums from the top down to each cut."""

    w: Floats
    wa: Floats
    ww: Floats
    wwa: Floats
    wwaa: Floats

    @classmethod
    def of(cls, weight: Values, weighted: Values, rows: Integers) -> "Moments":
        """From each row's w and w x a, or one number for all; ``rows`` counts those above each cut."""

        def running(terms: Values) -> Floats:
            if isinstance(terms, np.ndarray):
                return np.append(0.0, terms.cumsum()).take(rows)
            return np.asarray(terms * rows, dtype=float)

        products = (weight, weighted, weight * weight, weight * weighted, weighted * weighted)
        return cls(*map(running, products))

    def plus(self, other: "Moments") -> "Moments":
        return Moments(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def with_amount(self, amount: float) -> "Moments":
        """The same rows, all with one amount."""
        return self._replace(wa=amount * self.w, wwa=amount * self.ww, wwaa=amount * amount * self.ww)

    def as_counts(self, unit: float) -> "Moments":
        """As if each row were repeated, in rows that weigh one ``unit`` each."""
        squares = np.nan_to_num(ratio(np.diff(self.wa) ** 2, np.diff(self.w)))
        return self._replace(ww=unit * self.w, wwa=unit * self.wa, wwaa=unit * np.append(0, squares.cumsum()))

    def times(self, factor: float) -> "Moments":
        """The same rows, with their weights multiplied."""
        square = factor * factor
        return Moments(factor * self.w, factor * self.wa, *(square * each for each in self[2:]))


def trend(customers: Floats, groups: Iterable[Moments]) -> float:
    """By how many standard errors an amount is higher at the top of a ranking than at its bottom.

    ``customers`` lie above each cut, and each group's amounts are set against that group's own mean.
    """
    shares = customers / customers[-1]
    ranks = (1 - shares[1:] - shares[:-1]) / 2
    total = even = observed = size = 0.0
    for each in groups:
        mean = each.wa[-1] / each.w[-1]
        squares = np.diff(each.wwaa - 2 * mean * each.wwa + mean * mean * each.ww)
        total += float(np.diff(each.wa - mean * each.w) @ ranks)
        even += float(squares.sum() * (np.diff(shares) @ ranks**2))
        observed += float(squares @ ranks**2)
        size += float(each.wwaa[-1])
    # The variance if the order were random is too small where a few rows decide, and the observed one is too
    # small where a few rows are absent. An amount that is the same for all has only rounding left.
    variance = max(even, observed)
    return total / variance**0.5 if variance > 64 * ROUNDING * size else 0.0


def is_backwards(by_outcome: float, by_money: float) -> bool:
    """From the `trend` of both. A ranking by value may put the positives last, and still be right."""
    return by_outcome < -BEYOND_CHANCE and by_money < -_CONFIRMED


def with_cures(source: ScoreSource, finding: str, label: str, is_probability: bool = False) -> str:
    """A finding on a score, followed by all that could explain it."""
    name = "The score" if source.name is None else f"The score {quoted(source.name)}"
    direction = f"If its low values are the ones to target, give {say().score(source.column, 'low')}."
    if is_probability:
        direction = "If its probability is that of the other class, give 1 minus it."
    as_it_is = f"To use it as it is, give {say().score(source.column, 'high')}."
    return f"{name} {finding}. {direction} {label} {as_it_is}"
