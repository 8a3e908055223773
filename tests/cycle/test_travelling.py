"""A policy gives the same customers as a file, as a mask, as a list and as SQL."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import duckdb
import numpy as np
import pytest

import evtools as ev
from tests.cycle.samples import CHURN, FLAT, OWN, customers

HOLDOUT = customers(2000, seed=1).assign(
    points=lambda d: 600 - 40 * d["z"], narrow=lambda d: d["a"].astype("float32")
)
NEW = customers(600, seed=2).assign(
    points=lambda d: 600 - 40 * d["z"], narrow=lambda d: d["a"].astype("float32")
)
OWN_CHURN = ev.CostBenefit.churn(value="value", incentive="cost", contact=0.2, acceptance=0.9)


def from_curve(score, money, **limits):
    return ev.Policy.from_curve(ev.profit_curve("y", score, money, data=HOLDOUT), **limits)


def decided(scores, money, **limits):
    return ev.decide("y", scores, money, data=HOLDOUT, n_resamples=50, **limits).policy


MAKERS = {
    "threshold": lambda: from_curve("a", FLAT),
    "single precision": lambda: from_curve("narrow", FLAT, max_share=0.1),
    "low scores and a capacity": lambda: from_curve(ev.Score("points", "low"), FLAT, capacity=70),
    "churn budget": lambda: from_curve("a", CHURN, budget=3000),
    "as stored before": lambda: replace(
        from_curve("a", CHURN, budget=3000), fills_to=None, spend_margin=False
    ),
    "expected value": lambda: from_curve(ev.ExpectedValue("chance", OWN), OWN, budget=400),
    "nobody": lambda: from_curve("a", ev.CostBenefit(fp=-1)),
    "calibrated": lambda: decided(ev.Score("points", "low"), FLAT, budget=500),
    "blend": lambda: decided(["a", "b"], OWN),
    "blend under a churn budget": lambda: decided(["a", "b"], OWN_CHURN, budget=300),
}


def query(engine, request, table, expression):
    """The value of an expression for each row."""
    select = f"SELECT id, {expression} AS answer FROM t"
    if engine == "duckdb":
        rows = duckdb.from_df(table).query("t", select).fetchall()
    elif engine == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            table.to_sql("t", connection)
            rows = connection.execute(select).fetchall()
    else:
        spark, path = request.getfixturevalue("spark"), request.getfixturevalue("tmp_path") / "t.parquet"
        table.to_parquet(path)
        spark.read.parquet(str(path)).createOrReplaceTempView("t")
        rows = spark.sql(select).collect()
    return [answer for _, answer in sorted(rows)]


@cache
def policy_of(name):
    return MAKERS[name]()


@pytest.mark.parametrize("name", MAKERS)
def test_the_file_the_mask_and_the_list_agree(name, tmp_path):
    policy = policy_of(name)
    policy.save(tmp_path / "p.json")
    loaded = ev.Policy.load(tmp_path / "p.json")
    assert loaded == policy
    assert (
        sorted(loaded.target(NEW, id="id", control=0.2).to_frame()["id"])
        == NEW["id"][policy.select(NEW)].tolist()
    )
    assert policy.select(NEW).any() == (name != "nobody")


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "spark"])
@pytest.mark.parametrize("name", MAKERS)
def test_sql_agrees(name, engine, request):
    policy, new = policy_of(name), NEW.drop(columns="y").copy()
    new.loc[::50, ["a", "points", "narrow", "chance"]] = np.nan
    in_engine = partial(query, engine, request)
    assert (
        list(map(bool, in_engine(new, policy.sql(dialect=engine))))
        == policy.select(new, drop_missing=True).tolist()
    )
    if policy.fitted is not None:
        assert in_engine(NEW, policy.sql("probability", dialect=engine)) == pytest.approx(
            policy.probability(NEW).tolist()
        )


def test_sql_takes_as_many_of_a_block_of_ties():
    tied = ev.Policy.load(Path(__file__).parents[1] / "targeting" / "policy_v1.json")
    new = NEW[:9].assign(p=[0.9] + [0.1 + 0.2] * 5 + [0.1] * 3, postage=1.0)
    assert sum(query("duckdb", None, new, tied.sql())) == tied.select(new).sum() == 3


def test_a_list_goes_on_as_far_as_it_pays_while_the_budget_lasts():
    policy, pays_from = from_curve("a", FLAT, budget=400), from_curve("a", FLAT).cutoff.threshold
    assert policy.cutoff.threshold > pays_from == policy.fills_to.threshold
    assert policy.select(NEW).sum() == 50
    assert policy.select(NEW, budget=80, capacity=20).sum() == 10
    assert policy.select(NEW, budget=np.inf).tolist() == (NEW["a"] >= pays_from).tolist()


def test_a_fitted_file_holds_no_customers_score_and_refuses_other_scales(tmp_path):
    policy = policy_of("blend")
    policy.save(tmp_path / "p.json")
    effects = json.loads((tmp_path / "p.json").read_text(encoding="utf-8"))["fitted"]["effects"]
    assert [each["column"] for each in effects] == ["a", "b"]
    assert not any(HOLDOUT[each["column"]].isin(each["scores"]).any() for each in effects)
    for use in (policy.select, policy.probability):
        with pytest.raises(ev.InputError, match="another scale"):
            use(NEW.assign(b=NEW["b"] * 50 + 600))
    with pytest.raises(ev.InputError, match="blends 'a' and 'b'"):
        policy.select(NEW, score="z")
    with pytest.raises(ev.InputError, match="knows no chances"):
        policy_of("threshold").probability(NEW)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file["fitted"]["effects"][0]["scores"].reverse(), "must rise"),
        (lambda file: file["fitted"]["effects"][1]["log_odds"].pop(), "each needs its log_odds"),
        (lambda file: file.update(score="b"), "first of the fitted effects"),
        (lambda file: file["fitted"]["if_negative"]["terms"].update(cost=None), "each a number or a column"),
        (lambda file: file.update(fills_to={"threshold": 5, "positive_rate": 0}), "beyond the threshold"),
    ],
)
def test_a_damaged_fitted_rule_is_refused(damage, message, tmp_path):
    path = tmp_path / "p.json"
    policy_of("blend").save(path)
    content = json.loads(path.read_text(encoding="utf-8"))
    damage(content)
    path.write_text(json.dumps(content), encoding="utf-8")
    with pytest.raises(ev.InputError, match=message):
        ev.Policy.load(path)
