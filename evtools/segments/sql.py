"""A tree as a CASE expression that puts each row where the tree does."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from evtools.core.errors import InputError, quoted
from evtools.core.sql import GAP_SPELLINGS, SqlWriter, WrittenColumn, sql_writer
from evtools.segments.attributes import ORDERED, boundary
from evtools.segments.conditions import TRUTHS, Condition, KnownAttribute, meaning, simplified

if TYPE_CHECKING:
    from evtools.segments.tree import SegmentTree

#: Texts that an engine may take for numbers, dates or times; and those that it would write just so again.
_MAY_BE_TYPED = re.compile(r"[-+.]?\d[\d :./TZeE+-]*", re.ASCII)
_SURVIVES_TYPING = re.compile(r"0|-?[1-9]\d{0,17}|-?[1-8]\d{18}|\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?", re.ASCII)


def tree_sql(tree: SegmentTree, result: str, dialect: object, written: Mapping[Any, WrittenColumn]) -> str:
    """The SQL of `SegmentTree.sql`, given how some attributes are ``written`` in the tree's file."""
    if result not in ("probability", "segment"):
        raise InputError(f"result must be 'probability' or 'segment', not {quoted(result)}.")
    sql = sql_writer(dialect)
    columns = {
        name: _SqlAttribute(sql, known, written.get(name, WrittenColumn(str(name))))
        for name, known in tree.attributes.items()
    }
    lines = ["CASE"]
    for column in columns.values():
        sql.require_distinct(column.written.name, tree.column_names)
        if unreadable := column.is_unreadable():
            lines.append(f"  WHEN {unreadable} THEN NULL")

    numbers = {place: number for number, place in enumerate(tree.leaves, 1)}
    for place in _leaves_with_gaps_last(tree, 0):
        node = tree.nodes[place]
        value = str(numbers[place]) if result == "segment" else sql.number_value(tree.chance(node))
        # A branch that takes the gaps needs no test: the rows of its sibling have been dealt with above.
        asked = simplified(each for each in node.path if not each.missing)
        tests = [test for each in asked for test in columns[each.attribute.name].tests(each)]
        if tests or not columns:
            lines.append("  WHEN " + ("\n    AND ".join(tests) or "1 = 1") + f" THEN {value}")
        else:
            lines.append(f"  ELSE {value}")
    return "\n".join([*lines, "END"])


def _leaves_with_gaps_last(tree: SegmentTree, place: int) -> Iterator[int]:
    children = tree.nodes[place].children
    if not children:
        yield place
    for child in sorted(children, key=lambda child: tree.nodes[child].path[-1].missing):
        yield from _leaves_with_gaps_last(tree, child)


class _SqlAttribute:
    """One attribute in SQL."""

    def __init__(self, sql: SqlWriter, known: KnownAttribute, written: WrittenColumn) -> None:
        self.sql, self.known, self.written = sql, known, written
        self._text = sql.text(written)
        self._read = self._reader()
        gaps = {*GAP_SPELLINGS, *written.gaps}.difference(known.texts)
        self._is_no_gap = f"{self._text} NOT IN {sql.text_values(gaps)}" if gaps else f"{self._text} <> ''"
        if sql.dialect in ("mysql", "tsql") and len(set(map(str.lower, known.texts))) < len(known.texts):
            raise InputError(
                f"Some values of {quoted(known.name)} differ only in their letter case, which {sql.dialect} "
                f"usually ignores. Spell each one way, and grow the tree again."
            )

    def _reader(self) -> str:
        kind, form = self.known.kind, self.known.form
        if kind in ("date", "instant"):
            return self.sql.time(self.written, zoned=kind == "instant")
        if kind == "duration":
            return self.sql.duration(self.written)
        if kind in ORDERED or form == "number":
            return self.sql.number(self.written)
        if form == "clock":
            return self.sql.clock(self.written)
        return f"LOWER({self._text})" if form == "truth" else self._text

    def is_unreadable(self) -> str | None:
        """The test for a cell that the tree could not place, if there can be one."""
        if self.known.kind in ORDERED:
            return self.sql.is_unreadable(self.written, self._read)
        typed, texts = self.sql.is_typed(self.written), self.known.texts
        if typed is None or self.known.form != "text":
            return None
        may_be_typed = all(
            _MAY_BE_TYPED.fullmatch(each) or meaning(each, "truth") is not None for each in texts
        )
        if may_be_typed and not all(map(_SURVIVES_TYPING.fullmatch, texts)):
            # Once '01' and '1' are numbers, nothing tells them apart.
            return f"{typed} AND {self._text} IS NOT NULL"
        return None

    def tests(self, condition: Condition) -> list[str]:
        """What must all be true for a condition that no gap meets."""
        if self.known.kind in ORDERED:
            ends = [(">=", condition.low), ("<", condition.high)]
            tests = [f"{self._read} {sign} {self._value(end)}" for sign, end in ends if math.isfinite(end)]
            return tests or [f"{self._read} IS NOT NULL"]
        if not condition.listed:
            return [self._is_no_gap if condition.others else "1 = 0"]
        listed = self._categories(condition.listed)
        if not condition.others:
            return [f"{self._read} IN {listed}"]
        if self.known.form == "number":  # a text that is no number is another category
            return [self._is_no_gap, f"({self._read} NOT IN {listed} OR {self._read} IS NULL)"]
        return [self._is_no_gap, f"{self._read} NOT IN {listed}"]

    def _value(self, threshold: float) -> str:
        kind = self.known.kind
        if kind in ("date", "instant"):
            return self.sql.time_value(threshold, zoned=kind == "instant")
        if kind == "duration":
            return self.sql.duration_value(threshold)
        return self.sql.number_value(boundary(threshold, kind))

    def _categories(self, texts: frozenset[str]) -> str:
        """A list of some categories, in every spelling that the reader can give them."""
        form = self.known.form
        if form == "number":
            return f"({', '.join(map(self.sql.number_value, sorted(map(float, texts))))})"
        if form == "truth":
            return self.sql.text_values(each for text in texts for each in TRUTHS[bool(meaning(text, form))])
        if form == "clock":
            clocks = {str(meaning(text, form)) for text in texts}
            short = {clock.removesuffix(":00") for clock in clocks}
            return self.sql.text_values({*clocks, *short, *(f"{clock}.000000" for clock in clocks)})
        return self.sql.text_values(texts)
