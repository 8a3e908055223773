import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

import evtools as ev
from tests.legibility import assert_legible

VALUES = pd.DataFrame({"mail": [4, 3, -1], "call": [9, 5, 2]}, index=[7, 8, 9])


def by_linprog(values, spend, budget):
    size, offers = values.shape
    rules = sparse.vstack([sparse.kron(sparse.eye(size), np.ones((1, offers))), spend.reshape(1, -1)])
    return -optimize.linprog(-values.ravel(), rules, np.append(np.ones(size), budget)).fun


@settings(max_examples=2 * settings().max_examples)
@given(st.integers(1, 6), st.integers(1, 3), st.integers(0, 20), st.integers(0, 2**32))
def test_a_tiny_case_gets_the_best_of_all_choices_and_the_bound_of_the_linear_program(
    size, offers, budget, seed
):
    rng = np.random.default_rng(seed)
    values, spend = rng.integers(-3, 12, (size, offers)), rng.integers(0, 8, (size, offers))
    choices = np.array(list(itertools.product(range(offers + 1), repeat=size)))
    earned, paid = (
        np.pad(each, [(0, 0), (0, 1)])[np.arange(size), choices].sum(axis=1) for each in (values, spend)
    )
    result = ev.allocate(values / 10, spend / 10, budget / 10)
    made = result.choice.dropna()
    assert spend[made.index, made.tolist()].sum() == round(10 * result.spend) <= budget
    assert (values[made.index, made.tolist()] > 0).all()
    assert (
        values[made.index, made.tolist()].sum()
        == round(10 * result.total_profit)
        == earned[paid <= budget].max()
    )
    assert result.upper_bound == pytest.approx(by_linprog(values, spend, budget) / 10)


@pytest.mark.parametrize("by_row", [False, True])
def test_thousands_of_customers_come_within_a_ten_thousandth_of_the_linear_program(by_row):
    rng = np.random.default_rng(0)
    spend = np.array([1, 8, 25]) * rng.uniform(1 - by_row / 2, 1 + by_row / 2, (3000, 3))
    values = rng.lognormal(1, 1, (3000, 1)) * spend**0.6 * rng.uniform(0.3, 1, (3000, 3)) - spend
    result = ev.allocate(values, spend, 4000)
    assert result.upper_bound == pytest.approx(by_linprog(values, spend, 4000), rel=1e-9)
    assert result.total_profit >= result.upper_bound * (1 - 1e-4)
    assert result.to_frame()["spend"].sum() <= 4000
    assert result.by_budget([1000])["upper_bound"].item() == pytest.approx(by_linprog(values, spend, 1000))
    assert result.by_offer().loc[1, "alone"] == pytest.approx(
        by_linprog(values[:, 1:2], spend[:, 1], 4000), rel=1e-4
    )
    assert_legible(result.plot())


def test_an_offer_too_dear_for_the_budget_does_not_leave_it_idle():
    result = ev.allocate([1e6, *[1] * 500], [[1000], *[[1]] * 500], budget=400)
    assert (result.targeted, result.total_profit) == (400, 400)


@pytest.mark.parametrize(
    "spend",
    [
        {"call": 5, "mail": 1},
        pd.Series({"call": 5, "mail": 1}),
        [1, 5],
        np.array([[1, 5]] * 3),
        pd.DataFrame({"call": 5, "mail": 1}, index=[7, 8, 9]),
        pl.DataFrame({"call": [5] * 3, "mail": [1] * 3}),
        {"call": [5, 5, 5], "mail": 1},
    ],
)
def test_spend_is_found_by_name_or_in_order(spend):
    result = pickle.loads(pickle.dumps(ev.allocate(VALUES, spend, budget=6)))
    assert result.choice.fillna("none").to_dict() == {7: "call", 8: "mail", 9: "none"}
    assert (result.total_profit, result.spend, result.upper_bound) == (12, 6, 12)


def test_without_a_budget_each_gets_their_best_offer_and_with_none_nobody_does():
    assert ev.allocate(VALUES, [1, 5]).choice.tolist() == ["call"] * 3
    assert repr(ev.allocate(VALUES, [1, 5], budget=0)) == "No offer that pays fits the budget"
    assert repr(ev.allocate(VALUES - 9, 1)) == "No offer pays for any customer"


def test_incomplete_rows_may_be_left_without_an_offer():
    result = ev.allocate(VALUES.replace(9, np.nan), {"mail": [1, np.nan, 1], "call": 5}, drop_missing=True)
    assert (result.choice.tolist(), result.dropped, result.spend) == ([None, None, "call"], 2, 5)


@pytest.mark.parametrize(
    ("values", "spend", "message"),
    [
        (VALUES, {"mail": 1}, "spend has 'mail'"),
        (VALUES, [1, 2, 3], "each of the 2 offers"),
        (VALUES, [1, -2], "spend of 'call' must be zero or positive"),
        (VALUES, VALUES.abs().reset_index(drop=True), "different pandas indexes"),
        (VALUES.replace(9, np.nan), 1, r"values \(column 'call'\) is missing in row 0"),
        (VALUES.assign(id=list("abc")), 1, "is not a number"),
        (np.ma.masked_array([[9.0, 1], [2, 3]], [[1, 0], [0, 0]]), 1, "is missing in row 0"),
        (VALUES[:0], 1, "has no rows"),
    ],
)
def test_bad_input_is_refused(values, spend, message):
    with pytest.raises(ev.InputError, match=message):
        ev.allocate(values, spend)


def test_equal_customers_get_the_mix_that_uses_the_budget():
    result = ev.allocate({"a": np.full(20_000, 38.8), "b": np.full(20_000, 42.1)}, [35, 36], 3450)
    best = max(38.8 * a + 42.1 * ((3450 - 35 * a) // 36) for a in range(99))
    assert result.total_profit == pytest.approx(best)


def test_an_offer_that_nobody_can_afford_earns_nothing_alone():
    assert ev.allocate({"a": [1000, 900], "b": [1, 1]}, [100, [1, 1]], 10).by_offer()["alone"].tolist() == [
        0,
        2,
    ]
