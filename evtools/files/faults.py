"""Rows of a text file that would be shifted or swallowed."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from evtools.core.errors import InputError, quoted
from evtools.files.grid import Row
from evtools.files.header import reach
from evtools.files.layout import Layout
from evtools.files.notation import is_number, means_missing


def sound_lines(layout: Layout, strict: bool) -> Iterator[str]:
    """The rows below the header as regular CSV, up to the first fault, which is raised."""
    file, delimiter, _, width, number, _ = layout
    between, named = re.escape(delimiter), layout.named
    cell = rf'(?:[^"{between}\n]*+|"[^"\n]*+")'
    # Most lines are plainly right, and need no parsing.
    is_plain = re.compile(rf"{cell}(?:{between}{cell}){{{named - 1}}}{between * (width - named)}\n").fullmatch
    with file.open() as text:
        for line in islice(text, number - 1, None):
            if is_plain(line):
                yield line
            else:
                row = next(file.rows(chain([line], text), delimiter, number, strict))
                if not row.blank:
                    check_row(layout, row)
                    yield delimiter.join('"' + each.replace('"', '""') + '"' for each in row.cells) + "\n"
                number += row.breaks
            number += 1


def check_row(layout: Layout, row: Row) -> None:
    file, delimiter, names, width, *_ = layout
    cells, named = row.cells, layout.named
    uneven = len(cells) != width or (width > named and reach(cells) > named)
    if row.breaks and _swallows(layout, row, uneven):
        raise file.open_quote(row.line, delimiter)
    if not uneven:
        return
    if len(cells) < width:
        name = names[min(len(cells), named - 1)]
        fault = f"column {quoted(name)}: the row ends early, after {quoted(cells[-1])}"
    else:
        column = max(reach(cells), min(len(cells), width + 1))
        fault = f"column {column}: {quoted(cells[column - 1])} lies beyond the last column"
    others = f"the header has {width}" if width == len(names) else f"other rows have {width}"
    raise InputError(
        f"{file.title}, line {row.line}, {fault}. It has {len(cells)} cell{'s' * (len(cells) > 1)} where "
        f"{others}. Mend or delete the row; a {delimiter!r} inside a cell needs quotes."
    )


def _swallows(layout: Layout, row: Row, uneven: bool) -> bool:
    """Whether a quote ran on into the next rows, as opposed to holding an address or a note."""
    lines = [line.split(layout.delimiter) for line in layout.delimiter.join(row.cells).split("\n") if line]
    if uneven:
        return len(lines[0]) == layout.width
    # It did if two of its lines are as wide as a row, with numbers where rows have them.
    models = [each.cells for each in (row, *layout.head[:5]) if len(each.cells) == layout.width]
    numeric = [place for place, cells in enumerate(zip(*models, strict=True)) if any(map(is_number, cells))]
    wide = ([line[place].strip() for place in numeric] for line in lines if len(line) == layout.width)
    return (
        sum(any(cells) and all(is_number(cell) or means_missing(cell) for cell in cells) for cells in wide)
        > 1
    )
