"""Many slices of a sample as one ladder, so that no formula needs a loop over them.

Each class's sorted rows are regrouped, slice after slice. A score becomes the complex number
-slice + i x score, which NumPy orders by slice and then by score, so the ladder's searches work unchanged.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evtools.core.arrays import Floats, Integers, at_once
from evtools.ranking.build import Classes
from evtools.ranking.ladder import Cuts, Ladder, Side
from evtools.ranking.sorting import gather
from evtools.ranking.steps import Steps
from evtools.ranking.tally import Tally, running_sum
from evtools.sample.groups import Groups


class Place(NamedTuple):
    """Places among a class's rows, each with the two ends of its slice."""

    start: Integers
    at: Integers
    stop: Integers


class SlicedTally(Tally):
    """A tally that is read at a `Place`, and counts only the rows of that slice."""

    def _between(self, start: Any, stop: Any) -> Any:
        if self.sums is None:
            return self.factor * (stop - start)
        parts = self.sums[stop] - self.sums[start]
        return self.factor * (parts.real + parts.imag)

    def top(self, rows: Place) -> Any:
        return self._between(rows.start, rows.at)

    def rest(self, rows: Place) -> Any:
        return self._between(rows.at, rows.stop)

    @property
    def total(self) -> float:
        return float(self._between(0, self.size))

    def of(self, values: Floats, weight: Floats | None = None) -> "SlicedTally":
        return SlicedTally(self.factor, self.size, running_sum(values, weight, apart=True))


class Sliced(NamedTuple):
    ladder: Ladder
    classes: Classes
    #: For each class, where each slice's rows begin and end.
    edges: list[Integers]

    @property
    def size(self) -> int:
        return len(self.edges[0]) - 1

    def placed(self, cuts: Cuts, slices: Integers) -> Cuts:
        """The ladder's cuts, each counted within the slice that it falls in."""
        places = (
            Place(edges[:-1][slices], rows, edges[1:][slices])
            for edges, rows in zip(self.edges, cuts[1:], strict=True)
        )
        return Cuts(cuts.thresholds.imag, *places)

    def at(self, thresholds: Any) -> Cuts:
        """One cut in each slice, at one threshold or at one for each."""
        slices = np.arange(self.size)
        return self.placed(self.ladder.cuts(_keys(slices, thresholds)), slices)

    def spread(self, cuts: Cuts) -> tuple[Cuts, Integers]:
        """Any of the ladder's cuts, best first, within their slices; and where each slice's begin and end."""
        slices = np.negative(cuts.thresholds.real).astype(np.intp)
        return self.placed(cuts, slices), slices.searchsorted(np.arange(self.size + 1))

    def steps(self) -> Steps:
        before, after = self.ladder.around_positives()
        after, edges = self.spread(after)
        places = (place._replace(at=rows) for place, rows in zip(after[1:], before[1:], strict=True))
        return Steps(self.ladder, Cuts(after.thresholds, *places), after, self.at(-np.inf), edges)


def _keys(slices: NDArray[Any], scores: Any) -> Any:
    keys = np.empty(len(slices), dtype=complex)
    np.negative(slices, out=keys.real, dtype=float)
    keys.imag = scores
    return keys


def regroup(ladder: Ladder, classes: Classes, groups: Groups, with_rows: Sequence[bool]) -> Sliced:
    """Regroup a ladder that knows its rows."""
    codes = groups.narrow

    def one(index: int) -> tuple[Side, tuple[Integers | None, Floats | None], Integers]:
        side, (rows, weight) = ladder.sides[index], classes[index]
        assert rows is not None
        slices = codes.take(rows)
        sizes, order = np.bincount(slices, minlength=len(groups.names)), slices.argsort(kind="stable")
        customers = SlicedTally(side.customers.factor, len(rows))
        if weight is not None:
            weight = gather(weight, order)
            customers = customers.of(weight)
        keys = _keys(np.arange(len(sizes)), 0)[::-1].repeat(sizes[::-1])
        keys.imag[::-1] = gather(side.scores[::-1], order)
        return (
            Side(keys, customers),
            (rows[order] if with_rows[index] else None, weight),
            np.append(0, sizes.cumsum()),
        )

    first, second = at_once(len(codes), lambda: one(0), lambda: one(1))
    return Sliced(
        ladder._replace(positives=first[0], negatives=second[0]), [first[1], second[1]], [first[2], second[2]]
    )
