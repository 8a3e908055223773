"""Passes over the rows: a first that sums them into buckets, and others that split some buckets further."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, Self

import narwhals as nw
import numpy as np

from evtools.core.arrays import Floats, Integers, Mask
from evtools.core.errors import InputError
from evtools.gains.engine.frames import Frame, by_range, changed
from evtools.gains.engine.sums import SumQuery
from evtools.gains.engine.survey import ScoreRange
from evtools.ranking.tally import running_sum

#: The buckets that a pass aims to make. So many keep an engine's table of groups in the cache.
PARTS = 8192
#: A bucket is split into at least so many, up to a pass's limit.
_FEWEST_PARTS, _MOST_PARTS = 8, 1 << 18
#: Each span is a branch in the query. To save one, a pass makes so many buckets that nobody needs.
_MOST_SPANS, _SPARE = 64, 1024
#: Scores whose sizes differ by this factor are split by their logarithms, so many parts to a doubling.
_WIDE, _PER_DOUBLING = 1024, 16
#: So are all of them from the start, if their mean size is under this part of the largest.
_CROWDED = 1 / 16
#: The doublings from the smallest float to the largest, and those of them below 1.
_DOUBLINGS, _BELOW_ONE = 2100, 1076
#: In place of a number of even parts.
_BY_SCORE, _BY_LOGARITHM = math.inf, 0.0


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


class Span(NamedTuple):
    """A range of scores, and how to split it."""

    low: float
    high: float
    parts: float
    per_doubling: float = _PER_DOUBLING

    @property
    def room(self) -> float:
        """More than the number of any part."""
        return 1.0 if self.parts == _BY_SCORE else (self.parts or 2.0 * _DOUBLINGS * self.per_doubling) + 2

    def part(self, score: nw.Expr) -> nw.Expr:
        """Any number that rises with the score would do: a bucket's ends are read from its rows."""
        if self.parts == _BY_SCORE:
            return nw.lit(0.0)
        if self.parts != _BY_LOGARITHM:
            offset, width = score - self.low, self.high - self.low
            if width < 2.0**-900:  # so that the parts in a unit are finite
                offset, width = offset * 2.0**900, width * 2.0**900
            return offset * (self.parts / width)
        size = (score.abs() + math.ulp(0.0)).log(2) + _BELOW_ONE
        return (nw.when(score < 0.0).then(0.0 - size).otherwise(size) + _DOUBLINGS) * self.per_doubling


