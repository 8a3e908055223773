import math

import numpy as np
import pandas as pd
import pytest

import evtools as ev
from evtools import ConfusionMatrix, CostBenefit

BOOK = ConfusionMatrix(tp=56, fp=7, fn=5, tn=42)


def cells(money):
    return money.tp, money.fp, money.fn, money.tn, money.spend


def test_the_example_of_provost_and_fawcett():
    money = CostBenefit(tp=99, fp=-1)
    assert money.expected_profit(BOOK) == pytest.approx(5537 / 110, rel=1e-15)
    assert money.break_even == 0.01


def test_a_prior_reweights_the_rates():
    expected = 0.1 * (56 * 99 - 5 * 2) / 61 + 0.9 * (-7 + 42 * 3) / 49
    assert CostBenefit(tp=99, fp=-1, fn=-2, tn=3).expected_profit(BOOK, prior=0.1) == pytest.approx(expected)


def test_a_class_that_the_matrix_lacks_matters_only_if_the_prior_has_it():
    money, negatives = CostBenefit(tp=9, fp=-1), ConfusionMatrix(tp=0, fp=1, fn=0, tn=3)
    assert money.expected_profit(negatives) == -0.25
    assert math.isnan(money.expected_profit(negatives, prior=0.5))


def test_builders():
    assert cells(CostBenefit.from_costs(tp=1, fp=2, fn=5, tn=-1, spend=2)) == (-1, -2, -5, 1, 2)
    assert cells(CostBenefit.campaign(revenue=100, cost=1)) == (99, -1, 0, 0, 1)
    assert cells(CostBenefit.churn(value=200, incentive=10, acceptance=0.3, contact=1)) == (56, -11, 0, 0, 11)
    assert cells(CostBenefit.credit(amount=1000, margin=0.1, loss_given_default=0.4)) == (
        0,
        0,
        -400,
        100,
        None,
    )


def test_the_same_matrix_is_equal_however_it_was_stated():
    assert {CostBenefit.campaign(revenue=10, cost=1)} == {CostBenefit(tp=9, fp=-1, spend=1)}
    assert CostBenefit(tp=[1, 2]) == CostBenefit(tp=np.array([1.0, 2.0])) != CostBenefit(tp=[1, 3])


@pytest.mark.parametrize(
    "money", [CostBenefit(), CostBenefit(fp=-1), CostBenefit.campaign(revenue=1, cost=2)]
)
def test_break_even_is_infinite_where_targeting_never_pays(money):
    assert money.break_even == math.inf


def test_break_even_per_row():
    money = CostBenefit(tp=[3, -1, 3, -1, 1], fp=[-1, -1, 1, 1, -4])
    np.testing.assert_equal(money.break_even, [0.25, math.inf, 0, math.nan, 0.8])


def test_value_of_targeting_is_zero_at_the_break_even():
    money = CostBenefit(tp=7, fp=-2, fn=-3, tn=1)
    assert money.value_of_targeting(money.break_even) == pytest.approx(0)
    assert money.value_of_targeting([0, 1]).tolist() == [-3, 10]


def test_named_columns_wait_for_their_data():
    data = pd.DataFrame({"clv": [110, 210], "p": [0.5, 0.25]})
    money = CostBenefit.churn(value="clv", incentive=10, acceptance=0.5)
    assert money.value_of_targeting("p", data).tolist() == [20, 17.5]
    assert (money.fp, money.with_data(data).tp.tolist()) == (-10, [50, 100])
    assert repr(money) == "CostBenefit.churn(value='clv', incentive=10, acceptance=0.5, contact=0)"
    with pytest.raises(
        ev.InputError, match=r"depends on the values in 'clv'. Use .with_data\(data\).break_even"
    ):
        _ = money.break_even


