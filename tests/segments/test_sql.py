"""A tree's SQL puts every row where the tree does, in each engine, however it has loaded the file."""

import csv
import datetime as dt
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

import evtools as ev
from tests.cli.running import as_json, run

LOADS = [(engine, typed) for engine in ("duckdb", "sqlite", "spark") for typed in (False, True)]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def query(request):
    """Runs expressions over a file, and returns a list of values for each."""

    def over(path, engine, expressions, typed=True, delimiter=","):
        path, select = str(Path(path).resolve()), f"SELECT {', '.join(expressions)} FROM t"
        if engine == "spark":
            rows = _spark(request.getfixturevalue("spark"), path, select, typed, delimiter)
        else:
            rows = (_duckdb if engine == "duckdb" else _sqlite)(path, select, typed, delimiter)
        return [list(column) for column in zip(*rows, strict=True)]

    return over


def _duckdb(path, select, typed, delimiter):
    with duckdb.connect() as engine:
        engine.execute("SET TimeZone = 'America/Denver'")
        if path.endswith(".parquet"):
            engine.read_parquet(path).create_view("t")
        else:
            mark = {"decimal": ","} if delimiter == ";" else {}
            layout = {"header": True, "sep": delimiter, "quotechar": '"', "escapechar": '"'}
            engine.read_csv(path, all_varchar=not typed, **layout, **mark).create_view("t")
        return engine.execute(select).fetchall()


def _sqlite(path, select, typed, delimiter):
    with closing(sqlite3.connect(":memory:")) as engine:
        if path.endswith(".parquet"):
            pd.read_parquet(path).to_sql("t", engine)
        elif typed:
            pd.read_csv(path, sep=delimiter, decimal="," if delimiter == ";" else ".").to_sql("t", engine)
        else:  # as the shell's .import does
            pd.read_csv(path, sep=delimiter, dtype=str, na_filter=False).to_sql("t", engine)
        return engine.execute(select).fetchall()


def _spark(spark, path, select, typed, delimiter):
    if path.endswith(".parquet"):
        table = spark.read.parquet(path)
    else:
        table = spark.read.csv(
            path, header=True, sep=delimiter, inferSchema=typed, escape='"', multiLine=True
        )
    table.createOrReplaceTempView("t")
    return spark.sql(select).collect()


