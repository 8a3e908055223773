"""Every figure, under every combination of options, against a brute force in exact fractions."""

from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.oracle import as_if_large, assert_figures, floats, problems, with_limits


@settings(max_examples=4 * settings().max_examples)
@given(with_limits(problems()), st.booleans())
def test_best_cutoff(case, large):
    problem, limits = case
    with as_if_large(large):
        best = problem.curve().best(**floats(limits))
    assert_figures(best, problem.best(**limits), problem.knows_spend)
    for name, used in {"budget": best.spend, "capacity": best.targeted, "max_share": best.share}.items():
        assert limits[name] is None or used <= float(limits[name])


@given(problems(), st.booleans())
def test_whole_table(problem, large):
    with as_if_large(large):
        curve = problem.curve()
        frame = curve.to_frame()
    table = problem.table()
    assert curve.thresholds.tolist() == [row["threshold"] for row in table]
    assert curve.profits == pytest.approx([float(row["profit"]) for row in table])
    assert ("spend" in frame) == problem.knows_spend
    for name in frame:
        assert frame[name].tolist() == pytest.approx([float(row[name]) for row in table], nan_ok=True), name


@given(problems(), st.integers(0, 60), st.integers(-45, 45), st.booleans())
def test_cutoff_at_a_share_or_a_threshold(problem, sixtieths, threshold, large):
    with as_if_large(large):
        curve = problem.curve()
        by_share, by_threshold = curve.at(share=sixtieths / 60), curve.at(threshold=threshold / 14)
        lift = curve.ranking.lift(sixtieths / 60)
    assert_figures(by_share, problem.at_share(F(sixtieths, 60)), problem.knows_spend)
    assert_figures(by_threshold, problem.at(threshold / 14), problem.knows_spend)
    assert lift == pytest.approx(by_share.lift, nan_ok=True)


@given(problems())
def test_baselines(problem):
    baselines = problem.curve().baselines
    everyone, share = problem.price(lambda _: 1), problem.best()["share"]
    expected = {
        "nobody": problem.price(lambda _: 0),
        "everyone": everyone,
        "majority": problem.price(lambda _: int(everyone["tp"] > everyone["fp"])),
        "random": problem.price(lambda _: share),
        "perfect": problem.price(lambda row: int(row[3] > row[4])),
    }
    assert list(baselines) == list(expected)
    for name, figures in expected.items():
        assert_figures(baselines[name], figures, problem.knows_spend)


@given(problems(), st.integers(1, 12), st.booleans())
def test_gains_table(problem, bins, large):
    with as_if_large(large):
        table = problem.curve().gains_table(bins)
    edges = [problem.at_share(F(edge, bins)) for edge in range(bins + 1)]
    everyone = edges[-1]
    tp, gain = (np.array([edge[name] for edge in edges]) for name in ("tp", "incremental_profit"))
    expected = {name: [edge[name] for edge in edges[1:]] for name in table if name in everyone} | {
        "response_rate": [edge["tp"] / edge["targeted"] for edge in edges[1:]],
        "capture": tp[1:] / everyone["tp"],
        "bin_positives": np.diff(tp),
        "bin_response_rate": np.diff(tp) * bins / everyone["targeted"],
        "bin_lift": np.diff(tp) * bins / everyone["tp"],
        "bin_profit": np.diff(gain),
    }
    assert set(expected) == set(table)
    for name, values in expected.items():
        assert table[name].tolist() == pytest.approx([float(value) for value in values], abs=1e-10), name
