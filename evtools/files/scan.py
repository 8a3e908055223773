"""Fetch columns through DuckDB, into memory or into a scratch Parquet file.

A `ColumnPlan` is SQL that reads the cells that are written like a column's first ones. Only the cells that it
leaves become Python strings, in a second pass, so a clean file costs one scan.
"""

import glob
import math
import re
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from evtools.core.arrays import EXACT_INTEGERS, Floats, Mask
from evtools.core.cells import BLANKS
from evtools.core.errors import beyond_sums
from evtools.core.progress import is_watched, working
from evtools.files.grid import AS_WRITTEN, Kind, RawColumn
from evtools.files.notation import HUNDREDTHS, MARKS, Notation, UnreadableError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


#: In a file sorted by its outcome, the first rows show only one of these.
_USUAL_LABELS = ("0", "1", "no", "yes", "No", "Yes", "false", "true", "False", "True", "FALSE", "TRUE")
_MOST_KNOWN = 40

#: The one cell that DuckDB may take for a null, since it insists on having one. No real file holds it.
NULL = "\x01"


#: The search for shared parts among so many expressions takes the square of their number, and finds none.
_MANY_COLUMNS = 100

#: The distinct cells of a large table's column that Python will look at.
_MOST_LEFT = 1_000_000


class EngineError(Exception):
    """DuckDB's first line on why it stopped."""


def literal(text: str) -> str:
    """Text as SQL."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """A column's name as SQL."""
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """A path as SQL, in a form that DuckDB cannot take for a pattern or an address."""
    return literal(glob.escape(str(path.absolute())))


def connect() -> "DuckDBPyConnection":
    """A connection that downloads nothing, and tells how far a query has got."""
    import duckdb

    engine = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    engine.execute(f"SET enable_progress_bar={is_watched()}; SET enable_progress_bar_print=false")
    return engine


@contextmanager
def running(engine: "DuckDBPyConnection", what: str) -> Iterator[None]:
    """Announce the queries in the block, and turn their failure into an `EngineError`."""
    import duckdb

    def done() -> float:
        with suppress(duckdb.Error):  # closed in the meantime
            return engine.query_progress() / 100
        return -1.0

    try:
        with working(what, done):
            yield
    except duckdb.Error as error:
        raise EngineError(str(error).partition("\n")[0][:200]) from None
    except RuntimeError as error:
        # That is how DuckDB reports Ctrl-C.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def stripped(text: str) -> str:
    """SQL for a text without the blanks around it."""
    # Trimming a set of characters is slow, and few cells need it.
    padded = f"{text} < '!' OR {text} > '~' OR right({text}, 1) NOT BETWEEN '!' AND '~'"
    return (
        f"CASE WHEN {padded} THEN trim({text}, {literal(BLANKS)}) ELSE coalesce({text}, {literal(NULL)}) END"
    )


class ColumnPlan(NamedTuple):
    """How to fetch one column."""

    #: The cell as text, in SQL.
    text: str
    #: Its number or its label's code; NULL if the cell is left as text. None if all are.
    value: str | None = None
    known: Sequence[str] = ()
    coded: bool = False

    @property
    def column(self) -> str:
        """The SQL to select. A cell that is left gives -1 among labels, and NaN among numbers."""
        left = "-1::TINYINT" if self.coded else "'nan'::FLOAT"
        return f"coalesce({self.value}, {left})" if self.value else stripped(self.text)

    @property
    def is_left(self) -> str:
        """SQL for whether a cell is left as text, as any that may be infinite, missing or rounded is."""
        return f"{self.column} < 0" if self.coded else f"NOT abs({self.column}) < {EXACT_INTEGERS}"

    def left(self, column: Any) -> Mask | None:
        """Where `is_left` holds in a fetched column; None if nowhere."""
        if self.value is None or not len(column):
            return None
        if self.coded:
            return column < 0 if column.min() < 0 else None
        fine = -EXACT_INTEGERS < column.min() <= column.max() < EXACT_INTEGERS
        return None if fine else ~(np.abs(column) < EXACT_INTEGERS)


