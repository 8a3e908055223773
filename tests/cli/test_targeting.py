"""Expected value, uplift and several offers from the command line."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evtools as ev
from tests.cli.running import as_json, run
from tests.targeting.test_by_value import DATA
from tests.targeting.test_policy import VERSION_1

OFFERS = "id,mail,call,fee,base,clv\n007,0.55,0.9,5,0.5,100\n=1+1,0.54,0.6,5,0.5,100\nc,0.5,0.57,5,0.5,100\n"
GIFTS = "cutoff gifts.csv --label gave --score p --revenue gift --cost post"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("gifts.csv", index=False)
    Path("offers.csv").write_text(OFFERS)


def test_expected_value_competes_and_its_policy_makes_the_list():
    found = as_json(f"{GIFTS} --rank-value usual --budget 11 --save-policy policy.json")
    assert (found["winner"], found["models"][found["winner"]]["total_profit"]) == ("p x value per spend", 151)
    DATA.drop(columns=["gave", "gift"]).to_csv("new.csv", index=False)
    assert as_json("target new.csv --policy policy.json --id id -o list.csv")["expected_profit"] == 38
    assert pd.read_csv("list.csv")["id"].tolist() == ["a", "b"]


def test_a_list_needs_no_policy_and_no_labels():
    found = as_json("target gifts.csv --score p --revenue usual --cost post --capacity 2 --id id -o list.csv")
    assert (found["expected_profit"], found["expected_share"], found["stopped_by"]) == (40, None, "capacity")


def test_a_list_with_a_control_group_is_evaluated_as_it_is():
    rng = np.random.default_rng(0)
    pd.DataFrame({"id": range(600), "p": rng.random(600)}).to_csv("new.csv", index=False)
    as_json("target new.csv --score p --revenue 50 --cost 1 --id id -o list.csv --control 0.3")
    results = pd.read_csv("list.csv")
    results["spent"] = (rng.random(len(results)) < 0.2 + results["p"] * (results["group"] == "target")) * 9.5
    results.assign(w=1 + results["rank"] % 2).to_csv("results.csv", index=False)
    command = "uplift results.csv --outcome spent --score p --value 2 --cost 6 --budget 9000"
    command += " --weight w --population 5000"
    outputs = "--plot a.svg --plot-qini b.svg --plot-deciles c.svg"
    outputs += " --save-curve d.csv --save-gains e.csv --save-policy f.json"
    found = as_json(
        f"{command} {outputs} -o g.csv --id id --keep group --seed 4 --resamples 200 --confidence 0.9"
    )
    curve = ev.uplift_curve(
        "spent", "group", "p", 2, 6, data=pd.read_csv("results.csv"), sample_weight="w", population=5000
    )
    forecast = curve.forecast(9000, confidence=0.9, n_resamples=200, rng=4)
    assert found["best"] == pytest.approx(forecast.cutoff.to_dict())
    assert found["forecast"]["incremental_profit"] == pytest.approx(forecast.incremental_profit.to_dict())
    assert [row["bin_low"] for row in found["deciles"]] == pytest.approx(
        curve.gains_table(confidence=0.9)["bin_low"].tolist()
    )
    assert "Budget of 9,000" in Path("a.svg").read_text("utf-8")
    assert (
        len(pd.read_csv("g.csv")) == (results["p"] > ev.Policy.load("f.json").cutoff.threshold + 1e-12).sum()
    )
    assert len(pd.read_csv("d.csv")) == len(results) + 1
    assert "Treating everyone" in run(command).stdout


def test_offers_from_two_probabilities():
    command = "allocate offers.csv --offer mail 1 --offer call fee --without base --value clv --budget 6"
    found = as_json(f"{command} --id id -o list.csv --keep clv --plot a.svg --save-curve curve.csv")
    assert (found["total_profit"], found["spend"], found["offers"]["call"]["customers"]) == pytest.approx(
        (38, 6, 1)
    )
    assert [line.split(",")[:2] for line in Path("list.csv").read_text().split()] == [
        ["id", "offer"],
        ["007", "call"],
        ["'=1+1", "mail"],
    ]
    assert pd.read_csv("curve.csv")["upper_bound"].iloc[-1] == pytest.approx(35 + 5 + 2)
    assert "Make an offer to 2 of 3 customers" in run(command).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{GIFTS} --rank-value gift", "would leak the outcome"),
        (f"{GIFTS} --score usual --rank-value usual", "must be a probability"),
        ("target gifts.csv --id id -o l.csv", "Give a --policy"),
        ("target gifts.csv --id id -o l.csv --score p --tp 5 --fp -1 --budget 3", "--budget needs to know"),
        (
            f"target gifts.csv --id id -o l.csv --cost 3 --policy {shlex.quote(str(VERSION_1))}",
            "cannot be used with --policy",
        ),
        ("uplift gifts.csv --outcome gave --score p", "there is no column 'group'"),
        ("uplift offers.csv --outcome mail --treated fee --score call", "an arm is empty"),
        ("uplift bad.csv --outcome y --treated t --score s", "line 3, column 'y'"),
        ("uplift gifts.csv --outcome gift --treated gave --score p -o l.csv", "needs both -o FILE and --id"),
        ("allocate offers.csv --offer mail 1 --offer mail 2", "given twice"),
        ("allocate offers.csv --offer mail 1 --value 5", "go together"),
        ("allocate offers.csv --offer clv 1 --without base --value 5", "must lie between 0 and 1"),
        ("allocate offers.csv --offer mail 1 --id clv -o l.csv", "has a duplicate"),
    ],
)
def test_bad_input_exits_2_with_its_cause(arguments, message):
    Path("bad.csv").write_text("y,t,s\n12.5,1,1\nabout 3,0,2\n0,1,3\n")
    result = run(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
