"""What the search for totals rows needs to know of a table's numbers, and how a loaded table tells it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from evtools.core.arrays import Floats, Mask


class Sum(NamedTuple):
    """The sum of some of a column's numbers, how many they are, and how many of them are not zero."""

    total: float
    size: float
    nonzero: float

    def less(self, other: "Sum") -> "Sum":
        return Sum(self.total - other.total, self.size - other.size, self.nonzero - other.nonzero)


class Amounts(Protocol):
    """A table's columns of numbers, loaded or in an engine. A place that holds none is passed over."""

    count: int
    #: The places of those that are read anyway.
    in_use: Sequence[int]

    def large_rows(self, places: Sequence[int], share: float, most: int) -> set[int]:
        """The rows that hold over such a share of a column, whatever the sign: the largest few of each."""

    def sums_above(self, places: Sequence[int], rows: Sequence[int]) -> dict[int, list[Sum]]:
        """For each column, the sum above each of some rows, which rise from 0 to ``count``."""

    def is_dropped(self, row: int, cells: list[str]) -> bool:
        """Whether a row is incomplete, and will not count anyway."""


class LoadedAmounts:
    """`Amounts` in memory. ``load`` reads a column that is not in use, or gives None if it is no numbers."""

    def __init__(
        self,
        count: int,
        columns: Mapping[int, Floats],
        load: Callable[[int], Floats | None],
        dropped: Mask | None,
    ) -> None:
        self.count, self._load, self._dropped = count, load, dropped
        self.in_use: Sequence[int] = list(columns)
        self._columns: dict[int, Floats | None] = dict(columns)

    def _at(self, places: Sequence[int]) -> dict[int, Floats]:
        self._columns |= {place: self._load(place) for place in places if place not in self._columns}
        return {place: column for place in places if (column := self._columns[place]) is not None}

    def large_rows(self, places: Sequence[int], share: float, most: int) -> set[int]:
        found: set[int] = set()
        for column in self._at(places).values():
            # This also turns a gap into 0.
            sizes = column if column.min() >= 0 else np.fmax(np.abs(column), 0)
            with np.errstate(over="ignore"):
                least = share * sizes.sum(dtype=np.float64)
            if sizes.max() > least:
                rows = np.flatnonzero(sizes > least)
                found.update(rows[np.argsort(-sizes[rows], kind="stable")[:most]].tolist())
        return found

    def sums_above(self, places: Sequence[int], rows: Sequence[int]) -> dict[int, list[Sum]]:
        sums = {}
        for place, column in self._at(places).items():
            known = np.isfinite(column)
            values = np.where(known, column, 0)
            with np.errstate(over="ignore", invalid="ignore"):
                parts = [
                    np.add.reduceat(each, rows[:-1], dtype=np.float64)
                    for each in (values, known, values != 0)
                ]
                running = np.cumsum(parts, axis=1).T.tolist()
            sums[place] = [Sum(0, 0, 0), *(Sum(*each) for each in running)]
        return sums

    def is_dropped(self, row: int, cells: list[str]) -> bool:
        return self._dropped is not None and bool(self._dropped[row])
