from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evtools as ev

Y, SCORE = [1, 0, 1, 0], [0.9, 0.6, 0.4, 0.2]
WORDS = ["Yes", "no", "YES", "no"]
NAN, HUGE = float("nan"), 2**53


@pytest.mark.parametrize(
    "y",
    [
        tuple(Y),
        np.array(Y, dtype=np.uint8),
        np.array(Y).reshape(-1, 1),
        np.array(Y, dtype=object),
        np.array(WORDS),
        np.array(WORDS, dtype=object),
        np.array(WORDS, dtype=np.dtypes.StringDType()),
        ["1", "0", "1", "0"],
        *(pd.Series(Y).astype(kind) for kind in ("Int8", "boolean", "category", "Float64", "int64[pyarrow]")),
        *(pd.Series(WORDS, dtype=kind) for kind in (object, "string", "category")),
        pd.Series(pd.Categorical(WORDS, categories=["maybe", "no", "YES", "Yes"])),
        pd.Categorical(WORDS),
        pd.Index(WORDS),
        pl.Series(Y),
        pl.Series(Y).cast(pl.Boolean),
        *(
            pl.Series(WORDS, dtype=kind)
            for kind in (pl.String, pl.Categorical, pl.Enum(["no", "Yes", "YES"]))
        ),
        pa.array(WORDS),
        pa.array(WORDS).dictionary_encode(),
    ],
)
def test_labels_in_any_container(y):
    assert ev.rank(y, SCORE).roc_auc == 0.75


@pytest.mark.parametrize(
    "score",
    [
        range(4, 0, -1),
        np.array([200, 100, 2, 1], dtype=np.uint8),
        np.array(SCORE, dtype=np.float16),
        np.array(SCORE, dtype=">f8"),
        np.array(SCORE, dtype=np.longdouble),
        np.array([SCORE, Y]).T[:, 0],
        [HUGE, HUGE - 1, -HUGE + 1, -HUGE],
        [1.7e308, 1e300, -1e300, -1.7e308],
        [Decimal(str(score)) for score in SCORE],
        *(pd.Series(SCORE, dtype=kind) for kind in ("Float64", "float32[pyarrow]", "category", object)),
        pd.DataFrame({"only": SCORE}),
        pl.Series(SCORE, dtype=pl.Float32),
        pl.Series(SCORE).cast(pl.Decimal(5, 2)),
        pa.chunked_array([SCORE[:1], SCORE[1:]]),
    ],
)
@pytest.mark.parametrize("weight", [None, [2] * 4])
def test_scores_in_any_container(score, weight):
    assert ev.rank(Y, score, sample_weight=weight).roc_auc == 0.75


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_column_names_with_any_table(table):
    data = table({"y": WORDS, "p": SCORE, "w": [1, 2, 3, 4], "v": [10, 0, 20, 0]})
    curve = ev.profit_curve("y", "p", ev.CostBenefit(tp="v", fp=-1), data=data, sample_weight="w")
    assert (curve.best().total_profit, curve.ranking.name) == (10 - 2 + 60, "p")


def test_dropping_incomplete_rows_is_counted_and_keeps_the_others_together():
    data = {
        "y": ["yes", None, "no", "yes", "yes", "no", "yes"],
        "p": [0.9, 0.8, NAN, 0.6, 0.5, 0.4, 0.3],
        "w": [1, 1, 1, None, 1, 1, 2],
        "v": [10, 1000, 1000, 1000, NAN, 0, 5],
    }
    money = ev.CostBenefit(tp="v", fp=-1)
    curve = ev.profit_curve("y", "p", money, data=data, sample_weight="w", drop_missing=True)
    assert (curve.best().total_profit, curve.ranking.rows, curve.ranking.dropped) == (19, 3, 4)
    assert "4 incomplete rows left out" in str(curve)


