"""Spot a row that sums up the others, which would pass for the best customer of all."""

import math
import re
from collections.abc import Sequence

import numpy as np

from evtools.arrays import Floats, Mask
from evtools.errors import InputError, quoted
from evtools.files.grid import Grid

_SUMS = (
    r"(sub-?)?tota+l(s|e|t|es)?|sum|summe|summa|suma|gesamt(summe|ergebnis)?|zwischensumme"
    r"|razem|celkem|итого|合计|合計"
)
_TITLE = re.compile(rf"(\w+ (?=tot|sub))?({_SUMS})( g[eé]n[eé]rale?| geral)?\W*(\(.*\))?", re.IGNORECASE)
#: Customers and segments have these names too.
_HINT = re.compile(rf".*\b({_SUMS})\b.*|all|overall", re.IGNORECASE)
_MEAN = re.compile(r"(average|avg|mean|mittelwert|moyenne|promedio)\W*", re.IGNORECASE)

#: A total is often shown rounded.
_CLOSE = 0.005
#: Among over a thousand rows, one with this part of a column's total may be a subtotal.
_LARGE = 0.02


def refuse_totals(grid: Grid, count: int, numbers: Sequence[Floats], dropped: Mask | None) -> None:
    """Look at the first rows, the last, and any with a large part of a column's total."""
    if count < 3 or (dropped is not None and dropped.all()):
        return
    ends = (0, count - 1) if dropped is None else np.flatnonzero(~dropped)[[0, -1]].tolist()
    totals = [_total(column) for column in numbers]
    suspects = {
        *ends,
        *(row for row, each in enumerate(grid.head) if _TITLE.fullmatch(_first(each.cells)[1])),
    }
    for column, total in zip(numbers, totals, strict=True):
        largest = (np.fmax if total >= 0 else np.fmin).reduce(column)
        if abs(largest) > _LARGE * abs(total):
            suspects.add(int((column == largest).argmax()))

    for row in sorted(row for row in suspects if dropped is None or not dropped[row]):
        if row < len(grid.head):
            cells = grid.head[row].cells
        else:
            cells = grid.last(count) if row == count - 1 else grid.rows([row])[0].cells
        others = [other.cells for place, other in enumerate(grid.head[:100]) if place != row]
        if _sums_up(row, cells, others, list(zip(numbers, totals, strict=True)), row in ends):
            place, text = _first(cells)
            raise InputError(
                f"{grid.title}, {grid.unit} {grid.rows([row])[0].line}, column {quoted(grid.names[place])}: "
                f"{quoted(text)} starts what looks like a totals row, not a customer. Delete it, and any "
                f"subtotals."
            )


def _sums_up(
    row: int, cells: list[str], others: list[list[str]], columns: list[tuple[Floats, float]], at_end: bool
) -> bool:
    """It takes two signs: a customer may be called Total, have an empty cell, or have such a number."""
    first, text = _first(cells)
    gaps = [
        place for place, cell in enumerate(cells) if not cell.strip() and not _is_usual("", place, others)
    ]
    sums = [_is_sum(column, row, total) for column, total in columns]
    if not _is_usual(text, first, others):
        if _TITLE.fullmatch(text):
            return (
                bool(gaps)
                or any(sums)
                or any(_is_sum(each, row, _total(each[: row + 1])) for each, _ in columns)
            )
        if _HINT.fullmatch(text) and any(sums):
            return True
        if at_end and _MEAN.fullmatch(text):
            means = (
                math.isclose(each[row], total / len(each), abs_tol=_CLOSE, rel_tol=_CLOSE)
                for each, total in columns
            )
            return bool(gaps) or any(means)
    if gaps and gaps[0] < first:
        return any(sums)
    return all(sums) and len(sums) + bool(gaps) > 1 and len(columns[0][0]) > 3


def _first(cells: list[str]) -> tuple[int, str]:
    """The place and the text of a row's first filled cell."""
    return next(((place, cell.strip()[:80]) for place, cell in enumerate(cells) if cell.strip()), (0, ""))


def _total(column: Floats) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(column.sum(dtype=np.float64))
        return float(np.nansum(column, dtype=np.float64)) if math.isnan(total) else total


def _is_sum(column: Floats, row: int, total: float) -> bool:
    value = float(column[row])
    return (
        value != 0
        and math.isclose(value, total - value, rel_tol=_CLOSE)
        and int(np.count_nonzero(column)) > 2
    )


def _is_usual(text: str, place: int, rows: list[list[str]]) -> bool:
    return sum(cells[place].strip() == text for cells in rows) > max(1, len(rows) / 10)
