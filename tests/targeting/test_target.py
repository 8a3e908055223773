"""A policy on new customers."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtools as ev

CAMPAIGN = ev.CostBenefit.campaign(revenue=100, cost=0.1)


def policy(money=CAMPAIGN, **limits):
    """Score >= 0.5 on a holdout of one tenth of a customer, where no limit binds."""
    data = {"y": [1, 0], "p": [0.5, 0.1], "cost": [1.0, 1.0]}
    return ev.Policy.from_curve(ev.profit_curve("y", "p", money, data=data, population=0.1), **limits)


def customers(scores, **columns):
    return pd.DataFrame({"id": [f"{row:04}" for row in range(len(scores))], "p": scores, **columns})


def test_the_list_is_best_first_down_to_the_threshold():
    new = customers([0.6, 0.49, 0.9, 0.5], region=["NA", "EU", "NA", None], gift=1)
    chosen = policy().target(new, id="id", keep="region")
    assert chosen.to_frame().to_dict("list") == {
        "id": ["0002", "0000", "0003"],
        "p": [0.9, 0.6, 0.5],
        "rank": [1, 2, 3],
        "region": ["NA", "NA", ""],
    }
    assert (chosen.share, chosen.expected_share, chosen.spend) == (0.75, 0.5, pytest.approx(0.3))


@pytest.mark.parametrize(
    ("limits", "size", "stopped_by"),
    [
        ({"budget": 0.3}, 3, "budget"),
        ({"budget": 0.39}, 3, "budget"),
        ({"capacity": 4.9}, 4, "capacity"),
        ({"max_share": 0.57}, 57, "max_share"),
        ({"budget": 5, "capacity": 7}, 7, "capacity"),
        ({"budget": 10, "capacity": 100}, 100, None),
    ],
)
def test_more_high_scores_never_take_the_list_past_a_limit(limits, size, stopped_by):
    chosen = policy(**limits).target(customers(np.linspace(1, 0.6, 100)), id="id")
    assert (len(chosen), chosen.stopped_by, chosen.qualified) == (size, stopped_by, 100)
    assert chosen.to_frame()["id"].tolist() == [f"{row:04}" for row in range(size)]
    assert chosen.spend <= limits.get("budget", np.inf)


def test_a_churn_offer_is_budgeted_at_the_holdouts_response_rate():
    offer = ev.CostBenefit.churn(value="clv", incentive=40, acceptance=0.25, contact=5)
    holdout = {"y": [1, 0, 1, 0], "p": [0.9, 0.8, 0.7, 0.1], "clv": [1000] * 4}
    made = ev.Policy.from_curve(ev.profit_curve("y", "p", offer, data=holdout), budget=110)
    # Two of three were churners, at 5 + 40 / 4 each, and a stayer takes 45: 25 on average.
    chosen = replace(made, spend_margin=False).target(customers([0.95] * 9), id="id")
    assert (chosen.chosen, chosen.spend, chosen.most_spend) == (4, pytest.approx(100), 180)
    # Three customers may well all take the incentive, and cost 135.
    assert made.target(customers([0.95] * 9), id="id").most_spend == 90


def test_the_holdout_gets_its_own_cutoff_back():
    holdout = customers([0.9] + [0.5] * 10 + [0.1], y=[1] * 6 + [0] * 6)
    curve = ev.profit_curve("y", "p", ev.CostBenefit.campaign(revenue=9, cost=1), data=holdout)
    made = ev.Policy.from_curve(curve, budget=4)
    assert (made.cutoff.tie_share, len(made.target(holdout, id="id"))) == (0.3, 4)
    assert len(made.target(customers([0.5] * 7), id="id")) == 4
    assert len(replace(made, fills_to=None).target(customers([0.5] * 7), id="id")) == 2


def test_a_policy_of_nobody_lists_nobody(tmp_path):
    chosen = policy(ev.CostBenefit(fp=-1)).target(customers([1e300]), id="id", control=0.5)
    chosen.save(tmp_path / "list.csv")
    assert (tmp_path / "list.csv").read_text() == "id,p,rank,group\n"


def test_single_precision_scores_still_match_once_they_have_been_through_text():
    holdout = {"y": [1, 0], "p": np.array([0.1, 0.05], dtype=np.float32)}
    made = ev.Policy.from_curve(ev.profit_curve("y", "p", CAMPAIGN, data=holdout))
    assert made.cutoff.threshold > 0.1
    assert len(made.target(customers([0.1, 0.09999]), id="id")) == 1


@given(
    rows=st.lists(st.tuples(st.integers(3, 7), st.integers(0, 30)), min_size=1, max_size=25),
    budget=st.integers(1, 200),
    capacity=st.integers(1, 30),
    control=st.sampled_from([0, 0.1, 0.5]),
    shuffle=st.randoms(),
)
def test_the_list_is_the_longest_that_fits_whatever_the_row_order(rows, budget, capacity, control, shuffle):
    new = customers([score / 10 for score, _ in rows], cost=[cost / 10 for _, cost in rows])
    money = ev.CostBenefit.campaign(revenue=100, cost="cost")
    limited = policy(money, budget=budget / 10, capacity=capacity)
    everyone = policy(money).target(new, id="id").to_frame()
    assert everyone["p"].tolist() == sorted((score / 10 for score, _ in rows if score >= 5), reverse=True)

    spent = accumulate(Fraction(rows[int(name)][1]) for name in everyone["id"])
    size = min(capacity, sum(total <= budget for total in spent))
    listed = limited.target(new, id="id", control=control).to_frame()
    assert listed["id"].tolist() == everyone["id"].tolist()[:size]
    shuffled = new.iloc[shuffle.sample(range(len(new)), len(new))]
    pd.testing.assert_frame_equal(limited.target(shuffled, id="id", control=control).to_frame(), listed)


def test_ties_and_the_control_group_are_drawn_evenly_and_apart():
    made, new = policy(capacity=5), customers([0.7] * 10)
    lists = [made.target(new, id="id", control=0.2, rng=seed).to_frame() for seed in range(400)]
    drawn = Counter(name for each in lists for name in each["id"])
    held = Counter(rank for each in lists for rank in each["rank"][each["group"] == "control"])
    # Binomial: 200 +- 10 and 80 +- 8.
    assert (len(drawn), len(held)) == (10, 5)
    assert all(160 < times < 240 for times in drawn.values())
    assert all(48 < times < 112 for times in held.values())


def test_the_control_group_is_marked_and_costs_nothing():
    chosen = policy(capacity=50).target(customers(np.linspace(1, 0.6, 100)), id="id", control=0.1)
    assert chosen.to_frame()["group"].value_counts().to_dict() == {"target": 45, "control": 5}
    assert (chosen.chosen, chosen.targeted, chosen.spend) == (50, 45, 4.5)


@pytest.mark.parametrize("table", [dict, pl.DataFrame, pa.table])
@pytest.mark.parametrize("spell", [int, float, str])
def test_any_table_and_type_of_identifier_gives_the_same_draw(table, spell):
    def draw(data):
        return [int(name) for name in policy(capacity=5).target(data, id="id").to_frame()["id"]]

    expected = draw(pd.DataFrame({"id": range(20), "p": 0.7}))
    assert draw(table({"id": [spell(row) for row in range(20)], "p": [0.7] * 20})) == expected


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.string())])
@pytest.mark.parametrize("size", [70_000, 300_000])
def test_texts_of_any_storage_and_length_are_told_apart_and_their_twins_found(dtype, size):
    names = ["Zoë", "x" * 300 + "a", "x" * 300 + "b", "#N/A", None, *(f"c{row}" for row in range(size))]

    def target(last):
        ids = pd.concat(
            [pd.Series(part, dtype=dtype) for part in (["c1", *names], [last])], ignore_index=True
        )
        return policy().target(pd.DataFrame({"id": ids, "p": 0.1})[1:], id="id", drop_missing=True)

    assert (target("Zoe").rows, target("\xa0").dropped) == (size + 4, 3)
    for row in (0, 2, size + 4):
        with pytest.raises(
            ev.InputError, match=f"duplicate: .* rows {row:,} and {size + 5:,}".replace(",", ",?")
        ):
            target(f" {names[row]}\u3000")


def test_the_users_own_rank_and_group_are_not_overwritten():
    chosen = policy().target(
        customers([0.9, 0.8], Rank=7, group="A"), id="id", keep=["Rank", "group"], control=0.5
    )
    assert list(chosen.to_frame()) == ["id", "p", "list_rank", "list_group", "Rank", "group"]


def test_incomplete_rows_are_refused_or_counted():
    new = pd.DataFrame({"id": ["a", None, " ", "d", "e"], "p": [0.9, 0.9, 0.9, None, 0.1]})
    with pytest.raises(ev.InputError, match="missing in rows 1 and 2"):
        policy().target(new, id="id")
    chosen = policy().target(new, id="id", drop_missing=True)
    assert (chosen.rows, chosen.dropped, chosen.to_frame()["id"].tolist()) == (2, 3, ["a"])


@pytest.mark.parametrize(
    ("ids", "options", "message"),
    [
        (["a", "b", "a "], {}, "duplicate: 'a' is in rows 0 and 2"),
        ([7, 8, 8], {}, "duplicate: 8 is in rows 1 and 2"),
        ([7, "7", 9], {}, "duplicate: '7'"),
        (np.array([1e17, 2, 3]), {}, "too long for a float"),
        ([1, 2, 3], {"control": 10}, "control must be"),
        ([1, 2, 3], {"rng": -1}, "rng must be"),
        ([1, 2, 3], {"keep": ["name"]}, "no such column"),
        ([1, 2, 3], {"score": "id"}, "is the column of scores"),
    ],
)
def test_bad_input_is_refused(ids, options, message):
    with pytest.raises(ev.InputError, match=message):
        policy().target({"id": ids, "p": [0.9, 0.1, 0.1]}, id="id", **options)
