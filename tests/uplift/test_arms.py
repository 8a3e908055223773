"""Which column holds the arms, and which of them are compared, is never a guess."""

import numpy as np
import pandas as pd
import pytest

import evtools as ev
from tests.cli.running import as_json, run

#: Of ten customers in each arm, 2, 5 and 9 bought.
TRIAL = pd.DataFrame(
    {
        "arm": np.repeat(["none", "mailed", "phoned"], 10),
        "bought": np.concatenate([np.arange(10) < buyers for buyers in (2, 5, 9)]).astype(int),
        "p": 0.5,
    }
)
COMMAND = "uplift trial.csv --outcome bought --score p"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def uplift_in_both(frame, **labels):
    frame.to_csv("trial.csv", index=False)
    options = " ".join(f"--{name.replace('_', '-')} '{label}'" for name, label in labels.items())
    found = as_json(f"{COMMAND} --treated arm --drop-missing {options}")
    curve = ev.uplift_curve("bought", "arm", "p", data=frame, drop_missing=True, **labels)
    assert (found["everyone"]["uplift"], found["dropped"]) == (curve.at(share=1).uplift, curve.dropped)
    return curve


@pytest.mark.parametrize("control", ["none", "NA", "no mail"])
@pytest.mark.parametrize(("treated", "uplift"), [("mailed", 0.3), ("phoned", 0.7)])
def test_two_arms_are_picked_out_of_three(control, treated, uplift):
    curve = uplift_in_both(TRIAL.replace("none", control), treated_label=treated, control_label=control)
    assert (curve.at(share=1).uplift, curve.rows, curve.dropped) == (pytest.approx(uplift), 20, 0)
    assert "10 rows of other arms left out" in repr(curve)


def test_beside_a_known_control_a_marker_is_a_gap():
    curve = uplift_in_both(TRIAL.replace({"none": "NA", "mailed": "control"}))
    assert (curve.at(share=1).uplift, curve.dropped) == (pytest.approx(0.4), 10)


def test_gaps_in_an_arm_that_is_left_out_do_not_matter():
    frame = TRIAL.assign(p=TRIAL["p"].where(TRIAL["arm"] != "phoned"))
    curve = ev.uplift_curve("bought", "arm", "p", data=frame, treated_label="mailed", control_label="none")
    assert (curve.rows, curve.dropped) == (20, 0)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (TRIAL, "", "'none', 'mailed' and 'phoned'. Say which one was treated (--treated-label) and"),
        (TRIAL, "--drop-missing --treated-label mailed", "which one is the control (--control-label)"),
        (TRIAL.replace("none", ""), "--drop-missing --treated-label mailed", "if those are the control"),
        (TRIAL[:20].replace("none", "no mail"), "", "Say which one was treated (--treated-label)."),
        (TRIAL, "--treated-label none --control-label None", "cannot be both"),
        (TRIAL, "--control-label nothing", "has no such arm"),
    ],
)
def test_unclear_arms_are_refused_without_a_guess(frame, options, message):
    frame.to_csv("trial.csv", index=False)
    result = run(f"{COMMAND} --treated arm {options}")
    assert result.exit_code == 2
    assert message in result.stderr
    assert "--drop-missing" not in result.stderr


def test_the_lists_own_column_is_found_only_where_no_other_could_hold_the_arms():
    arms = TRIAL[:20].replace({"none": "control", "mailed": "target"}).rename(columns={"arm": "list_group"})
    arms.assign(group=["retail", "business"] * 10).to_csv("trial.csv", index=False)
    found = as_json(COMMAND)
    assert (found["treated"], found["everyone"]["uplift"]) == ("list_group", pytest.approx(0.3))
    assert "where list_group is 'target' or 'control'" in run(COMMAND).stdout

    arms.assign(group=[0, 1] * 10).to_csv("trial.csv", index=False)
    assert "'list_group' and 'group' could each hold the arms" in run(COMMAND).stderr


def test_a_list_says_which_column_holds_its_arms():
    customers = {"id": [1, 2], "p": [0.9, 0.8], "group": ["a", "b"]}
    rule = ev.ExpectedValue("p", ev.CostBenefit(tp=1))
    listed = rule.target(customers, id="id", keep="group", control=0.5)
    assert listed.group_column == "list_group"
    assert "marked as control in the column list_group" in repr(listed)
