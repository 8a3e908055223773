"""SQL that reads the cells of a column that are written as its first rows promise, and leaves the others."""

import math
import re
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from evtools.core.arrays import EXACT_INTEGERS, Mask
from evtools.files.engine import literal
from evtools.files.grid import AS_WRITTEN, BLANKS, Kind
from evtools.files.notation import HUNDREDTHS, MARKS, Notation, UnreadableError

#: In a file sorted by its outcome, the first rows show only one of these.
_USUAL_LABELS = ("0", "1", "no", "yes", "No", "Yes", "false", "true", "False", "True", "FALSE", "TRUE")
_MOST_KNOWN = 40

#: The one cell that DuckDB may take for a null, since it insists on having one. No real file holds it.
NULL = "\x01"


def stripped(text: str) -> str:
    # Trimming a set of characters is slow, and few cells need it.
    padded = f"{text} < '!' OR {text} > '~' OR right({text}, 1) NOT BETWEEN '!' AND '~'"
    return (
        f"CASE WHEN {padded} THEN trim({text}, {literal(BLANKS)}) ELSE coalesce({text}, {literal(NULL)}) END"
    )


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
        left = "-1::TINYINT" if self.coded else "'nan'::FLOAT"
        return f"coalesce({self.value}, {left})" if self.value else stripped(self.text)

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
    return (
        Plan(text)
        if kind in AS_WRITTEN
        else _plan_numbers(text, kind, [cell.strip() for cell in head], signs)
    )


def _plan_numbers(text: str, kind: Kind, head: list[str], signs: Container[str]) -> Plan:
    try:
        notation = Notation(head)
        notation.values(notation.mark or ".")  # a cell that is too large must not become the example
    except UnreadableError:
        return Plan(text)
    shapes = [shape for shape in notation.shapes if not math.isnan(shape.sign)]
    if not notation.examples or (kind == "any" and any(shape.identifier for shape in shapes)):
        return Plan(text)
    # Once the mark is proven, 1.234 is as bare as 0.5.
    marked = re.compile(rf"-?\d+[{notation.mark}]\d+" if notation.mark else "$^")
    if not all(
        shape.bare or math.isnan(shape.sign) or marked.fullmatch(cell) for cell, shape in notation.cells()
    ):
        return _plan_decorated(text, notation)

    if kind == "any":
        fraction = rf"([{notation.mark}]\d+)?" if notation.mark else ""
        plain = rf"regexp_full_match({text}, ' *-?(0|[1-9]\d{{0,14}}){fraction}([eE][-+]\d+)? *')"
    else:
        # DuckDB's cast also takes 1_000 and +-1, and a point whether or not that is the column's mark.
        unwanted = [each for each in ("_", "+-") if each[0] in signs] + ["."] * (notation.mark != ".")
        plain = " AND ".join(["true", *(f"NOT contains({text}, '{each}')" for each in unwanted)])
    pointed = f"replace({text}, ',', '.')" if notation.mark == "," else text
    return Plan(text, f"CASE WHEN {plain} THEN TRY_CAST({pointed} AS DOUBLE) END", notation.examples)


def _plan_decorated(text: str, notation: Notation) -> Plan:
    """For positive numbers that differ only in their digits from one of the first rows, such as $1,200.50."""
    patterns, extras = set(), set[str]()
    for cell, shape in notation.cells():
        before, digits, after = cell[: shape.span[0]], cell[slice(*shape.span)], cell[shape.span[1] :]
        settled = notation.mark or not shape.ambiguous
        same_unit = shape.unit == notation.unit or notation.unit not in HUNDREDTHS
        simple = re.fullmatch(r"[^eE]+", digits) and MARKS.isdisjoint(before + after)
        if shape.sign == 1 and settled and same_unit and simple:
            # A leading zero changes what a mark means, so it must stay as it is.
            first = "[1-9]" if digits[0] in "123456789" else f"[{digits[0]}]"
            rest = [
                r"\d" if each.isdigit() else rf"\x{{{ord(each):x}}}" for each in before + digits[1:] + after
            ]
            patterns.add("".join([*rest[: len(before)], first, *rest[len(before) :]]))
            extras.update(each for each in cell if not each.isdigit() and each != notation.mark)
    if not 0 < len(patterns) <= _MOST_KNOWN:
        return Plan(text)
    number = text
    for old, new in [*((each, "") for each in sorted(extras)), *[(",", ".")] * (notation.mark == ",")]:
        number = f"replace({number}, {literal(old)}, '{new}')"
    if notation.unit in HUNDREDTHS:
        number += " || 'e-2'"
    matches = f"regexp_full_match({text}, ' *(?:{'|'.join(sorted(patterns))}) *')"
    return Plan(text, f"CASE WHEN {matches} THEN TRY_CAST({number} AS DOUBLE) END", notation.examples)
