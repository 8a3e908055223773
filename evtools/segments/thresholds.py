"""A number's best threshold: a cutoff on its ranking, by information gain in place of profit."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evtools.core.arrays import Floats, Mask
from evtools.ranking.build import sort_classes, weigh
from evtools.ranking.counts import Counts
from evtools.ranking.ladder import Cuts, Ladder
from evtools.segments.attributes import Kind, boundary
from evtools.segments.information import disorder
from evtools.segments.significance import after_search, g_statistic, most_after_search

#: Bits per customer within which two gains are equal.
SAME_GAIN = 1e-11

#: A day, an hour, a minute, a second and a microsecond.
_TIME_STEPS = (86_400e6, 3600e6, 60e6, 1e6, 1.0)

#: The positives and the negatives of a group.
Pair = tuple[float, float]


class Threshold(NamedTuple):
    #: The disorder that is left, summed over both sides.
    left: float
    #: The highest value below it, and the lowest above.
    gap: tuple[float, float]
    above: Pair
    below: Pair


def sizes_of(member: Mask, positive: Mask, weight: Floats | None) -> Pair:
    first, second = (
        float(np.count_nonzero(rows)) if weight is None else math.fsum(weight[rows].tolist())
        for rows in (member & positive, member & ~positive)
    )
    return first, second


def rank_values(values: Floats, positive: Mask, known: Mask, weight: Floats | None) -> Ladder | None:
    """The ladder of the rows that have a value; None unless both classes do."""
    members = known & positive, known & ~positive
    if not (members[0].any() and members[1].any()):
        return None
    return weigh(sort_classes(values, members, weight)[0], None, None)


def best_threshold(
    ladder: Ladder, smallest: float, joining: Sequence[Pair] = ((0, 0), (0, 0))
) -> Threshold | None:
    """The one that leaves least disorder. Further customers may be ``joining`` those above and below."""
    (up, over), (down, under) = joining

    def left(tp: Any, fp: Any, fn: Any, tn: Any) -> Any:
        above, below = disorder(np.array([tp + up, fn + down]), np.array([fp + over, tn + under]))
        return above + below

    def judge(cuts: Cuts) -> tuple[Counts[Any], Floats]:
        counts = ladder.counts(cuts)
        above, below = counts.targeted, counts.fn + counts.tn
        inside = (np.minimum(above, below) > 0) & (
            np.minimum(above + (up + over), below + (down + under)) >= smallest
        )
        return counts, np.where(inside, left(**vars(counts)), np.inf)

    cuts, noise = ladder.grid(ladder.sides, ladder.lowest), SAME_GAIN * ladder.population
    counts, rest = judge(cuts)
    if any(side.stride > 1 for side in ladder.sides):
        # Disorder is concave, so within a cell it is no less than at the four corners of the cell's counts.
        ends = [left(counts.tp[a], counts.fp[b], counts.fn[a], counts.tn[b]) for a in _ENDS for b in _ENDS]
        cuts = ladder.refine(cuts, np.flatnonzero(np.min(ends, axis=0) <= rest.min() + noise), ladder.sides)
        counts, rest = judge(cuts)
    if (least := rest.min()) == np.inf:
        return None
    place = int((rest <= least + noise).argmax())
    tp, fp, fn, tn = (float(each[place]) for each in vars(counts).values())
    gap = ladder.score_below(cuts.one(place)), float(cuts.thresholds[place])
    return Threshold(float(rest[place]), gap, (tp + up, fp + over), (fn + down, tn + under))


_ENDS = slice(None, -1), slice(1, None)


def threshold_p(
    ladder: Ladder, gain: float, observations: float, smallest: float, enough: float = 0.0
) -> tuple[float, bool]:
    """The p-value of a threshold's gain, and whether it may have been chosen among several.

    Working it out takes every threshold, so a bound stands in for it where that is low ``enough``.
    """
    statistic = g_statistic(gain, observations)
    if (most := most_after_search(statistic, sum(ladder.everyone[1:]))) <= enough:
        return most, True
    counts = ladder.counts(ladder.table())
    above, below = counts.targeted, counts.fn + counts.tn
    inside = (np.minimum(above, below) >= smallest) & (above > 0) & (below > 0)
    return after_search(statistic, above[inside], below[inside]), int(np.count_nonzero(inside)) > 1


def roundest(low: float, high: float, kind: Kind) -> float:
    """The roundest value above ``low`` and up to ``high``, and of those the nearest to the middle."""
    if math.isinf(high):  # a condition that ends at infinity would hold for all
        high = max(2 * abs(low), 1.0) if math.isfinite(low) else 0.0
    middle = high if math.isinf(low) else low / 2 + high / 2
    if kind in ("number", "float32"):
        # Whole numbers come before any fraction, and tens before ones.
        size = math.floor(math.log10(min(1e300, max(abs(middle), abs(high))) or 1))
        candidates = (
            round(each, places) for places in range(-size - 1, 17 - size) for each in (middle, high)
        )
    else:
        candidates = (round(each / step) * step for step in _TIME_STEPS for each in (middle, high))
    return next((each for each in candidates if low < boundary(each, kind) <= high), high) + 0.0
