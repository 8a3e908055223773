"""A table too large for memory, as a DuckDB relation of the same numbers and labels that the reader gives."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core.errors import InputError, beyond_sums
from evtools.files.amounts import Sum
from evtools.files.convert import MOST_SPELLINGS, as_labels
from evtools.files.engine import EngineError, identifier, literal, running
from evtools.files.grid import BLANKS, Cells, Grid, Kind
from evtools.files.notation import is_error, means_missing
from evtools.files.parquet import ParquetGrid
from evtools.files.paths import reading
from evtools.files.spill import Spill
from evtools.files.table import Table
from evtools.files.text import TextGrid
from evtools.files.totals import LARGE, refuse_totals

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation


@contextmanager
def as_relation(table: Table, columns: Sequence[tuple[str, str, Kind]]) -> Iterator["DuckDBPyRelation"]:
    """Labels and numbers, by the names given. A gap is a null."""
    grid = table.grid
    if not isinstance(grid, (TextGrid, ParquetGrid)):
        raise beyond_sums("A workbook")
    places = {name: table.find(argument, name) for argument, name, _ in columns}
    kinds = {places[name]: kind for _, name, kind in columns}
    # DuckDB would keep what it reads, up to most of the machine's memory.
    grid.engine.execute("SET enable_external_file_cache=false; SET parquet_metadata_cache=true")
    try:
        with reading(table.title):
            source, values = _typed(grid, kinds) or _Spilling(grid, table.decimal).spill(kinds)
        with running(grid.engine, f"Summing {table.title}"):
            for place in (place for place, kind in kinds.items() if kind == "label"):
                values[place] = _without_gaps(grid, source, values[place])
            if not table.allow_totals:
                with reading(table.title):
                    refuse_totals(grid, _SummedAmounts(grid, table.decimal, kinds, source, values))
            named = ", ".join(f"{values[place]} AS {identifier(name)}" for name, place in places.items())
            yield grid.engine.sql(f"SELECT {named} FROM {source}")
    except EngineError as error:
        raise InputError(f"{table.title} cannot be read ({error}).") from None


def _typed(grid: Grid, kinds: Mapping[int, Kind]) -> tuple[str, dict[int, str]] | None:
    """A Parquet file's own columns, if none needs converting."""
    if isinstance(grid, ParquetGrid) and all(grid.stores(*each) for each in kinds.items()):
        return grid.source, {place: f"c{place}" for place in kinds}
    return None


class _Spilling(Table):
    """Converts as any table does, but is shown only the distinct cells that DuckDB leaves."""

    grid: TextGrid | ParquetGrid

    def __init__(self, grid: TextGrid | ParquetGrid, decimal: str | None) -> None:
        super().__init__(grid, decimal)
        self._spill = Spill(grid.scratch())
        self._kinds: dict[int, Kind] = {}
        self._cells: dict[int, Cells] = {}

    def _fetch(self, kinds: Mapping[int, Kind]) -> dict[int, Cells]:
        if kinds:
            self._kinds |= kinds
            # A column that is read anew takes its place in a new file of all.
            cells = self.grid.fetch(list(self._kinds.items()), self._spill)
            self._cells = dict(zip(self._kinds, cells, strict=True))
        return {place: self._cells[place] for place in kinds}

    def spill(self, kinds: Mapping[int, Kind]) -> tuple[str, dict[int, str]]:
        converted, values = self._convert(kinds), {}
        for number, (place, kind) in enumerate(kinds.items()):
            if kind == "label":
                values[place] = f"t{number}"
            else:
                values[place] = self._spill.join_numbers(
                    self.grid.engine, number, self._cells[place], converted[place]
                )
        return self._spill.source, values


