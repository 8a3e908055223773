"""A few thousand exact cuts that are enough to draw a curve of any length."""

import math

import numpy as np

from evtools.core.arrays import Floats
from evtools.ranking.ladder import Cuts, Ladder, Side, descending

#: Steps for each class and spacing: about one for every two pixels of a slide.
_STEPS = 600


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
