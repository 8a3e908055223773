import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mutual_info_score

import evtools as ev
from tests.legibility import assert_legible
from tests.oracle import as_if_large


def bits(y, groups):
    return mutual_info_score(y, groups) / math.log(2)


def test_the_books_split():
    entropies = [ev.entropy(counts=each) for each in ([16, 14], [12, 1], [4, 13])]
    assert entropies == pytest.approx([0.996792, 0.391244, 0.787127], abs=5e-7)
    y, side = np.repeat([1, 0, 1, 0], [12, 1, 4, 13]), np.repeat(["left", "right"], [13, 17])
    gains = [
        ev.information_gain(labels=y, by=side),
        ev.rank_attributes({"side": side}, y).loc["side", "information_gain"],
    ]
    assert gains == pytest.approx([0.381214] * 2, abs=5e-7)


@given(
    st.lists(
        st.tuples(st.sampled_from("abcd"), st.sampled_from([None, 1, 2, 3]), st.integers(1, 3)), min_size=1
    )
)
def test_entropy_and_gain_of_any_number_of_classes(rows):
    y, by, weight = map(list, zip(*rows, strict=True))
    repeated = np.repeat(y, weight), np.repeat([each or 0 for each in by], weight)
    assert ev.entropy(labels=y, sample_weight=weight) == pytest.approx(
        stats.entropy(np.unique(repeated[0], return_counts=True)[1], base=2)
    )
    assert ev.information_gain(labels=y, by=by, sample_weight=weight) == pytest.approx(
        bits(*repeated), abs=1e-12
    )
    assert ev.information_gain(counts=pd.crosstab(*repeated)) == pytest.approx(bits(*repeated), abs=1e-12)


@settings(max_examples=50)
@given(
    st.lists(
        st.tuples(st.booleans(), st.none() | st.integers(0, 12), st.sampled_from([None, *"xyz"])), min_size=2
    ),
    st.booleans(),
)
def test_every_figure_against_scipy_and_all_thresholds(rows, large):
    data = pd.DataFrame([(True, 1, "x"), (False, 2, "y"), *rows], columns=["y", "number", "text"])
    with as_if_large(large):
        table = ev.rank_attributes(data, "y")
    number, text = data["number"], data["text"].fillna("gap")
    best = max(
        bits(data["y"], (number >= at).astype(int).mask(number.isna(), 2)) for at in number.dropna().unique()
    )
    assert table.loc["number", "information_gain"] == pytest.approx(best, abs=1e-10)

    peer, counts = (
        stats.chi2_contingency(pd.crosstab(text, data["y"]), correction=False),
        pd.crosstab(text, data["y"]),
    )
    shares = counts.add(0.5 * (counts == 0).any(axis=1), axis=0) / counts.sum()
    value = ((shares[True] - shares[False]) * np.log(shares[True] / shares[False])).sum()
    gain = bits(data["y"], text)
    expected = [gain, gain / stats.entropy(text.value_counts(), base=2), peer.statistic, peer.pvalue, value]
    assert table.loc["text"].iloc[:5].tolist() == pytest.approx(expected, abs=1e-10)
    assert table["information_gain"].round(10).is_monotonic_decreasing


@pytest.mark.parametrize(
    ("levels", "gaps", "rate"), [(10**9, 0, 0.5), (10**9, 0, 0.05), (6, 0, 0.3), (10**9, 0.2, 0.3)]
)
def test_a_numbers_p_value_allows_for_the_search(levels, gaps, rate):
    rng = np.random.default_rng(0)
    noise = np.where(rng.random((400, 400)) < gaps, np.nan, rng.integers(levels, size=(400, 400)))
    found = ev.rank_attributes(pd.DataFrame(noise), rng.random(400) < rate)
    assert 0.015 < (found["p_value"] < 0.05).mean() < 0.085
    assert (stats.chi2.sf(found["chi2"], found["groups"] - 1) < 0.05).mean() > 0.1


def test_identifiers_are_set_apart_with_the_reason_and_other_numbers_are_not():
    rows = np.arange(3000)
    data = pd.DataFrame(
        {"name": rows.astype(str), "customerID": rows, "age": rows, "y": rows > 2000, "flat": 1}
    )
    data["street"] = np.random.default_rng(0).integers(300, size=3000).astype(str)
    table = ev.rank_attributes(data, "y")
    assert list(table.index) == ["age", "flat", "name", "customerID", "street"]
    assert (
        table["note"].str.contains("identifier").tolist()
        == table["information_gain"].isna().tolist()
        == [0, 0, 1, 1, 1]
    )
    assert list(ev.segment(data, "y").left_out) == ["name", "customerID"]
    assert_legible(ev.plot_attributes(table))


def test_the_weights_of_evidence_of_a_number_in_ranges():
    data = {"age": [20, 21, 30, 31, 40, 41, None], "y": [1, 1, 1, 0, 0, 0, 1]}
    table = ev.weight_of_evidence(data, "y", "age", ranges=3)
    assert list(table.index) == ["age < 30", "30 <= age < 40", "age >= 40", "(missing)"]
    assert table["woe"].tolist() == pytest.approx(
        np.log(np.array([2.5 / 0.5, 1, 0.5 / 2.5, 1.5 / 0.5]) * 3 / 4)
    )
    whole = ev.weight_of_evidence(data, "y", "age")["information_value"].sum()
    assert whole == pytest.approx(ev.rank_attributes(data, "y")["information_value"].item())
    assert_legible(ev.plot_entropy(table))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ev.entropy(), "labels="),
        (lambda: ev.entropy(counts=[0, 0]), "at least one customer"),
        (lambda: ev.entropy(counts=[1, -1]), "zero or positive"),
        (lambda: ev.entropy(counts=[1], labels=[1]), "stands alone"),
        (lambda: ev.information_gain(counts=[[1, 2], [3]]), "same classes"),
        (lambda: ev.information_gain(labels=[1, 0]), "by="),
        (lambda: ev.rank_attributes({"y": [1, 0]}, "y"), "no column to describe"),
        (lambda: ev.rank_attributes({"y": [1, 0], "x": [[1], [2, 3]]}, "y"), "'x'"),
        (lambda: ev.rank_attributes({"y": [1, 0], "x": [1]}, "y"), "has 2 rows"),
        (lambda: ev.rank_attributes({"y": [1, 0]}, "y", attributes=["y"]), "is the target"),
        (
            lambda: ev.weight_of_evidence({"y": [1, 0], "x": ["a", "b"]}, "y", "x", ranges=2),
            "holds categories",
        ),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ev.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("name", "values", "note"),
    [
        *(
            (name, [7, *range(7, 1206)], "an identifier")
            for name in ("RowNumber", "CUSTID", "cust_num", "serial")
        ),
        ("paid", range(1200), ""),
        ("customer_id", [f"C{row // 10}" for row in range(1200)], "an identifier"),
        ("income", ["?", *map(str, range(1199))], "text because of '?'"),
        ("joined", [f"03/{row % 28 + 1}/{1950 + row // 28}" for row in range(1200)], "its dates"),
        ("city", ["London"] * 600 + ["Paris"] * 560 + [f"t{row}" for row in range(40)], ""),
    ],
)
def test_what_is_set_apart_and_why(name, values, note):
    found = ev.rank_attributes({name: values}, np.arange(1200) < 600).iloc[0]
    assert note in found["note"]
    assert math.isnan(found["information_gain"]) == bool(note)
