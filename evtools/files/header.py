"""Which of a file's first rows names the columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evtools.core.errors import InputError, quoted
from evtools.core.names import loosely
from evtools.files.grid import Row
from evtools.files.notation import is_number

_YEAR = re.compile(r"(19|20)\d\d")


class Header(NamedTuple):
    #: Its place among the rows.
    place: int
    #: How many of the wanted names it holds.
    matches: int


def reach(cells: Sequence[str]) -> int:
    """How many cells there are, up to the last one with anything in it."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def find_header(rows: Sequence[Row], wanted: Sequence[str]) -> Header | None:
    """The first row that holds the wanted names; failing that, the likeliest, so that its names can be shown.

    None if the table seems to start with data. No row may be empty.
    """
    keys = set(map(loosely, wanted))
    best, most = 0, (0, 0)
    for place, row in enumerate(rows if keys else ()):
        matches = len(keys.intersection(map(loosely, row.cells)))
        if matches == len(keys):
            # A title may be a column's name too.
            below = enumerate(rows[place : place + 10], place)
            rivals = [at for at, each in below if keys.issubset(map(loosely, each.cells))]
            return Header(max(rivals, key=lambda at: _filled(rows[at])), matches)
        if (matches, _filled(row)) > most:
            best, most = place, (matches, _filled(row))
    return Header(best, most[0]) if most[0] else _by_shape(rows)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _by_shape(rows: Sequence[Row]) -> Header | None:
    """The first row that is as wide as the table, and mostly filled."""
    if not rows:
        return None
    reaches = sorted(reach(row.cells) for row in rows[len(rows) // 2 :])
    width = reaches[len(reaches) // 2]
    for place, row in enumerate(rows):
        # A sheet's table may be indented, and a pandas index has no name.
        indent = next((column for column, cell in enumerate(row.cells) if cell.strip()), 0)
        if reach(row.cells) >= width and 2 * _filled(row) > width - indent:
            patterns = [_pattern(each) for each in rows[place + 1 : place + 3]]
            # A wide title has fuller names below it, and numbers only below those.
            if (
                len(patterns) == 2
                and "9" not in patterns[0]
                and "9" in patterns[1]
                and patterns[0].count("a") > _filled(row) + (indent == 1)
            ):
                continue
            return None if _is_data(row, rows[place + 1 : place + 50]) else Header(place, 0)
    return None


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether most of its cells come again below, or it has numbers and no text that stands over a number."""
    again = {pair for other in below for pair in enumerate(other.cells) if pair[1].strip()}
    if 2 * len(again.intersection(enumerate(row.cells))) > _filled(row):
        return True
    numbers = any(is_number(cell) and not _YEAR.fullmatch(cell.strip()) for cell in row.cells)
    return numbers and ("a", "9") not in zip(_pattern(row), _pattern(below[0]) if below else "", strict=False)


def _pattern(row: Row) -> str:
    return "".join("9" if is_number(cell) else "a" if cell.strip() else " " for cell in row.cells)


def check_header(title: str, unit: str, rows: Sequence[Row], header: Header | None) -> int:
    """The header's place, unless taking it for the header would lose rows of data."""
    if not rows:
        raise InputError(f"{title} is empty.")
    if header is None:
        raise InputError(
            f"{title} seems to have no {unit} that names its columns: it starts with "
            f"{quoted(rows[0].cells)}. Add one or, if there is one, ask for columns by the names in it."
        )
    place = header.place
    if 0 < place < len(rows) - 1 and (data := _pattern(rows[place + 1])).count("9") > 1:
        for row in rows[:place]:
            if _pattern(row) == data:
                raise InputError(
                    f"{title}, {unit} {row.line}: {quoted(row.cells)} looks like data, but stands above the "
                    f"column names in {unit} {rows[place].line}. Move the names to the top."
                )
    return place