def test_amounts_are_keywords_only():
    for call in (
        lambda: CostBenefit(9, -1),
        lambda: CostBenefit.campaign(10, 1),
        lambda: ConfusionMatrix(1, 2, 3, 4),
    ):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize(
    "amounts",
    [{"tp": -1, "fn": 0}, {"tp": 5, "fn": 2}, {"fp": 1, "tn": 1}, {"fn": [-90, -40, 3]}, {"fp": [-1, -1, 2]}],
)
def test_an_unusual_matrix_that_is_no_slip_is_accepted(amounts):
    for name, amount in amounts.items():
        np.testing.assert_equal(getattr(CostBenefit(**amounts), name), amount)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CostBenefit(tp=9, fp=1), "fp is above tn.*cost is negative: did you mean fp=-1"),
        (lambda: CostBenefit(tp=2, fn=5.5), "fn is above tp.*did you mean fn=-5.5"),
        (lambda: CostBenefit(tn=-2), "did you mean tn=2"),
        (lambda: CostBenefit.from_costs(fp=-1), "a loss is positive: did you mean fp=1"),
        (lambda: CostBenefit.from_costs(fn=-5), "a loss is positive: did you mean fn=5"),
        (lambda: CostBenefit(fp=[0, 2, 3, -1]), "fp is above tn in rows 1 and 2.*check the sign of fp"),
        (lambda: CostBenefit(tp=50, fn=[10, 20, 90]), "fn is above tp in row 2"),
        (lambda: ev.profit_curve([0, 1], [1, 2], CostBenefit(fp="c"), data={"c": [1, 2]}), "fp is above tn"),
        (lambda: CostBenefit(tp=math.nan), "tp must be finite"),
        (lambda: CostBenefit(tp=10**400), "tp must be finite"),
        (lambda: CostBenefit(tp=[1, math.inf]), "tp must be finite.* row 1"),
        (lambda: CostBenefit(tp=None), "tp must be a number"),
        (lambda: CostBenefit(tp=np.eye(2)), "one value per row"),
        (lambda: CostBenefit(tp=[1, 2], fp=[-1]), "tp has 2 rows but fp has 1"),
        (lambda: CostBenefit(spend=-1), "spend must be zero or positive"),
        (lambda: CostBenefit.campaign(revenue=9, cost=-1), "cost must be zero or positive"),
        (
            lambda: CostBenefit.churn(value=9, incentive=1, acceptance=30),
            "acceptance must lie between 0 and 1",
        ),
        (
            lambda: CostBenefit.churn(value=9, incentive=1, acceptance=[0, -0.1]),
            "acceptance must lie.* row 1",
        ),
        (
            lambda: CostBenefit.credit(amount=9, margin=0.1, loss_given_default=45),
            "loss_given_default must lie",
        ),
        (lambda: CostBenefit(tp=1).value_of_targeting([0.5, 700]), "probability must lie between 0 and 1"),
        (lambda: CostBenefit(tp=[1, 2]).value_of_targeting([0.5]), "probability has 1 rows? but tp has 2"),
        (lambda: CostBenefit(tp=[1, None]).value_of_targeting(0.5), "tp is missing in row 1"),
        (lambda: CostBenefit(tp=1).expected_profit(np.eye(2)), "layout of a bare array"),
        (lambda: CostBenefit(tp=1).expected_profit(BOOK, prior=3), "prior must lie between 0 and 1"),
        (lambda: CostBenefit(tp=[1, 2]).expected_profit(BOOK), "cannot price per-row amounts"),
    ],
)
def test_bad_money_is_refused_with_its_fix(call, message):
    with pytest.raises(ev.InputError, match=message):
        call()


def test_training_weights_are_the_costs_of_mistakes():
    loans = ev.CostBenefit.credit(amount="amount", margin=0.125, loss_given_default=0.5)
    data = {"status": ["bad", "good", "good"], "amount": [1000, 1000, 400]}
    assert loans.sample_weight("status", data, pos_label="bad").tolist() == [500, 125, 50]
    assert ev.CostBenefit.campaign(revenue=[1, 9], cost=2).sample_weight([1, 0]).tolist() == [0, 2]
