"""A ranking as a DataFrame: by threshold, or in equal bins."""

import numpy as np
import pandas as pd

from evtools.core.arrays import Floats, ratio
from evtools.ranking.ladder import Cuts, Depth, Ladder
from evtools.sample.numbers import check_count

MOST_BINS = 1_000_000


def by_threshold(ladder: Ladder, cuts: Cuts, *rates: str) -> pd.DataFrame:
    counts = ladder.counts(cuts)
    columns = {name: getattr(counts, name) for name in ("share", "tp", "fp", "fn", "tn", *rates)}
    return pd.DataFrame({"threshold": ladder.thresholds(cuts), **columns}, copy=False)


def bin_ends(bins: int) -> Floats:
    bins = check_count("bins", bins, 1, MOST_BINS)
    return np.arange(1, bins + 1) / bins


def by_bin(ladder: Ladder, shares: Floats) -> tuple[pd.DataFrame, Depth]:
    """The gains table, and the place at which each of its bins ends."""
    numbers = np.arange(1, len(shares) + 1)
    edges = ladder.depth(shares)
    counts = ladder.counts(edges)
    positives = np.diff(counts.tp, prepend=0)
    response_rate = ratio(positives, positives + np.diff(counts.fp, prepend=0))
    columns = {
        "threshold": ladder.thresholds(edges.after),
        "share": shares,
        "targeted": numbers * ladder.population / len(shares),
        "response_rate": counts.precision,
        "lift": counts.lift,
        "capture": counts.tpr,
        "bin_positives": positives,
        "bin_response_rate": response_rate,
        "bin_lift": response_rate / counts.prior,
    }
    return pd.DataFrame(columns, index=pd.Index(numbers, name="bin")), edges
