"""Fetch columns through DuckDB, which itself reads the cells that are as plain as the first rows promise.

Only the other cells become Python strings, in a second pass, so a clean file costs one scan and no objects.
"""

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evtools.arrays import EXACT_INTEGERS, Mask
from evtools.files.engine import literal
from evtools.files.grid import BLANKS, Cells, Kind
from evtools.files.notation import Notation, UnreadableError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

#: In a file sorted by its outcome, the first rows show only one of these.
_USUAL_LABELS = ("0", "1", "no", "yes", "No", "Yes", "false", "true", "False", "True", "FALSE", "TRUE")
_MOST_KNOWN = 40
_NAN = "'nan'::FLOAT"


class Plan(NamedTuple):
    """How to fetch one column."""

    #: The cell as text, in SQL.
    text: str
    #: Its number or its label's code; NULL if the cell is left as text. None if all are.
    value: str | None = None
    known: Sequence[str] = ()
    coded: bool = False

    @property
    def column(self) -> str:
        return f"coalesce({self.value}, {'-1::TINYINT' if self.coded else _NAN})" if self.value else self.text

    # Numbers that may be infinite, missing or rounded are left too. The two tests below must agree.
    @property
    def is_left(self) -> str:
        return f"{self.column} < 0" if self.coded else f"NOT abs({self.column}) < {EXACT_INTEGERS}"

    def left(self, column: Any) -> Mask | None:
        if self.value is None or not len(column):
            return None
        if self.coded:
            return column < 0 if column.min() < 0 else None
        fine = -EXACT_INTEGERS < column.min() <= column.max() < EXACT_INTEGERS
        return None if fine else ~(np.abs(column) < EXACT_INTEGERS)


def plan(text: str, kind: Kind, head: Sequence[str], signs: Container[str] = "_+") -> Plan:
    """The plan for a column of text whose first cells are ``head``, and that may hold these ``signs``."""
    if kind == "label":
        known = [label for label in dict.fromkeys([*head, *_USUAL_LABELS]) if label.isprintable()]
        known = [label for label in known if label.strip()][:_MOST_KNOWN]
        cases = " ".join(f"WHEN {literal(label)} THEN {code}::TINYINT" for code, label in enumerate(known))
        return Plan(text, f"CASE {text} {cases} END", [label.strip() for label in known], coded=True)
    return Plan(text) if kind == "text" else _plan_numbers(text, kind, [cell.strip() for cell in head], signs)


def _plan_numbers(text: str, kind: Kind, head: list[str], signs: Container[str]) -> Plan:
    try:
        notation = Notation(head)
    except UnreadableError:
        return Plan(text)
    shapes = [shape for shape in notation.shapes if not np.isnan(shape.sign)]
    if not shapes or not all(shape.bare for shape in shapes) or notation.example is None:
        return Plan(text)
    if kind == "any" and any(shape.identifier for shape in shapes):
        return Plan(text)

    if kind == "any":
        fraction = rf"([{notation.mark}]\d+)?" if notation.mark else ""
        plain = rf"regexp_full_match({text}, ' *-?(0|[1-9]\d{{0,14}}){fraction}([eE][-+]\d+)? *')"
    else:
        # DuckDB's cast also takes 1_000 and +-1, and a point whether or not that is the column's mark.
        unwanted = [each for each in ("_", "+-") if each[0] in signs] + ["."] * (notation.mark != ".")
        plain = " AND ".join(["true", *(f"NOT contains({text}, '{each}')" for each in unwanted)])
    pointed = f"replace({text}, ',', '.')" if notation.mark == "," else text
    return Plan(text, f"CASE WHEN {plain} THEN TRY_CAST({pointed} AS DOUBLE) END", [notation.example])


def scan(engine: "DuckDBPyConnection", source: str, plans: Sequence[Plan], row: str | None) -> list[Cells]:
    """Fetch the planned columns from a table expression, less the rows whose text ``row`` is blank."""
    count = len(plans)
    if row is not None and not any(each.value for each in plans):
        # An empty row shows up as a cell left over, so some column must be able to leave one.
        filled = f"CASE WHEN trim({plans[0].text}, {literal(BLANKS)}) <> '' THEN 0::TINYINT END"
        plans = [*plans, Plan("''", filled, coded=True)]
    columns = _query(engine, [each.column for each in plans], source)
    left = {
        place: mask for place, each in enumerate(plans) if (mask := each.left(columns[place])) is not None
    }

    texts = {}
    if left:
        blank = "false" if row is None else f"trim({row}, {literal(BLANKS)}) = ''"
        odd = " OR ".join(plans[place].is_left for place in left)
        empty, *found = _query(
            engine, [blank, *(plans[place].text for place in left)], f"{source} WHERE {odd}"
        )
        rows = np.flatnonzero(np.logical_or.reduce(list(left.values())))
        texts = {place: each[left[place][rows] & ~empty] for place, each in zip(left, found, strict=True)}
        if empty.any():
            columns = [np.delete(column, rows[empty]) for column in columns]
            left = {place: np.delete(mask, rows[empty]) for place, mask in left.items()}

    def cells(place: int) -> Cells:
        if plans[place].value is None:
            return Cells(None, None, list(map(str.strip, columns[place].tolist())))
        rows = np.flatnonzero(left.get(place, ()))
        return Cells(columns[place], rows, list(map(str.strip, texts.get(place, ()))), plans[place].known)

    return [cells(place) for place in range(count)]


def _query(engine: "DuckDBPyConnection", expressions: Sequence[str], source: str) -> list[Any]:
    named = ", ".join(f"{expression} AS v{place}" for place, expression in enumerate(expressions))
    return list(engine.sql(f"SELECT {named} FROM {source}").fetchnumpy().values())
