"""What a user sees of a sheet, beyond the stored values that calamine gives.

Finding that out is many times slower than reading the values. So a workbook's XML is first searched for
signs, and parsed only for what it has signs of.
"""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeAlias
from xml.etree import ElementTree

from evtools.files.sheet_formats import is_code_format, shown_as

#: A cell's row and column, counting from 1.
Cell: TypeAlias = tuple[int, int]

_XLSX_SIGNS = {
    "hidden": (rb"""hidden=["'](?:1|true)""", rb"""ht=["']0(?:\.0*)?["']"""),
    "merged": (rb"""mergeCell ref=["'][A-Z]+(\d+):[A-Z]+(?!\1\b)""",),
    "no result": (rb"</f></c>",),
    "zero result": (rb"</f><v(?: ?/>|>0?</v>)",),
}
_ODS_SIGNS = re.compile(
    rb'table:visibility="(?:filter|collapse)"|number-rows-spanned="(?!1")|min-integer-digits="(?![01]")'
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


class View:
    """The view of a sheet that shows just what it stores."""

    #: Whether there are signs of what `shown` and `uncomputed` look for.
    may_show_codes = may_be_uncomputed = False

    def hidden_rows(self) -> set[int]:
        return set()

    def merged(self) -> list[tuple[Cell, Cell]] | None:
        """The corners of each merged range; None where calamine has to be asked."""
        return None

    def shown(self, column: int, numbers: Mapping[int, float], is_id: bool) -> dict[int, str]:
        """Those of a column's numbers, by row, that are shown as codes, such as 00071."""
        return {}

    def uncomputed(self, column: int, values: Mapping[int, Any]) -> int | None:
        """The first of a column's rows with a formula that no program has worked out."""
        return None


def find_signs(path: Path) -> dict[str, set[str]]:
    """The signs in each part of a workbook that may be a sheet. The binary formats have no such parts."""
    if not zipfile.is_zipfile(path):
        return {}
    signs: dict[str, set[str]] = {}
    with zipfile.ZipFile(path) as archive:
        for part in archive.namelist():
            if part == "content.xml":
                signs[part] = {"any"} if any(map(_ODS_SIGNS.search, _blocks(archive, part))) else set()
            elif re.search(r"sheet[^/]*\.xml$", part, re.IGNORECASE):
                signs[part] = {sign for block in _blocks(archive, part) for sign in _signs_in(block)}
    return signs


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """They overlap, so that no sign is cut in two."""
    with archive.open(part) as file:
        end = b""
        while block := file.read(1 << 22):
            yield end + block
            end = block[-200:]


def _signs_in(block: bytes) -> list[str]:
    return [
        sign for sign, patterns in _XLSX_SIGNS.items() if any(re.search(each, block) for each in patterns)
    ]


def view_of(path: Path, sheet: str, signs: dict[str, set[str]]) -> View:
    if "content.xml" in signs:
        return _OdsView(path, sheet if signs["content.xml"] else None)
    return _XlsxView(path, sheet, signs) if signs else View()


class _Marked(NamedTuple):
    """By column, the cells that are more than their stored values."""

    formulas: dict[int, list[int]]
    formats: dict[int, dict[int, str]]


class _XlsxView(View):
    def __init__(self, path: Path, sheet: str, signs: dict[str, set[str]]) -> None:
        self._path, self._sheet = path, sheet
        with zipfile.ZipFile(path) as archive:
            parts = {PurePosixPath(name).name.lower(): name for name in archive.namelist()}
            book, links, styles = (
                ElementTree.fromstring(archive.read(parts[name]) if name in parts else "<none/>")
                for name in ("workbook.xml", "workbook.xml.rels", "styles.xml")
            )
        self._part = parts.get(_file_of(sheet, book, links), "")
        self._signs = signs.get(self._part, set())
        # A library that writes formulas asks the first program that opens them to work them out.
        self._is_fresh = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book)
        self.may_be_uncomputed = "no result" in self._signs or (
            self._is_fresh and "zero result" in self._signs
        )
        self.may_show_codes = any(
            is_code_format(each.get("formatCode", "")) for each in styles.iterfind(".//{*}numFmt")
        )

    def hidden_rows(self) -> set[int]:
        hidden, line = set[int](), 0
        if "hidden" in self._signs:
            for row in _elements(self._path, self._part, "}row"):
                line = int(row.get("r", line + 1))
                if row.get("hidden") in ("1", "true") or float(row.get("ht", 1)) == 0:
                    hidden.add(line)
        return hidden

    def merged(self) -> list[tuple[Cell, Cell]] | None:
        return None if "merged" in self._signs else []

    @cached_property
    def _marked(self) -> _Marked:
        import openpyxl

        marked = _Marked(defaultdict(list), defaultdict(dict))
        # openpyxl warns of what it would lose if the workbook were saved.
        with self._path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheet: Any = openpyxl.load_workbook(file, read_only=True, keep_links=False)[self._sheet]
            sheet.reset_dimensions()  # some writers state them wrongly
            for row in sheet.iter_rows():
                for cell in (cell for cell in row if cell.value is not None):
                    if cell.data_type == "f":
                        marked.formulas[cell.column].append(cell.row)
                    if cell.number_format != "General":
                        marked.formats[cell.column][cell.row] = cell.number_format
        return marked

    def shown(self, column: int, numbers: Mapping[int, float], is_id: bool) -> dict[int, str]:
        has_decimals = is_id and any(number % 1 for number in numbers.values())
        if not (has_decimals or (self.may_show_codes and numbers)):
            return {}
        formats = self._marked.formats[column]
        shown = (
            (row, shown_as(numbers[row], formats[row], has_decimals)) for row in formats.keys() & numbers
        )
        return {row: text for row, text in shown if text is not None}

    def uncomputed(self, column: int, values: Mapping[int, Any]) -> int | None:
        stand_ins = ("", 0) if self._is_fresh else ("",)
        if not any(value in stand_ins for value in values.values()):
            return None
        rows = [row for row in self._marked.formulas[column] if row in values]
        # Beside other results, a 0 is a result too.
        if any(values[row] not in stand_ins for row in rows):
            rows = [row for row in rows if values[row] == "" and "no result" in self._signs]
        return rows[0] if rows else None