def write_csv(columns, delimiter=","):
    with Path("in.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([list(columns), *zip(*columns.values(), strict=True)])


#: Each column's cells, in groups that mean the same. The groups' rates rise.
CELLS = {
    "padded": [["gold", "gold  ", " gold", "\tgold\xa0"], ["", " ", "#N/A"], ["Gold"], ["NA?"], ["silver "]],
    'it\'s a "name" `x` \\': [
        ["it's"],
        ['a"b'],
        ["back\\"],
        ["\\n"],
        ["'); DROP TABLE t; --"],
        ["${env:HOME}"],
    ],
    "select": [["2", " 2 ", "2.0"], ["9"], ["10"], ["100", "1e+2"], ["", "NA", "NaN", "#DIV/0!"]],
    "ratio": [["-inf"], ["-0.5"], ["0.1"], ["inf"], ["", "nan"]],
    "code": [["007"], ["010"], [""], ["120"]],
    "Flag": [["True", " True"], [""], ["False"]],
    "answer": [["yes"], ["no"], [""]],
    "day": [["2023-12-31"], ["2024-01-01"], ["2024-01-02"], [""]],
    "moment": [
        ["2024-01-01 23:59:59.999999"],
        ["2024-01-02 00:00:00", "2024-01-02T00:00:00"],
        ["2024-01-02T00:00:00.25"],
        ["2024-01-02 10:00:00"],
    ],
    "instant": [
        ["2024-01-02T03:00:00+05:30", "2024-01-01T21:30:00Z"],
        ["2024-01-01 23:59:59.9999+00"],
        ["2024-01-01T19:00:00-05:00"],
        ["2024-01-02T00:00:00.5Z"],
        [""],
    ],
    "price": [["($95.50)"], ["$0.50"], ["$950.00"], ["$1,200.50"], ["N/A"]],
    "share": [["0.5%"], ["7%"], ["12.5%", "12.5 %"]],
}
EUROPEAN = {
    "plain": [["0,5"], ["2"], ["10,25"], [""]],
    "grouped": [["1,5"], ["950,25"], ["1.200,50"], ["12.000,00"]],
    "priced": [["1,50 €"], ["950 €"], ["1.200 €"]],
}


def sql_for_each_column(cells, dialect, delimiter):
    """Write a file with a label for each column, and return the command's SQL and each row's group."""
    rows, columns, groups = np.arange(1200), {}, []
    for place, (name, spellings) in enumerate(cells.items()):
        group, turn = rows % len(spellings), rows // len(spellings)
        columns[name] = [spellings[g][t % len(spellings[g])] for g, t in zip(group, turn, strict=True)]
        columns[f"y{place}"] = (turn % 7 <= group).astype(int)
        groups.append(group)
    write_csv(columns, delimiter)
    command = f"segment in.csv --min-leaf 1 --dialect {dialect}"
    answers = [
        as_json(f"{command} --label y{place} --attribute {shlex.quote(name)}")
        for place, name in enumerate(cells)
    ]
    return answers, groups


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "spark"])
@pytest.mark.parametrize(("cells", "delimiter"), [(CELLS, ","), (EUROPEAN, ";")], ids=["plain", "european"])
def test_the_commands_sql_is_right_on_the_very_file(query, engine, cells, delimiter):
    answers, groups = sql_for_each_column(cells, engine, delimiter)
    for typed in (False, True):
        found = query("in.csv", engine, [answer["sql"] for answer in answers], typed, delimiter)
        for name, answer, group, chances in zip(cells, answers, groups, found, strict=True):
            rising = sorted(rule["probability"] for rule in answer["rules"])
            assert len(rising) == len(cells[name]), name
            assert chances == pytest.approx([rising[each] for each in group], abs=1e-15), (name, typed)


DAY = dt.datetime(2024, 3, 31)
#: The values to grow on, and further ones that the tree has not seen.
VALUES = {
    "text": (["a", "a ", "A", "", None, "é\\", "line\r\nbreak", "None", "50%"], ["new", "NA"]),
    "digits": (["01", "2", "10", None], ["1", "3", "x", "NULL"]),
    "double": ([0.1, 0.3, 0.1 + 0.2, -1e-9, 1e20, np.inf, -np.inf, np.nan], [0.2, None]),
    "single": ([0.1, 0.6, 0.8, 16777216, 16777218, 33554448, 33554452, np.nan], [0.7, 0.3, 0.5]),
    "whole": ([20240100, 20240101, -3], [None]),
    "long": ([2**60, 2**60 + 1, 2**60 + 2], [5]),
    "flag": ([True, False, None], []),
    "day": ([DAY.date() + dt.timedelta(days) for days in range(4)], [None]),
    "when": ([None, *(DAY + dt.timedelta(hours=hours) for hours in (0, 1e-7, 0.5, 7.3, 24))], []),
    "zoned": (
        [(DAY + dt.timedelta(hours=hours)).replace(tzinfo=dt.UTC) for hours in (0, 1e-7, 1, 30)],
        [None],
    ),
}


def drawn(seed, unseen=False):
    """A column of every kind, and a target that is pure noise."""
    rng, columns = np.random.default_rng(seed), {}
    for name, (seen, others) in VALUES.items():
        values = seen + others if unseen else seen
        columns[name] = [values[place] for place in rng.integers(len(values), size=150)]
    columns["y"] = np.append([1, 0], rng.random(148) < 0.4)
    return pl.DataFrame(columns, schema_overrides={"single": pl.Float32}, strict=False)


