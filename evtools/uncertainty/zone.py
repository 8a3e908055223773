"""Where a resample's best cutoff can fall."""

import math

import numpy as np

from evtools.core.arrays import Integers
from evtools.ranking.ladder import Cuts, Depth, Measure

#: Standard errors by which a cut may trail the best and still win a resample.
_REACH = 4.5


def zone(
    grid: Cuts, gain: Measure, variance: Measure, rows: Measure, best: Depth, stop: Depth | None
) -> Integers:
    """The two cuts of a grid between which that is."""
    behind = best.read(gain) - gain(grid)
    close = behind <= _REACH * np.sqrt(np.abs(variance(grid) - best.read(variance)))
    if stop is not None:
        # The limit itself falls higher or lower in each resample.
        reached, at_stop = rows(grid), stop.read(rows)
        play = 2 * _REACH * math.sqrt(at_stop + 1)
        close &= reached <= at_stop + play
        close |= (np.abs(reached - at_stop) <= play) & (best.after.thresholds == stop.after.thresholds)
    places = np.append(np.flatnonzero(close), np.count_nonzero(grid.thresholds > best.after.thresholds))
    return np.array([max(0, places.min() - 1), min(len(close) - 1, places.max() + 1)])