def plan(text: str, kind: Kind, head: Sequence[str], signs: Container[str] = "_+") -> ColumnPlan:
    """The plan for a column of text whose first cells are ``head``, and that may hold these ``signs``."""
    if kind == "label":
        known = [label for label in dict.fromkeys([*head, *_USUAL_LABELS]) if label.isprintable()]
        known = [label for label in known if label.strip()][:_MOST_KNOWN]
        cases = " ".join(f"WHEN {literal(label)} THEN {code}::TINYINT" for code, label in enumerate(known))
        return ColumnPlan(text, f"CASE {text} {cases} END", [label.strip() for label in known], coded=True)
    if kind in AS_WRITTEN:
        return ColumnPlan(text)
    return _plan_numbers(text, kind, [cell.strip() for cell in head], signs)


def _plan_numbers(text: str, kind: Kind, head: list[str], signs: Container[str]) -> ColumnPlan:
    try:
        notation = Notation(head)
        notation.values(notation.mark or ".")  # a cell that is too large must not become the example
    except UnreadableError:
        return ColumnPlan(text)
    shapes = [shape for shape in notation.shapes if not math.isnan(shape.sign)]
    if not notation.examples or (kind == "any" and any(shape.identifier for shape in shapes)):
        return ColumnPlan(text)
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
        unwanted = [each for each in ("_", "+-") if each[0] in signs]
        if notation.mark != ".":
            unwanted.append(".")
        plain = " AND ".join(["true", *(f"NOT contains({text}, '{each}')" for each in unwanted)])
    pointed = f"replace({text}, ',', '.')" if notation.mark == "," else text
    return ColumnPlan(text, f"CASE WHEN {plain} THEN TRY_CAST({pointed} AS DOUBLE) END", notation.examples)


def _plan_decorated(text: str, notation: Notation) -> ColumnPlan:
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
        return ColumnPlan(text)
    number = text
    for extra in sorted(extras):
        number = f"replace({number}, {literal(extra)}, '')"
    if notation.mark == ",":
        number = f"replace({number}, ',', '.')"
    if notation.unit in HUNDREDTHS:
        number += " || 'e-2'"
    matches = f"regexp_full_match({text}, ' *(?:{'|'.join(sorted(patterns))}) *')"
    return ColumnPlan(text, f"CASE WHEN {matches} THEN TRY_CAST({number} AS DOUBLE) END", notation.examples)


Scanner: TypeAlias = Callable[["DuckDBPyConnection", str, Sequence[ColumnPlan], str | None], list[RawColumn]]


def scan(
    engine: "DuckDBPyConnection", source: str, plans: Sequence[ColumnPlan], row: str | None
) -> list[RawColumn]:
    """Fetch the planned columns from a table expression, less the rows whose text ``row`` is blank."""
    count = len(plans)
    if count > _MANY_COLUMNS:
        engine.execute("SET disabled_optimizers='common_subexpressions'")
    if row is not None and not any(each.value for each in plans):
        # An empty row shows up as a cell left over, so some column must be able to leave one.
        filled = f"CASE WHEN {stripped(plans[0].text)} <> '' THEN 0::TINYINT END"
        plans = [*plans, ColumnPlan("''", filled, coded=True)]
    columns = _query(engine, [each.column for each in plans], source)
    left = {
        place: mask for place, each in enumerate(plans) if (mask := each.left(columns[place])) is not None
    }

    texts = {}
    if left:
        blank = "false" if row is None else f"{stripped(row)} = ''"
        odd = " OR ".join(plans[place].is_left for place in left)
        empty, *found = _query(
            engine, [blank, *(stripped(plans[place].text) for place in left)], f"{source} WHERE {odd}"
        )
        rows = np.flatnonzero(np.logical_or.reduce(list(left.values())))
        texts = {place: each[left[place][rows] & ~empty] for place, each in zip(left, found, strict=True)}
        if empty.any():
            columns = [np.delete(column, rows[empty]) for column in columns]
            left = {place: np.delete(mask, rows[empty]) for place, mask in left.items()}

    def cells(place: int) -> RawColumn:
        if plans[place].value is None:
            return RawColumn(None, None, columns[place])
        rows = np.flatnonzero(left.get(place, ()))
        return RawColumn(columns[place], rows, texts.get(place, np.empty(0, object)), plans[place].known)

    return [cells(place) for place in range(count)]


