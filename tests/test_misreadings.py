"""Input that has one plain meaning gets it, and input that has two is refused."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

import evtools as ev
from evtools.sample.numbers import as_written
from tests.cli.running import as_json, run
from tests.engines.conftest import engine  # noqa: F401

OFFER = ev.CostBenefit.campaign(revenue=10, cost=2)
BASE = "cutoff in.csv --label y --score p"


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(
        "id,y,p,points,no\na,1,0.9,850,0\nb,0,0.7,700,0\nc,1,0.6,640,0\nd,0,0.1,300,0\n"
    )


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("--revenue 80 --cost 5 --population 50,000", "--revenue 80 --cost 5 --population 50000"),
        ("--revenue '$1,200.50' --cost '5 €' --budget $12", "--revenue 1200.5 --cost 5 --budget 12"),
        ("--revenue 1,200 --cost 0,5 --max-share 30%", "--revenue 1200 --cost 0.5 --max-share 0.3"),
        ("--tp 9 --fp '(2)' --prior 7% --confidence 90%", "--tp 9 --fp -2 --prior 0.07 --confidence 0.9"),
        ("--value 90 --incentive 5 --acceptance 30%", "--value 90 --incentive 5 --acceptance 0.3"),
        ("--tp 9 --population 50.000 --decimal ,", "--tp 9 --population 50000"),
        ("--tp 1,250 --decimal ,", "--tp 1.250"),
        ("--tp 9 --resamples 1,000 --tp 9", "--tp 9"),
    ],
)
def test_numbers_in_options_read_as_in_a_file(typed, plain):
    assert as_json(f"{BASE} {typed}") == as_json(f"{BASE} {plain}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tp 9 --population 50.000", "could be 50 or 50000"),
        ("--tp 1.250 --decimal ,", "could be 1.25 or 1250"),
        ("--tp 9 --capacity 10%", "is a percentage"),
        ("--revenue 9 --cost 10%", "is a percentage"),
        ("--tp 9 --prior $1", "is money"),
        ("--tp 9 --budget lots", "is not a number"),
        ("--tp 9 --capacity 0.1", "give --max-share 0.1"),
        ("--value 9 --incentive 1 --acceptance 0.2 --acceptance=0.3", "was given '0.2' and '0.3'"),
        ("--tp 9 --label no", "--label takes one value"),
        ("--tp 9 --in-memory --in-engine", "cannot both be given"),
    ],
)
def test_an_option_of_two_meanings_is_refused(options, message):
    result = run(f"{BASE} {options}")
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    "call",
    [
        lambda: ev.profit_curve([1, 0], [2, 1], OFFER).best(capacity=0.1),
        lambda: ev.compare([1, 0], {"a": [2, 1]}, OFFER).by_capacity([0.1]),
        lambda: ev.uplift_curve([1, 0], [1, 0], [1, 1]).forecast(capacity=0.1),
        lambda: ev.ExpectedValue([0.9], OFFER).target(capacity=0.1),
    ],
)
def test_a_capacity_is_not_a_share(call):
    with pytest.raises(ev.InputError, match=r"give max_share=0\.1"):
        call()


def test_the_smallest_segment_is_not_a_share():
    with pytest.raises(ev.InputError, match="That share of these is 5"):
        ev.segment({"y": [0, 1] * 50, "x": [1, 2] * 50}, "y", min_leaf=0.05)


@pytest.mark.parametrize("table", [dict, pl.LazyFrame])
@pytest.mark.parametrize("margin", [8, "rate"])
def test_a_margin_is_not_a_percentage(table, margin):
    loans = ev.CostBenefit.credit(amount=100, margin=margin, loss_given_default=0.5)
    with pytest.raises(ev.InputError, match=r"Write 8% as 0\.08"):
        ev.profit_curve("y", "p", loans, data=table({"y": [1, 0], "p": [2, 1], "rate": [5.3, 21.0]}))


def test_under_a_capacity_an_expected_value_is_not_per_unit_of_spend():
    # Per unit spent, the first returns 9 and the second 1. But the second earns 100, against 9.
    data = {
        "y": [1, 1, 0],
        "p": [1, 1, 0],
        "gift": np.array([10.0, 200, 5]),
        "cost": [1, 100, 1],
        "id": [1, 2, 3],
    }
    money = ev.CostBenefit.campaign(revenue="gift", cost="cost")
    curve = ev.profit_curve("y", ev.ExpectedValue("p", money), money, data=data)
    new = {name: np.array(values) for name, values in data.items()}
    data["gift"][:] = 0
    assert (curve.best(budget=1).total_profit, curve.best(capacity=1).total_profit) == (9, 100)
    assert curve.forecast(capacity=1).cutoff == curve.best(capacity=1)
    assert ev.Policy.from_curve(curve, capacity=1).target(new, id="id").to_frame()["id"].tolist() == [2]


def test_a_half_is_no_threshold_for_points():
    y, points = [1, 0, 1, 0], [850, 700, 640, 300]
    card = ev.metrics.classification(y, points)
    assert (card["roc_auc"], math.isnan(card["accuracy"])) == (0.75, True)
    assert ev.metrics.classification(y, points, 640)["accuracy"] == 0.75
    assert "score >= 0.5" not in ev.metrics.cutoff_rules(y, points).index
    assert ev.metrics.slices(y, points, by=[1, 1, 2, 2])["recall"].isna().all()
    found = as_json("metrics in.csv --label y --score points --by id")
    assert (found["threshold"], found["models"]["points"]["accuracy"]) == (None, None)
    assert "give --threshold" in run("metrics in.csv --label y --score points --by id").stdout


@pytest.mark.parametrize(
    ("y", "options", "positive"),
    [
        ([0] * 4, {}, 0),
        (["yes"] * 4, {}, 1),
        (["stay"] * 4, {"pos_label": "churn"}, 0),
        (["churn"] * 4, {"pos_label": "churn"}, 1),
        ([1, 1, 1, 1], {"sample_weight": [1, 2, 3, 4]}, 1),
    ],
)
def test_one_class_gives_what_is_defined(y, options, positive):
    p, truth, weight = np.array([0.9, 0.7, 0.6, 0.1]), [positive] * 4, options.get("sample_weight")
    card = ev.metrics.classification(y, p, **options)
    assert card["accuracy"] == pytest.approx(peer.accuracy_score(truth, p >= 0.5, sample_weight=weight))
    assert card["log_loss"] == pytest.approx(peer.log_loss(truth, p, labels=[0, 1], sample_weight=weight))
    assert card[["roc_auc", "ks", "h_measure", "mcc", "specificity" if positive else "recall"]].isna().all()
    assert card.baseline["accuracy"] == 1
    assert ev.ConfusionMatrix.from_labels(y, p >= 0.5, **options).accuracy == card["accuracy"]


def test_one_class_in_a_confusion_matrix_and_on_the_command_line():
    matrix = ev.ConfusionMatrix.from_labels(["stay"] * 3, ["stay", "churn", "stay"], pos_label="churn")
    assert matrix == ev.ConfusionMatrix(tp=0, fp=1, fn=0, tn=2)
    found = as_json("metrics in.csv --label no --score p --score points")["models"]["p"]
    assert (found["accuracy"], found["roc_auc"]) == (0.25, None)
    assert "right about 25.0%" in run("metrics in.csv --label no --score p").stdout
    with pytest.raises(ev.InputError, match="Name the label that you target"):
        ev.metrics.classification(["stay"] * 2, [0.1, 0.2])
    with pytest.raises(ev.InputError, match="one class only"):
        ev.metrics.classification([0, 0], [0.1, 0.2], prior=0.1)


@pytest.mark.parametrize(
    ("outcomes", "predictions"),
    [
        (["aa", "Aa", "AA"], ["AA", "aa", "Aa"]),
        (["AAA", "Aaa", "Baa"], ["Baa"] * 3),
        (["AaBbCc", "AABBCC", "x"], ["x"] * 3),
        (["1_23", "12_3", "x"], ["x"] * 3),
        (["Polish", "polish", "x"], ["polish", "Polish", "x"]),
    ],
)
def test_labels_whose_case_may_matter_are_not_merged(outcomes, predictions):
    with pytest.raises(ev.InputError, match="differ only in case or spacing"):
        ev.ConfusionTable.from_labels(outcomes, predictions)


def test_two_classes_are_held_to_the_same_and_words_still_merge():
    with pytest.raises(ev.InputError, match="'A' and 'a', which differ"):
        ev.rank(["A", "a", "b"], [3, 2, 1], pos_label="A")
    assert ev.rank(["Y", "y", "n", "N"], [4, 3, 2, 1], pos_label="y").roc_auc == 1
    assert ev.ConfusionTable.from_labels(["Late", "LATE ", "good"], ["late", "late", "Good"]).accuracy == 1


@given(st.lists(st.floats(width=32) | st.decimals(-1e5, 1e5, places=2).map(float), max_size=40))
def test_a_float32_amount_is_the_number_that_a_csv_file_would_hold(numbers):
    narrow = np.array(numbers, dtype=np.float32)
    np.testing.assert_array_equal(as_written(narrow), [float(str(each)) for each in narrow])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_float32_costs_fit_a_budget_as_their_decimals_do(engine):  # noqa: F811
    data = {
        "y": [1, 1, 1, 1, 0],
        "p": [5, 4, 3, 2, 1],
        "cost": np.full(5, 0.1, np.float32),
        "id": list("abcde"),
    }
    money = ev.CostBenefit.campaign(revenue=1, cost="cost")
    for table in (data, engine(data)):
        curve = ev.profit_curve("y", "p", money, data=table)
        assert curve.best(budget=0.3).targeted == 3
    assert len(ev.Policy.from_curve(curve, budget=0.3).target(data, id="id")) == 3


def test_float32_costs_in_a_parquet_file_and_as_a_number():
    cost = np.float32(0.1)
    pd.DataFrame({"y": [1, 1, 1, 1, 0], "p": [5, 4, 3, 2, 1], "cost": cost}).to_parquet("in.parquet")
    for where in ("--in-memory", "--in-engine"):
        found = as_json(f"cutoff in.parquet --label y --score p --revenue 1 --cost cost --budget 0.3 {where}")
        assert found["models"]["p"]["targeted"] == 3
    assert ev.CostBenefit.campaign(revenue=1, cost=cost).spend == 0.1
    assert ev.allocate({"mail": [1] * 4}, {"mail": np.full(4, cost)}, budget=0.3).targeted == 3


COLUMNS = {
    "y": ["yes", "no", "yes", "no"],
    "p": [9, 7, 6, 1],
    "id": ["a", "b", "c", "d"],
    "n": [2**70, 1, 2, 3],
}
VIEWS = pa.table(
    {
        "y": pa.array(COLUMNS["y"], pa.string_view()),
        "p": COLUMNS["p"],
        "id": pa.array(COLUMNS["id"], pa.string_view()),
    }
)
WIDE = pl.DataFrame(COLUMNS, schema_overrides={"p": pl.Int128, "n": pl.Int128})


@pytest.mark.parametrize("table", [VIEWS, VIEWS.to_pandas(types_mapper=pd.ArrowDtype), WIDE], ids=range(3))
def test_newer_column_types_are_read(table):
    curve = ev.profit_curve("y", "p", ev.CostBenefit.campaign(revenue="p", cost=2), data=table)
    assert curve.best().total_profit == 9 + 6 - 3 * 2
    assert ev.Policy.from_curve(curve).target(table, id="id").to_frame()["id"].tolist() == ["a", "b", "c"]
    assert ev.metrics.slices("y", "p", by="id", data=table)["rows"].tolist() == [1] * 4
    assert ev.rank_attributes(table, "y", attributes=["p"]).index.tolist() == ["p"]


def test_128_bit_integers_keep_their_digits():
    curve = ev.profit_curve("y", "p", OFFER, data=WIDE.lazy())
    assert ev.Policy.from_curve(curve).target(WIDE, id="n").to_frame()["n"].map(int).tolist() == [2**70, 1, 2]
    with pytest.raises(ev.InputError, match=r"beyond 2\*\*53"):
        ev.rank("y", "n", data=WIDE)
