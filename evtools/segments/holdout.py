"""Set rows aside to judge a tree on, whatever their order."""

import numpy as np
import pandas as pd

from evtools.arrays import Floats, Integers, Mask
from evtools.errors import InputError, say
from evtools.files.names import loosely
from evtools.sample.numbers import Range, Seed, check_number, check_rng

_HOLDOUT = Range(0.01, 0.99, "must lie between 0.01 and 0.99 (write 30% as 0.3)")


def held_out(rows: pd.DataFrame, positive: Mask, counts: Floats | None, share: float, rng: Seed) -> Floats:
    """The held-out part of each row: a share of each class's rows, or of each row's ``counts``."""
    share, generator = check_number("holdout", share, _HOLDOUT), check_rng(rng)
    order, chosen = _by_lot(rows, positive, generator), np.zeros(len(rows))
    if counts is not None:
        chosen[order] = generator.binomial(counts[order].astype(np.int64), share) / counts[order]
        return chosen
    for member in (positive, ~positive):
        places = order[member[order]]
        if len(places) < 2:
            raise InputError(f"A class has one row only, so {say().argument('holdout')} cannot split it.")
        chosen[places[: min(max(1, round(share * len(places))), len(places) - 1)]] = 1
    return chosen


def _by_lot(rows: pd.DataFrame, positive: Mask, generator: np.random.Generator) -> Integers:
    """A row's lot depends on its own cells and the seed alone, so mending one cell moves only that row."""
    mix = pd.util.hash_array
    lots = positive.astype(np.uint64) + generator.integers(2**62, dtype=np.uint64)
    for name, cells in rows.items():
        cells = cells.astype(float) if cells.dtype.kind == "i" else cells
        salt = mix(np.array([loosely(str(name))], dtype=object))
        lots += mix(pd.util.hash_pandas_object(cells, index=False).to_numpy() ^ salt)
    # Equal rows must not all land on one side.
    turns = pd.Series(lots).groupby(lots).cumcount().to_numpy(np.uint64)
    order: Integers = mix(mix(lots) + turns).argsort()
    return order
