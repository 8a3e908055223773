"""Workbooks and Parquet."""

import datetime
import io
import zipfile
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import evtools as ev

ROWS = [["id", "won", "p"], ["007", True, 1.234], [8, False, "0,5"], ["NA", True, 2]]
TABLE = {"id": ["007", "8", "NA"], "won": [True, False, True], "p": [1.234, 0.5, 2]}


def workbook(hidden=(), at=(0, 0), **sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows, at[0]):
                for column, cell in enumerate(cells, at[1]):
                    if cell == "#DIV/0!":
                        sheet.write_formula(row, column, "=1/0", None, cell)
                    else:
                        sheet.write(row, column, cell)
            if name in hidden:
                sheet.hide()
    return io.BytesIO(stream.getvalue())


def parquet(**columns):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, row_group_size=1000)
    return io.BytesIO(stream.getvalue())


@pytest.mark.parametrize("columns", [None, list(TABLE)])
def test_a_sheet_may_be_indented_titled_and_have_numbers_as_text(columns):
    book = workbook(at=(2, 1), Data=[["Donors"], [], *ROWS[:2], [" "], *ROWS[2:]])
    assert ev.read_table(book, columns).to_dict("list") == TABLE


def test_the_sheet_is_the_only_visible_one_with_the_columns():
    book = workbook(hidden=["Old"], Notes=[["About p"]], Old=ROWS[:2], Data=ROWS, Empty=[])
    assert ev.read_table(book, list(TABLE)).to_dict("list") == TABLE


@pytest.mark.parametrize("columns", [None, ["p"]])
def test_between_rival_sheets_the_user_chooses(columns):
    sheets = {"March": ROWS, "April 2": ROWS[:2]}
    with pytest.raises(ev.InputError, match=r"sheets 'March' and 'April 2'.* sheet='March'"):
        ev.read_table(workbook(**sheets), columns)
    assert len(ev.read_table(workbook(**sheets), columns, sheet="april 2")) == 1
    with pytest.raises(ev.InputError, match=r"no such sheet. The sheets are 'March' and"):
        ev.read_table(workbook(**sheets), columns, sheet="May")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["x", True, "#DIV/0!"], "column 'p': it has '#DIV/0!'"),
        (["x", True], "column 'p': the cell is empty"),
        (["x", True, "45%"], "column 'p': '45%' has another unit"),
        (["x", True, "high"], "column 'p': 'high' is not"),
        (["x", True, datetime.date(2024, 5, 1)], "column 'p': '2024-05-01' is not"),
        (["Total", None, 3.734], "column 'id': 'Total' starts"),
    ],
)
def test_a_fault_is_named_by_the_sheets_own_row(row, message):
    with pytest.raises(ev.InputError, match=f"sheet 'Data', row 8, {message}"):
        ev.read_table(
            workbook(at=(2, 1), Data=[*ROWS[:2], [8, False, 0.5], ROWS[3], [], row]), ["p"], numbers=["p"]
        )


def test_a_workbook_beyond_the_limits_is_refused_unread():
    padded = workbook(Data=ROWS)
    with zipfile.ZipFile(padded, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/padding.xml", b" ")
        archive.getinfo("xl/padding.xml").file_size = 3 * 10**9
    padded.seek(0)
    with pytest.raises(ev.InputError, match=r"unpacks to .* limit"):
        ev.read_table(padded)
    with pytest.raises(ev.InputError, match="limit"):
        ev.read_table(workbook(Data=[*ROWS, *[[]] * 100_000, [None] * 16_383 + [1]]))


@pytest.mark.parametrize("whole", [workbook(Data=ROWS), parquet(p=[0.5] * 100)], ids=["xlsx", "parquet"])
def test_a_truncated_file_and_a_needless_encoding_are_refused(whole):
    with pytest.raises(ev.InputError, match=r"cannot be read as a workbook|damaged or incomplete Parquet"):
        ev.read_table(io.BytesIO(whole.getvalue()[:-40]))
    with pytest.raises(ev.InputError, match="encoding is for a text file"):
        ev.read_table(io.BytesIO(whole.getvalue()), encoding="utf-8")


def test_parquet_keeps_what_its_types_hold():
    columns = {
        "id": ["007", "NA"],
        "long": [2**60 + 1, 2**60 + 2],
        "won": [True, False],
        "p": pa.array([0.1, 1.234], pa.float32()),
        "gift": [Decimal("0.10000000000000000555"), Decimal("1.234")],
        "text": ["1.234,5", "7"],
        "day": [datetime.date(2024, 5, 1)] * 2,
        'a "b"; --': [1e20, 2.0**53],
    }
    frame = ev.read_table(parquet(**columns))
    assert frame["p"].dtype == np.float32
    assert frame.to_dict("list") == columns | {
        "long": [str(2**60 + 1), str(2**60 + 2)],
        "p": [np.float32(0.1), np.float32(1.234)],
        "gift": [0.1, 1.234],
        "text": [1234.5, 7],
        "day": ["2024-05-01"] * 2,
    }


@pytest.mark.parametrize(
    ("last", "message"),
    [(None, "the cell is empty"), (float("nan"), "missing"), (float("inf"), "'inf' is not a finite number")],
)
def test_parquet_names_the_row_of_a_gap(last, message):
    with pytest.raises(ev.InputError, match=f"row 5001, column 'p': .*{message}"):
        ev.read_table(parquet(p=[0.5] * 5000 + [last]), ["p"], numbers=["p"])


def test_parquet_refuses_scores_that_a_float_would_merge():
    with pytest.raises(ev.InputError, match=r"row 2, column 'p': .* beyond 2\*\*53"):
        ev.read_table(parquet(p=[1, 2**53 + 1]), numbers=["p"])


def test_parquet_names_may_differ_only_in_case():
    assert ev.read_table(parquet(p=[1], P=[2], p_1=[3]), ["P", "p_1"]).to_numpy().tolist() == [[2, 3]]