def assert_agrees(query, engine, seed, leaves):
    rows = drawn(seed + 1, unseen=True)
    rows.write_parquet("new.parquet")
    rows.write_csv("new.csv")
    # One tree on all attributes may not ask about each, so each has a tree of its own too.
    trees = [
        ev.segment(drawn(seed), "y", attributes=names, max_depth=8, max_leaves=leaves, min_leaf=1)
        for names in (list(VALUES), *VALUES)
    ]
    expressions = [tree.sql("segment", dialect=engine) for tree in trees]
    expected = [tree.assign(rows).tolist() for tree in trees]
    assert query("new.parquet", engine, expressions) == expected
    assert query("new.csv", engine, expressions, typed=False) == expected


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_sql_equals_the_trees_own_assignment_also_on_unseen_values_and_gaps(query, engine):
    @settings(max_examples=10)
    @given(st.integers(0, 10**6))
    def check(seed):
        assert_agrees(query, engine, seed, leaves=30)

    check()


def test_so_it_does_in_spark(query):
    assert_agrees(query, "spark", seed=0, leaves=8)


@settings(max_examples=60)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=6),
    st.lists(st.text(st.sampled_from("aA1.e'\"\\%_$ {}\t\r\n\0é"), max_size=4), min_size=2, max_size=6),
)
def test_any_name_and_any_text_stay_what_they_are(name, texts):
    cells = [text for text in texts for _ in range(6)]
    outcomes = [row % 6 <= row // 6 % 5 for row in range(len(cells))]
    tree = ev.segment({name: cells}, outcomes, min_leaf=1)
    column = '"' + name.replace('"', '""') + '"'
    for dialect, engine in (("duckdb", duckdb.connect()), ("sqlite", sqlite3.connect(":memory:"))):
        with closing(engine):
            engine.execute(f"CREATE TABLE t ({column} TEXT)")
            engine.executemany("INSERT INTO t VALUES (?)", [(text,) for text in texts])
            found = engine.execute(f"SELECT {tree.sql('segment', dialect=dialect)} FROM t").fetchall()
        assert [number for (number,) in found] == tree.assign({name: texts}).tolist()


def tree_of(values):
    """A tree with a segment for each of two values: 1 for the first, and 2 for the second."""
    return ev.segment({"c": values * 20}, [1, 0] * 20)


@pytest.mark.parametrize(
    "values", [["a", "b"], [1, 2], [1.5, np.nan], [True, False], ["01", "02"], [DAY, DAY + dt.timedelta(1)]]
)
def test_the_default_dialect_is_right_in_duckdb_and_is_never_silently_wrong_elsewhere(query, values):
    from pyspark.errors import ParseException

    pl.DataFrame({"c": values}).write_parquet("t.parquet")
    sql = [tree_of(values).sql("segment")]
    assert query("t.parquet", "duckdb", sql) == [[1, 2]]
    with pytest.raises(sqlite3.OperationalError):
        query("t.parquet", "sqlite", sql)
    with pytest.raises(ParseException):
        query("t.parquet", "spark", sql)


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "spark"])
def test_a_cell_that_cannot_be_placed_gets_no_segment(query, engine):
    write_csv({"c": ["1", "2", "NA", "$1", "12 months"]})
    assert query("in.csv", engine, [tree_of([1, 2]).sql("segment", dialect=engine)]) == [
        [1, 2, 1, None, None]
    ]
    write_csv({"c": ["1.0", "1"]})
    sql = [tree_of(["1.0", "1"]).sql("segment", dialect=engine)]
    assert query("in.csv", engine, sql, typed=False) == [[1, 2]]
    assert query("in.csv", engine, sql, typed=True) == [[None, None]]


@pytest.mark.parametrize(("engine", "typed"), LOADS)
def test_times_of_day(query, engine, typed):
    write_csv({"c": ["09:00", "17:30"]})
    assert query("in.csv", engine, [tree_of(["09:00", "17:30"]).sql("segment", dialect=engine)], typed) == [
        [1, 2]
    ]


