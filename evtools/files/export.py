"""Columns to CSV or xlsx, so that text stays text in a spreadsheet."""

import codecs
import math
import shutil
import tempfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtools.errors import InputError, quoted
from evtools.files.cells import as_text, numbers_or_text
from evtools.files.engine import EngineError, connect, running
from evtools.files.grid import MOST_COLUMNS
from evtools.files.output import TABLE_ENDINGS, check_target, replacing
from evtools.progress import working

SHEET_ROWS = 1_048_576
#: A spreadsheet keeps 15 digits, and would round a longer identifier.
_SHEET_INTEGERS = 10**15

# A spreadsheet runs a cell that starts so, unless it is just a signed number.
_FORMULA = r"^(?:[\t\r\n]|\s*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}])"
_SIGNED = r"[-+]\d[\d.,]*(?:[eE][-+]?\d+)?%?"


def write_columns(columns: Sequence[tuple[str, Any]], path: Path) -> None:
    """Write named columns of equal length, in the format that the path's ending names."""
    check_target(path, TABLE_ENDINGS)
    if not columns:
        raise InputError(f"{path}: the table has no columns.")
    names, arrays = [name for name, _ in columns], [numbers_or_text(values) for _, values in columns]
    with replacing(path) as draft:
        (_write_xlsx if path.suffix.lower() == ".xlsx" else _write_csv)(names, arrays, draft, path)


def _defused(text: str) -> str:
    runs = f"regexp_matches({text}, '{_FORMULA}') AND NOT regexp_full_match({text}, '{_SIGNED}')"
    return f"CASE WHEN {runs} THEN '''' || {text} ELSE nullif({text}, '') END"


def _in_csv(cell: str, array: NDArray[Any]) -> str:
    if array.dtype == object:
        return _defused(f"{cell}::VARCHAR")
    if array.dtype.kind != "f":
        return cell
    known = array[~np.isnan(array)]
    whole = ((known == np.floor(known)) & (np.abs(known) < _SHEET_INTEGERS)).all()
    return f"CASE WHEN NOT isnan({cell}) THEN {cell}{'::BIGINT' * bool(whole)} END"


def _write_csv(names: list[str], arrays: list[NDArray[Any]], draft: Path, path: Path) -> None:
    tables = {
        "header": [np.array([name], dtype=object) for name in names],
        "body": arrays,
    }
    texts = (array for table in tables.values() for array in table if array.dtype == object)
    with (
        connect() as engine,
        tempfile.TemporaryDirectory(prefix="evtools-") as folder,
        draft.open("wb") as file,
    ):
        # Without this mark, Excel shows Zoë as ZoÃ«. Some programs trip over it, so ASCII goes without.
        if not all("".join(array.tolist()).isascii() for array in texts):
            file.write(codecs.BOM_UTF8)
        for name, table in tables.items():
            cells, part = {f"c{place}": array for place, array in enumerate(table)}, Path(folder, name)
            select = ", ".join(f"{_in_csv(cell, array)} AS {cell}" for cell, array in cells.items())
            try:
                with running(engine, f"Writing {path}"):
                    engine.register(name, cells)
                    engine.sql(f"SELECT {select} FROM {name}").write_csv(str(part), header=False)
            except EngineError as error:
                raise InputError(f"Cannot write {path}: {error}") from None
            with part.open("rb") as written:
                shutil.copyfileobj(written, file, 1 << 20)


def _write_xlsx(names: list[str], arrays: list[NDArray[Any]], draft: Path, path: Path) -> None:
    import xlsxwriter
    from xlsxwriter.exceptions import XlsxFileError

    rows, row = len(arrays[0]), 0
    if rows >= SHEET_ROWS or len(names) > MOST_COLUMNS:
        raise InputError(
            f"{path}: a sheet holds {SHEET_ROWS - 1:,} rows of {MOST_COLUMNS:,} columns below its header, "
            f"and this table has {rows:,} of {len(names):,}. Save it as .csv."
        )
    cells = [_in_xlsx(array) for array in arrays]
    with (
        tempfile.TemporaryDirectory(prefix="evtools-") as folder,
        working(f"Writing {path}", lambda: row / (rows or 1)),
    ):
        book = xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for place, (name, column) in enumerate(zip(names, cells, strict=True)):
            widest = max(
                min(12, len(str(cell))) if type(cell) is float else len(str(cell))
                for cell in [name, *column[:200]]
            )
            sheet.set_column(place, place, min(50, widest + 4))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, rows, len(names) - 1)
        # Unlike write(), these never make a formula or a link of text.
        writers = {float: sheet.write_number, int: sheet.write_number, bool: sheet.write_boolean}
        too_long = ""
        for row, values in enumerate(chain([names], zip(*cells, strict=True))):
            for place, cell in enumerate(values):
                if cell != "" and writers.get(type(cell), sheet.write_string)(
                    row, place, cell, None if row else bold
                ):
                    too_long = too_long or f"row {row + 1}, column {quoted(names[place])}: {quoted(cell)}"
        try:
            book.close()
        except XlsxFileError as error:
            raise InputError(f"Cannot write {path}: {error}") from None
    if too_long:
        raise InputError(
            f"{path}, {too_long} is longer than the 32,767 characters of a cell. Save it as .csv."
        )


def _in_xlsx(array: NDArray[Any]) -> list[Any]:
    if array.dtype.kind == "f":
        # Through its digits, a single-precision 0.1 stays 0.1.
        cells = (array.astype(str) if array.itemsize == 4 else array).astype(np.float64).tolist()
        return cells if np.isfinite(array).all() else [c if math.isfinite(c) else as_text(c) for c in cells]
    if (
        array.dtype.kind in "iu"
        and len(array)
        and max(int(array.max()), -int(array.min())) >= _SHEET_INTEGERS
    ):
        return list(map(str, array.tolist()))
    return list(array.tolist())
