"""Caused profit by brute force in exact fractions."""

import math
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import evtools as ev
from tests.oracle import as_if_large


@st.composite
def trials(draw):
    size = draw(st.integers(2, 30))

    def column(values):
        return draw(st.lists(st.sampled_from(values), min_size=size, max_size=size))

    def either(values):
        return column(values) if draw(st.booleans()) else [draw(st.sampled_from(values))] * size

    return {
        "outcome": column(draw(st.sampled_from([[0, 1], [0, 0, 0, F(7, 10), 12], [-3, 0, F(1, 10), 5]]))),
        "treated": [1, 0, *column([0, 1])[2:]],
        "y_score": column(range(draw(st.sampled_from([3, 40])))),
        "value": either([F(3, 10), 1, 8, -2]),
        "cost": either([0, F(1, 10), 2]),
        "propensity": either([F(1, 2), F(2, 5), F(3, 5)]),
        "sample_weight": either([1, 1, F(1, 10), 3]),
    }


def curve_of(trial):
    arrays = {name: np.array(column, dtype=float) for name, column in trial.items()}
    for name in ("value", "cost", "propensity"):
        arrays[name] = arrays[name] if len(set(trial[name])) > 1 else float(trial[name][0])
    if set(trial["sample_weight"]) == {1}:
        del arrays["sample_weight"]
    for name in ("value", "cost"):
        assume(not np.ndim(arrays[name]) or arrays[name][arrays["treated"] == 0].any())
    curve = ev.uplift_curve(**arrays)
    assume(not curve.gains.totals.set_aside)
    return curve


def table_of(trial):
    """(threshold, customers, spend, gain or None) from nobody down."""
    rows, table = list(zip(*trial.values(), strict=True)), [(math.inf, 0, 0, 0)]
    for threshold in sorted(set(trial["y_score"]), reverse=True):
        top = [row for row in rows if row[2] >= threshold]
        means = []
        for arm in (1, 0):
            mine = [(y * v, w / (e if t else 1 - e)) for y, t, _, v, _, e, w in top if t == arm]
            means.append(sum(r * m for r, m in mine) / sum(m for _, m in mine) if mine else None)
        customers, spend = sum(row[6] for row in top), sum(row[4] * row[6] for row in top)
        table.append(
            (
                threshold,
                customers,
                spend,
                None if None in means else customers * (means[0] - means[1]) - spend,
            )
        )
    return table


@settings(max_examples=3 * settings().max_examples)
@given(trials(), st.booleans())
def test_the_whole_curve_and_its_best_cutoff(trial, large):
    with as_if_large(large):
        curve = curve_of(trial)
        frame, best = curve.to_frame(), curve.best()
    table = table_of(trial)
    expected = [[float(math.nan if each is None else each) for each in row] for row in table]
    np.testing.assert_allclose(
        frame[["threshold", "targeted", "spend", "incremental_profit"]], expected, atol=1e-9
    )
    fair = curve.gains.totals.looks_random(curve.gains.totals.ladder.table())
    top = max(
        (row for row, ok in zip(table, fair, strict=True) if ok and row[3] is not None),
        key=lambda row: row[3],
    )
    assert (best.threshold, best.incremental_profit) == pytest.approx((top[0], float(top[3])))


@given(trials(), st.integers(0, 20), st.integers(0, 12), st.booleans())
def test_limits_hold_and_no_cut_within_them_is_better(trial, capacity, budget, large):
    with as_if_large(large):
        curve = curve_of(trial)
        best = curve.best(budget=budget, capacity=capacity)
    assert best.targeted <= capacity
    assert best.spend <= budget
    assert best.incremental_profit == pytest.approx(curve.at(share=best.share).incremental_profit, abs=1e-9)
    fair = curve.gains.totals.looks_random(curve.gains.totals.ladder.table())
    for (_, customers, spend, gain), ok in zip(table_of(trial), fair, strict=True):
        assert (
            not ok
            or gain is None
            or customers > capacity
            or spend > budget
            or gain <= best.incremental_profit + 1e-9
        )


@settings(max_examples=15)
@given(trials())
def test_no_figure_depends_on_row_order(trial):
    one, other = curve_of(trial), curve_of({name: column[::-1] for name, column in trial.items()})
    forecasts = [vars(each.forecast(n_resamples=50).incremental_profit) for each in (one, other)]
    assert forecasts[0] == pytest.approx(forecasts[1], abs=1e-9)
    assert one.qini_coefficient == pytest.approx(other.qini_coefficient, nan_ok=True)
    np.testing.assert_allclose(one.gains_table(3), other.gains_table(3), atol=1e-6)


@pytest.mark.parametrize("shape", ["yes or no", "sparse", "dense", "ties"])
def test_a_large_trial_agrees_with_cumulative_sums(shape):
    rng, size = np.random.default_rng(5), 300_000
    score, treated = rng.random(size).round(3 if shape == "ties" else 17), rng.random(size) < 0.8
    y = rng.random(size) < 0.2 + 0.1 * treated * (score - 0.4)
    y = (
        y
        if shape == "yes or no"
        else y * rng.lognormal(0, 1, size) + (shape == "dense") * rng.normal(size=size)
    )
    order = np.argsort(-score)
    y, treated, score, rows = y[order], treated[order], score[order], np.arange(1, size + 1)
    with np.errstate(invalid="ignore"):
        gain = rows * (
            10 * ((y * treated).cumsum() / treated.cumsum() - (y * ~treated).cumsum() / (~treated).cumsum())
            - 0.1
        )
    back = rng.permutation(size)
    best = ev.uplift_curve(y[back], treated[back], score[back], value=10, cost=0.1).best()
    assert best.incremental_profit == pytest.approx(
        np.nanmax(gain[np.append(np.diff(score) < 0, True)]), rel=1e-9
    )
