"""Resample rows without sorting again, for any number of models at once.

Each model's ranking is cut into a few hundred segments, and the rows are dealt at random into about a
thousand piles; in a small sample, a pile is one row. Resampling the piles has the variance of resampling the
rows, also with weights and skewed amounts, and costs one matrix product at any number of rows.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evtools.core.arrays import Floats, Integers, Values
from evtools.profit.ledger import Book, Ledger
from evtools.ranking.ladder import Cuts, Side
from evtools.ranking.sorting import sort_class
from evtools.sample.checked import Sample
from evtools.uncertainty.estimate import Resampling

#: Dealing into this many piles adds about 2% of noise to an interval's width, as 1,000 resamples do.
PILES = 1024
#: From here on an interval is a sliver of the profit, and half as many piles, with 3% of noise, do.
_LARGE = 2_000_000
BATCH = 1000
#: From here on, drawing how many of a segment's like rows go to each pile is quicker than dealing them.
_DEALT_UP_TO = 400_000


class Amounts(NamedTuple):
    """What each row of a class adds to the population's totals."""

    customers: Values
    gain: Values
    spend: Values
    #: The profit if it is left alone.
    left: Values


class Part(NamedTuple):
    """The rows of one class, in an order that does not depend on the order in which they came."""

    size: int
    #: First its customers, then other amounts to sum by segment, and last one to sum over all rows.
    amounts: Sequence[Values]
    #: For each model, each row's segment.
    segments: list[Integers]
    #: Or else, where the rows are in one model's order, its segments' sizes.
    sizes: Integers | None = None


class Sums(NamedTuple):
    """One model's running totals: a row for each resample, and a column for each cut."""

    customers: Floats
    gain: Floats
    spend: Floats | None
    #: The profit of targeting nobody, for each resample.
    left: Floats


def amounts_of(book: Book, side: Side) -> Amounts:
    payoffs = book.payoffs
    customers = side.customers.factor * (1.0 if book.weight is None else book.weight)
    each = (payoffs.targeted - payoffs.left, 0.0 if payoffs.spend is None else payoffs.spend, payoffs.left)
    return Amounts(
        customers, *(0.0 if np.ndim(amount) == 0 and not amount else amount * customers for amount in each)
    )


def sorted_parts(ledger: Ledger, cuts: Cuts) -> list[Part]:
    """The classes of one curve."""
    classes = zip(ledger.books, ledger.ladder.sides, cuts[1:], strict=True)
    return [sorted_part(side, amounts_of(book, side), reached) for book, side, reached in classes]


def sorted_part(side: Side, amounts: Sequence[Values], reached: Integers) -> Part:
    part = Part(len(side.scores), amounts, [], np.diff(reached))
    if any(map(np.ndim, amounts)) and (side.scores[1:] == side.scores[:-1]).any():
        return _by_content(amounts, _segments(part))
    return part


def shared_parts(sample: Sample, ledger: Ledger, grids: Sequence[Cuts]) -> list[Part]:
    """The classes of a sample that has several scores. Any one of its ledgers tells the money."""
    parts = []
    for book, side, member in zip(
        ledger.books, ledger.ladder.sides, (sample.positive, ~sample.positive), strict=True
    ):
        terms = {
            name: sample.amounts[name][member] if np.ndim(term) else term for name, term in book.terms.items()
        }
        weight = None if sample.weight is None else sample.weight[member]
        segments = [
            len(cuts.thresholds) - 1 - cuts.thresholds[::-1].searchsorted(score[member], "right")
            for score, cuts in zip(sample.scores, grids, strict=True)
        ]
        parts.append(_by_content(amounts_of(book._replace(terms=terms, weight=weight), side), segments))
    return parts


def _segments(part: Part) -> list[Integers]:
    return part.segments if part.sizes is None else [np.repeat(np.arange(len(part.sizes)), part.sizes)]


