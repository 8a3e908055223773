"""Spot a row that sums up the others, which would pass for the best customer of all."""

import math
import re
from collections.abc import Sequence

import numpy as np

from evtools.arrays import Floats, Mask
from evtools.errors import InputError, quoted
from evtools.files.grid import Grid

_TOTAL = r"(\w+ )?(sub-?)?tota+l(s|e|t|es)?( (général|general|geral|generale))?"
_OTHERS = (
    r"sum|summe|summa|suma|gesamt(summe|ergebnis)?|zwischensumme|ergebnis|razem|celkem|итого|合计|合計"
    r"|average|avg|mean|mittelwert|moyenne|promedio|overall|all"
)
_TITLE = re.compile(rf"({_TOTAL}|{_OTHERS})\W*(\(.*\))?", re.IGNORECASE)

#: A total is often shown rounded.
_CLOSE = 0.005


def refuse_totals(grid: Grid, count: int, numbers: Sequence[Floats], dropped: Mask | None) -> None:
    """Look at the first rows, the last, and any whose number is the sum of all others.

    A customer may be called Total, have an empty cell, or happen to have such a number. It takes two signs.
    """
    if count < 3 or (dropped is not None and dropped.all()):
        return
    ends = (0, count - 1) if dropped is None else np.flatnonzero(~dropped)[[0, -1]].tolist()
    totals = [_total(column) for column in numbers]
    suspects = {*ends, *(row for row, each in enumerate(grid.head) if _title(each.cells)[1])}
    for column, total in zip(numbers, totals, strict=True):
        row = int(column.argmax() if total >= 0 else column.argmin())
        if _is_sum(column, row, total):
            suspects.add(row)

    for row in sorted(row for row in suspects if dropped is None or not dropped[row]):
        if row < len(grid.head):
            cells = grid.head[row].cells
        else:
            cells = grid.last(count) if row == count - 1 else grid.rows([row])[0].cells
        cells = [cell.strip() for cell in cells]
        others = [other.cells for place, other in enumerate(grid.head[:100]) if place != row]
        first, titled = _title(cells)
        titled = titled and not _is_usual(cells[first], first, others)
        gaps = [place for place, cell in enumerate(cells) if not cell and not _is_usual("", place, others)]
        summed = any(
            _is_sum(column, row, total) or (titled and _is_sum(column, row, _total(column[: row + 1])))
            for column, total in zip(numbers, totals, strict=True)
        )
        averaged = any(
            math.isclose(column[row], total / count, rel_tol=_CLOSE, abs_tol=_CLOSE)
            for column, total in zip(numbers, totals, strict=True)
        )
        if (titled and (summed or averaged or gaps)) or (summed and gaps and gaps[0] < first):
            raise InputError(
                f"{grid.title}, {grid.unit} {grid.rows([row])[0].line}, column {quoted(grid.names[first])}: "
                f"{quoted(cells[first])} starts what looks like a totals row, not a customer. Delete it, and "
                f"any subtotals."
            )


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


def _title(cells: list[str]) -> tuple[int, bool]:
    """The place of a row's first filled cell, and whether that says "Total" or the like."""
    first = next((place for place, cell in enumerate(cells) if cell.strip()), 0)
    return first, _TITLE.fullmatch(cells[first].strip()[:80]) is not None


def _is_usual(text: str, place: int, rows: list[list[str]]) -> bool:
    return sum(cells[place].strip() == text for cells in rows) > max(1, len(rows) / 10)