def _query(engine: "DuckDBPyConnection", expressions: Sequence[str], source: str) -> list[Any]:
    named = ", ".join(f"{expression} AS v{place}" for place, expression in enumerate(expressions))
    return list(engine.sql(f"SELECT {named} FROM {source}").fetchnumpy().values())


class ScratchParquet:
    """Does what `scan` does, but into a scratch file, so that Python sees each distinct cell only once.

    In the file, ``v0``, ``v1``, ... are the values, and ``t0``, ``t1``, ... the texts that the plans leave.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.source = (
            f"read_parquet({file_literal(self._path)}, file_row_number=true, hive_partitioning=false)"
        )

    def __call__(
        self, engine: "DuckDBPyConnection", source: str, plans: Sequence[ColumnPlan], row: str | None
    ) -> list[RawColumn]:
        inner, outer = [], []
        for place, each in enumerate(plans):
            kept = ColumnPlan(f"t{place}", f"v{place}")
            inner.append(f"{each.text} AS t{place}")
            if each.coded or each.value is None:
                outer.append(f"NULL::DOUBLE AS v{place}, {stripped(kept.text)} AS t{place}")
            else:
                inner.append(f"{each.column} AS v{place}")
                outer.append(f"v{place}, CASE WHEN {kept.is_left} THEN {stripped(kept.text)} END AS t{place}")
        first = plans[0].text
        filled = (
            "true"
            if row is None
            else f"CASE WHEN {first} BETWEEN '!' AND '~' THEN true ELSE {stripped(row)} <> '' END"
        )
        ((size,),) = engine.execute(
            f"COPY (SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM {source} WHERE {filled})) "
            f"TO {literal(str(self._path))} (FORMAT parquet, COMPRESSION uncompressed)"
        ).fetchall()
        return [self._left(engine, place, each, size) for place, each in enumerate(plans)]

    def _left(self, engine: "DuckDBPyConnection", place: int, plan: ColumnPlan, size: int) -> RawColumn:
        if plan.coded:
            return RawColumn(None, None, np.empty(0, object), size=size)
        left = f"FROM {self.source} WHERE t{place} IS NOT NULL"
        if engine.sql(f"SELECT approx_count_distinct(t{place}) {left}").fetchall()[0][0] > _MOST_LEFT:
            raise beyond_sums(f"A column with over {_MOST_LEFT:,} numbers unlike those in its first rows")
        query = f"SELECT t{place}, min(file_row_number) AS first {left} GROUP BY ALL ORDER BY first"
        texts, rows = engine.sql(query).fetchnumpy().values()
        return RawColumn(None, np.asarray(rows), np.asarray(texts), plan.known, size)

    def join_numbers(self, engine: "DuckDBPyConnection", place: int, cells: RawColumn, values: Floats) -> str:
        """Join to the ``source`` the numbers that a column's texts stand for, and give the column's SQL."""
        known = ~np.isnan(values)
        if not known.any():
            return f"CASE WHEN t{place} IS NULL THEN v{place} END" if len(values) else f"v{place}"
        name = self._path.name + str(place)
        engine.register(name, {f"text{place}": cells.texts[known], f"number{place}": values[known]})
        self.source += f' LEFT JOIN "{name}" ON t{place} = text{place}'
        return f"CASE WHEN t{place} IS NULL THEN v{place} ELSE cast_to_type(number{place}, v{place}) END"
