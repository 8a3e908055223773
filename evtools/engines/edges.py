"""Exact points of a ranking: the edges between buckets of scores, with the sums above each."""

import math
from typing import NamedTuple, Self

import numpy as np

from evtools.core.arrays import Floats, Integers, Mask
from evtools.ranking.tally import running_sum


class Edges(NamedTuple):
    """From nobody to everyone. A bucket has the number of the edge above it."""

    #: The lowest score above each edge, and the highest below it.
    above: Floats
    below: Floats
    #: By class, sum and edge.
    sums: Floats

    @classmethod
    def between(cls, heads: Floats, sums: Floats) -> Self:
        """Wherever no group of rows reaches across. ``heads`` has each one's class and range of scores."""
        order = heads[2].argsort()[::-1]
        (positive, lows, highs), sums = heads[:, order], sums[:, order]
        above, below = np.append(math.inf, np.minimum.accumulate(lows)), np.append(highs, -math.inf)
        apart = above > below
        running = [
            [running_sum(each * member)[apart] for each in sums] for member in (positive, 1 - positive)
        ]
        return cls(above[apart], below[apart], np.array(running))

    @property
    def lows(self) -> Floats:
        return self.above[1:]

    @property
    def highs(self) -> Floats:
        return self.below[:-1]

    @property
    def mixed(self) -> Mask:
        """The buckets that hold more than one score. Of the others, everything is known."""
        return self.lows < self.highs

    @property
    def rows(self) -> Floats:
        """How many rows lie above each edge."""
        rows: Floats = self.sums[0, 0] + self.sums[1, 0]
        return rows

    def edge_at(self, thresholds: Floats | float) -> Integers:
        """The last edge that has no score below a threshold above it."""
        return np.asarray(len(self.above) - 1 - self.above[::-1].searchsorted(thresholds))

    def with_inner(self, fine: "Edges", starts: Integers, firsts: Integers) -> "Edges":
        """With the edges from a pass over some spans, which start at our ``starts`` and at its ``firsts``."""
        span = firsts.searchsorted(np.arange(len(fine.above)), "right") - 1
        new = self.above[self.edge_at(fine.above)] != fine.above
        offsets = self.sums[..., starts] - fine.sums[..., firsts]
        places = self.edge_at(fine.above[new]) + 1
        return Edges(
            np.insert(self.above, places, fine.above[new]),
            np.insert(self.below, places, fine.below[new]),
            np.insert(self.sums, places, fine.sums[..., new] + offsets[..., span[new]], axis=-1),
        )
