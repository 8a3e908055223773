"""Inputs large enough for the coarse grid and the threads, against peers and whole-number arithmetic."""

import multiprocessing
import tracemalloc

import numpy as np
import pytest
from empulse.metrics import max_profit_score

import evtools as ev

ROWS = 300_000

SHAPES = {
    "smooth": lambda score: score,
    "float32": lambda score: score.astype(np.float32),
    "few values": lambda score: np.round(score * 5),
    "mostly zero": lambda score: np.maximum(score - 1, 0),
    "nearly tied": lambda score: 1 + np.round(score * 1e4) * 2.0**-52,
    "around zero": lambda score: np.round(score * 1e4) * 5e-324,
    "constant": lambda score: score * 0,
}


def simulate(seed, positives=0.1, rows=ROWS):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < positives).astype(int)
    return rng, y, rng.normal(size=rows) + y


@pytest.mark.parametrize("positives", [0.002, 0.1, 0.5, 0.95])
@pytest.mark.parametrize("shape", ["smooth", "few values"])
def test_maximum_profit_agrees_with_empulse(positives, shape):
    _, y, score = simulate(1, positives)
    score = SHAPES[shape](score)
    costs = {"tp": -30.0, "fp": 4.0, "fn": 2.0, "tn": -1.0}
    expected = max_profit_score(y, score, **{f"{name}_cost": cost for name, cost in costs.items()})
    assert ev.profit_curve(y, score, ev.CostBenefit.from_costs(**costs)).best().profit == pytest.approx(
        expected
    )


def test_the_published_churn_example_of_empulse():
    offer = ev.CostBenefit.churn(value=200, incentive=10, contact=1, acceptance=0.3)
    best = ev.profit_curve([0, 1] * 4, [0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9], offer).best()
    assert (best.profit, best.share) == (23.875, 0.875)


@pytest.mark.parametrize("order", ["shuffled", "ascending", "descending"])
@pytest.mark.parametrize("per_row", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_profit_is_exact_in_whole_numbers(shape, per_row, order):
    rng, y, score = simulate(2)
    rows = {"shuffled": slice(None), "ascending": score.argsort(), "descending": (-score).argsort()}[order]
    y, score = y[rows], SHAPES[shape](score[rows])
    revenue, cost, weight = 12, 1, None
    if per_row:
        revenue, cost, weight = (
            rng.geometric(0.04, ROWS) - 3,
            rng.integers(0, 5, ROWS),
            rng.integers(1, 4, ROWS),
        )
    curve = ev.profit_curve(
        y, score, ev.CostBenefit.campaign(revenue=revenue, cost=cost), sample_weight=weight
    )

    levels, block = np.unique(-score, return_inverse=True)
    weight = np.ones(ROWS) if weight is None else weight
    profit, spend = (
        np.append(0, np.bincount(block, weight * each).cumsum()) for each in (y * revenue - cost, cost)
    )
    np.testing.assert_array_equal(curve.thresholds[1:], -levels)
    np.testing.assert_array_equal(curve.to_frame()["total_profit"], profit)
    for budget in (None, spend[len(spend) // 7], spend[len(spend) // 2]):
        top = profit[spend <= (np.inf if budget is None else budget)].argmax()
        best = curve.best(budget=budget)
        assert (best.threshold, best.total_profit, best.spend) == (
            curve.thresholds[top],
            profit[top],
            spend[top],
        )


def test_on_a_flat_curve_the_first_of_many_equal_peaks_wins():
    best = ev.profit_curve(np.arange(ROWS) % 2, np.arange(ROWS), ev.CostBenefit(tp=0.1, fp=-0.1)).best()
    assert best.targeted == 1


@pytest.mark.parametrize("money", ["numbers", "flat", "churn", "credit", "campaign", "weights"])
def test_the_best_cutoff_needs_at_most_three_times_its_input(money):
    rng, y, score = simulate(3, rows=2_000_000)
    data = {"y": y.astype(bool), "score": score, "value": rng.uniform(1, 500, len(y))}
    offer = {
        "churn": ev.CostBenefit.churn(value="value", incentive=10, acceptance=0.3),
        "credit": ev.CostBenefit.credit(amount="value", margin=0.1, loss_given_default=0.5),
        "campaign": ev.CostBenefit.campaign(revenue=2000, cost="value"),
    }.get(money, ev.CostBenefit(tp=1, fp=-1))
    if money == "flat":
        data = {"y": np.arange(len(y)) % 2 == 1, "score": np.arange(len(y), dtype=float)}
    elif money == "numbers":
        del data["value"]
    tracemalloc.start()
    ev.profit_curve(
        "y", "score", offer, data=data, sample_weight="value" if money == "weights" else None
    ).best()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 3 * sum(column.nbytes for column in data.values())


def _best_profit():
    _, y, score = simulate(4)
    return ev.profit_curve(y, score, ev.CostBenefit(tp=9, fp=-1), sample_weight=1 + y).best().total_profit


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_threads_survive_a_fork():
    expected = _best_profit()
    context = multiprocessing.get_context("fork")
    result = context.Value("d")
    child = context.Process(target=lambda: setattr(result, "value", _best_profit()), daemon=True)
    child.start()
    child.join(60)
    assert result.value == expected
