"""Columns to CSV or xlsx, so that text stays text in a spreadsheet."""

import codecs
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtools.core.arrays import are_whole
from evtools.core.cells import as_double, long_in_duckdb
from evtools.core.errors import InputError
from evtools.files.control_group import refuse_losing_controls
from evtools.files.engine import EngineError, connect, running
from evtools.files.guard import may_hold_guards, needs_guard_sql
from evtools.files.lines import blocks
from evtools.files.output import TABLE_ENDINGS, check_target, replacing


def write_columns(
    columns: Sequence[tuple[str, NDArray[Any]]], path: Path, overwrite: bool | None = None
) -> int:
    """Write named arrays of numbers or texts, in the format that the path's ending names.

    An earlier list's control group is lost only with ``overwrite``, which is None where the user has no such
    option. The result is the number of cells that got an apostrophe in front.
    """
    check_target(path, TABLE_ENDINGS)
    if not columns:
        raise InputError(f"{path}: the table has no columns.")
    names, arrays = [name for name, _ in columns], [values for _, values in columns]
    with replacing(path) as draft:
        if path.suffix.lower() == ".xlsx":
            from evtools.files.sheet_export import write_sheet

            write_sheet(names, arrays, draft, path)
            guarded = 0
        else:
            guarded = _write_csv(names, arrays, draft, path)
        if not overwrite:
            refuse_losing_controls(path, draft, can_overwrite=overwrite is not None)
    return guarded


def _in_csv(cell: str, array: NDArray[Any]) -> str:
    if array.dtype == object:
        text = f"{cell}::VARCHAR"
        return f"CASE WHEN {needs_guard_sql(text)} THEN '''' || {text} ELSE nullif({text}, '') END"
    if array.dtype.kind != "f":
        return cell
    number = f"{cell}::BIGINT" if are_whole(array[~np.isnan(array)]) else cell
    return f"CASE WHEN NOT isnan({cell}) THEN {number} END"


def _write_csv(names: list[str], arrays: list[NDArray[Any]], draft: Path, path: Path) -> int:
    arrays = [
        as_double(array) if array.dtype == np.float32 and long_in_duckdb(array).any() else array
        for array in arrays
    ]
    tables = {"header": [np.array([name], dtype=object) for name in names], "body": arrays}
    guarded = 0
    with connect() as engine, tempfile.TemporaryDirectory(prefix="evtools-") as folder:
        parts = [Path(folder, name) for name in tables]
        for part, table in zip(parts, tables.values(), strict=True):
            cells = {f"c{place}": array for place, array in enumerate(table)}
            select = ", ".join(f"{_in_csv(cell, array)} AS {cell}" for cell, array in cells.items())
            try:
                with running(engine, f"Writing {path}"):
                    engine.register(part.name, cells)
                    engine.sql(f"SELECT {select} FROM {part.name}").write_csv(str(part), header=False)
                    texts = [f"{cell}::VARCHAR" for cell, array in cells.items() if array.dtype == object]
                    if texts and any(map(may_hold_guards, blocks(part))):
                        counts = ", ".join(f"count_if({needs_guard_sql(text)})" for text in texts)
                        (row,) = engine.sql(f"SELECT {counts} FROM {part.name}").fetchall()
                        guarded += sum(row)
            except EngineError as error:
                raise InputError(f"Cannot write {path}: {error}") from None
        with draft.open("wb") as file:
            # Without this mark, Excel shows Zoë as ZoÃ«. Some programs trip over it, so ASCII goes without.
            if not all(block.isascii() for part in parts for block in blocks(part)):
                file.write(codecs.BOM_UTF8)
            for part in parts:
                file.writelines(blocks(part))
    return guarded
