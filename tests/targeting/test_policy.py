"""A policy is saved, read back whole, and refused when it is damaged."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtools as ev

VERSION_1 = Path(__file__).parent / "policy_v1.json"
HOLDOUT = pd.DataFrame(
    {
        "status": ["won", "lost", "won", "won", "lost", "lost"],
        "p": [0.9, 0.1 + 0.2, 0.1 + 0.2, 0.1 + 0.2, 0.1 + 0.2, 0.1],
        "gift": [30.0, 0, 20, 10, 0, 0],
        "postage": 2.0,
    }
)


def policy(money=None, **limits):
    money = money or ev.CostBenefit.campaign(revenue="gift", cost="postage")
    curve = ev.profit_curve("status", "p", money, data=HOLDOUT, pos_label="won")
    return ev.Policy.from_curve(curve, source="holdout.csv", **limits)


def test_a_version_1_file_opens_whole():
    loaded = ev.Policy.load(VERSION_1)
    assert (loaded.score, loaded.cutoff.threshold, loaded.cutoff.tie_share) == ("p", 0.1 + 0.2, 0.5)
    # The top row earns 28, and half the block of four earns (30 - 8) / 2.
    assert (loaded.cutoff.targeted, loaded.cutoff.spend, loaded.cutoff.total_profit) == (3, 6, 39)
    assert loaded.money == ("campaign", (("revenue", "gift"), ("cost", "postage")))
    assert loaded.limits.words() == {"budget": "Budget of 7", "capacity": "Capacity of 5 customers"}
    assert loaded.measured_on == ("holdout.csv", "status", "won", None, 6, 0, 6, 0.5, 7 / 9)
    assert loaded == replace(
        policy(budget=7, capacity=5), fills_to=None, spend_margin=False, promise=None, rotates_control=False
    )
    new = {"id": list("abcd"), "p": [0.5, 0.95, 0.3, 0.7], "postage": [3, 3, 1, 3]}
    assert loaded.target(new, id="id").to_frame()["id"].tolist() == ["b", "d"]


def test_a_version_2_file_opens_whole():
    loaded = ev.Policy.load(VERSION_1.with_name("policy_v2.json"))
    assert loaded.rank_by == (("campaign", (("revenue", "usual"), ("cost", "post"))), True)
    assert (loaded.score, loaded.cutoff.threshold, loaded.cutoff.total_profit, loaded.limits.budget) == (
        "p",
        3,
        151,
        11,
    )
    new = {"id": list("abc"), "p": [0.5, 0.5, 0.9], "usual": [16, 14, 100], "post": [2, 2, 9]}
    assert loaded.target(new, id="id").to_frame()["id"].tolist() == ["c", "a"]


@pytest.mark.parametrize(
    ("money", "limits"),
    [
        (None, {"budget": 7, "max_share": 0.9}),
        (ev.CostBenefit(fp=-1), {}),
        (ev.CostBenefit(tp=HOLDOUT["gift"], fp=-1, spend=1), {"budget": 2}),
        (ev.CostBenefit.from_costs(fp=1, fn=5), {"capacity": 2}),
        (ev.CostBenefit.churn(value="gift", incentive="postage", acceptance=0.5), {"budget": 5}),
        (ev.CostBenefit.credit(amount="gift", margin=0.1, loss_given_default=0.5), {}),
    ],
)
def test_a_policy_comes_back_equal(tmp_path, money, limits):
    made = policy(money, **limits)
    made.save(tmp_path / "policy.json")
    json.loads((tmp_path / "policy.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
    assert ev.Policy.load(tmp_path / "policy.json") == made == pickle.loads(pickle.dumps(made))


def test_no_customers_values_are_saved(tmp_path):
    policy(ev.CostBenefit.campaign(revenue=HOLDOUT["gift"] + 0.4321, cost=1)).save(tmp_path / "policy.json")
    assert json.loads((tmp_path / "policy.json").read_text())["money"]["terms"] == {
        "revenue": None,
        "cost": 1,
    }


def test_a_budget_needs_costs_that_new_customers_can_bring():
    doubled = ev.CostBenefit.campaign(revenue="gift", cost=HOLDOUT["postage"] * 2)
    with pytest.raises(ev.InputError, match="cost was given as values"):
        policy(doubled, budget=9)
    assert policy(doubled).target({"id": [1], "p": [1.0]}, id="id").spend is None


def test_scores_without_a_name_need_one():
    curve = ev.profit_curve([1, 0], np.array([2.0, 1.0]), ev.CostBenefit(tp=1, fp=-1))
    with pytest.raises(ev.InputError, match="score="):
        ev.Policy.from_curve(curve)
    assert repr(ev.Policy.from_curve(curve, score="risk")).startswith(
        "Target the top 50.0% (1 customer): risk >= 2"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 4', "format version 4, which is newer .* Upgrade"),
        ('"version": 1', '"version": true', r"Expected `int`, got `bool` - at `\$.version`"),
        ('"evtools policy"', '"other"', "not an evtools policy"),
        ("\n}", "", "is damaged, or is not"),
        ('"budget"', '"budgett"', r"unknown field `budgett` - at `\$.limits`"),
        ('"budget": 7.0,', "", r"missing required field `budget` - at `\$.limits`"),
        ('"budget": 7.0', '"budget": 7, "most": 1', r"unknown field `most` - at `\$.limits`"),
        ('"budget": 7.0', '"budget": 7, "budget": null', "'budget' is given twice"),
        ('"budget": 7.0', '"budget": "7"', r"Expected `float \| null`, got `str` - at `\$.limits.budget`"),
        ('"budget": 7.0', '"budget": -7', r">= 0.0 - at `\$.limits.budget`"),
        ('"budget": 7.0', '"budget": Infinity', "'Infinity', but every number must be finite"),
        ('"budget": 7.0', '"budget": 1e999', "'1e999', but every number must be finite"),
        ('"budget": 7.0', '"budget": 1' + "0" * 400, r"out of range - at `\$.limits.budget`"),
        ('"budget"', r'"\ud800"', "is a damaged policy"),
        ("0.30000000000000004", "NaN", "'NaN', but every number must be finite"),
        ('"tie_share": 0.5', '"tie_share": 50', r"<= 1.0 - at `\$.tie_share`"),
        ('"cost": "postage"', '"cost": -2', "money.terms.cost must be zero or positive"),
        ('"cost": "postage"', '"cost": null', "does not say what a customer costs"),
        ('"campaign"', '"churn"', "'churn' needs the terms 'value', .* but has 'revenue' and 'cost'"),
        ('"campaign"', '"sale"', "money.kind must be .*, not 'sale'"),
        ("{", "[" * 100_000, "is damaged"),
        ("{", "{" + " " * 10**6, "over the limit"),
    ],
    ids=lambda text: repr(text[:25]),
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, old, new, message):
    text = VERSION_1.read_text(encoding="utf-8")
    assert old in text
    (tmp_path / "policy.json").write_text(text.replace(old, new, 1))
    with pytest.raises(ev.InputError, match=message):
        ev.Policy.load(tmp_path / "policy.json")


def test_a_pickle_is_never_loaded(tmp_path):
    (tmp_path / "policy.json").write_bytes(pickle.dumps(policy()))
    with pytest.raises(ev.InputError, match="is not an evtools policy"):
        ev.Policy.load(tmp_path / "policy.json")


def places(record):
    for key, value in record.items():
        yield record, key
        if isinstance(value, dict):
            yield from places(value)


@given(
    st.integers(0),
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just([]) | st.just({}),
)
def test_any_edit_is_refused_or_still_holds_the_limits(tmp_path_factory, where, value):
    content = json.loads(VERSION_1.read_text(encoding="utf-8"))
    every = list(places(content))
    record, key = every[where % len(every)]
    record[key] = value
    path = tmp_path_factory.getbasetemp() / "edited.json"
    path.write_text(json.dumps(content))
    try:
        loaded = ev.Policy.load(path)
        chosen = loaded.target({"id": range(9), "p": [1] * 9, "postage": [2] * 9}, id="id")
    except ev.InputError:
        return
    assert chosen.chosen <= loaded.limits.capacity
    assert (chosen.spend or 0) <= loaded.limits.budget
    assert repr(loaded)
