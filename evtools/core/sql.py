"""SQL for a user's own database: names, values, and cells read as evtools reads them.

An engine may have loaded a column as text or given it a type, so each reader here is right for both.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from evtools.core import display
from evtools.core.cells import BLANKS
from evtools.core.errors import InputError, quoted, say

#: Its SQL casts to TEXT, a type unknown to the engines that would take "name" for a text: there it fails.
DEFAULT_DIALECT = "duckdb"

#: What programs write for a missing value, and an engine may load as a text.
GAP_SPELLINGS = ("#N/A", ".", "<NA>", "N/A", "NA", "NULL", "NaN", "NaT", "None", "\\N", "n/a", "nan", "null")

_EXAMPLES = "duckdb, sqlite, spark, postgres, bigquery or snowflake"
#: Editors and shells change control characters, and Spark expands ${name} even inside quotes.
_UNSAFE_IN_QUOTES = re.compile(r"([\x00-\x1f]|\$(?=\{))")


class WrittenColumn(NamedTuple):
    """A column's name, and what is peculiar about its cells."""

    name: str
    #: Its own spellings of a gap.
    gaps: tuple[str, ...] = ()
    #: The replacements, in order, that turn a number such as "1.200,50 €" into a plain one.
    replacements: tuple[tuple[str, str], ...] = ()


class SqlWriter:
    """Pieces of SQL in one of sqlglot's dialects. This class serves those that have none of their own."""

    #: The type of a time without a zone.
    _local_time = "TIMESTAMP"

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect

    def name(self, column: WrittenColumn) -> str:
        from sqlglot import exp

        return self._write(exp.column(column.name, quoted=True))

    def text_value(self, text: str) -> str:
        from sqlglot import exp

        value = None
        for piece in filter(None, _UNSAFE_IN_QUOTES.split(text)):
            part: exp.Expression = exp.Literal.string(piece)
            if piece < " " and len(piece) == 1:
                part = exp.Chr(expressions=[exp.Literal.number(ord(piece))])
            elif self.dialect == "tsql":
                part = exp.National(this=piece)
            value = part if value is None else exp.DPipe(this=value, expression=part)
        return self._write(exp.Literal.string("") if value is None else value)

    def text_values(self, texts: Iterable[str]) -> str:
        return f"({', '.join(map(self.text_value, sorted(set(texts))))})"

    def number_value(self, value: float) -> str:
        """With an exponent, an engine reads a double, and not a decimal that it may round differently."""
        text = display.exact(value)
        return text if "e" in text or value.is_integer() else f"{text}e0"

    def time_value(self, microseconds: float, zoned: bool) -> str:
        if zoned:
            return self._cast(f"'{time_text(microseconds)}+00:00'", "TIMESTAMPTZ")
        return self._cast(f"'{time_text(microseconds)}'", self._local_time)

    def duration_value(self, microseconds: float) -> str:
        from sqlglot import exp

        amount = exp.Literal.string(int(microseconds))
        return self._write(exp.Interval(this=amount, unit=exp.var("MICROSECOND")))

    def text(self, column: WrittenColumn) -> str:
        """The cell as a text without the spaces around it; NULL if that leaves nothing."""
        return f"NULLIF({self._trimmed(column)}, '')"

    def number(self, column: WrittenColumn) -> str:
        """The cell as a double; NULL for a gap or NaN."""
        return self._cast(self._unless_gap(column, self._plain_number(column, self.name(column))), "DOUBLE")

    def time(self, column: WrittenColumn, zoned: bool) -> str:
        """The cell as something to compare with a `time_value`; NULL for a gap."""
        cell = self._unless_gap(column, self.name(column))
        return self._cast(cell, "TIMESTAMPTZ" if zoned else self._local_time)

    def duration(self, column: WrittenColumn) -> str:
        return self.name(column)

    def clock(self, column: WrittenColumn) -> str:
        """A time of day as a text that starts with its hours and minutes."""
        return self.text(column)

    def is_unreadable(self, column: WrittenColumn, read: str) -> str | None:
        """Whether a cell is no gap and yet is ``read`` as NULL; None where such a cell raises an error."""
        return None

    def is_typed(self, column: WrittenColumn) -> str | None:
        """Whether the engine holds the cell as something other than a text; None if SQL cannot ask that."""
        return None

    def require_distinct(self, name: str, names: Sequence[str]) -> None:
        """Refuse a name that the engine would take for that of another column."""
        from sqlglot import Dialect, exp

        def normalized(each: str) -> str:
            identifier = exp.to_identifier(each, quoted=True)
            return Dialect.get_or_raise(self.dialect).normalize_identifier(identifier).name

        for other in names:
            if other != name and other.lower() == name.lower() and normalized(other) == normalized(name):
                raise InputError(
                    f"In {self.dialect}, the columns {quoted(name)} and {quoted(other)} have the same name, "
                    f"since it ignores letter case. Rename one of them."
                )

    def _write(self, expression: Any) -> str:
        from sqlglot import ErrorLevel, UnsupportedError

        try:
            return str(expression.sql(self.dialect, unsupported_level=ErrorLevel.RAISE))
        except UnsupportedError as error:
            raise InputError(f"This cannot be written in SQL for {self.dialect}: {error}.") from None

    def _cast(self, sql: str, to: str) -> str:
        from sqlglot import exp

        return self._write(exp.Cast(this=exp.Var(this=sql), to=exp.DataType.build(to)))

    def _as_text(self, column: WrittenColumn) -> str:
        return self._cast(self.name(column), "NVARCHAR(MAX)" if self.dialect == "tsql" else "TEXT")

    def _trimmed(self, column: WrittenColumn) -> str:
        return f"TRIM({self._as_text(column)})"

    def _is_no_gap(self, column: WrittenColumn) -> str:
        return f"{self.text(column)} NOT IN {self.text_values([*GAP_SPELLINGS, *column.gaps])}"

    def _unless_gap(self, column: WrittenColumn, sql: str) -> str:
        return f"CASE WHEN {self._is_no_gap(column)} THEN {sql} END"

    def _plain_number(self, column: WrittenColumn, otherwise: str) -> str:
        """The cell without its currency and grouping, if it has any."""
        if not column.replacements:
            return otherwise
        plain = text = self._trimmed(column)
        for old, new in column.replacements:
            plain = f"REPLACE({plain}, {self.text_value(old)}, {self.text_value(new)})"
        if "." not in dict(column.replacements):
            return plain
        # Once the engine has made a number of 1.200,5, its point is a decimal one.
        typed = self.is_typed(column)
        if typed is None:
            raise InputError(
                f"{quoted(column.name)} has points between its thousands, which SQL for {self.dialect} "
                f"cannot tell from decimal points. Save its numbers without them."
            )
        if "," not in dict(column.replacements):
            # The file has only whole numbers, so an engine that shows a point may have taken 1.200 for 1.2.
            text = f"REPLACE({text}, '.', ' misread ')"
        return f"CASE WHEN {typed} THEN {text} ELSE {plain} END"