class _SummedAmounts:
    """`Amounts` in the engine. Rows are told apart only if there is cause to, since that takes a copy."""

    def __init__(
        self,
        grid: TextGrid | ParquetGrid,
        decimal: str | None,
        kinds: Mapping[int, Kind],
        source: str,
        values: Mapping[int, str],
    ) -> None:
        self._grid, self._decimal, self._kinds = grid, decimal, kinds
        self.in_use: Sequence[int] = [place for place, kind in kinds.items() if kind == "number"]
        ((self.count,),) = grid.engine.sql(f"SELECT count(*) FROM {source}").fetchall()
        self._largest = {place: _largest_share(grid, source, values[place]) for place in self.in_use}
        self._numbered: dict[int, str | None] = {}

    def _at(self, places: Sequence[int]) -> dict[int, str]:
        """Each column as a table of ``row`` and ``value``."""
        for place in set(places) - self._numbered.keys():
            self._numbered[place] = None
            with suppress(InputError):
                source, values = _Spilling(self._grid, self._decimal).spill({place: "number"})
                self._numbered[place] = (
                    f"(FROM (SELECT file_row_number AS row, {values[place]}::DOUBLE AS value FROM {source}) "
                    f"WHERE isfinite(value))"
                )
        return {place: table for place in places if (table := self._numbered[place])}

    def large_rows(self, places: Sequence[int], share: float, most: int) -> set[int]:
        found: set[int] = set()
        for table in self._at([place for place in places if self._largest.get(place, 1) > share]).values():
            large = f"abs(value) > {share} * (SELECT sum(abs(value)) FROM {table})"
            query = f"SELECT row FROM {table} WHERE {large} ORDER BY abs(value) DESC, row LIMIT {most}"
            found.update(row for (row,) in self._grid.engine.sql(query).fetchall())
        return found

    def sums_above(self, places: Sequence[int], rows: Sequence[int]) -> dict[int, list[Sum]]:
        sums = {}
        for place, table in self._at(places).items():
            starts = f"unnest({list(rows)}) WITH ORDINALITY AS starts(start, part)"
            parts = self._grid.engine.sql(
                f"SELECT part, sum(value), count(*), count_if(value <> 0) "
                f"FROM {table} ASOF JOIN {starts} ON row >= start GROUP BY part"
            ).fetchall()
            figures = np.zeros((len(rows), 3))
            for part, *each in parts:
                figures[part] = each
            sums[place] = [Sum(*each) for each in figures.cumsum(axis=0).tolist()]
        return sums

    def is_dropped(self, row: int, cells: list[str]) -> bool:
        """The engine refuses such a row itself, unless it may drop it."""
        texts = {place: cells[place].strip() for place in self._kinds}
        return any(
            means_missing(text) if place in self.in_use else not text or is_error(text)
            for place, text in texts.items()
        )


def _largest_share(grid: TextGrid | ParquetGrid, source: str, value: str) -> float:
    """No less than the largest share that a row has of a column.

    Parquet's statistics give the extremes at no cost, and usually the first rows alone already dwarf them.
    """
    size = f"CASE WHEN isfinite({value}::DOUBLE) THEN abs({value}::DOUBLE) END"
    ((low, high),) = grid.engine.sql(f"SELECT min({value}), max({value}) FROM {source}").fetchall()
    ((first,),) = grid.engine.sql(f"SELECT sum({size}) FROM (FROM {source} LIMIT 100000)").fetchall()
    if first and (bound := max(abs(float(high)), abs(float(low))) / first) < LARGE:
        return float(bound)
    ((share,),) = grid.engine.sql(f"SELECT max({size}) / nullif(sum({size}), 0) FROM {source}").fetchall()
    return float(share or 0)


def _without_gaps(grid: TextGrid | ParquetGrid, source: str, label: str) -> str:
    """A label's SQL, with a null for those texts that stand for a gap."""
    query = grid.engine.sql(
        f"SELECT DISTINCT {label} FROM {source} WHERE {label} IS NOT NULL LIMIT {MOST_SPELLINGS}"
    )
    if str(query.types[0]) != "VARCHAR":
        return label
    written: list[Any] = [text for (text,) in query.fetchall()]
    coded = as_labels(Cells(None, None, np.array([text.strip(BLANKS) for text in written], dtype=object)))
    gaps = [literal(text) for text, code in zip(written, coded.codes, strict=True) if not coded.texts[code]]
    return f"CASE WHEN {label} NOT IN ({', '.join(gaps)}) THEN {label} END" if gaps else label