def test_an_error_reads_as_cause_and_fix():
    with pytest.raises(ValueError, match="labels") as error:
        ev.rank(["stay", "churn", "stay"], [1, 2, 3])
    assert str(error.value) == (
        "y_true has the labels 'stay' and 'churn'. Say which one you target: "
        "pos_label='stay' or pos_label='churn'."
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y_score": [0.9, NAN, 0.4, NAN]}, r"y_score is missing in rows 1 and 3 .*drop_missing=True"),
        ({"y_score": pd.Series([1, None, 3, 4], dtype="Int64")}, "y_score is missing in row 1"),
        ({"y_score": pl.Series([1.0, None, 3, 4])}, "y_score is missing in row 1"),
        ({"y_score": np.ma.array(SCORE, mask=[0, 1, 0, 0])}, "y_score is missing in row 1"),
        ({"y_score": [NAN] * 4, "drop_missing": True}, "y_score is missing in every row"),
        ({"y_score": [0.9, 0.6, -np.inf, 0.2], "drop_missing": True}, "y_score must be finite.* row 2"),
        ({"y_score": np.array([1, np.inf, 2, 3], dtype=np.float32)}, "y_score must be finite.* row 1"),
        ({"y_score": [0.9, "high", 0.4, 0.2]}, "y_score is not a number in row 1.*'high'"),
        ({"y_score": [0.9, [1, 2], 0.4, 0.2]}, "y_score is not a number in row 1"),
        ({"y_score": pd.date_range("2020", periods=4)}, "y_score must hold real numbers"),
        ({"y_score": np.ones((4, 2))}, r"predict_proba.*\[:, 1\]"),
        ({"y_score": 0.5}, "y_score needs one value per row"),
        ({"y_score": set(SCORE)}, "y_score needs one value per row"),
        ({"y_score": np.array([HUGE + 1, HUGE, 1, 2])}, r"beyond 2\*\*53 in row 0"),
        ({"y_score": [HUGE + 1, HUGE, 0.5, 2]}, r"beyond 2\*\*53"),
        ({"y_score": [10**30 + 1, 10**30, 1, 2]}, r"beyond 2\*\*53"),
        (
            {"y_score": pd.Series([HUGE + 1, HUGE, None, 2], dtype="Int64"), "drop_missing": True},
            r"beyond 2\*\*53",
        ),
        ({"y_score": pa.array([HUGE + 1, HUGE, None, 2]), "drop_missing": True}, r"beyond 2\*\*53"),
        ({"y_score": [Decimal("0.1"), Decimal("0.1" + "0" * 20 + "1"), 1, 2]}, "beyond the 16 digits"),
        ({"y_true": [1, NAN, 1, 0]}, "y_true is missing in row 1"),
        ({"y_true": ["yes", NAN, "yes", NAN], "pos_label": "yes"}, "y_true is missing in rows 1 and 3"),
        ({"y_true": ["yes", " ", "no", "no"]}, "y_true is missing in row 1"),
        ({"y_true": pd.Series([True, None, True, False], dtype="boolean")}, "y_true is missing in row 1"),
        ({"y_true": pl.Series(["yes", None, "no", "no"])}, "y_true is missing in row 1"),
        ({"y_true": [1, np.inf, 1, np.inf], "pos_label": 1}, "y_true is infinite in rows 1 and 3"),
        ({"y_true": [1, 1, 1, 1]}, "y_true has one class only"),
        ({"y_true": ["yes", "Yes", "YES", "yes"]}, "y_true has one class only"),
        ({"y_true": [1, 0, 2, 0], "pos_label": 1}, "must have two labels, but has 1, 0 and 2"),
        ({"y_true": [1, 0, -1, 0]}, "must have two labels"),
        ({"y_true": [1, 2, 1, 2]}, "Say which one you target"),
        ({"y_true": [{}, {}, {}, {}]}, "must be a number, a boolean or a text"),
        ({"pos_label": "churn"}, "has the labels 1 and 0, not 'churn'"),
        ({"pos_label": [1]}, r"has the labels 1 and 0, not \[1\]"),
        ({"y_true": [], "y_score": []}, "y_true has no rows"),
        ({"y_true": [1, 0]}, "y_true has 2 rows but y_score has 4"),
        ({"sample_weight": [1, -1, 1, 1]}, "sample_weight must be zero or positive.* row 1"),
        ({"sample_weight": [1, NAN, 1, 1]}, "sample_weight is missing in row 1"),
        ({"sample_weight": [1, 1e-300, 1, 1]}, "sample_weight is below 1e-50 in row 1"),
        ({"sample_weight": [1, 0, 1, 0]}, "one class only once"),
        ({"sample_weight": [0, 0, 0, 0]}, "no rows once"),
        *(({"prior": prior}, "prior must lie strictly between 0 and 1") for prior in (0, 1, -0.1, 3, NAN)),
        *(({"population": size}, "population must be positive") for size in (0, -5, np.inf)),
        ({"population": True}, "population must be a number"),
        (
            {"y_true": pd.Series(Y), "y_score": pd.Series(SCORE)[::-1]},
            "y_true and y_score have different pandas",
        ),
        (
            {
                "y_true": "y",
                "data": pd.DataFrame({"y": Y}),
                "sample_weight": pd.Series(1, index=[4, 5, 6, 7]),
            },
            "different pandas indexes",
        ),
        ({"y_score": "p"}, "y_score='p' names a column, so pass the table"),
        ({"y_score": "P", "data": {"y": Y, "p": SCORE}}, "no such column. The columns are 'y' and 'p'"),
        (
            {"y_score": "p", "data": pd.DataFrame(np.ones((4, 2)), columns=["p", "p"])},
            "2 columns have that name",
        ),
        ({"y_score": "p", "data": [SCORE]}, "data must be"),
        ({"y_score": "p", "data": pl.LazyFrame({"p": SCORE})}, "y_true must name a column"),
    ],
)
@pytest.mark.parametrize(
    "call", [ev.rank, lambda **given: ev.profit_curve(cost_benefit=ev.CostBenefit(), **given)]
)
def test_a_bad_sample_is_refused_with_its_cause(call, changes, message):
    with pytest.raises(ev.InputError, match=message):
        call(**{"y_true": Y, "y_score": SCORE} | changes)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1, 2], "y_true has 4 rows but tp has 2"),
        ([1, 2, NAN, 4], "tp is missing in row 2"),
        (pd.Series([1, 2, 3, 4], index=[3, 2, 1, 0]), "y_true and tp have different pandas indexes"),
    ],
)
def test_per_row_amounts_are_checked_with_the_sample(value, message):
    with pytest.raises(ev.InputError, match=message):
        ev.profit_curve(pd.Series(Y), SCORE, ev.CostBenefit(tp=value))


def test_swapped_arguments_are_refused_without_listing_every_value():
    with pytest.raises(ev.InputError, match="among others") as error:
        ev.rank(np.linspace(0, 1, 100_000), np.arange(100_000) % 2)
    assert len(str(error.value)) < 400


def test_labels_match_in_any_case_and_spacing():
    labels = ["Not  churned", "CHURNED ", "not churned", "Churned"]
    assert ev.rank(labels, [1, 4, 2, 3], pos_label="churned").roc_auc == 1
    assert ev.rank(["0,0", "1,00", "0", " 1.0"], [1, 4, 2, 3]).roc_auc == 1
