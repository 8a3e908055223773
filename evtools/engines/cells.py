"""The sums in each segment of a score, or in each pair of segments of two."""

from typing import NamedTuple

import narwhals as nw
import numpy as np

from evtools.core.arrays import Floats, Integers
from evtools.engines.buckets import Buckets
from evtools.engines.frames import by_range, changed


class Segments(NamedTuple):
    """A score's buckets, joined between some of their edges, from nobody's to everyone's."""

    buckets: Buckets
    edges: Integers

    @property
    def sums(self) -> Floats:
        """By class, sum and segment."""
        return np.diff(self.buckets.edges.sums[..., self.edges])

    @property
    def number(self) -> nw.Expr:
        floors = self.buckets.edges.above[self.edges[1:-1]].tolist()
        return by_range(nw.col(self.buckets.score), floors, [nw.lit(each) for each in range(len(floors) + 1)])


def crossed(one: Segments, other: Segments) -> Floats:
    """From one pass: by class, sum, and segment of each score."""
    summer, sums = one.buckets.engine, (one.sums, other.sums)
    cells = np.zeros((*sums[0].shape, sums[1].shape[-1]))
    heads, found = summer.sum_by(summer.frame, [one.number, other.number], None, cells[:, 0].size)
    positive, rows, columns = heads.astype(np.intp)
    cells[1 - positive, :, rows, columns] = found.T
    if not all(
        np.array_equal(cells[:, 0].sum(axis), each[:, 0]) for axis, each in zip((2, 1), sums, strict=True)
    ):
        raise changed()
    return cells
