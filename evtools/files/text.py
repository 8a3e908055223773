"""CSV and its kin. DuckDB reads the rows; where it refuses, Python finds the fault or tidies a copy."""

import csv
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from evtools.errors import InputError, quoted
from evtools.files import scan
from evtools.files.engine import EngineError, connect, file_literal, literal, running
from evtools.files.grid import HEAD_ROWS, Cells, Kind, Row, check_width
from evtools.files.header import Header, check_header, find_header, reach
from evtools.files.lines import LONGEST_LINE, TextFile, blocks, line_ends, text_file
from evtools.files.notation import is_number
from evtools.files.source import Source
from evtools.progress import working

_DELIMITERS = "\t;|,"

# Everything arrives as text in a stated dialect, because DuckDB's own guesses drop rows and round numbers.
# No cell counts as null, because DuckDB overlooks a surplus cell that does, and with it a shifted row.
_READ = f"""read_csv({{path}}, columns={{columns}}, delim={{delimiter}}, header={{header}}, auto_detect=false,
    strict_mode=true, quote='"', escape='"', nullstr=chr(1), compression='none', hive_partitioning=false,
    max_line_size={LONGEST_LINE}, buffer_size={2 * LONGEST_LINE})"""


def _head(file: TextFile) -> tuple[list[str], bool]:
    """The first lines, and whether they are all."""
    head: list[str] = []
    size = 0
    with file.open() as text:
        for line in text:
            head.append(line if head else line.lstrip("\ufeff"))
            size += len(line)
            if len(head) == HEAD_ROWS or (size > LONGEST_LINE and len(head) > 20):
                return head, False
    return head, True


def _split(file: TextFile, lines: list[str], wanted: Sequence[str]) -> tuple[str, list[Row], Header | None]:
    """The delimiter that brings out the wanted names, and under which most rows are as long as the header."""
    stated = re.fullmatch(r'"?sep=([^\w"\n])"?[\s,;]*', lines[0], re.IGNORECASE) if lines else None
    skip = int(stated is not None)

    def split(delimiter: str) -> tuple[str, list[Row], Header | None]:
        rows = [row for row in file.rows(lines[skip:], delimiter, start=1 + skip) if not row.blank]
        check_width(file.title, max((len(row.cells) for row in rows), default=0))
        return delimiter, rows, find_header(rows, wanted)

    def merit(candidate: tuple[str, list[Row], Header | None]) -> tuple[int, ...]:
        _, rows, header = candidate
        if header is None:
            return (-1,)
        width = len(rows[header.place].cells)
        even = sum(len(row.cells) == width for row in rows[header.place :])
        return header.matches, width > 1, even, width

    if stated and stated[1].isascii():
        return split(stated[1])
    # One that the file lacks gives a single column, which 0,5 and 0,7 are.
    text = "".join(lines)
    delimiters = [each for each in _DELIMITERS if each in text]
    candidates = [split(delimiter) for delimiter in delimiters]
    single = split(next((each for each in _DELIMITERS if each not in text), "\t"))
    if not any(candidate[2] for candidate in candidates) and single[1] and single[2]:
        # A file without a header is not one column whose name is its first line.
        title = single[1][single[2].place].cells[0]
        if any(delimiter in title for delimiter in delimiters):
            return candidates[0]
    return max([*candidates, single], key=merit)


