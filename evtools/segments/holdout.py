"""Set rows aside to judge a tree on, whatever their order."""

import numpy as np
import pandas as pd

from evtools.arrays import Floats, Mask
from evtools.errors import InputError, say
from evtools.sample.numbers import Range, Seed, check_number, check_rng

_HOLDOUT = Range(0.01, 0.99, "must lie between 0.01 and 0.99 (write 30% as 0.3)")


def held_out(rows: pd.DataFrame, positive: Mask, counts: Floats | None, share: float, rng: Seed) -> Floats:
    """The held-out part of each row: a share of each class's rows, or of each row's ``counts``."""
    share, generator = check_number("holdout", share, _HOLDOUT), check_rng(rng)
    order = pd.util.hash_pandas_object(rows, index=False).to_numpy().argsort()
    chosen = np.zeros(len(rows), dtype=float)
    if counts is not None:
        order = order[positive[order].argsort(kind="stable")]
        chosen[order] = generator.binomial(counts[order].astype(np.int64), share) / counts[order]
        return chosen
    for member in (positive, ~positive):
        places = order[member[order]]
        if len(places) < 2:
            raise InputError(f"A class has one row only, so {say().argument('holdout')} cannot split it.")
        size = min(max(1, round(share * len(places))), len(places) - 1)
        chosen[generator.permutation(places)[:size]] = 1
    return chosen
