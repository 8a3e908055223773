"""Refuse to advise on a score that ranks backwards, unless its direction was stated.

A ranking is backwards if some amount, such as the gain of targeting a row, rises on the way down it. The test
is that of Mann and Whitney, for any amount: the sum over rows of (amount - its mean) x (rank - its mean).
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evtools.core.arrays import BEYOND_CHANCE, ROUNDING, Floats, Integers, Values, are_whole, ratio
from evtools.core.errors import InputError, quoted, say
from evtools.economics.cost_benefit import require_stated_default
from evtools.profit.curve import ProfitCurve
from evtools.ranking.ladder import Cuts, Ladder
from evtools.sample.score import ScoreSource
from evtools.uncertainty.resampling import amounts_of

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


def grid_of(ladder: Ladder) -> Cuts:
    """Enough cuts to show a trend, from nobody to everyone."""
    return ladder.grid(ladder.sides, ladder.lowest)


def ranks_backwards(curve: ProfitCurve) -> bool:
    """Whether a score of unstated direction ranks backwards beyond chance, both by class and by money."""
    if curve.ranking.source.stated is not None:
        return False
    ladder = curve.ledger.ladder
    cuts = grid_of(ladder)
    counts = ladder.counts(cuts)
    # Most scores show at once that they reach the positives first.
    if np.trapezoid(counts.tpr, counts.fpr) >= 0.5:
        return False
    positives, negatives = _moments(curve, cuts)
    if _is_table_of_counts(curve):
        positives = positives.as_counts(ladder.positives.customers.factor)
        negatives = negatives.as_counts(ladder.negatives.customers.factor)
    by_class = positives.with_amount(1.0).plus(negatives.with_amount(0.0))
    return is_backwards(
        trend(counts.targeted, [by_class]), trend(counts.targeted, [positives.plus(negatives)])
    )


def _is_table_of_counts(curve: ProfitCurve) -> bool:
    """Whether there is one row for each score and class, with the customers that it counts as its weight."""
    sides = curve.ledger.ladder.sides
    if curve.ranking.rows != sum(len(side.scores) for side in sides):
        return False
    for side in sides:
        sums = side.customers.sums
        if sums is None or not are_whole(sums) or not np.diff(side.scores).all():
            return False
    shared = np.intersect1d(sides[0].scores, sides[1].scores)
    return 2 * len(shared) > min(len(side.scores) for side in sides)


def _moments(curve: ProfitCurve, cuts: Cuts) -> list[Moments]:
    """For each class, with the gain of targeting a row as its amount."""
    if curve.ranking.buckets:
        from evtools.uncertainty.normal import buckets_of

        buckets = buckets_of(curve)
        sums = buckets.edges.sums[..., buckets.edges.edge_at(cuts.thresholds)]
        products = [
            ("customer",),
            ("gain",),
            ("customer", "customer"),
            ("customer", "gain"),
            ("gain", "gain"),
        ]
        return [
            Moments(*(buckets.scaled(sums[side], side, len(names), *names) for names in products))
            for side in (0, 1)
        ]
    classes = zip(curve.ledger.books, curve.ledger.ladder.sides, cuts[1:], strict=True)
    return [Moments.of(*amounts_of(book, side)[:2], rows) for book, side, rows in classes]


def backwards_message(curve: ProfitCurve) -> str:
    ranking, origin = curve.ranking, curve.ranking.origin
    finding = (
        f"ranks backwards: its high values are less often {quoted(origin.positive)} (ROC AUC "
        f"{ranking.roc_auc:.3f}), and earn less when targeted"
    )
    other = origin.negative
    label = f"If the class to target is {quoted(other)}, give {say().setting('pos_label', other)}."
    return with_cures(ranking.source, finding, label, is_probability=curve.rank_by is not None)


def with_cures(source: ScoreSource, finding: str, label: str, is_probability: bool = False) -> str:
    """A finding on a score, followed by all that could explain it."""
    name = "The score" if source.name is None else f"The score {quoted(source.name)}"
    direction = f"If its low values are the ones to target, give {say().score(source.column, 'low')}."
    if is_probability:
        direction = "If its probability is that of the other class, give 1 minus it."
    as_it_is = f"To use it as it is, give {say().score(source.column, 'high')}."
    return f"{name} {finding}. {direction} {label} {as_it_is}"


def require_fit_for_advice(curve: ProfitCurve) -> None:
    """Refuse a curve whose label or score is probably meant the other way round."""
    require_stated_default(curve.cost_benefit, curve.ranking.origin, curve.ranking.ladder.sample_prior)
    if ranks_backwards(curve):
        raise InputError(backwards_message(curve))
