"""Columns to CSV or xlsx, so that text stays text in a spreadsheet."""

import codecs
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtools.arrays import are_whole
from evtools.errors import InputError
from evtools.files.engine import EngineError, connect, running
from evtools.files.lines import blocks
from evtools.files.output import TABLE_ENDINGS, check_target, replacing

# A spreadsheet runs a cell that starts so, unless it is just a signed number.
_FORMULA = r"^(?:[\t\r\n]|\s*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}])"
_SIGNED = r"[-+]\d[\d.,]*(?:[eE][-+]?\d+)?%?"


def write_columns(columns: Sequence[tuple[str, NDArray[Any]]], path: Path) -> None:
    """Write named arrays of numbers or texts, in the format that the path's ending names."""
    check_target(path, TABLE_ENDINGS)
    if not columns:
        raise InputError(f"{path}: the table has no columns.")
    names, arrays = [name for name, _ in columns], [values for _, values in columns]
    with replacing(path) as draft:
        if path.suffix.lower() == ".xlsx":
            from evtools.files.sheet_export import write_sheet

            write_sheet(names, arrays, draft, path)
        else:
            _write_csv(names, arrays, draft, path)


def _defused(text: str) -> str:
    runs = f"regexp_matches({text}, '{_FORMULA}') AND NOT regexp_full_match({text}, '{_SIGNED}')"
    return f"CASE WHEN {runs} THEN '''' || {text} ELSE nullif({text}, '') END"


def _in_csv(cell: str, array: NDArray[Any]) -> str:
    if array.dtype == object:
        return _defused(f"{cell}::VARCHAR")
    if array.dtype.kind != "f":
        return cell
    return f"CASE WHEN NOT isnan({cell}) THEN {cell}{'::BIGINT' * are_whole(array[~np.isnan(array)])} END"


def _write_csv(names: list[str], arrays: list[NDArray[Any]], draft: Path, path: Path) -> None:
    tables = {"header": [np.array([name], dtype=object) for name in names], "body": arrays}
    with connect() as engine, tempfile.TemporaryDirectory(prefix="evtools-") as folder:
        parts = [Path(folder, name) for name in tables]
        for part, table in zip(parts, tables.values(), strict=True):
            cells = {f"c{place}": array for place, array in enumerate(table)}
            select = ", ".join(f"{_in_csv(cell, array)} AS {cell}" for cell, array in cells.items())
            try:
                with running(engine, f"Writing {path}"):
                    engine.register(part.name, cells)
                    engine.sql(f"SELECT {select} FROM {part.name}").write_csv(str(part), header=False)
            except EngineError as error:
                raise InputError(f"Cannot write {path}: {error}") from None
        with draft.open("wb") as file:
            # Without this mark, Excel shows Zoë as ZoÃ«. Some programs trip over it, so ASCII goes without.
            if not all(block.isascii() for part in parts for block in blocks(part)):
                file.write(codecs.BOM_UTF8)
            for part in parts:
                file.writelines(blocks(part))
