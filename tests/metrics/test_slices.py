import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evtools as ev
from tests.metrics.samples import samples

OFFER = ev.CostBenefit.campaign(revenue=10, cost=2)

MONEY = [
    lambda value: ev.CostBenefit.campaign(revenue=0.3, cost=0.1),
    lambda value: ev.CostBenefit.churn(value=value, incentive=value / 4, acceptance=0.5, contact=1),
    lambda value: ev.CostBenefit.credit(amount=value, margin=0.1, loss_given_default=0.3),
    lambda value: ev.CostBenefit(),
]


@settings(max_examples=60)
@given(samples(), st.sampled_from(MONEY), st.integers(1, 6), st.booleans())
def test_each_slice_is_what_its_rows_alone_give_and_all_add_up(sample, money, size, limited):
    y, p, weight = sample.y, sample.p, sample.weight
    rng = np.random.default_rng(len(y))
    by, value = rng.integers(size, size=len(y)), rng.integers(9, size=len(y))
    common = ev.profit_curve(y, p, money(value), **sample.options).best(max_share=0.2 if limited else None)
    table = ev.metrics.slices(
        y, p, money(value), by=by, threshold=common if limited else None, **sample.options
    )
    assert table["rows"].to_dict() == pd.Series(by).value_counts().to_dict()
    assert table["total_profit"].sum() == pytest.approx(common.total_profit, abs=1e-8)
    assert table["share"] @ table["customers"] == pytest.approx(common.targeted)

    for name, row in table.iterrows():
        rows = by == name
        if len(set(y[rows])) == 1:
            assert row["note"] == ("no negatives" if y[rows][0] else "no positives")
            assert np.isnan([row["roc_auc"], row["ks"], row["balanced_accuracy"]]).all()
            continue
        card = ev.metrics.classification(y[rows], p[rows], common, sample_weight=weight[rows]).drop(
            "h_measure"
        )
        assert row[card.index].to_dict() == pytest.approx(card.to_dict(), abs=1e-7, nan_ok=True)
        own = ev.profit_curve(y[rows], p[rows], money(value[rows]), sample_weight=weight[rows]).best()
        for figure in ("threshold", "share", "profit", "total_profit", "incremental_profit"):
            assert row[f"own_{figure}"] == pytest.approx(getattr(own, figure), abs=1e-8)


def test_a_slice_of_one_class_has_its_money_and_a_negative_that_pays_is_found():
    offer = ev.CostBenefit(tp=5, fp=[-1, -1, -1, 3, -1, -1])
    table = ev.metrics.slices([1, 1, 0, 0, 0, 0], [9, 1, 8, 7, 6, 9], offer, by=list("aabbbc"), threshold=5)
    assert table[["total_profit", "own_threshold", "own_total_profit"]].to_numpy().tolist() == [
        [5, 1, 10],
        [1, 7, 2],
        [-1, np.inf, 0],
    ]


def test_huge_amounts_in_one_slice_do_not_blur_the_next():
    offer = ev.CostBenefit.campaign(revenue=[1e15 / 3, 0, 0.003, 0], cost=0.001)
    table = ev.metrics.slices(
        [1, 0, 1, 0], [2, 1, 2, 1], offer, by=[1, 1, 2, 2], sample_weight=[1, 1, 0.7, 1]
    )
    assert table.loc[2, ["own_total_profit", "customers"]].tolist() == pytest.approx([0.0014, 1.7], rel=1e-12)


@pytest.mark.parametrize(
    "container", [list, pd.Series, pd.Categorical, pl.Series, lambda by: pd.Series(by, dtype="string")]
)
def test_rows_without_a_value_are_a_slice_whatever_holds_them(container):
    table = ev.metrics.slices([1, 0, 1, 0, 1], [1, 0, 1, 0, 1], by=container(["b", None, "a", " b", ""]))
    assert table["rows"].to_dict() == {"a": 1, "b": 2, "(missing)": 2}
    assert list(table.index) == ["a", "b", "(missing)"]


def test_slices_keep_to_the_rows_that_count_and_to_the_order_of_categories():
    size = pd.Categorical(list("LSMXSL"), list("SMLX"))
    data = pd.DataFrame({"y": [1, 0, None, 1, 1, 0], "p": 0.5, "w": [1, 1, 1, 0, 1, 1], "size": size})
    table = ev.metrics.slices("y", "p", by="size", data=data, sample_weight="w", drop_missing=True)
    assert (table.index.name, list(table.index), table.attrs["dropped"]) == ("size", ["S", "L"], 1)


def test_notes_on_small_slices():
    by = np.repeat(list("abcd"), [29, 30, 30, 30])
    y = np.concatenate(
        [np.arange(size) < positives for size, positives in ((29, 9), (30, 4), (30, 26), (30, 5))]
    )
    assert ev.metrics.slices(y, y, by=by)["note"].tolist() == [
        "few rows",
        "few positives",
        "few negatives",
        "",
    ]


def test_ranges_of_a_number_are_even_and_keep_equal_numbers_together():
    age = [20, 20, 20, 20, 31, 32, 40, 55, None]
    table = ev.metrics.slices([1, 0] * 4 + [1], range(9), by=age, ranges=4)
    assert table["rows"].to_dict() == {"20": 4, "31 to 32": 2, "40 to 55": 2, "(missing)": 1}


def test_more_slices_than_sixteen_bits_hold():
    by = np.arange(300_000) % 70_000
    y = np.random.default_rng(0).random(len(by)) < 0.3
    table = ev.metrics.slices(y, y, OFFER, by=by)
    np.testing.assert_array_equal(table["own_total_profit"], 8 * np.bincount(by, y))


@pytest.mark.parametrize(
    ("by", "message"),
    [([1, 2, 3], "has 2 rows but by has 3"), ([[1], [1, 2]], "by must hold"), ("x", "names a column")],
)
def test_a_column_that_cannot_slice_is_refused(by, message):
    with pytest.raises(ev.InputError, match=message):
        ev.metrics.slices([1, 0], [1, 0], by=by)


@pytest.mark.parametrize(
    ("by", "options", "rows"),
    [
        ([0, 1, 1, 1, 1, 1], {"ranges": 2}, [1, 5]),
        ([0, 0, 0, 0, 0, 1], {"ranges": 2}, [5, 1]),
        (range(20), {"ranges": 4, "sample_weight": [0.1] * 20}, [5] * 4),
        (range(100), {"ranges": 100}, [1] * 100),
        ([0, 1, 2, 3], {"ranges": 2, "prior": 0.5}, [1, 3]),
        ([7, 7], {"ranges": 3}, [2]),
    ],
)
def test_ranges_are_cut_at_the_nearer_end_of_a_tie_by_customers(by, options, rows):
    y = np.arange(len(by)) == 0
    assert ev.metrics.slices(y, y, by=by, **options)["rows"].tolist() == rows