def first_pass(query: SumQuery, rows: tuple[int, int], scale: ScoreRange) -> Edges:
    score, low, high, usual = scale.column, scale.low, scale.high, scale.usual
    if sum(rows) <= PARTS or low == high:
        span = Span(low, high, _BY_SCORE)
    elif (usual > _CROWDED or not usual) and high - low < math.inf:
        span = Span(low, high, PARTS)
    else:
        # Where scores reach zero, the smallest other size is unknown, and is guessed.
        top = math.log2(max(-low, high))
        doublings = top - math.log2(low) if low > 0 else 32 + max(0, top)
        span = Span(low, high, _BY_LOGARITHM, min(256, PARTS // math.ceil(doublings)) or 1)
    edges = _sum_spans(query, query.frame, score, [span])
    found = (*edges.sums[:, 0, -1].tolist(), edges.above[-1], edges.below[0])
    if found != (*rows, low, high):
        raise changed()
    return edges


def split(query: SumQuery, score: str, edges: Edges, chosen: Integers) -> Edges:
    """Split as many of the chosen buckets as one pass can."""
    planned = sorted(_plan(edges, chosen))
    starts, stops, spans = (
        [each[0] for each in planned],
        [each[1] for each in planned],
        [each[2] for each in planned],
    )
    fine = _sum_spans(query, _among(query.frame, nw.col(score), edges, starts, stops), score, spans)
    ends = np.append(0, fine.edge_at(edges.above[stops]))
    squares = query.layout.squares
    before = (edges.sums[..., stops] - edges.sums[..., starts])[:, squares]
    play = 1e-7 * edges.sums[:, squares, -1:]
    play[:, 0] = 0
    if (
        (np.abs(np.diff(fine.sums[..., ends])[:, squares] - before) > play).any()
        or (fine.above[ends[1:]] != edges.above[stops]).any()
        or (fine.below[ends[:-1]] != edges.below[starts]).any()
    ):
        raise changed()
    finer = edges.with_inner(fine, np.array(starts), ends[:-1])
    if len(finer.above) == len(edges.above):
        raise InputError(
            f"The engine cannot split the scores from {spans[0].low} to {spans[0].high}. Rescale them."
        )
    return finer


def _plan(edges: Edges, chosen: Integers) -> list[tuple[int, int, Span]]:
    """Few spans that cover chosen buckets, each at least as finely as it needs, with their edges."""
    lows, highs = edges.lows[chosen], edges.highs[chosen]
    above, through = edges.rows[chosen], edges.rows[chosen + 1]
    rows = through - above
    wanted = np.minimum(rows, np.maximum(_FEWEST_PARTS, np.ceil(rows * PARTS / rows.sum())))
    with np.errstate(over="ignore"):
        widths: Floats = highs - lows
    wide = np.minimum(np.abs(lows), np.abs(highs)) < widths / _WIDE
    wide |= (lows < 0) & (highs > 0)
    steps = np.where(wide | (wanted == rows), 0, widths / wanted)

    planned: list[tuple[int, int, Span]] = []
    pending, made = deque([(0, len(chosen) - 1)]), 0.0
    while pending and len(planned) < _MOST_SPANS and made < _MOST_PARTS:
        first, last = pending.popleft()
        low, high, covered = float(lows[last]), float(highs[first]), through[last] - above[first]
        step, needed = float(steps[first : last + 1].min()), float(wanted[first : last + 1].sum())
        if first == last:
            parts = _BY_LOGARITHM if wide[first] else needed
        else:
            parts = (high - low) / step if step else _BY_SCORE
        size = min(covered, parts or needed)
        if first == last or size <= min(2 * needed + _SPARE, _MOST_PARTS):
            span = Span(low, high, _BY_SCORE if size == covered else float(math.ceil(parts)))
            planned.append((int(chosen[first]), int(chosen[last]) + 1, span))
            made += size
        else:
            # At the widest gap near the middle.
            start, stop = (3 * first + last) // 4, (first + 3 * last + 3) // 4
            gaps = above[start + 1 : stop + 1] - through[start:stop]
            cut = start + int(gaps.argmax()) if gaps.any() else (first + last) // 2
            pending += [(first, cut), (cut + 1, last)]
    return planned


def _among(frame: Frame, score: nw.Expr, edges: Edges, starts: list[int], stops: list[int]) -> Frame:
    """The rows between some pairs of edges."""
    highs = edges.below[sorted(set(starts) - set(stops))].tolist()
    lows = edges.above[sorted(set(stops) - set(starts))].tolist()
    # By a plain range, an engine can skip whole parts of a file.
    frame = frame.filter(score.is_between(lows[-1], highs[0]))
    return frame.filter(by_range(score, lows[:-1], [score <= high for high in highs])) if lows[1:] else frame


def _sum_spans(query: SumQuery, frame: Frame, name: str, spans: Sequence[Span]) -> Edges:
    score, floors = nw.col(name), [span.low for span in spans[:-1]]
    starts = accumulate((span.room for span in spans), initial=0.0)
    parts = [
        span.part(score) + start if start else span.part(score)
        for span, start in zip(spans, starts, strict=False)
    ]
    by_score = [span.parts == _BY_SCORE for span in spans]
    keys = [score] if all(by_score) else [by_range(score, floors, parts).floor()]
    if any(by_score) and not all(by_score):
        keys.append(by_range(score, floors, [score if each else nw.lit(0.0) for each in by_score]))
    return Edges.between(*query.sum_by(frame, keys, name, 8 * _MOST_PARTS))