class TextGrid:
    unit = "line"

    def __init__(self, source: Source, wanted: Sequence[str], encoding: str | None) -> None:
        self.title, self._source = source.title, source
        self._file = text_file(source.title, source.path, encoding)
        lines, whole = _head(self._file)
        self._delimiter, rows, header = _split(self._file, lines, wanted)
        self.usual_mark = {",": ".", ";": ","}.get(self._delimiter)
        place = check_header(self.title, self.unit, rows, header)

        top = rows[place]
        self.head = rows[place + 1 : None if whole else -1]
        self._start = top.line + 1 + "".join(top.cells).count("\n")
        if self._start > top.line + 1:
            next(self._file.rows(lines[top.line - 1 :], self._delimiter, top.line, strict=True))
        self.names = [cell.strip() for cell in top.cells]
        self._width = self._usual_width()
        del self.names[self._width :]
        # DuckDB can take the file as it is, or else gets a copy of what lies below the header.
        as_it_is = self._file.encoding in ("utf-8", "utf-8-sig") and self._start == 2
        self._body = source.path if as_it_is and len(top.cells) == self._width else self._copy()
        self._engine = source.stack.enter_context(connect())
        self._checked = False

    def _usual_width(self) -> int:
        """The cells in a row: the header's, give or take separators that trail all rows alike."""
        named = len(self.names)
        width = Counter([named, *(len(row.cells) for row in self.head)]).most_common(1)[0][0]
        if len(self.head) == 1:
            width = len(self.head[0].cells)
        surplus = all(reach(row.cells) > named for row in self.head if len(row.cells) == width)
        return named if surplus or width < reach(self.names) else width

    def fetch(self, wanted: Sequence[tuple[int, Kind]]) -> list[Cells]:
        for row in self.head:
            self._check_row(row)
        plans = [
            scan.plan(
                f"coalesce(c{place}, chr(1))", kind, [row.cells[place] for row in self.head], self._file.signs
            )
            for place, kind in wanted
        ]
        # What lies beyond the header must be empty in every row.
        plans += [scan.Plan(f"c{place}") for place in range(len(self.names), self._width)]
        columns = self._scan(plans)
        if not self._checked:
            beyond = any(any(column.texts) for column in columns[len(wanted) :])
            if beyond or self._has_rows_over_lines(len(columns[0])):
                with working(f"Checking {self.title}"):
                    for row in self._walk():
                        self._check_row(row)
            self._checked = True
        return columns[: len(wanted)]

    def _scan(self, plans: list[scan.Plan]) -> list[Cells]:
        cells = [f"c{place}" for place in range(self._width)]
        # A copy evens out line ends quickly. Tidying does the rest, or names the fault.
        remedies = [self._copy, self._tidy] if self._body == self._source.path else [self._tidy]
        while True:
            source = _READ.format(
                path=file_literal(self._body),
                columns=dict.fromkeys(cells, "VARCHAR"),
                delimiter=literal(self._delimiter),
                header=self._body == self._source.path,
            )
            try:
                with running(self._engine, f"Reading {self.title}"):
                    return scan.scan(self._engine, source, plans, row=f"concat({', '.join(cells)})")
            except EngineError as error:
                if not remedies:
                    raise InputError(
                        f"{self.title} cannot be read. Is a row longer than the limit of {LONGEST_LINE:,} "
                        f"bytes? ({error})"
                    ) from None
                self._body = remedies.pop(0)()

    def _copy(self) -> Path:
        path = self._source.scratch()
        with self._file.open() as text, path.open("w", encoding="utf-8", newline="") as copy:
            for _ in islice(text, self._start - 1):
                pass
            with working(f"Reading {self.title}"):
                shutil.copyfileobj(text, copy, 1 << 20)
        return path

    def _tidy(self) -> Path:
        path = self._source.scratch()
        with working(f"Checking {self.title}"), path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, delimiter=self._delimiter, lineterminator="\n")
            writer.writerows(map(self._check_row, self._walk(strict=True)))
        self._checked = True
        return path

    def _walk(self, strict: bool = False) -> Iterator[Row]:
        with self._file.open() as text:
            lines = islice(text, self._start - 1, None)
            yield from (
                row for row in self._file.rows(lines, self._delimiter, self._start, strict) if not row.blank
            )

    def _check_row(self, row: Row) -> list[str]:
        cells, names = row.cells, len(self.names)
        uneven = len(cells) != self._width or (self._width > names and reach(cells) > names)
        if "\n" in "".join(cells) and self._swallows(row, uneven):
            raise self._file.open_quote(row.line, self._delimiter)
        if not uneven:
            return cells
        if len(cells) < self._width:
            column = min(len(cells), names - 1)
            fault = f"column {quoted(self.names[column])}: the row ends early, after {quoted(cells[-1])}"
        else:
            column = max(reach(cells), min(len(cells), self._width + 1))
            fault = f"column {column}: {quoted(cells[column - 1])} lies beyond the last column"
        others = f"the header has {names}" if self._width == names else f"other rows have {self._width}"
        raise InputError(
            f"{self.title}, line {row.line}, {fault}. It has {len(cells)} cell{'s' * (len(cells) > 1)} where "
            f"{others}. Mend or delete the row; a {self._delimiter!r} inside a cell needs quotes."
        )

    def _swallows(self, row: Row, uneven: bool) -> bool:
        """Whether a quote ran on into the next rows, as opposed to holding an address or a note."""
        lines = [line.split(self._delimiter) for line in self._delimiter.join(row.cells).split("\n") if line]
        if uneven:
            return len(lines[0]) == self._width
        if len(lines) < 2 or any(len(line) != self._width for line in lines):
            return False
        return any(all(map(is_number, column)) for column in zip(*lines, strict=True))

    def _has_rows_over_lines(self, rows: int) -> bool:
        if '"' not in self._file.signs:
            return False
        ends = sum(map(line_ends, blocks(self._body)))
        return ends + (not self._tail().endswith("\n")) > rows + (self._body == self._source.path)

    def _tail(self) -> str:
        with self._body.open("rb") as file:
            file.seek(max(0, self._body.stat().st_size - (1 << 16)))
            return file.read().decode(errors="replace").replace("\r", "\n")

    def rows(self, rows: Sequence[int]) -> list[Row]:
        with working(f"Checking {self.title}"):
            return [row for place, row in enumerate(islice(self._walk(), max(rows) + 1)) if place in rows]

    def last(self, count: int) -> list[str]:
        for line in reversed(self._tail().split("\n")[1:] if count > len(self.head) else []):
            row = next(self._file.rows([line], self._delimiter))
            if len(row.cells) == self._width and not row.blank and not line.count('"') % 2:
                return row.cells
            if not row.blank:
                break
        return self.rows([count - 1])[0].cells
