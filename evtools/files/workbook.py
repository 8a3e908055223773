"""A sheet of a workbook, through python-calamine."""

import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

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

from evtools.errors import InputError, listing, quoted, say
from evtools.files.cells import as_text
from evtools.files.grid import BLANKS, HEAD_ROWS, Cells, Kind, Row, check_width
from evtools.files.header import Header, check_header, find_header
from evtools.files.names import find_name, loosely
from evtools.files.source import Source, check_unpacked
from evtools.progress import working

#: A full sheet of 50 columns is about this large.
MOST_UNPACKED = 2_000_000_000

_NUMBERS = (float, int)


def _text(cell: Any) -> str:
    return cell.value if isinstance(cell, CellError) else as_text(cell)


def _written(line: int, cells: list[Any]) -> Row:
    return Row(line, list(map(_text, cells)))


def _filled(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for line, cells in enumerate(rows, 1):
        for cell in cells:
            if type(cell) is not str or cell.strip(BLANKS):
                yield line, cells
                break


class _Sheet(NamedTuple):
    cells: CalamineSheet
    head: list[Row]
    header: Header | None


def _load(source: Source, book: CalamineWorkbook, name: str, wanted: Sequence[str]) -> _Sheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_width(source.title, sheet.width)
    # As many cells as the head of a text file may have.
    head = [_written(*row) for row in islice(_filled(sheet), min(HEAD_ROWS, 500_000 // (sheet.width or 1)))]
    return _Sheet(sheet, head, find_header(head, wanted))


def _choose(source: Source, book: CalamineWorkbook, name: str | None, wanted: Sequence[str]) -> _Sheet:
    """The sheet that is named; otherwise the only visible one that holds the wanted columns."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if name is not None:
        names = [each.name for each in sheets]
        return _load(
            source, book, names[find_name(say().setting("sheet", name), name, names, "sheet")], wanted
        )

    best, most, rivals = None, -1, []
    for each in (each for each in sheets if each.visible == SheetVisibleEnum.Visible):
        sheet = _load(source, book, each.name, wanted)
        matches = sheet.header.matches if sheet.header else 0
        if sheet.head and matches > most:
            best, most, rivals = sheet, matches, [each.name]
        elif sheet.head and matches == most:
            rivals.append(each.name)
    if best is None:
        raise InputError(f"{source.title} is empty: no visible sheet has anything in it.")
    if len(rivals) > 1 and most in (0, len(set(map(loosely, wanted)))):
        raise InputError(
            f"{source.title} has the sheets {listing([quoted(rival) for rival in rivals], most=20)}. "
            f"Say which one to read, such as {say().setting('sheet', rivals[0])}."
        )
    return best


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


class SheetGrid:
    unit = "row"
    usual_mark: str | None = None

    def __init__(self, source: Source, wanted: Sequence[str], sheet: str | None) -> None:
        try:
            _check_size(source)
            # From a path, calamine would go by the name's ending.
            with working(f"Reading {source.title}"), source.path.open("rb") as file:
                self._sheet, head, header = _choose(
                    source, CalamineWorkbook.from_filelike(file), sheet, wanted
                )
        except PasswordError:
            raise InputError(f"{source.title} is protected by a password. Save a copy without one.") from None
        except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
            raise InputError(f"{source.title} cannot be read as a workbook: {error}.") from None
        self.title = f"{source.title}, sheet {quoted(self._sheet.name)}"
        self._skip = check_header(self.title, self.unit, head, header) + 1
        self.names, self.head = head[self._skip - 1].cells, head[self._skip :]
        self._last: list[Any] = []

    def _body(self) -> Iterator[tuple[int, list[Any]]]:
        return islice(_filled(self._sheet), self._skip, None)

    def fetch(self, wanted: Sequence[tuple[int, Kind]]) -> list[Cells]:
        columns: list[list[Any]] = [[] for _ in wanted]
        appends = [(column.append, place) for column, (place, _) in zip(columns, wanted, strict=True)]
        with working(f"Reading {self.title}"):
            for _, cells in self._body():
                self._last = cells
                for append, place in appends:
                    append(cells[place])
            return [_cells(column, kind) for column, (_, kind) in zip(columns, wanted, strict=True)]

    def rows(self, rows: Sequence[int]) -> list[Row]:
        return [
            _written(*row) for place, row in enumerate(islice(self._body(), max(rows) + 1)) if place in rows
        ]

    def last(self, count: int) -> list[str]:
        return list(map(_text, self._last))


def _cells(column: list[Any], kind: Kind) -> Cells:
    if kind in ("label", "text"):
        return Cells(None, None, np.fromiter(map(_text, column), object))
    values = np.array([cell if type(cell) in _NUMBERS else np.inf for cell in column], dtype=np.float64)
    rows = np.flatnonzero(~np.isfinite(values))
    texts = np.fromiter((_text(column[row]) for row in rows.tolist()), object)
    # A stored 0.45 may be shown as 45%, but a stored 30 beside the text "45%" is in another unit.
    largest = np.abs(values).max(where=np.isfinite(values), initial=0)
    return Cells(values, rows, texts, [f"{largest:.0f}"] if 2 <= largest < 1e15 else [])
