"""What is written is whole, and text in it stays text."""

import csv
import math
from decimal import Decimal
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evtools as ev
from evtools.files.export import SHEET_ROWS
from evtools.files.output import replacing

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\t1", "\uff1d1+1", '=HYPERLINK("x","y")', "-1e"]
HARMLESS = ["007", "-95.5", "+4915112345678", "a=b", 'Zoë, "Jr"\nMD', "{=1}", "mailto:a", "<r><t>x</t></r>"]


def from_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def from_xlsx(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


def test_a_formula_in_csv_gets_an_apostrophe_and_nothing_else_does(tmp_path):
    ev.write_table(pd.DataFrame({"=name": FORMULAS + HARMLESS, "x": -1.5}), tmp_path / "out.csv")
    expected = [["'" + text, "-1.5"] for text in FORMULAS] + [[text, "-1.5"] for text in HARMLESS]
    assert from_csv(tmp_path / "out.csv") == [["'=name", "x"], *expected]


def test_text_in_xlsx_is_a_string_as_it_was(tmp_path):
    ev.write_table(pd.DataFrame({"=name": FORMULAS + HARMLESS}), tmp_path / "out.xlsx")
    cells = [(cell.value, cell.data_type, cell.hyperlink) for (cell,) in from_xlsx(tmp_path / "out.xlsx")]
    assert cells == [(text, "s", None) for text in ["=name", *FORMULAS, *HARMLESS]]


def test_only_a_csv_beyond_ascii_is_marked_for_excel(tmp_path):
    for text, start in [("Zoe", b"who"), ("Zoë", b"\xef\xbb\xbfwho")]:
        ev.write_table(pd.DataFrame({"who": [text]}), tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_bytes().startswith(start)


def test_long_identifiers_gaps_and_infinity_survive(tmp_path):
    frame = pd.DataFrame(
        {
            "long": [2**60 + 1, 7],
            "nullable": pd.array([2**60 + 1, None], dtype="Int64"),
            "x": [math.inf, math.nan],
            "single": np.array([0.1, 2], dtype=np.float32),
            "who": [None, "a"],
        }
    )
    ev.write_table(frame, tmp_path / "out.csv")
    ev.write_table(frame, tmp_path / "out.xlsx")
    long = str(2**60 + 1)
    assert from_csv(tmp_path / "out.csv")[1:] == [[long, long, "inf", "0.1", ""], ["7", "", "", "2.0", "a"]]
    cells = [[cell.value for cell in row] for row in from_xlsx(tmp_path / "out.xlsx")[1:]]
    assert cells == [[long, long, "inf", 0.1, None], ["7", None, None, 2, "a"]]


@pytest.mark.parametrize("name", ["out.csv", "out.XLSX"])
def test_the_curve_and_the_gains_table_come_back(tmp_path, name):
    curve = ev.profit_curve([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.2], ev.CostBenefit.campaign(revenue=10, cost=1))
    load = pd.read_csv if name.endswith("csv") else partial(pd.read_excel, engine="openpyxl")
    ev.write_table(curve.to_frame(), tmp_path / name)
    back = load(tmp_path / name)
    assert back["threshold"].astype(float).tolist() == [math.inf, 0.9, 0.6, 0.4, 0.2]
    assert back["total_profit"].tolist() == [0, 9, 8, 17, 16]
    ev.write_table(curve.gains_table(2), tmp_path / name)
    assert load(tmp_path / name)[["bin", "bin_profit"]].to_numpy().tolist() == [[1, 8], [2, 8]]


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=5))
def test_csv_keeps_every_digit(tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "digits.csv"
    ev.write_table(pd.DataFrame({"x": numbers}), path)
    assert [float(cell) for (cell,) in from_csv(path)[1:]] == numbers


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.zeros(SHEET_ROWS), "a sheet holds 1,048,575 rows"),
        (["x" * 32_768], "row 2, column 'a': .* longer than"),
    ],
    ids=["rows", "text"],
)
def test_what_a_sheet_cannot_hold_is_refused_not_cut(tmp_path, column, message):
    (tmp_path / "out.xlsx").write_bytes(b"old")
    with pytest.raises(ev.InputError, match=message):
        ev.write_table(pd.DataFrame({"a": column}), tmp_path / "out.xlsx")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_an_interrupted_write_leaves_the_old_file_whole(tmp_path):
    def write(path):
        with replacing(path) as draft:
            draft.write_bytes(b"half")
            raise KeyboardInterrupt

    (tmp_path / "out.csv").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "out.csv")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_replaced_file_keeps_its_permissions(tmp_path, name):
    (tmp_path / name).touch(mode=0o600)
    before = (tmp_path / name).stat().st_mode
    ev.write_table(pd.DataFrame({"a": [1]}), tmp_path / name)
    assert (tmp_path / name).stat().st_mode == before


def test_nullable_integers_and_decimals_are_numbers_in_a_sheet(tmp_path):
    frame = pd.DataFrame({"a": pd.array([1, None], dtype="Int64"), "b": [Decimal("-1.5"), None]})
    ev.write_table(frame, tmp_path / "out.xlsx")
    assert [cell.value for cell in from_xlsx(tmp_path / "out.xlsx")[1]] == [1, -1.5]


@given(
    st.lists(
        st.text("'=+-@ 1a,\"", min_size=1, max_size=5).map(str.strip).filter(bool), min_size=1, max_size=5
    )
)
@settings(max_examples=30)
def test_any_text_comes_back_from_csv_as_it_was(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    ev.write_table(pd.DataFrame({"id": "x", "=text": texts}), path)
    assert ev.read_table(path, ["id", "=text"], text=["=text"])["=text"].tolist() == texts


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_long_categories_beside_a_gap_stay_apart(tmp_path, name):
    ev.write_table(
        pd.DataFrame({"id": pd.Categorical([2**60 + 1, 2**60 + 2, None]), "x": 1}), tmp_path / name
    )
    assert ev.read_table(tmp_path / name)["id"].tolist()[:2] == [str(2**60 + 1), str(2**60 + 2)]
