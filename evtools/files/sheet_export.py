"""Columns to xlsx, through XlsxWriter."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import xlsxwriter
from numpy.typing import NDArray
from xlsxwriter.exceptions import XlsxFileError

from evtools.core.cells import SHEET_INTEGERS, as_double, as_text
from evtools.core.errors import InputError, quoted
from evtools.core.progress import working
from evtools.files.grid import MOST_COLUMNS

SHEET_ROWS = 1_048_576


def write_sheet(names: list[str], arrays: list[NDArray[Any]], draft: Path, path: Path) -> None:
    rows, row = len(arrays[0]), 0
    if rows >= SHEET_ROWS or len(names) > MOST_COLUMNS:
        raise InputError(
            f"{path}: a sheet holds {SHEET_ROWS - 1:,} rows of {MOST_COLUMNS:,} columns below its header, "
            f"and this table has {rows:,} of {len(names):,}. Save it as .csv."
        )
    columns = list(map(_cells, arrays))
    for name, array, column in zip(names, arrays, columns, strict=True):
        _refuse_long_texts(path, name, column if array.dtype == object else [])

    with (
        tempfile.TemporaryDirectory(prefix="evtools-") as folder,
        working(f"Writing {path}", lambda: row / (rows or 1)),
    ):
        book = xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet()
        for place, (name, array, column) in enumerate(zip(names, arrays, columns, strict=True)):
            # The indent keeps neighbours apart, and names clear of the filter's buttons.
            look = (
                {"align": "left", "indent": 1} if array.dtype == object else {"align": "right", "indent": 2}
            )
            widths = (
                min(len(str(cell)), 12 if type(cell) is float else 50) for cell in [name, *column[:200]]
            )
            sheet.set_column(place, place, max(widths) + 5, book.add_format(look))
            sheet.write_string(0, place, name, book.add_format({**look, "bold": True, "bottom": 1}))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, rows, len(names) - 1)
        sheet.repeat_rows(0)
        sheet.fit_to_pages(1, 0)
        # Unlike write(), these never make a formula or a link of text.
        writers = {
            float: sheet.write_number,
            int: sheet.write_number,
            bool: sheet.write_boolean,
            str: sheet.write_string,
        }
        for row, cells in enumerate(zip(*columns, strict=True), 1):
            for place, cell in enumerate(cells):
                if cell != "":
                    writers[type(cell)](row, place, cell)
        try:
            book.close()
        except XlsxFileError as error:
            raise InputError(f"Cannot write {path}: {error}") from None


def _refuse_long_texts(path: Path, name: str, texts: list[str]) -> None:
    """XlsxWriter would cut them short. A cell's length is counted in UTF-16."""
    for row, text in enumerate([name, *texts], 1):
        if len(text) > 16_000 and len(text.encode("utf-16-le", "replace")) > 2 * 32_767:
            raise InputError(
                f"{path}, row {row}, column {quoted(name)}: {quoted(text)} is longer than the 32,767 "
                f"characters of a cell. Save it as .csv."
            )


def _cells(array: NDArray[Any]) -> list[Any]:
    if array.dtype.kind == "f":
        cells: list[Any] = as_double(array).tolist()
        return cells if np.isfinite(array).all() else [c if math.isfinite(c) else as_text(c) for c in cells]
    if array.dtype.kind in "iu" and len(array) and max(int(array.max()), -int(array.min())) >= SHEET_INTEGERS:
        return list(map(str, array.tolist()))
    return list(array.tolist())