def _file_of(sheet: str, book: ElementTree.Element, links: ElementTree.Element) -> str:
    """The name, in lower case, under which a workbook keeps a sheet."""
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for entry in book.iterfind(".//{*}sheet"):
        for key, value in entry.items():
            if entry.get("name") == sheet and key.endswith("}id"):
                return PurePosixPath(targets[value]).name.lower()
    return ""


class _OdsView(View):
    """An OpenDocument cell holds the text that it shows, so no format has to be applied."""

    def __init__(self, path: Path, sheet: str | None) -> None:
        self._hidden: set[int] = set()
        self._merged: list[tuple[Cell, Cell]] = []
        self._codes: dict[Cell, str] = {}
        if sheet is None:
            return
        self.may_show_codes = True
        for table in _elements(path, "content.xml", "}table"):
            if table.get(f"{_TABLE}name") == sheet:
                for lines, row in _repeated(table.iter(f"{_TABLE}table-row"), "rows"):
                    self._note(lines, row)

    def _note(self, lines: range, row: ElementTree.Element) -> None:
        filled = [(columns, cell) for columns, cell in _repeated(iter(row), "columns") if len(cell)]
        if filled and row.get(f"{_TABLE}visibility") in ("filter", "collapse"):
            self._hidden.update(lines)
        for columns, cell in filled:
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                self._merged.append(((lines[0], columns[0]), (lines[0] + height - 1, columns[0])))
            text = "".join(cell[-1].itertext()).strip()
            if cell.get(_VALUE_TYPE) == "float" and re.fullmatch(r"[^\d.,]*0\d[^.,]*|[A-Z]+-?\d+", text):
                self._codes |= {(line, column): text for line in lines for column in columns}

    def hidden_rows(self) -> set[int]:
        return self._hidden

    def merged(self) -> list[tuple[Cell, Cell]]:
        return self._merged

    def shown(self, column: int, numbers: Mapping[int, float], is_id: bool) -> dict[int, str]:
        return {row: self._codes[row, column] for row in numbers if (row, column) in self._codes}


def _elements(path: Path, part: str, tag_end: str) -> Iterator[ElementTree.Element]:
    with zipfile.ZipFile(path) as archive, archive.open(part) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith(tag_end):
                yield element
                element.clear()


def _repeated(
    elements: Iterator[ElementTree.Element], what: str
) -> Iterator[tuple[range, ElementTree.Element]]:
    """Each of OpenDocument's rows or cells, with the numbers of those that it stands for."""
    start = 1
    for element in elements:
        stop = start + int(element.get(f"{_TABLE}number-{what}-repeated", 1))
        yield range(start, stop), element
        start = stop
