"""Cut customers into slices: by value, or by a number into ranges of about equal size."""

import numpy as np

from evtools.core.arrays import ROUNDING, Coded, Floats, Integers, Mask, are_whole
from evtools.core.errors import InputError, say
from evtools.ranking.sorting import sort_class
from evtools.ranking.tally import running_sum
from evtools.sample.columns import Column
from evtools.sample.groups import Groups, by_value
from evtools.sample.numbers import SCORE, check_count, check_numbers

MOST_RANGES = 1000


def slice_rows(
    column: Column, ranges: int | None, rows: Mask | slice | None, weight: Floats | None
) -> Groups:
    """The slice of each row that counts: its value, or with ``ranges`` the range that holds it."""
    if ranges is None:
        groups = by_value(column)
        return groups.among(rows) if isinstance(rows, np.ndarray) else groups
    if isinstance(column.values, Coded):
        raise InputError(f"{column} holds labels, which {say().argument('ranges')} cannot cut.")
    values = check_numbers(column, SCORE)[0].values[slice(None) if rows is None else rows] + 0.0
    return _by_range(values, ranges, weight)


def even_ends(sizes: Floats, parts: int) -> Integers:
    """Of the running sizes after each block, those but the last that lie nearest to equal parts of it."""
    inner, levels = sizes[:-1], sizes[-1] * np.arange(1, parts) / parts
    halfway = (inner[1:] + inner[:-1]) / 2
    return np.unique(halfway.searchsorted(levels * (1 - ROUNDING)))[: len(inner)]


def even_gaps(values: Floats, known: Mask, ranges: int, weight: Floats | None) -> Floats:
    """For each cut between even ranges of the known values, the highest below it and the lowest above."""
    ranges = check_count("ranges", ranges, 1, MOST_RANGES)
    if not known.any():
        return np.empty((0, 2))
    ordered, rows = sort_class(values, known, with_rows=weight is not None)
    stops = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True)) + 1
    sizes = stops.astype(float) if weight is None else running_sum(weight[rows])[stops]
    stops = stops[even_ends(sizes, ranges)]
    return np.column_stack([ordered[stops - 1], ordered[stops]])


def _by_range(values: Floats, ranges: int, weight: Floats | None) -> Groups:
    known = ~np.isnan(values)
    gaps = even_gaps(values, known, ranges, weight)
    if not known.any():
        return Groups(np.zeros(len(values), dtype=np.intp), [None])
    ends = np.concatenate([[np.nanmin(values)], gaps.ravel(), [np.nanmax(values)]]).reshape(-1, 2)
    texts = (ends.astype(np.int64) if are_whole(ends) else ends).astype(str).tolist()
    return Groups(
        ends[:, 1].searchsorted(values), [*(" to ".join(dict.fromkeys(pair)) for pair in texts), None]
    ).among(None)
