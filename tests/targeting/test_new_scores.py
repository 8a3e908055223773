"""A policy is applied only to the column, and on the scale, that it was made on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evtools as ev

CHANCE, LUCK = np.random.default_rng(0).random((2, 1000))
DATA = pd.DataFrame({"id": range(1000), "bad": LUCK < CHANCE**3, "p_good": 1 - CHANCE, "p": CHANCE})
MONEY = ev.CostBenefit(tp=1, fp=-1)


@pytest.mark.parametrize("table", [DATA, pl.DataFrame(DATA.to_dict("list"))], ids=["pandas", "polars"])
def test_a_name_is_inherited_only_with_the_columns_own_values(table):
    assert ev.Policy.from_curve(ev.profit_curve(table["bad"], table["p"], MONEY, data=table)).score == "p"
    computed = (1 - table["p_good"]).rename("p_good")
    curves = [
        ev.profit_curve("bad", computed, MONEY, data=table),
        ev.profit_curve(table["bad"], computed, MONEY),
        ev.compare("bad", {"p_good": computed.to_numpy()}, MONEY, data=table).curves["p_good"],
        ev.profit_curve("bad", ev.ExpectedValue(computed, MONEY), MONEY, data=table),
        ev.uplift_curve("bad", np.arange(1000) % 2, computed, data=table),
    ]
    assert curves[0].ranking.name is None
    for curve in curves:
        with pytest.raises(ev.InputError, match=r"given as values.*score=.*ev.Score"):
            ev.Policy.from_curve(curve)


def test_a_models_name_is_not_taken_for_its_column():
    curves = ev.compare("bad", {"p_good": "p"}, MONEY, data=DATA).curves
    assert ev.Policy.from_curve(curves["p_good"].named("champion")).score == "p"


def test_a_computed_label_is_not_named_after_its_column():
    curve = ev.profit_curve(~DATA["bad"], "p_good", MONEY, data=DATA)
    assert ev.Policy.from_curve(curve).measured_on.label is None


def policy_on(scores, direction="high"):
    data = {"y": DATA["bad"], "s": scores}
    return ev.Policy.from_curve(ev.profit_curve("y", ev.Score("s", direction), MONEY, data=data))


def listed(policy, scores):
    return policy.target({"id": range(len(scores)), "s": scores}, id="id", drop_missing=True)


LOGITS, POINTS = np.log(CHANCE / (1 - CHANCE)), 850 - 550 * CHANCE


@pytest.mark.parametrize(
    ("holdout", "direction", "new"),
    [
        (CHANCE, "high", [90, 7, 5]),
        (CHANCE, "high", [0.9, None, 70, 0.1]),
        (CHANCE, "high", LOGITS),
        (CHANCE, "high", [*CHANCE, -1]),
        (CHANCE / 100, "high", CHANCE),
        (100 * CHANCE, "high", [0.9, 0.07, 0.05]),
        (LOGITS, "high", CHANCE[:20]),
        (POINTS, "low", CHANCE[:3]),
        (POINTS, "low", 100 * CHANCE),
        (10 * CHANCE, "high", 1000 * CHANCE),
    ],
)
def test_scores_on_another_scale_are_refused(tmp_path, holdout, direction, new):
    policy_on(holdout, direction).save(tmp_path / "policy.json")
    with pytest.raises(ev.InputError, match="another scale"):
        listed(ev.Policy.load(tmp_path / "policy.json"), new)


@pytest.mark.parametrize(
    ("holdout", "new"),
    [
        (CHANCE, 1.2 * CHANCE),
        (CHANCE / 2, np.full(500, 0.99)),
        (LOGITS, [0.4, 0.7]),
        (LOGITS, LOGITS + 2),
        (100 * CHANCE, 100 * CHANCE[CHANCE > 0.9]),
        (100 * CHANCE, [0, 1, 0, 0]),
        (np.exp(LOGITS), [*np.exp(LOGITS), 1e9]),
    ],
)
def test_drift_and_small_files_are_listed(holdout, new):
    policy = policy_on(holdout)
    assert len(listed(policy, new)) == np.count_nonzero(np.array(new) >= policy.cutoff.threshold)


def test_the_file_can_waive_the_check(tmp_path):
    path = tmp_path / "policy.json"
    policy_on(CHANCE).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"scale": None}))
    assert len(listed(ev.Policy.load(path), [90, 7, 5])) == 3


def test_an_older_policy_gives_the_list_that_it_always_gave():
    old = ev.Policy.load(Path(__file__).with_name("policy_v1.json"))
    new = {"id": list("abc"), "p": [90, 7, 5], "postage": [3, 3, 3]}
    assert old.target(new, id="id").to_frame()["id"].tolist() == ["a", "b"]


def test_a_version_3_file_opens_whole():
    loaded = ev.Policy.load(Path(__file__).with_name("policy_v3.json"))
    assert (loaded.cutoff.direction, loaded.cutoff.threshold, loaded.scale) == ("low", 600, (500, 800, 0))
    new = {"id": list("abcd"), "points": [601, 600, 450, 790]}
    assert loaded.target(new, id="id").to_frame()["id"].tolist() == ["c", "b"]