class _Postgres(SqlWriter):
    def number(self, column: WrittenColumn) -> str:
        plain = self._plain_number(column, self._trimmed(column))
        return self._cast(self._unless_gap(column, plain), "DOUBLE")

    def is_typed(self, column: WrittenColumn) -> str:
        return f"CAST(PG_TYPEOF({self.name(column)}) AS TEXT) ~ '^(bool|date|time|numeric|real|double)|int'"

    def _trimmed(self, column: WrittenColumn) -> str:
        return f"BTRIM({self._as_text(column)}, E'{_escaped(BLANKS)}')"


class _NullIfUnreadable(SqlWriter):
    """An engine that turns a cell that it cannot read into NULL."""

    def is_unreadable(self, column: WrittenColumn, read: str) -> str:
        return f"{read} IS NULL AND {self._is_no_gap(column)}"


class _DuckDB(_NullIfUnreadable):
    def number(self, column: WrittenColumn) -> str:
        # By way of its text, a single-precision 0.7 is 0.7, and not 0.699999988.
        # This TRIM takes spaces of every width, and the cast takes tabs and line ends.
        plain = self._plain_number(column, f"TRIM({self._as_text(column)})")
        return f"NULLIF(TRY_CAST({plain} AS DOUBLE), 'NaN')"

    def time(self, column: WrittenColumn, zoned: bool) -> str:
        return f"TRY_CAST({self._trimmed(column)} AS {'TIMESTAMPTZ' if zoned else 'TIMESTAMP'})"

    def duration(self, column: WrittenColumn) -> str:
        return f"TRY_CAST({self._trimmed(column)} AS INTERVAL)"

    def is_typed(self, column: WrittenColumn) -> str:
        return f"TYPEOF({self.name(column)}) NOT SIMILAR TO '(?s)VARCHAR|ENUM.*'"

    def _trimmed(self, column: WrittenColumn) -> str:
        blanks = BLANKS.encode().decode("latin-1").encode("unicode_escape").decode()  # as UTF-8's bytes
        return f"TRIM({self._as_text(column)}, E'{blanks}')"

    def _as_text(self, column: WrittenColumn) -> str:
        # Without TRY, DuckDB takes short cuts by a Parquet file's statistics, which leave NaN out.
        return f"TRY({super()._as_text(column)})"


