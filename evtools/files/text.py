"""CSV and its kin. DuckDB reads the rows; where it refuses, Python finds the fault or tidies a copy."""

import re
import shutil
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from evtools.core.errors import InputError
from evtools.core.progress import working
from evtools.files.engine import EngineError, connect, file_literal, literal, running
from evtools.files.faults import check_row, sound_lines
from evtools.files.grid import Cells, Kind, Row
from evtools.files.guard import unguarded, unguarded_sql
from evtools.files.layout import find_layout
from evtools.files.lines import LONGEST_LINE, blocks, line_ends, text_file
from evtools.files.plans import NULL, Plan, plan
from evtools.files.scan import Scanner, scan
from evtools.files.source import Source

# Everything arrives as text in a stated dialect, because DuckDB's own guesses drop rows and round numbers.
# No cell counts as null, because DuckDB overlooks a surplus cell that does, and with it a shifted row.
_READ = f"""read_csv({{path}}, columns={{columns}}, delim={{delimiter}}, header={{header}}, auto_detect=false,
    strict_mode=true, quote='"', escape='"', nullstr='{NULL}', compression='none', hive_partitioning=false,
    max_line_size={LONGEST_LINE}, buffer_size={2 * LONGEST_LINE})"""


class TextGrid:
    unit = "line"

    def __init__(self, source: Source, wanted: Sequence[str], encoding: str | None) -> None:
        self.title, self._source, self.scratch = source.title, source, source.scratch
        self._file = text_file(source.title, source.path, encoding)
        self._layout = layout = find_layout(self._file, wanted)
        self.names, self.head = list(map(unguarded, layout.names[: layout.width])), layout.head
        self.usual_mark = {",": ".", ";": ","}.get(layout.delimiter)
        self.engine = source.stack.enter_context(connect())
        # DuckDB can take the file as it is, or else gets a copy of what lies below the header.
        as_it_is = self._file.encoding in ("utf-8", "utf-8-sig") and layout.start == 2
        self._body = source.path if as_it_is and len(layout.names) == layout.width else self._copy()
        self._tidied = False
        if '"' in self._file.signs and self._has_indented_quotes():
            self._body = self._tidy()
        #: How many rows there are, once they have been read.
        self._count = -1

    @property
    def size(self) -> float:
        """About how many rows there are, by the lines in the middle of the file."""
        size = self._body.stat().st_size
        with self._body.open("rb") as file:
            file.seek(size // 2)
            middle = file.read(1 << 18)
        return size * line_ends(middle) / (len(middle) or 1)

    def fetch(self, wanted: Sequence[tuple[int, Kind]], scanner: Scanner = scan) -> list[Cells]:
        first = self._count < 0
        for row in self.head if first else ():
            check_row(self._layout, row)
        plans = [
            plan(self._text(place), kind, [row.cells[place] for row in self.head], self._file.signs)
            for place, kind in wanted
        ]
        # What lies beyond the header must be empty in every row.
        if surplus := ", ".join(f"c{place}" for place in range(len(self.names), self._layout.width)):
            plans.append(Plan(f"concat({surplus})"))
        columns = self._scan(plans, scanner)
        unchecked, self._count = first and not self._tidied, len(columns[0])
        beyond = any(any(column.texts) for column in columns[len(wanted) :])
        if unchecked and (beyond or ('"' in self._file.signs and not self._has_a_row_a_line)):
            with working(f"Checking {self.title}"):
                deque(sound_lines(self._layout, strict=False), maxlen=0)
        for (place, _), column in zip(wanted, columns, strict=False):
            self._file.refuse_garbled(chain([self.names[place]], column.known, column.texts))
        return columns[: len(wanted)]

    def _text(self, place: int) -> str:
        return unguarded_sql(f"c{place}") if "'" in self._file.signs else f"c{place}"

    def _scan(self, plans: list[Plan], scanner: Scanner) -> list[Cells]:
        cells = [f"c{place}" for place in range(self._layout.width)]
        # A copy evens out line ends quickly. Tidying does the rest, or names the fault.
        remedies = [self._copy] * (self._body == self._source.path) + [self._tidy] * (not self._tidied)
        while True:
            source = _READ.format(
                path=file_literal(self._body),
                columns=dict.fromkeys(cells, "VARCHAR"),
                delimiter=literal(self._layout.delimiter),
                header=self._body == self._source.path,
            )
            try:
                with running(self.engine, f"Reading {self.title}"):
                    return scanner(self.engine, source, plans, f"concat({', '.join(cells)})")
            except EngineError as error:
                if not remedies:
                    raise InputError(
                        f"{self.title} cannot be read. Is a row longer than the limit of {LONGEST_LINE:,} "
                        f"bytes? ({error})"
                    ) from None
                self._body = remedies.pop(0)()

    def _has_indented_quotes(self) -> bool:
        """After two spaces, DuckDB takes a quote for a letter."""
        indented = re.compile(rf'[\r\n{re.escape(self._layout.delimiter)}]  ++"'.encode()).search
        return any(b'  "' in block and indented(block) for block in blocks(self._body))

    def _copy(self) -> Path:
        path = self.scratch()
        with self._file.open() as text, path.open("w", encoding="utf-8", newline="") as copy:
            deque(islice(text, self._layout.start - 1), maxlen=0)
            with working(f"Reading {self.title}"):
                shutil.copyfileobj(text, copy, 1 << 20)
        return path

    def _tidy(self) -> Path:
        path = self.scratch()
        with working(f"Checking {self.title}"), path.open("w", encoding="utf-8", newline="") as copy:
            copy.writelines(sound_lines(self._layout, strict=True))
        self._tidied = True
        return path

    @cached_property
    def _tail(self) -> tuple[str, int]:
        """The last line that has anything in it, or "" if it is out of reach; and the line ends after it."""
        with self._body.open("rb") as file:
            file.seek(max(0, self._body.stat().st_size - (1 << 16)))
            tail = file.read()
        filled = len(tail.rstrip(f" \t\r\n{self._layout.delimiter}".encode()))
        start = max(tail.rfind(b"\n", 0, filled), tail.rfind(b"\r", 0, filled))
        line = tail[start + 1 :].splitlines()[0] if start >= 0 else b""
        return line.decode(errors="replace"), line_ends(tail[filled:])

    @cached_property
    def _has_a_row_a_line(self) -> bool:
        """Whether no line is empty, but at the end, and no row takes more than one."""
        if self._tidied:
            return False
        lines = sum(map(line_ends, blocks(self._body))) - self._tail[1] + 1
        return lines == self._count + (self._body == self._source.path)

    def rows(self, rows: Sequence[int]) -> list[Row]:
        start, delimiter = self._layout.start, self._layout.delimiter
        # Skipping lines is many times quicker than parsing them.
        skip = min(rows) if self._has_a_row_a_line else 0
        with working(f"Checking {self.title}"), self._file.open() as text:
            parsed = self._file.rows(islice(text, start - 1 + skip, None), delimiter, start + skip)
            filled = islice((row for row in parsed if not row.blank), max(rows) + 1 - skip)
            places = set(rows)
            return [row for place, row in enumerate(filled, skip) if place in places]

    def last(self, count: int) -> list[str]:
        line = self._tail[0]
        row = next(self._file.rows([line], self._layout.delimiter))
        whole = len(row.cells) == self._layout.width and not row.blank and not line.count('"') % 2
        return row.cells if whole else self.rows([count - 1])[0].cells
