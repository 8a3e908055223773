"""Parquet, through DuckDB."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from evtools.errors import InputError
from evtools.files.engine import EngineError, connect, file_literal, running
from evtools.files.grid import Cells, Kind, Row, check_width
from evtools.files.plans import Plan, plan
from evtools.files.scan import scan
from evtools.files.source import Source

_HEAD_ROWS = 100


class ParquetGrid:
    unit = "row"
    usual_mark: str | None = "."

    def __init__(self, source: Source) -> None:
        self.title = source.title
        self._engine = source.stack.enter_context(connect())
        file = file_literal(source.path)
        read = f"read_parquet({file}, hive_partitioning=false)"
        with self._reading():
            table = self._engine.sql(f"FROM {read}")
            # DuckDB renames P to P_1 if there is a p too.
            written = {
                name for (name,) in self._engine.sql(f"SELECT name FROM parquet_schema({file})").fetchall()
            }
            self.names = [
                (name if name in written else re.sub(r"_\d+$", "", name)).strip() for name in table.columns
            ]
            self._types = [str(kind) for kind in table.types]
        check_width(self.title, len(self.names))
        self._source = f"{read} AS cells({', '.join(f'c{place}' for place in range(len(self.names)))})"
        self.head = self._slice(0, _HEAD_ROWS)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with running(self._engine, f"Reading {self.title}"):
                yield
        except EngineError as error:
            raise InputError(f"{self.title} is a damaged or incomplete Parquet file ({error}).") from None

    def _text(self, place: int) -> str:
        text = f"c{place}::VARCHAR"
        if self._types[place] in ("FLOAT", "DOUBLE"):
            # A gap turns pandas' whole numbers, such as identifiers, into floats.
            text = rf"regexp_replace({text}, '\.0$|^-?nan$', '')"
        return f"coalesce({text}, '')"

    def _plan(self, place: int, kind: Kind) -> Plan:
        text, stored = self._text(place), self._types[place]
        if kind in ("number", "any"):
            written = f"coalesce(c{place}::VARCHAR, '')"
            if re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER", stored):
                return Plan(written, f"c{place}::DOUBLE")
            if stored in ("FLOAT", "DOUBLE"):
                return Plan(written, f"c{place}")
            if stored.startswith("DECIMAL"):
                # Through its digits, so that it rounds as it would from a CSV.
                return Plan(written, f"c{place}::VARCHAR::DOUBLE")
        return plan(text, kind, [row.cells[place] for row in self.head])

    def fetch(self, wanted: Sequence[tuple[int, Kind]]) -> list[Cells]:
        with self._reading():
            return scan(self._engine, self._source, [self._plan(*each) for each in wanted], row=None)

    def _slice(self, start: int, count: int) -> list[Row]:
        texts = ", ".join(map(self._text, range(len(self.names))))
        with self._reading():
            rows = self._engine.sql(
                f"SELECT {texts} FROM (FROM {self._source} LIMIT {count} OFFSET {start})"
            ).fetchall()
        return [Row(line, list(cells)) for line, cells in enumerate(rows, start + 1)]

    def rows(self, rows: Sequence[int]) -> list[Row]:
        return [self._slice(row, 1)[0] for row in rows]

    def last(self, count: int) -> list[str]:
        return self.rows([count - 1])[0].cells
