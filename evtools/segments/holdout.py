"""Set rows aside to judge a tree on, whatever their order."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evtools.core.arrays import Floats, Mask
from evtools.core.errors import InputError, say
from evtools.core.names import loosely
from evtools.sample.numbers import Range, Seed, check_number, check_rng

_HOLDOUT = Range(0.01, 0.99, "must lie between 0.01 and 0.99 (write 30% as 0.3)")


def held_out(rows: pd.DataFrame, positive: Mask, counts: Floats | None, share: float, rng: Seed) -> Floats:
    """The held-out part of each row: a share of each class's rows, or of each row's ``counts``."""
    share, generator = check_number("holdout", share, _HOLDOUT), check_rng(rng)
    lots, chosen = _lots(rows, positive, generator), np.zeros(len(rows))
    if counts is not None:
        order = lots.argsort()
        chosen[order] = generator.binomial(counts[order].astype(np.int64), share) / counts[order]
        return chosen
    for member in (positive, ~positive):
        ordered = np.sort(lots.compress(member))
        if len(ordered) < 2:
            raise InputError(f"A class has one row only, so {say().argument('holdout')} cannot split it.")
        size = min(max(1, round(share * len(ordered))), len(ordered) - 1)
        chosen += member & (lots < ordered[size])
    return chosen


def _lots(rows: pd.DataFrame, positive: Mask, generator: np.random.Generator) -> NDArray[np.uint64]:
    """A row's lot depends on its own cells and the seed alone, so mending one cell moves only that row."""
    mix = pd.util.hash_array
    lots = positive.astype(np.uint64) + generator.integers(2**62, dtype=np.uint64)
    for name, cells in rows.items():
        cells = cells.astype(float) if cells.dtype.kind == "i" else cells
        salt = mix(np.array([loosely(str(name))], dtype=object))
        # Hashing each distinct text once is a detour where all are distinct. Only gaps hash differently.
        repeats = cells.hasnans or not cells.head(1000).is_unique
        lots += mix(pd.util.hash_pandas_object(cells, index=False, categorize=repeats).to_numpy() ^ salt)
    # Equal rows must not all land on one side.
    ordered, mixed = np.sort(lots), mix(lots)
    if (ordered[1:] == ordered[:-1]).any():
        mixed += pd.Series(lots).groupby(lots, sort=False).cumcount().to_numpy(np.uint64)
    return mix(mixed)