def test_durations(spark):
    waits = [dt.timedelta(days=400, microseconds=1), dt.timedelta(days=400, microseconds=2)]
    tree = tree_of(waits)
    found = spark.createDataFrame([(wait,) for wait in waits], ["c"]).selectExpr(
        tree.sql("segment", dialect="spark")
    )
    assert [number for (number,) in found.collect()] == [1, 2]
    with pytest.raises(ev.InputError, match="SQLite has no durations"):
        tree.sql(dialect="sqlite")


@pytest.mark.parametrize("engine", ["duckdb", "spark"])
def test_the_command_on_parquet_with_digits_as_text_and_single_precision(query, engine):
    rows = np.arange(600)
    columns = {"digits": np.array(["2", "9", "10"])[rows % 3], "single": np.float32([0.69, 0.7])[rows % 2]}
    group = (rows % 3 == 2) * 2 + rows % 2
    pl.DataFrame(columns | {"y": rows // 6 % 5 <= group}).write_parquet("in.parquet")
    answer = as_json(f"segment in.parquet --label y --max-leaves 4 --min-leaf 1 --dialect {engine}")
    rising = sorted(rule["probability"] for rule in answer["rules"])
    assert query("in.parquet", engine, [answer["sql"]]) == [[rising[each] for each in group]]


def test_sqlite_reports_a_column_that_is_not_there(query):
    write_csv({"other": ["a"]})
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        query("in.csv", "sqlite", [tree_of(["a", "b"]).sql(dialect="sqlite")])


@pytest.mark.parametrize("dialect", ["bigquery", "mysql", "postgres", "snowflake", "trino", "tsql"])
def test_other_dialects_read_the_names_as_columns_and_the_texts_as_texts(dialect):
    name, text = 'it\'s "my" [plan]', "o'brien \\"
    data = {name: [text, "b", "b", "b"] * 20, "age": [1, 1, 2, 1] * 20}
    tree = ev.segment(data, [1, 0, 1, 0] * 20, attributes=list(data))
    parsed = sqlglot.parse_one(tree.sql(dialect=dialect), read=dialect)
    assert {column.name for column in parsed.find_all(sqlglot.exp.Column)} == {name, "age"}
    assert text in {each.name for each in parsed.find_all(sqlglot.exp.Literal, sqlglot.exp.National)}


def test_what_an_engine_cannot_tell_apart_is_refused():
    twins = ev.segment({"plan": ["x"] * 40, "Plan": ["a", "b"] * 20}, [1, 0] * 20)
    with pytest.raises(ev.InputError, match="'Plan' and 'plan' have the same name"):
        twins.sql()
    assert '"Plan"' in twins.sql(dialect="postgres")
    with pytest.raises(ev.InputError, match="differ only in their letter case"):
        tree_of(["a", "A"]).sql(dialect="mysql")
    for dialect in ("excel", "", None):
        with pytest.raises(ev.InputError, match="no dialect of SQL"):
            twins.sql(dialect=dialect)


def test_the_command_saves_no_sql_that_would_misread_its_file():
    write_csv({"c": ["95-", "20"] * 50, "y": [1, 0] * 50})
    result = run("segment in.csv --label y --save-sql a.sql --save-rules a.csv")
    assert (result.exit_code, list(Path().glob("a.*"))) == (2, [])
    assert "SQL cannot read '95-'" in result.stderr
    assert as_json("segment in.csv --label y")["sql"] is None
    assert "--dialect needs --save-sql" in run("segment in.csv --label y --dialect spark").stderr


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_thousands_that_the_engine_took_for_decimals_get_no_answer(query, engine):
    write_csv({"c": ["950", "1.200"] * 50, "y": [1, 0] * 50})
    answer = as_json(f"segment in.csv --label y --decimal , --dialect {engine}")
    chances = [rule["probability"] for rule in answer["rules"]]
    assert query("in.csv", engine, [answer["sql"]], typed=False) == [chances * 50]
    assert query("in.csv", engine, [answer["sql"]], typed=True) == [[None] * 100]
