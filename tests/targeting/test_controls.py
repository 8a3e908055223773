"""What a list says of its scores and of its control group, and how that group is drawn."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import evtools as ev
from evtools.planning.control import draw_keys
from tests.cycle.later import CHURN, CREDIT, OFFER, customers, policy_of


def held_out(chosen):
    return set(chosen.to_frame().query("group == 'control'")["id"])


@pytest.mark.parametrize("fitted", [False, True])
def test_psi_is_that_of_the_holdouts_deciles_whatever_the_limits(fitted, tmp_path):
    policy_of(fitted=fitted, budget=1200).save(tmp_path / "policy.json")
    policy, new = (
        ev.Policy.load(tmp_path / "policy.json"),
        customers(1).assign(p=lambda rows: rows["p"] ** 0.8),
    )
    edges = np.quantile(customers(0)["p"], np.arange(1, 10) / 10)
    shares = np.bincount(edges.searchsorted(new["p"])) / 4000
    chosen = policy.target(new, id="id")
    assert chosen.psi == pytest.approx((shares - 0.1) @ np.log(shares / 0.1), rel=0.02)
    assert chosen.psi == policy.target(new, id="id", budget=6).psi
    shift = chosen.to_dict()["score_shift"]
    assert shift["qualifying_share"] == policy.select(new, budget=np.inf).mean()
    assert shift["beyond_chance"]
    assert shift["qualifying_gain"] > shift["holdout_gain"]


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("positive", ["high", "low"])
def test_the_holdout_itself_has_not_moved_even_with_ties(fitted, positive):
    holdout = customers(0).assign(p=lambda rows: rows["p"].round(1) * (1 if positive == "high" else -1))
    score = ev.Score("p", positive)
    if fitted:
        policy = ev.decide("y", score, OFFER, data=holdout).policy
    else:
        policy = ev.Policy.from_curve(ev.profit_curve("y", score, OFFER, data=holdout))
    shift = policy.target(holdout.astype({"p": "float32"}), id="id").to_dict()["score_shift"]
    assert shift["psi"] < 1e-9
    assert len(shift["edges"]) >= 3
    assert shift["qualifying_gain"] == pytest.approx(shift["holdout_gain"], rel=1e-4)


def test_a_prior_is_in_the_summary():
    population = customers(0, 60_000)
    holdout = population[(population["y"] == 1) | (population["id"] % 8 == 0)]
    curve = ev.profit_curve("y", "p", OFFER, data=holdout, prior=population["y"].mean())
    assert ev.Policy.from_curve(curve).target(customers(1, 20_000), id="id").psi < 0.005


def test_controls_rotate_with_the_scores_but_not_with_the_row_order():
    policy, march = policy_of(), customers(1)
    april = march.assign(p=march["p"] * np.random.default_rng(0).normal(1, 0.001, 4000))
    first, second = (held_out(policy.target(each, id="id", control=0.1)) for each in (march, april))
    assert len(first & second) < 0.2 * len(first)
    assert first == held_out(policy.target(march.sample(frac=1, random_state=0), id="id", control=0.1))
    first, second = (held_out(policy.target(each, id="id", control=0.1, rng=0)) for each in (march, april))
    assert len(first & second) > 0.95 * len(first)


def test_a_seed_and_an_old_policy_keep_their_control_groups(tmp_path):
    old = ev.Policy.load(Path(__file__).with_name("policy_v1.json"))
    old.save(tmp_path / "again.json")
    new = {"id": range(20), "p": np.linspace(0.5, 0.9, 20), "postage": np.zeros(20)}
    # These are what release 0.4.0 holds out.
    for policy in (old, ev.Policy.load(tmp_path / "again.json")):
        assert held_out(policy.target(new, id="id", control=0.4)) == {18, 19}
    assert held_out(old.target(new, id="id", control=0.4, rng=7)) == {16, 15}
    assert draw_keys(None) == draw_keys(0) == draw_keys(np.random.default_rng(0))


def test_the_smallest_effect_is_the_textbook_one():
    policy, new = policy_of(), customers(1, 40_000)
    chosen = policy.target(new, id="id", control=0.3)
    power = chosen.to_dict()["control_power"]
    rate = (chosen.forecast.value / chosen.targeted + 6) / 60
    error = np.sqrt(rate * (1 - rate) * (1 / chosen.targeted + 1 / chosen.control))
    assert power["smallest_effect"] == pytest.approx(
        (stats.norm.ppf(0.975) + stats.norm.ppf(0.8)) * error, rel=0.05
    )
    assert power["forgone"] == pytest.approx(chosen.forecast.value * 3 / 7, rel=0.05)
    assert power["power"] is None


@pytest.mark.parametrize(("money", "effect"), [(OFFER, 0.7), (CHURN, None), (CHURN, 0.6), (CREDIT, None)])
def test_auto_takes_the_smallest_control_with_enough_power(money, effect):
    policy, new = policy_of(money), customers(1, 20_000)
    chosen = policy.target(new, id="id", control="auto", effect=effect)
    smaller = policy.target(new, id="id", control=(chosen.control - 1) / chosen.chosen, effect=effect)
    assert smaller.to_dict()["control_power"]["power"] < 0.8 <= chosen.to_dict()["control_power"]["power"]
    assert chosen.group_column == "group"


def test_auto_asks_for_an_effect_and_says_when_no_share_will_do():
    policy, new = policy_of(), customers(1, 300)
    with pytest.raises(ev.InputError, match=r"such as effect=0\.5"):
        policy.target(new, id="id", control="auto")
    chosen = policy.target(new, id="id", control="auto", effect=0.5)
    assert chosen.control == 0
    assert "No control group has 80% power" in repr(chosen)
    with pytest.raises(ev.InputError, match="effect is for a control group"):
        policy.target(new, id="id", effect=0.5)
    with pytest.raises(ev.InputError, match="effect does not apply"):
        policy_of(CREDIT).target(new, id="id", control=0.1, effect=0.5)


def test_a_list_by_expected_value_sizes_its_control_too():
    new = customers(1, 20_000)
    by_value = ev.ExpectedValue("p", OFFER).target(new, id="id", control="auto", effect=0.8)
    fitted = policy_of(fitted=True).target(new, id="id", control="auto", effect=0.8)
    assert by_value.control == pytest.approx(fitted.control, rel=0.25)
    assert by_value.psi is None


def test_a_damaged_summary_is_refused(tmp_path):
    policy_of().save(path := tmp_path / "policy.json")
    content = json.loads(path.read_text())
    content["profile"]["scores"][0]["shares"].pop()
    path.write_text(json.dumps(content))
    with pytest.raises(ev.InputError, match="must add up to 1"):
        ev.Policy.load(path)
