"""Files to DataFrames and back."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core.arrays import are_whole
from evtools.core.cells import may_be_rounded, numbers_or_text
from evtools.core.errors import InputError, quoted
from evtools.core.names import name_list
from evtools.files.convert import gaps_of
from evtools.files.export import write_columns
from evtools.files.grid import HiddenRows, Kind
from evtools.files.source import Readable
from evtools.files.table import open_table

if TYPE_CHECKING:
    import pandas as pd

_CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|code|sku)|^(customer|client|account|member|contract)[\W_]?(id|no|nr|number)?)\W*$"
    r"|[a-z](Id|ID)$"
)


def read_table(
    source: Readable,
    columns: Iterable[str] | None = None,
    *,
    numbers: Iterable[str] = (),
    text: Iterable[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    drop_missing: bool = False,
    hidden_rows: HiddenRows | None = None,
    allow_totals: bool = False,
) -> "pd.DataFrame":
    """Read a CSV, TSV, Excel or Parquet file as people save them, without losing or shifting a row.

    A column becomes numbers if all its cells are, in one convention, and none is an identifier such as 007.

    Parameters
    ----------
    source
        A path, a file opened in binary mode, or "-" for standard input. It may be compressed or zipped.
    columns
        The columns in use, in any letter case and spacing. Only these are read, they are named as given, and
        an empty or error cell in them is refused. By default all are read, with gaps as missing values.
    numbers, text
        Columns that must be numbers, and columns that stay text whatever they hold.
    sheet
        A workbook's sheet. By default, the only visible one that holds the columns.
    encoding
        A text file's encoding. By default it is told from the content.
    decimal
        "." or ",": the decimal mark of a column that fits both, such as 1.200.
    drop_missing
        Leave out the rows with a gap in any column read. The frame's ``attrs["dropped"]`` counts them.
    hidden_rows
        "skip" or "read": what to do with a sheet's rows that are filtered out or hidden.
    allow_totals
        Take a row that looks like totals as an ordinary one.

    Examples
    --------
    >>> import io
    >>> read_table(io.BytesIO("id;region;value\\n007;NA;1.200,50 €\\n".encode()))
        id region   value
    0  007     NA  1200.5
    """
    import pandas as pd

    chosen = None if columns is None else name_list("columns", columns)
    if chosen == []:
        raise InputError("columns is empty. Name at least one, or leave it out to read all.")
    typed: list[tuple[str, str, Kind]] = [
        ("numbers", name, "number") for name in name_list("numbers", numbers)
    ]
    typed += [("text", name, "text") for name in name_list("text", text)]
    wanted = [*(chosen or ()), *(name for _, name, _ in typed)]

    with open_table(
        source,
        wanted,
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
        hidden_rows=hidden_rows,
        allow_totals=allow_totals,
    ) as table:
        names = dict(enumerate(table.names)) if chosen is None else {}
        names |= {table.find("columns", name): name for name in chosen or ()}
        kinds: dict[int, Kind] = dict.fromkeys(names, "any")
        for argument, name, kind in typed:
            place = table.find(argument, name)
            if kinds.get(place) not in ("any", kind):
                clash = "is also among numbers" if place in kinds else "is not among the columns"
                raise InputError(f"{argument} has {quoted(name)}, which {clash}.")
            kinds[place] = kind
        # Trailing separators make a column with neither a name nor, usually, a value.
        in_use = [place for place in names if chosen or (drop_missing and names[place])]
        read, incomplete = table.read(kinds, in_use, drop_missing)
        codes = [place for place in names if kinds[place] == "any" and _are_codes(names[place], read[place])]
        read |= table.as_written(codes, "id")

    places = [place for place in names if names[place] or not gaps_of(read[place]).all()]
    rows = slice(None) if incomplete is None else ~incomplete
    frame = pd.DataFrame({place: as_typed(read[place][rows], kinds[place]) for place in places}, copy=False)
    frame.columns = pd.Index([names[place] or f"column {place + 1}" for place in places])
    frame.attrs["dropped"] = 0 if incomplete is None else int(np.count_nonzero(incomplete))
    return frame


def _are_codes(name: str, column: Any) -> bool:
    """Whether numbers with decimals are identifiers, such as 1001.10. Only the column's name can tell."""
    return (
        column.dtype != object and bool(_CODE_NAME.search(name)) and bool((column > np.floor(column)).any())
    )


def as_typed(column: Any, kind: Kind) -> Any:
    """Whole numbers as integers, true and false as booleans, and gaps in text as missing values."""
    if column.dtype != object:
        are_exact = are_whole(column) and not may_be_rounded(column).any()
        return column.astype(np.int64) if are_exact else column
    if kind == "any" and all(text.lower() in ("true", "false") for text in column):
        return np.array([text.lower() == "true" for text in column], dtype=bool)
    column[gaps_of(column)] = None
    return column


def write_table(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Save a table, such as ``curve.to_frame()`` or ``curve.gains_table()``, as .csv or .xlsx.

    Text that a spreadsheet would run as a formula stays text. The file is written whole or not at all. The
    index is written if it has a name. A list with a control group that the table lacks is not replaced.
    """
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"frame must be a pandas DataFrame, not a {type(frame).__name__}.")
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    write_columns([(str(name), numbers_or_text(column)) for name, column in frame.items()], Path(path))
