"""A ranking as a table, by threshold or in equal bins; and as the few cuts that are enough to draw it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from evtools.core.arrays import Columns, Floats, ratio
from evtools.ranking.ladder import Cuts, Depth, Ladder, Side, descending
from evtools.sample.numbers import THRESHOLD, check_count, some_numbers

if TYPE_CHECKING:
    import pandas as pd


#: Steps for each class and spacing: about one for every two pixels of a slide.
_STEPS = 600


MOST_BINS = 1_000_000


def by_threshold(ladder: Ladder, cuts: Cuts, *rates: str) -> Columns:
    counts = ladder.counts(cuts)
    columns = {name: getattr(counts, name) for name in ("share", "tp", "fp", "fn", "tn", *rates)}
    return {"threshold": ladder.thresholds(cuts), **columns}


class Bands(NamedTuple):
    """Bins between a user's own edges, which are on the score's scale."""

    edges: list[float]


#: The shares at which equal bins end, or the edges of bands.
Bins: TypeAlias = Floats | Bands


def bin_ends(bins: Any, most: int = MOST_BINS) -> Bins:
    """From a number of equal bins, or from the edges between bands."""
    if isinstance(bins, Iterable) and not isinstance(bins, str):
        return Bands(sorted(set(some_numbers("bins", bins, THRESHOLD))))
    count = check_count("bins", bins, 1, most)
    return np.arange(1, count + 1) / count


def find_bins(ladder: Ladder, bins: Bins) -> tuple[Columns, Depth]:
    """The ``threshold``, the ``share`` and the ``targeted`` down to the end of each bin, and those places.

    As with a threshold, a score at an edge belongs to the band that is targeted first.
    """
    if not isinstance(bins, Bands):
        ends, targeted = ladder.depth(bins), np.arange(1, len(bins) + 1) * ladder.population / len(bins)
        return {"threshold": ladder.thresholds(ends.after), "share": bins, "targeted": targeted}, ends
    edges = bins.edges if ladder.direction == "low" else bins.edges[::-1]
    if ladder.level(edges[-1])[0] > ladder.lowest:
        edges = [*edges, float(ladder.thresholds(ladder.everyone))]
    cuts = ladder.cuts(np.concatenate([ladder.level(edge) for edge in edges]))
    targeted = ladder.targeted(cuts)
    ends = Depth(cuts, cuts, np.ones(len(edges)))
    return {"threshold": np.array(edges), "share": targeted / targeted[-1], "targeted": targeted}, ends


def by_bin(ladder: Ladder, bins: Bins) -> tuple[Columns, Depth]:
    """The gains table, and the place at which each of its bins ends."""
    reached, edges = find_bins(ladder, bins)
    counts = ladder.counts(edges)
    positives = np.diff(counts.tp, prepend=0)
    response_rate = ratio(positives, positives + np.diff(counts.fp, prepend=0))
    columns = {
        **reached,
        "response_rate": counts.precision,
        "lift": counts.lift,
        "capture": counts.tpr,
        "bin_positives": positives,
        "bin_response_rate": response_rate,
        "bin_lift": response_rate / counts.prior,
    }
    return columns, edges


def frame_of(columns: Columns) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns, copy=False)


def frame_of_bins(columns: Columns) -> pd.DataFrame:
    """With the bins numbered from 1."""
    import pandas as pd

    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(columns["share"]) + 1, name="bin"))


def numbered_bins(columns: Columns) -> Columns:
    return {"bin": np.arange(1, len(columns["share"]) + 1), **columns}


def outline(ladder: Ladder, *keep: float) -> Cuts:
    """The cuts to draw, among them those at the thresholds in ``keep``."""
    given = np.array([math.inf, ladder.lowest, *keep], dtype=ladder.positives.scores.dtype)
    thresholds = descending([given, *map(_spread, ladder.sides)])
    # With its neighbours, a large block of equal scores keeps both its corners.
    return ladder.cuts(descending([thresholds, *(_neighbours(side, thresholds) for side in ladder.sides)]))


def _spread(side: Side) -> Floats:
    """Scores of one class: even in customers, even in score, and dense at the top."""
    size, sums = len(side.scores), side.customers.sums
    if size <= 4 * _STEPS:
        return side.scores
    steps = np.linspace(0, 1, _STEPS)
    by_customers = steps * size if sums is None else sums.searchsorted(steps * sums[-1])
    levels = float(side.scores[0]) * (1 - steps) + float(side.scores[-1]) * steps
    by_score = side.rows_from(levels.astype(side.scores.dtype))
    ranks = np.concatenate([by_customers, by_score, size**steps]).astype(np.intp)
    return side.scores.take(size - ranks, mode="clip")


def _neighbours(side: Side, thresholds: Floats) -> Floats:
    """The nearest scores below and above each threshold, where there are any."""
    places = np.append(
        side.scores.searchsorted(thresholds) - 1, side.scores.searchsorted(thresholds, "right")
    )
    return side.scores.take(places, mode="clip")
