"""The best way to split some customers in two by one attribute."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from evtools.core.arrays import Floats, Mask
from evtools.segments.attributes import Attribute
from evtools.segments.conditions import Condition, Known
from evtools.segments.information import disorder
from evtools.segments.significance import chi_square_tail, g_statistic
from evtools.segments.thresholds import (
    SAME_GAIN,
    Pair,
    best_threshold,
    rank_values,
    roundest,
    sizes_of,
    threshold_p,
)

#: Among more values than this, those with fewer observations than that move as one.
_MANY_VALUES, _RARE = 12, 10


class Parent(NamedTuple):
    """The customers of one node, and what a split of them must keep to."""

    positive: Mask
    weight: Floats | None
    sizes: Pair
    disorder: float
    smallest: float
    unit: float


class Split(NamedTuple):
    #: The disorder that it removes: customers x bits.
    gain: float
    first: Condition
    second: Condition
    #: Works out whether an attribute that says nothing has at most some chance of such a gain.
    is_significant: Callable[[float], bool]


def best_split(attribute: Attribute, values: Floats, known: Known, parent: Parent) -> Split | None:
    split = (_by_threshold if attribute.ordered else _by_values)(attribute, values, known, parent)
    return split if split is not None and split.gain > SAME_GAIN * sum(parent.sizes) else None


def _beats_chance(gain: float, parent: Parent, freedom: int, level: float) -> bool:
    return chi_square_tail(g_statistic(gain, 1 / parent.unit), freedom) <= level


def _by_threshold(attribute: Attribute, values: Floats, known: Known, parent: Parent) -> Split | None:
    missing, whole = np.isnan(values), parent.disorder
    gaps = sizes_of(missing, parent.positive, parent.weight) if missing.any() else (0.0, 0.0)
    options, ladder = [], rank_values(values, parent.positive, ~missing, parent.weight)
    ways = 3 if any(gaps) else 1
    for joining in [[gaps, (0, 0)], [(0, 0), gaps]][: 1 + any(gaps)] if ladder else ():
        if ladder and (found := best_threshold(ladder, parent.smallest, joining)):
            at, gain = roundest(*found.gap, attribute.kind), whole - found.left
            up = any(joining[0]) if any(gaps) else sum(found.above) > sum(found.below) * (1 + SAME_GAIN)

            def is_significant(level: float, gain: float = gain) -> bool:
                assert ladder is not None
                smallest, level = parent.smallest - sum(gaps), level / ways
                return threshold_p(ladder, gain, 1 / parent.unit, smallest, level)[0] <= level

            options.append(
                Split(gain, Condition(known, not up, high=at), Condition(known, up, low=at), is_significant)
            )
    rest = sizes_of(~missing, parent.positive, parent.weight) if any(gaps) else parent.sizes
    if any(gaps) and any(rest) and min(sum(gaps), sum(rest)) >= parent.smallest:
        gain = whole - disorder(*gaps) - disorder(*rest)
        options.insert(
            0,
            Split(
                gain,
                Condition(known, False),
                Condition(known, True, low=math.inf),
                partial(_beats_chance, gain, parent, 1),
            ),
        )
    return first_best(options, parent)


def first_best(splits: list[Split], parent: Parent) -> Split | None:
    """Among gains equal up to rounding, the first."""
    top = max((split.gain for split in splits), default=0.0) - SAME_GAIN * sum(parent.sizes)
    return next((split for split in splits if split.gain >= top), None)


def _by_values(attribute: Attribute, codes: Floats, known: Known, parent: Parent) -> Split | None:
    """For two classes, the best two groups of values lie on either side of a cut in their order by rate."""
    gap = len(attribute.texts)
    counts = (
        np.bincount(2 * codes + ~parent.positive, parent.weight, 2 * gap + 4).reshape(-1, 2).astype(float)
    )
    sizes = np.add(*counts.T)
    if np.count_nonzero(sizes) > _MANY_VALUES:
        rare = np.flatnonzero(sizes[:gap] < _RARE * parent.unit * (1 - SAME_GAIN))
        counts[-1], counts[rare] = counts[rare].sum(axis=0), 0
        sizes = np.add(*counts.T)
    present = np.flatnonzero(sizes)
    order = present[np.round(counts[present, 1] / sizes[present], 11).argsort(kind="stable")]
    ahead, behind = counts[order].cumsum(axis=0)[:-1], counts[order[::-1]].cumsum(axis=0)[-2::-1]
    fits = (
        np.minimum(np.add(*ahead.T), np.add(*behind.T)) >= parent.smallest
        if len(order) > 1
        else np.zeros(0, dtype=bool)
    )
    if not fits.any():
        return None
    gains = np.where(fits, parent.disorder - disorder(*ahead.T) - disorder(*behind.T), -np.inf)
    cut = int((gains >= gains.max() - SAME_GAIN * sum(parent.sizes)).argmax())
    sides = order[: cut + 1], order[cut + 1 :]
    # Values that are rare or were never seen here go together, and else with the larger branch.
    default = (
        gap + 1 in sides[1] if sizes[-1] else bool(behind[cut].sum() > ahead[cut].sum() * (1 + SAME_GAIN))
    )
    gaps = gap in sides[1] if sizes[gap] else default
    named = sides[not default]
    listed = frozenset(map(attribute.texts.__getitem__, np.sort(named[named < gap]).tolist()))
    first, second = (
        Condition(known, gaps == side, listed=listed, others=default == side) for side in (False, True)
    )
    return Split(
        float(gains[cut]), first, second, partial(_beats_chance, float(gains[cut]), parent, len(order) - 1)
    )