def _by_content(amounts: Sequence[Values], segments: list[Integers]) -> Part:
    """Order rows by a mix of all that they hold. Those that it cannot tell apart are interchangeable."""
    size = len(segments[0])
    key = np.zeros(size)
    for place, values in enumerate([*segments, *amounts]):
        if np.ndim(values):
            key += values * (np.exp(1 / (place + 1)) / (float(np.abs(values).max()) or 1.0))
    order = sort_class(key, np.ones(size, dtype=bool), with_rows=True)[1]
    arranged = (each[order] if isinstance(each, np.ndarray) else each for each in amounts)
    return Part(size, list(arranged), [each[order] for each in segments])


def resample(
    parts: Sequence[Part], grids: Sequence[Cuts], by_class: bool, with_spend: bool, plan: Resampling
) -> Iterator[list[Sums]]:
    """Batches of resamples, each with every model's sums. With ``by_class``, each class keeps its share."""
    measures = 2 + with_spend
    for sums, left in running_sums(parts, grids, measures, by_class, plan):
        yield [
            Sums(sums[first], sums[first + 1], sums[first + 2] if with_spend else None, left)
            for first in range(0, len(sums), measures)
        ]


def running_sums(
    parts: Sequence[Part], grids: Sequence[Cuts], measures: int, by_class: bool, plan: Resampling
) -> Iterator[tuple[list[Floats], Floats]]:
    """In batches: for each model the running sums of the first few amounts, and the total of the last."""
    widths = [len(cuts.thresholds) - 1 for cuts in grids]
    strata = [
        _deal(group, widths, measures, plan.rng)
        for group in ([[each] for each in parts] if by_class else [parts])
    ]
    for start in range(0, plan.resamples, BATCH):
        count = min(BATCH, plan.resamples - start)
        drawn = sum(_draw(piles, count, plan.rng) for piles in strata)
        assert isinstance(drawn, np.ndarray)
        blocks = np.split(drawn, np.cumsum(np.repeat(widths, measures)), axis=1)
        yield [running(block) for block in blocks[:-1]], drawn[:, -1]


def running(block: Floats) -> Floats:
    sums = np.zeros((len(block), block.shape[1] + 1))
    block.cumsum(axis=1, out=sums[:, 1:])
    return sums


def _deal(parts: Sequence[Part], widths: list[int], measures: int, rng: "np.random.Generator") -> Floats:
    """A row for each pile: each model's measures by segment, then all its customers and their `left`."""
    rows = sum(part.size for part in parts)
    count = min(rows, PILES if rows < _LARGE else PILES // 2)
    table = np.zeros((count, measures * sum(widths) + 2))
    dealt = 0
    for part in parts:
        amounts = [*part.amounts[:measures], part.amounts[-1]]
        if part.size > _DEALT_UP_TO and part.sizes is not None and not any(map(np.ndim, amounts)):
            cells = rng.multinomial(part.sizes, np.full(count, 1 / count)).T.astype(float)
            models = [[cells * amount for amount in amounts]]
        else:
            piles = dealt + np.arange(part.size) if rows == count else rng.integers(count, size=part.size)
            models = [
                _totals(piles * width + segments, amounts, (count, width))
                for width, segments in zip(widths, _segments(part), strict=True)
            ]
        dealt += part.size
        blocks = [block for model in models for block in model[:-1]]
        table += np.hstack([*blocks, *(models[0][each].sum(axis=1, keepdims=True) for each in (0, -1))])
    return table


def _totals(cells: Integers, amounts: list[Values], shape: tuple[int, int]) -> list[Floats]:
    def total(weights: Floats | None) -> Floats:
        return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float, copy=False)

    rows = total(None)
    return [total(amount) if isinstance(amount, np.ndarray) else rows * amount for amount in amounts]


def _draw(piles: Floats, count: int, rng: "np.random.Generator") -> Floats:
    """Sums over piles drawn with replacement, scaled back to as many customers as there are."""
    size = len(piles)
    drawn = np.empty((count, piles.shape[1]))
    # In steps that stay in the cache.
    for start in range(0, count, 128):
        part = drawn[start : start + 128]
        picks = (
            rng.integers(size, size=(len(part), size), dtype=np.uint32) + size * np.arange(len(part))[:, None]
        )
        np.matmul(
            np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float),
            piles,
            out=part,
        )
    drawn *= piles[:, -2].sum() / drawn[:, -2:-1]
    return drawn
