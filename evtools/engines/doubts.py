"""Which buckets must be split before a question has its exact answer."""

from collections.abc import Sequence

import numpy as np

from evtools.core.arrays import ROUNDING, Floats, Mask
from evtools.engines.buckets import Buckets
from evtools.profit.ledger import Ledger
from evtools.profit.limits import Limits, stop_at

#: No bucket of several scores keeps more than this part of a class, unless that is only a few rows.
_LARGEST_PART, _FEW_ROWS = 1 / 256, 16


def too_coarse(buckets: Buckets) -> Mask:
    """The buckets that would blur a chart or a measure of the ranking."""
    counts = buckets.ladder.counts(buckets.cuts)
    parts, rows = np.diff([counts.tpr, counts.fpr]), np.diff(buckets.edges.sums[:, 0])
    return np.asarray(((parts > _LARGEST_PART) & (rows > _FEW_ROWS)).any(axis=0))


def may_hold_best(buckets: Buckets, ledger: Ledger, limits: Sequence[Limits]) -> Mask:
    """The buckets whose paying rows, if they all came first, would reach the best profit that is sure."""
    cuts, edges = buckets.cuts, buckets.edges
    gains, rise = ledger.gain(cuts), np.diff(ledger.upside(cuts))
    noise = 8 * ledger.noise(cuts.one(-1))
    records = np.maximum.accumulate(gains)
    # A tie with an earlier cutoff loses, but rounding cannot tell it from a lead.
    ceilings = np.where(rise > 0, gains[:-1] + rise + noise, -np.inf)
    doubts = np.zeros(len(rise), dtype=bool)
    for each in limits:
        stop = stop_at(ledger, each)
        last = len(rise) if stop is None else int(edges.edge_at(float(stop.before.thresholds)))
        sure = records[last]
        if stop is not None and not edges.mixed[last]:
            sure = max(sure, stop.read(ledger.gain))
        doubts[: last + 1] |= ceilings[: last + 1] >= sure
    return doubts


def hold_shares(buckets: Buckets, shares: Floats) -> Mask:
    """The buckets in which given shares of the population end."""
    reached = buckets.ladder.targeted(buckets.cuts)
    wanted = shares[(shares > 0) & (shares < 1)] * reached[-1]
    places = reached[1:-1].searchsorted(wanted * (1 - ROUNDING), "right")
    doubts = np.zeros(len(reached) - 1, dtype=bool)
    doubts[places[reached[places + 1] > wanted * (1 + ROUNDING)]] = True
    return doubts


def hold_threshold(buckets: Buckets, threshold: float) -> Mask:
    return (buckets.edges.lows < threshold) & (threshold <= buckets.edges.highs)
