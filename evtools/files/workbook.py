"""A sheet of a workbook, through python-calamine."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from evtools.core.arrays import EXACT_INTEGERS
from evtools.core.cells import SHEET_INTEGERS, as_text
from evtools.core.errors import InputError, listing, quoted, say
from evtools.core.names import find_name, loosely
from evtools.core.progress import working
from evtools.files.grid import (
    AS_WRITTEN,
    BLANKS,
    HEAD_ROWS,
    Cells,
    HiddenRows,
    Kind,
    Row,
    SeveralSheetsError,
    check_width,
)
from evtools.files.header import Header, check_header, find_header
from evtools.files.notation import is_number
from evtools.files.packed import check_unpacked
from evtools.files.sheet_view import Cell, View, find_signs, view_of
from evtools.files.source import Source

#: A full sheet of 50 columns is about this large.
MOST_UNPACKED = 2_000_000_000

_NUMBERS = (float, int)

#: Rows of stored values, each with its number in the sheet.
_Rows: TypeAlias = Iterable[tuple[int, list[Any]]]


def _text(cell: Any) -> str:
    return cell.value if isinstance(cell, CellError) else as_text(cell)


def _written(line: int, cells: list[Any]) -> Row:
    return Row(line, list(map(_text, cells)))


def _all_rows(sheet: CalamineSheet) -> _Rows:
    return enumerate(sheet.iter_rows(preserve_errors=True), 1)


def _filled(sheet: CalamineSheet) -> _Rows:
    for line, cells in _all_rows(sheet):
        for cell in cells:
            if type(cell) is not str or cell.strip(BLANKS):
                yield line, cells
                break


def _head(rows: _Rows, width: int) -> list[Row]:
    """As many cells as the head of a text file may have."""
    return [_written(*row) for row in islice(rows, min(HEAD_ROWS, 500_000 // (width or 1)))]


class _Sheet(NamedTuple):
    cells: CalamineSheet
    head: list[Row]
    header: Header | None

    @property
    def matches(self) -> int:
        return self.header.matches if self.header else 0

    @property
    def has_numbers(self) -> bool:
        return any(is_number(cell) for row in self.head[1:100] for cell in row.cells)

    def describes(self, other: "_Sheet") -> bool:
        """Whether it is the other's glossary: a column of it lists most of the other's column names."""
        if other is self or other.header is None:
            return False
        names = set(map(loosely, other.head[other.header.place].cells)) - {""}
        columns = zip(*(row.cells for row in self.head), strict=True)
        listed = max(len(names.intersection(map(loosely, column))) for column in columns)
        return listed > 1 and 2 * listed >= len(names) and 4 * listed >= len(self.head)


def _load(source: Source, book: CalamineWorkbook, name: str, wanted: Sequence[str]) -> _Sheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_width(source.title, sheet.width)
    head = _head(_filled(sheet), sheet.width)
    return _Sheet(sheet, head, find_header(head, wanted))


def _choose(source: Source, book: CalamineWorkbook, name: str | None, wanted: Sequence[str]) -> _Sheet:
    """The sheet that is named; otherwise the only visible one that holds the wanted columns."""
    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if name is not None:
        names = [each.name for each in listed]
        return _load(
            source, book, names[find_name(say().setting("sheet", name), name, names, "sheet")], wanted
        )

    visible = (
        _load(source, book, each.name, wanted) for each in listed if each.visible == SheetVisibleEnum.Visible
    )
    sheets = [sheet for sheet in visible if sheet.head]
    if not sheets:
        raise InputError(f"{source.title} is empty: no visible sheet has anything in it.")
    tables = [sheet for sheet in sheets if not any(map(sheet.describes, sheets[:20]))] or sheets
    most = max(sheet.matches for sheet in tables)
    rivals = [sheet for sheet in tables if sheet.matches == most]
    # Notes have no numbers. They are never proposed, nor are their words shown as the columns.
    likely = [sheet for sheet in rivals if sheet.has_numbers]
    if len(rivals) > 1 and most in (0, len(set(map(loosely, wanted)))):
        names = [quoted(sheet.cells.name) for sheet in rivals]
        choices = " or ".join(say().setting("sheet", sheet.cells.name) for sheet in likely[:5])
        raise SeveralSheetsError(
            f"{source.title} has the sheets {listing(names, most=20)}. "
            f"Say which one to read with {choices or say().argument('sheet')}."
        )
    return (likely or rivals)[0]


def _check_size(source: Source) -> None:
    with source.path.open("rb") as file:
        if file.read(2) != b"PK":
            return
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
    check_unpacked(source.title, source.path.stat().st_size, unpacked)
    if unpacked > MOST_UNPACKED:
        raise InputError(
            f"{source.title} unpacks to {unpacked // 10**6:,} MB, and the limit is "
            f"{MOST_UNPACKED // 10**6:,} MB. Save the sheet as CSV."
        )


@contextmanager
def _reading(title: str) -> Iterator[None]:
    try:
        with working(f"Reading {title}"):
            yield
    except InputError:
        raise
    except PasswordError:
        raise InputError(f"{title} is protected by a password. Save a copy without one.") from None
    # The last four are how the XML parsers and openpyxl meet what they do not expect.
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        NotImplementedError,
        SyntaxError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{title} cannot be read as a workbook: {error}.") from None


def _merged(book: CalamineWorkbook, sheet: CalamineSheet, view: View) -> list[tuple[Cell, Cell]]:
    if (ranges := view.merged()) is not None:
        return ranges
    from_zero = book.get_sheet_by_name(sheet.name, load_merged_cells=True).merged_cell_ranges
    return [((top + 1, left + 1), (bottom + 1, right + 1)) for (top, left), (bottom, right) in from_zero]


class SheetGrid:
    unit = "row"
    usual_mark: str | None = None

    def __init__(
        self, source: Source, wanted: Sequence[str], sheet: str | None, hidden_rows: HiddenRows | None
    ) -> None:
        # From a path, calamine would go by the name's ending.
        with _reading(source.title), source.path.open("rb") as file, ThreadPoolExecutor(1) as beside:
            _check_size(source)
            signs = beside.submit(find_signs, source.path)
            book = CalamineWorkbook.from_filelike(file)
            self._sheet, head, header = _choose(source, book, sheet, wanted)
            self._view = view_of(source.path, self._sheet.name, signs.result())
            merged = _merged(book, self._sheet, self._view)
            hidden = set() if hidden_rows == "read" else self._view.hidden_rows()
        self.title = f"{source.title}, sheet {quoted(self._sheet.name)}"
        #: The sheet's own number of the first column that has anything in it.
        self._left = 1 + (self._sheet.start or (0, 0))[1]
        #: By the row in which they start: the place and the last row of each cell that is merged downwards.
        self._tall: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for (top, left), (bottom, _) in merged:
            if bottom > top and 0 <= left - self._left < self._sheet.width:
                self._tall[top].append((left - self._left, bottom))
        if self._tall:
            head = _head(self._unmerged(), self._sheet.width)
            header = find_header(head, wanted)
        top_row = head[check_header(self.title, self.unit, head, header)]
        self.names, self._start = top_row.cells, top_row.line + 1
        self._skipped: Container[int] = hidden if hidden_rows == "skip" else ()
        if hidden and hidden_rows is None:
            self._refuse_hidden(hidden)
        self.head = [row for row in head if self._is_read(row.line)] or _head(self._body(), self._sheet.width)
        self._last: list[Any] = []

    def _refuse_hidden(self, hidden: set[int]) -> None:
        """A filter may be a choice of customers, or be left over from a look at the table."""
        if lines := [line for line, _ in self._body() if line in hidden]:
            which = f"row {lines[0]} is" if len(lines) == 1 else f"rows {listing(lines, most=3)} are"
            raise InputError(
                f"{self.title}: {which} hidden or filtered out. Leave hidden rows out with "
                f"{say().setting('hidden_rows', 'skip')}, or take them too with "
                f"{say().setting('hidden_rows', 'read')}."
            )

    def _unmerged(self) -> _Rows:
        """The rows that have anything in them, where each row of a merged cell has its value."""
        above: dict[int, tuple[int, Any]] = {}
        for line, cells in _filled(self._sheet):
            for place, (bottom, value) in above.items():
                if line <= bottom:
                    cells[place] = value
            above |= {place: (bottom, cells[place]) for place, bottom in self._tall.get(line, ())}
            yield line, cells

    def _is_read(self, line: int) -> bool:
        return line >= self._start and line not in self._skipped

    def _body(self) -> _Rows:
        rows = self._unmerged() if self._tall else _filled(self._sheet)
        start, skipped = self._start, self._skipped
        return (row for row in rows if row[0] >= start and row[0] not in skipped)

    def fetch(self, wanted: Sequence[tuple[int, Kind]]) -> list[Cells]:
        lines: list[int] = []
        columns: list[list[Any]] = [[] for _ in wanted]
        appends = [(column.append, place) for column, (place, _) in zip(columns, wanted, strict=True)]
        with _reading(self.title):
            for line, cells in self._body():
                self._last = cells
                lines.append(line)
                for append, place in appends:
                    append(cells[place])
            if self._view.may_be_uncomputed:
                self._refuse_uncomputed([place for place, _ in wanted])
            return [
                self._as_shown(lines, column, *each) for column, each in zip(columns, wanted, strict=True)
            ]

    def _refuse_uncomputed(self, places: list[int]) -> None:
        # A row of nothing but such formulas looks empty, so all rows count here.
        rows = [row for row in _all_rows(self._sheet) if self._is_read(row[0])]
        for place in places:
            line = self._view.uncomputed(self._left + place, {line: cells[place] for line, cells in rows})
            if line is not None:
                raise InputError(
                    f"{self.title}, row {line}, column {quoted(self.names[place])}: the cell is a formula "
                    f"that no spreadsheet program has worked out. Open the workbook in one, recalculate it "
                    f"and save it; or write values in place of the formulas."
                )

    def _as_shown(self, lines: list[int], stored: list[Any], place: int, kind: Kind) -> Cells:
        column, rounded = stored, None
        if kind not in ("number", "label") and not set(map(type, stored)).isdisjoint(_NUMBERS):
            if kind == "id" or self._view.may_show_codes:
                numbers = {
                    line: cell for line, cell in zip(lines, stored, strict=True) if type(cell) in _NUMBERS
                }
                shown = self._view.shown(self._left + place, numbers, is_id=kind == "id")
                column = list(map(shown.get, lines, stored))
            if kind in AS_WRITTEN:
                rounded = _first_rounded(stored)
        if kind in ("number", "any"):
            return _numbers(column)
        return Cells(None, None, np.fromiter(map(_text, column), object), rounded=rounded)

    def rows(self, rows: Sequence[int]) -> list[Row]:
        places = set(rows)
        return [
            _written(*row) for place, row in enumerate(islice(self._body(), max(rows) + 1)) if place in places
        ]

    def last(self, count: int) -> list[str]:
        return list(map(_text, self._last))


def _first_rounded(column: list[Any]) -> int | None:
    """A float holds most numbers of 16 digits, but a spreadsheet turns the last digit of each into 0."""
    long = [row for row, cell in enumerate(column) if type(cell) in _NUMBERS and abs(cell) >= SHEET_INTEGERS]
    if any(column[row] % 10 for row in long):
        long = [row for row in long if abs(column[row]) >= EXACT_INTEGERS]
    return long[0] if long else None


def _numbers(column: list[Any]) -> Cells:
    values = np.array([cell if type(cell) in _NUMBERS else np.inf for cell in column], dtype=np.float64)
    rows = np.flatnonzero(~np.isfinite(values))
    texts = np.fromiter((_text(column[row]) for row in rows.tolist()), object)
    # A stored 0.45 may be shown as 45%, but a stored 30 beside the text "45%" is in another unit.
    largest = np.abs(values).max(where=np.isfinite(values), initial=0)
    return Cells(values, rows, texts, [f"{largest:.0f}"] if 2 <= largest < 1e15 else [])
