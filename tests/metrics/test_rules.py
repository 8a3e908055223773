from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtools as ev

ROWS = st.lists(
    st.tuples(st.booleans(), st.integers(0, 8), st.integers(1, 3), st.integers(0, 9)), max_size=12
)


@given(ROWS, st.integers(1, 10))
def test_each_rule_picks_the_fewest_customers_among_its_best_and_states_its_loss(rows, tenths):
    rows, floor = [(True, 4, 1, 5), (False, 4, 1, 0), *rows], Fraction(tenths, 10)
    positives, total = sum(w for y, _, w, _ in rows if y), sum(w for _, _, w, _ in rows)

    def at(threshold):
        tp, fp = (sum(w for y, s, w, _ in rows if y == wanted and s >= threshold) for wanted in (True, False))
        return {
            "threshold": threshold,
            "profit": sum(w * (y * value - 2) for y, s, w, value in rows if s >= threshold),
            "accuracy": tp - fp,
            "f1": Fraction(2 * tp, tp + fp + positives),
            "youden": Fraction(tp, positives) - Fraction(fp, total - positives),
            "precision": Fraction(tp, tp + fp) if tp + fp else -1,
            "recall": Fraction(tp, positives),
        }

    cuts = [at(each) for each in sorted({np.inf, *(s for _, s, _, _ in rows)}, reverse=True)]

    def best(merit, floored=None):
        allowed = [cut for cut in cuts if floored is None or cut[floored] >= floor]
        return max(allowed, key=lambda cut: cut[merit], default={"threshold": np.nan, "profit": np.nan})

    expected = [
        best("profit"),
        at(3.5),
        *map(best, ("accuracy", "f1", "youden")),
        best("recall", "precision"),
        best("precision", "recall"),
    ]
    y, score, weight, value = map(np.array, zip(*rows, strict=True))
    offer = ev.CostBenefit.campaign(revenue=value / 10, cost=0.2)
    floors = {"min_precision": tenths / 10, "min_recall": tenths / 10}
    table = ev.metrics.cutoff_rules(y, score, offer, sample_weight=weight / 10, threshold=3.5, **floors)
    np.testing.assert_array_equal(table["threshold"], [cut["threshold"] for cut in expected])
    np.testing.assert_allclose(
        table["lost"], [(expected[0]["profit"] - cut["profit"]) / 100 for cut in expected]
    )


def test_without_money_there_are_only_the_cutoffs():
    table = ev.metrics.cutoff_rules([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.2], prior=0.01)
    assert table["threshold"].to_dict() == {
        "score >= 0.5": 0.5,
        "best accuracy": 0.9,
        "best F1": 0.9,
        "best Youden's J": 0.9,
    }
    assert "lost" not in table
    with pytest.raises(ev.InputError, match="min_recall must lie between 0 and 1"):
        ev.metrics.cutoff_rules([1, 0], [1, 0], min_recall=80)
