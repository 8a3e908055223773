"""Expected maximum profit against published figures, a peer and brute force."""

import numpy as np
import pytest
from empulse.metrics import empc_score
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evtools as ev

Y, SCORE = [0, 1] * 4, [0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9]


@pytest.mark.parametrize(
    ("acceptance", "profit", "share"), [(0.3, 23.875, 0.875), (stats.beta(6, 14), 23.875593418, 0.874370076)]
)
def test_the_churn_measure_is_as_empulse_publishes_it(acceptance, profit, share):
    result = ev.expected_max_profit(
        Y, SCORE, ev.CostBenefit.churn(value=200, incentive=10, contact=1, acceptance=acceptance)
    )
    assert (result.profit, result.share) == pytest.approx((profit, share), abs=1e-9)


def test_the_credit_measure_is_as_empulse_publishes_it():
    loss = ev.Mixture([(0.55, 0), (0.1, 1), (0.35, stats.uniform(0, 1))])
    result = ev.expected_max_profit(
        Y, SCORE, ev.CostBenefit.credit(amount=1, margin=0.2644, loss_given_default=loss)
    )
    assert (result.incremental_profit / 8, result.share) == pytest.approx((0.0974701705, 0.324345), abs=1e-9)
    assert result.profit == pytest.approx(0.0974701705 + (0.2644 - 0.275) / 2)


def test_a_large_sample_agrees_with_empulse():
    rng = np.random.default_rng(0)
    y = (rng.random(50_000) < 0.1).astype(int)
    score = y + rng.normal(size=len(y))
    offer = ev.CostBenefit.churn(value=200, incentive=10, contact=1, acceptance=stats.beta(6, 14))
    assert ev.expected_max_profit(y, score, offer).profit == pytest.approx(empc_score(y, score), rel=1e-7)


@pytest.mark.parametrize(
    ("revenue", "expected"),
    [
        (stats.uniform(0, 10), 1.8),
        (stats.expon(scale=3), 3 * np.exp(-4 / 3)),
        (stats.norm(4, 1e-3), 1e-3 / np.sqrt(2 * np.pi)),
        (stats.pareto(1.5), 1.0),
        (stats.triang(0.5, 0, 6), 4 / 27),
        (stats.randint(3, 8), 1.2),
        (ev.Mixture([(1, 7)]), 3),
    ],
)
def test_one_customer_earns_the_revenues_expected_excess_over_the_cost(revenue, expected):
    money = ev.CostBenefit.campaign(revenue=revenue, cost=4)
    assert ev.expected_max_profit([1, 0], [1, 0], money).total_profit == pytest.approx(expected, rel=1e-9)


@given(
    rows=st.lists(
        st.tuples(st.booleans(), st.integers(0, 5), st.integers(-3, 20), st.integers(1, 3)), max_size=12
    ),
    term=st.sampled_from(["incentive", "acceptance", "contact"]),
    levels=st.lists(st.integers(0, 8), min_size=2, max_size=2),
    prior=st.sampled_from([None, 0.25]),
)
def test_a_discrete_amount_averages_the_best_cutoffs(rows, term, levels, prior):
    y, score, value, weight = zip((True, 3, 9, 1), (False, 2, 0, 1), *rows, strict=True)
    values = [level / 8 if term == "acceptance" else level for level in levels]

    def money(amount):
        return ev.CostBenefit.churn(
            **{"value": value, "incentive": 1, "acceptance": 0.5, "contact": 1, term: amount}
        )

    options = {"sample_weight": weight, "prior": prior, "population": 100}
    result = ev.expected_max_profit(
        y, score, money(ev.Mixture(zip((0.25, 0.75), values, strict=True))), **options
    )
    bests = [ev.profit_curve(y, score, money(each), **options).best() for each in values]
    expected = [
        0.25 * getattr(bests[0], key) + 0.75 * getattr(bests[1], key) for key in ("total_profit", "share")
    ]
    assert [result.total_profit, result.share] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("per_row", [False, True])
def test_several_amounts_average_to_a_grid_of_best_cutoffs(per_row):
    rng = np.random.default_rng(1)
    y = rng.random(3000) < 0.2
    score, value = y + rng.normal(size=3000), rng.lognormal(4, 1, 3000) if per_row else 90

    def money(acceptance, incentive):
        return ev.CostBenefit.churn(value=value, acceptance=acceptance, incentive=incentive, contact=1)

    middles = (np.arange(30) + 0.5) / 30
    bests = [
        ev.profit_curve(y, score, money(0.1 + 0.4 * a, 2 + 10 * b)).best() for a in middles for b in middles
    ]
    uncertain = money(stats.uniform(0.1, 0.4), stats.uniform(2, 10))
    result = ev.expected_max_profit(y, score, uncertain)
    assert result.profit == pytest.approx(np.mean([each.profit for each in bests]), rel=1e-3)
    assert result.share == pytest.approx(np.mean([each.share for each in bests]), rel=1e-2)
    assert not result.exact
    assert (
        result
        == ev.expected_max_profit(y, score, uncertain)
        != ev.expected_max_profit(y, score, uncertain, rng=1)
    )


def test_a_targeted_negative_may_pay():
    money = ev.CostBenefit(tp=-1, fp=[0, -1, 0, 5, 0, -1], fn=stats.uniform(-2, 2))
    # The top four rows gain 2 x (loss - 1) + 4, which is the most for any loss from 0 to 2.
    result = ev.expected_max_profit([1, 0, 1, 0, 0, 0], [6, 5, 4, 3, 2, 1], money)
    assert (result.incremental_profit, result.share) == pytest.approx((2 * 1 + 2, 4 / 6))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: ev.CostBenefit.churn(value=1, incentive=1, acceptance=stats.norm(0.3, 0.2)),
            "between 0 and 1",
        ),
        (lambda: ev.CostBenefit(tp=stats.cauchy()), "without a finite mean"),
        (lambda: ev.CostBenefit(tp=stats.zipf(2.5)), "finite variance"),
        (lambda: ev.CostBenefit(tp=stats.beta), "frozen"),
        (lambda: ev.CostBenefit(tp=stats.norm([1, 2])), "one frozen"),
        (lambda: ev.CostBenefit(fp=stats.uniform(1, 2)), "would pay"),
        (lambda: ev.Mixture([(0.5, 1)]), "add up to 1"),
        (lambda: ev.Mixture([1, 2]), "pairs"),
        (lambda: ev.profit_curve(Y, SCORE, ev.CostBenefit(tp=stats.expon())), "only expected_max_profit"),
        (lambda: ev.CostBenefit(tp=stats.expon()).break_even, "only expected_max_profit"),
        (lambda: ev.CostBenefit(tp=stats.expon()).tp, "only expected_max_profit"),
    ],
)
def test_a_distribution_is_refused_where_it_has_no_meaning(build, message):
    with pytest.raises(ev.InputError, match=message):
        build()
