"""Changes to the input that must leave every output as it is, or only change its unit."""

from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import evtools as ev
from tests.oracle import floats, problems, with_limits

MONEY = {"profit", "total_profit", "incremental_profit", "spend", "bin_profit"}
RATES = {"acceptance", "margin", "loss_given_default"}


def outputs(curve, limits):
    """Every public figure, keyed by (where it comes from, its name)."""
    ranking = curve.ranking
    found = {
        ("ranking", name): getattr(ranking, name) for name in ("roc_auc", "gini", "ks", "average_precision")
    }
    found |= {("curve", "threshold"): curve.thresholds, ("curve", "profit"): curve.profits}
    found["ranking", "lift"] = ranking.lift(0.3)
    cutoffs = {"best": curve.best(**floats(limits)), "share": curve.at(share=0.4), **curve.baselines}
    for source, cutoff in cutoffs.items():
        figures = cutoff.to_dict()
        figures |= figures.pop("confusion")
        found |= {(source, name): np.nan if value is None else value for name, value in figures.items()}
    for source, frame in {
        "table": curve.to_frame(),
        "rates": ranking.to_frame(),
        "gains": curve.gains_table(4),
    }.items():
        found |= {(source, name): frame[name].to_numpy() for name in frame}
    return found


def assert_same(changed, original, back=lambda name, value: value):
    assert changed.keys() == original.keys()
    for key, value in changed.items():
        assert back(key[1], value) == pytest.approx(original[key], rel=1e-9, abs=1e-9, nan_ok=True), key


def pick_rows(problem, rows):
    def pick(values):
        return [values[row] for row in rows] if isinstance(values, list) else values

    terms = {name: pick(term) for name, term in problem.terms.items()}
    return replace(
        problem, y=pick(problem.y), score=pick(problem.score), weight=pick(problem.weight), terms=terms
    )


@given(with_limits(problems()), st.randoms())
def test_row_order_changes_not_a_bit(case, random):
    problem, limits = case
    shuffled = pick_rows(problem, random.sample(range(len(problem.y)), len(problem.y)))
    np.testing.assert_equal(outputs(shuffled.curve(), limits), outputs(problem.curve(), limits))


@given(with_limits(problems()))
def test_a_monotone_change_of_scores_moves_only_thresholds(case):
    problem, limits = case
    changed = replace(problem, score=[1000 * score**3 - 5 for score in problem.score])
    assert_same(
        outputs(changed.curve(), limits),
        outputs(problem.curve(), limits),
        lambda name, value: np.cbrt((value + 5) / 1000) if name == "threshold" else value,
    )


@given(with_limits(problems()), st.sampled_from([F(1, 10**12), F(1, 3), F(100), F(10**12)]))
def test_the_currency_unit_scales_only_money(case, unit):
    problem, limits = case
    terms = {
        name: term
        if name in RATES
        else [each * unit for each in term]
        if isinstance(term, list)
        else term * unit
        for name, term in problem.terms.items()
    }
    budget = limits["budget"] and limits["budget"] * unit
    assert_same(
        outputs(replace(problem, terms=terms).curve(), limits | {"budget": budget}),
        outputs(problem.curve(), limits),
        lambda name, value: value / float(unit) if name in MONEY else value,
    )


@given(with_limits(problems(weights=st.integers(0, 3))))
def test_a_weight_is_a_repeated_row(case):
    problem, limits = case
    assume(problem.weight is not None)
    repeated = replace(pick_rows(problem, np.repeat(range(len(problem.y)), problem.weight)), weight=None)
    try:
        repeated.money()
    except ev.InputError:  # the rows on which a mistake pays have become the majority
        assume(False)
    assert_same(outputs(repeated.curve(), limits), outputs(problem.curve(), limits))


SPELLINGS = [
    ([False], [True], None),
    ([-1], [1], None),
    ([0.0], [1.0], None),
    (["no", "NO", "No "], ["yes", "Yes"], None),
    (["FALSE", "false"], ["True"], None),
    (["stay"], ["churn"], "churn"),
    ([1], [0], 0),
    (["Yes"], ["no", "No"], "NO"),
]


@given(with_limits(problems()), st.sampled_from(SPELLINGS))
def test_label_spelling_changes_nothing(case, spelling):
    problem, limits = case
    labels = [spelling[y][row % len(spelling[y])] for row, y in enumerate(problem.y)]
    curve = ev.profit_curve(
        labels, problem.score, problem.money(), pos_label=spelling[2], **problem.options()
    )
    np.testing.assert_equal(outputs(curve, limits), outputs(problem.curve(), limits))