class _Spark(_NullIfUnreadable):
    _local_time = "TIMESTAMPNTZ"

    def number(self, column: WrittenColumn) -> str:
        return f"NULLIF(TRY_CAST({self._plain_number(column, self._trimmed(column))} AS DOUBLE), 'NaN')"

    def time(self, column: WrittenColumn, zoned: bool) -> str:
        if zoned:  # its text would have no offset, and so be ambiguous when the clocks go back
            return f"TRY_CAST({self.name(column)} AS TIMESTAMP)"
        return f"TRY_CAST({self._trimmed(column)} AS TIMESTAMP_NTZ)"

    def duration(self, column: WrittenColumn) -> str:
        return f"TRY_CAST({self.name(column)} AS INTERVAL DAY TO SECOND)"

    def clock(self, column: WrittenColumn) -> str:
        # Spark reads a time of day as that time today.
        return f"REGEXP_REPLACE({self.text(column)}, '^[0-9]+-[0-9]+-[0-9]+ ', '')"

    def is_typed(self, column: WrittenColumn) -> str:
        return f"TYPEOF({self.name(column)}) NOT RLIKE '^(string|varchar|char)'"

    def _trimmed(self, column: WrittenColumn) -> str:
        return f"BTRIM({self._as_text(column)}, '{_escaped(BLANKS)}')"


class _SQLite(_NullIfUnreadable):
    """It has no type for times, so they are compared as texts in one form."""

    def name(self, column: WrittenColumn) -> str:
        # In double quotes, the name of a column that is not there would pass for a text.
        return SqlWriter("mysql").name(column)

    def time_value(self, microseconds: float, zoned: bool) -> str:
        # Without its trailing zeros, it sorts no later than any other spelling of the same time.
        text = time_text(microseconds)
        return self.text_value(text.rstrip("0") if "." in text else re.sub(r"( 00)?(:00)*$", "", text))

    def number(self, column: WrittenColumn) -> str:
        # A cast alone would make 0 of any text. The comparison holds only for a well-formed number.
        cell = self._plain_number(column, self.name(column))
        name = self.name(column)
        infinite = f"WHEN {name} LIKE 'inf%' THEN 9e999 WHEN {name} LIKE '-inf%' THEN -9e999"
        return f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL) {infinite} END"

    def time(self, column: WrittenColumn, zoned: bool) -> str:
        text = self._trimmed(column)
        if not zoned:
            return f"CASE WHEN {text} GLOB '[0-9][0-9][0-9][0-9]-??-??*' THEN REPLACE({text}, 'T', ' ') END"
        # DATETIME would round the fraction of a second, and takes an offset only in the form +05:30.
        seconds, tail = f"SUBSTR({text}, 1, 19)", f"SUBSTR({text}, 20)"
        offset = f"LTRIM({tail}, '.0123456789')"
        with_colon = f"SUBSTR({offset}, 1, 3) || ':' || SUBSTR({offset} || '00', 4, 2)"
        fraction = f"SUBSTR({text}, 20, LENGTH({tail}) - LENGTH({offset}))"
        return f"COALESCE(DATETIME({seconds} || {offset}), DATETIME({seconds} || {with_colon})) || {fraction}"

    def duration(self, column: WrittenColumn) -> str:
        raise InputError(
            f"SQLite has no durations. Turn {quoted(column.name)} into a number, such as of days."
        )

    def is_typed(self, column: WrittenColumn) -> str:
        return f"TYPEOF({self.name(column)}) <> 'text'"

    def _trimmed(self, column: WrittenColumn) -> str:
        return f"TRIM({self.name(column)}, CHAR({', '.join(str(ord(each)) for each in BLANKS)}))"


_WRITERS = {
    "duckdb": _DuckDB,
    "sqlite": _SQLite,
    "spark": _Spark,
    "databricks": _Spark,
    "postgres": _Postgres,
}


def sql_writer(dialect: object) -> SqlWriter:
    """The writer for a dialect, by sqlglot's name for it."""
    from sqlglot import Dialect

    name = dialect.strip().lower() if isinstance(dialect, str) else ""
    name = {"postgresql": "postgres", "mssql": "tsql"}.get(name, name)
    if not name.isalnum() or Dialect.get(name) is None:
        raise InputError(
            f"{say().setting('dialect', dialect)} is no dialect of SQL that sqlglot knows. "
            f"Name the engine that will run it, such as {_EXAMPLES}."
        )
    return _WRITERS.get(name, SqlWriter)(name)


def time_text(microseconds: float) -> str:
    """A time since 1970, written year first.

    >>> time_text(86_400e6), time_text(1.5e6)
    ('1970-01-02 00:00:00', '1970-01-01 00:00:01.500000')
    """
    return str(np.datetime64(int(microseconds), "us")).replace("T", " ").removesuffix(".000000")


def _escaped(text: str) -> str:
    return "".join(each if each == " " else f"\\u{ord(each):04x}" for each in text)
