"""Several offers under rules, with a capacity and a control group, from Python and the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evtools as ev
from tests.cli.running import as_json, run
from tests.rules import peers

ASKED = "allocate in.csv --offer mail 1 --offer call 5 --id id"


def allocated(case, **others):
    tables = (dict(zip(peers.OFFERS, each, strict=False)) for each in (case.value, case.spend))
    return ev.allocate(*tables, case.limits.budget, data=case.data, rules=case.limits.rules, **others)


@pytest.fixture(autouse=True)
def customers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(
        {
            "id": ["007", "008", "009", "010", "011", "012"],
            "mail": [4, 3, 2, 1, -1, 6],
            "call": [9, 8, 7, -2, -3, 20],
            "region": list("NNSSSS"),
            "vip": ["no", "no", "no", "no", "yes", "no"],
            "out": [0, 0, 0, 0, 0, 1],
        }
    )
    frame.to_csv("in.csv", index=False)
    return frame


def test_an_allocation_under_rules_is_the_integer_programs_and_so_are_its_other_figures():
    case = peers.dozen_caps(1, 200)
    plan = allocated(case)
    assert plan.total_profit == pytest.approx(peers.by_milp(case))
    assert plan.upper_bound == pytest.approx(peers.by_linprog(case))
    half = case._replace(limits=case.limits._replace(budget=55.0))
    assert plan.by_budget([55])["upper_bound"].item() == pytest.approx(peers.by_linprog(half))
    more = half._replace(limits=case.limits._replace(budget=55.001))
    slope = (peers.by_linprog(more) - peers.by_linprog(half)) / 0.001
    assert allocated(half).marginal_return == pytest.approx(slope, rel=1e-4)
    free = case._replace(limits=case.limits.without("one_per: home"))
    cost = peers.by_milp(free) - plan.total_profit
    assert plan.rule_costs.loc["one_per: home", "cost"] == pytest.approx(cost, abs=1e-6)
    only_mail = case._replace(value=np.where(np.arange(3)[:, None] == 0, case.value, -1.0))
    assert plan.by_offer().loc["mail", "alone"] == pytest.approx(peers.by_milp(only_mail))


def test_a_capacity_gives_the_best_customers_their_best_offers(customers):
    plan = ev.allocate(["mail", "call"], [1, 5], capacity=2, data=customers)
    assert plan.choice.tolist() == ["call", None, None, None, None, "call"]
    assert plan.rule_costs.loc["capacity", "marginal"] == pytest.approx(8)
    capped = ev.allocate(
        ["mail", "call"], [1, 5], data=customers, rules=ev.Rules(caps=[ev.Cap(customers=1, offer="call")])
    )
    assert capped.rule_costs.iloc[0][["removed", "moved", "cost", "marginal"]].tolist() == pytest.approx(
        [0, 3, 15, 5]
    )


def test_a_control_group_is_drawn_from_each_offer_by_identifier_and_spares_those_always_chosen():
    case = peers.dozen_caps(2, 3000)
    case.data.update(id=np.arange(3000), vip=np.arange(3000) < 25)
    case.data["home"][:25] = 10**6 + np.arange(25)
    case = case._replace(limits=case.limits._replace(rules=case.limits.rules.updated(ev.Rules(always="vip"))))
    plan = allocated(case, id="id", control=0.2)
    frame = plan.to_frame()
    for _, groups in frame.groupby("offer")["group"]:
        assert (groups == "control").sum() == round(0.2 * len(groups))
    assert (frame["group"][case.data["vip"] & ~case.data["out"]] == "target").all()
    assert plan.choice[frame["group"] == "control"].isna().all()
    assert plan.total_profit == pytest.approx(frame["profit"][frame["group"] == "target"].sum())
    order = np.random.default_rng(0).permutation(3000)
    again = allocated(case.shuffled(order), id="id", control=0.2).to_frame()
    assert again.equals(frame.iloc[order].reset_index(drop=True))


@pytest.mark.parametrize("seed", range(5))
def test_a_least_roi_holds_for_those_who_are_left_to_contact(seed):
    value = np.random.default_rng(seed).exponential(2, 500)
    plan = ev.allocate({"mail": value}, 1, rules=ev.Rules(fixed_cost=30, min_roi=2.5), control=0.3, rng=seed)
    assert plan.control > 0
    assert 2.5 <= plan.total_profit / plan.spend < 2.7


def test_somebody_who_must_get_an_offer_is_never_dropped(customers):
    customers.loc[4, "mail"] = np.nan
    with pytest.raises(ev.InputError, match=r"must be targeted, .* row 4"):
        ev.allocate(["mail"], 1, data=customers, rules=ev.Rules(always="vip"), drop_missing=True)


def test_the_command_keeps_every_rule_and_its_workbook_explains_itself():
    found = as_json(
        f"{ASKED} --exclude out --always vip --cap call 1 --cap region 2 --fixed-cost 3 -o l.xlsx"
    )
    assert (found["total_profit"], found["spend"]) == (4 + 3 + 7 - 1 - 3, 11)
    assert ev.read_table("l.xlsx", text=["id"])["id"].tolist() == ["007", "008", "009", "011"]
    about = pd.read_excel("l.xlsx", sheet_name=1, header=None, engine="openpyxl").fillna("").to_string()
    assert all(words in about for words in ("Never those marked in out", "Seed", "Date", "Removed"))


def test_a_list_of_offers_does_not_lose_its_control_group():
    assert as_json(f"{ASKED} --control 0.5 -o l.csv")["control"] == 2
    assert "holds a control group" in run(f"{ASKED} -o l.csv").stderr


@pytest.mark.parametrize(
    "content",
    ["id\n007\n012\n", "C9\n012\n007\n", "id\n7\n12\n99\n", "when;ID\n2026;007\n2025;012\n", "gone\n7\n12"],
)
def test_an_opt_out_file_is_matched_however_it_was_saved(content):
    Path("out.csv").write_text(content)
    as_json(f"{ASKED} --exclude-file out.csv -o l.csv")
    assert pd.read_csv("l.csv")["id"].tolist() == [8, 9, 10]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id\nA7\n", "None of the identifiers in out.csv"),
        ("id\n", "out.csv"),
        ("7\n12\n", "no line that names"),
        ("7\nA1\n12\n", "out.csv"),
        ("id,x\n,1\n007,2\n", "line 2"),
    ],
)
def test_an_opt_out_file_that_may_miss_somebody_is_refused(content, message):
    Path("out.csv").write_text(content)
    result = run(f"{ASKED} --exclude-file out.csv -o l.csv")
    assert (result.exit_code, message in result.stderr, Path("l.csv").exists()) == (2, True, False)


def test_caps_come_from_a_file_or_from_the_settings():
    Path("set").mkdir()
    Path("set/caps.csv").write_text("region,customers\nN,1\nS,0\n")
    Path("set/a.toml").write_text("cap = ['region', 'caps.csv']")
    Path("set/b.toml").write_text("[[caps]]\nby = 'region'\ncustomers = {N = 1, S = 0}")
    Path("set/c.toml").write_text("[allocate]\ncaps = [{spend = 4, offer = 'call'}, {customers = 1}]")
    for option, profit in (
        ("cap region set/caps.csv", 9),
        ("config set/a.toml", 9),
        ("config set/b.toml", 9),
        ("config set/c.toml", 6),
    ):
        assert as_json(f"{ASKED} -o l.csv --{option} --save-config again.toml")["total_profit"] == profit
        assert as_json("allocate --config again.toml")["total_profit"] == profit
        Path("again.toml").unlink()
    Path("set/d.toml").write_text("[[caps]]\ncustomer = 5")
    assert "The nearest is 'customers'" in run(f"{ASKED} --config set/d.toml").stderr
    Path("set/caps.csv").write_text("region,budget\nN,1\nS,0\n")
    assert "one called customers or spend" in run(f"{ASKED} -o l.csv --config set/a.toml").stderr
