"""The one engine behind every list and allocation that has rules."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evtools as ev
from evtools.decision.limits import Limits
from evtools.planning.audience import read_audience
from evtools.planning.costs import price_rules
from evtools.planning.plan import Candidates, best_plan
from tests.rules import peers

SHAPES = st.sampled_from(["smooth", "stepped", "skewed"])
SEEDS = st.integers(0, 10**6)


def planned(value, data, spend=1.0, budget=None, capacity=None, known=None, **rules):
    value, limits = np.array([value], dtype=float), Limits.of(budget, capacity, None, ev.Rules(**rules))
    candidates = Candidates(value, np.broadcast_to(spend, value.shape).astype(float), **(known or {}))
    return best_plan(candidates, read_audience(limits.rules, data), limits)


def agrees(case, best, tolerance):
    if best is None:
        with pytest.raises(ev.InputError, match="The rules cannot all hold"):
            case.plan()
        return
    plan = case.plan()
    assert peers.keeps_the_rules(case, plan)
    assert plan.gain == pytest.approx(best, rel=tolerance, abs=1e-9)
    assert plan.bound >= best - 1e-7 * abs(best)


@settings(max_examples=60, deadline=None)
@given(SEEDS, st.integers(2, 6), SHAPES)
def test_a_tiny_plan_is_the_best_of_all_possible_ones(seed, size, shape):
    case = peers.random_case(seed, size, shape)
    agrees(case, peers.by_brute_force(case), 1e-9)


@settings(max_examples=20, deadline=None)
@given(SEEDS, st.integers(31, 120), SHAPES)
def test_a_small_plan_earns_what_scipys_integer_program_does(seed, size, shape):
    case = peers.random_case(seed, size, shape)
    agrees(case, peers.by_milp(case), 1e-4)


@pytest.mark.parametrize("shape", ["smooth", "stepped", "skewed"])
@pytest.mark.parametrize("make", [peers.dozen_caps, peers.random_case])
def test_a_large_plan_is_within_a_thousandth_of_the_linear_bound_in_any_row_order(make, shape, capfd):
    case = make(101, 10_000, shape)
    agrees(case, peers.by_linprog(case), 1e-3)
    rng = np.random.default_rng(0)
    order, lots = rng.permutation(10_000), rng.integers(2**63, size=10_000).astype(np.uint64)
    first, second = case.plan(lots=lots), case.shuffled(order).plan(lots=lots[order])
    assert set(zip(first.rows, first.offers, strict=True)) == set(
        zip(order[second.rows], second.offers, strict=True)
    )
    assert case.plan().gain == pytest.approx(case.shuffled(order).plan().gain, rel=1e-12)
    assert capfd.readouterr().out == ""


def test_a_weight_counts_as_that_many_equal_customers():
    case = peers.dozen_caps(3, 300)
    case = case._replace(limits=case.limits.without("one_per: home"))
    weight = np.random.default_rng(0).integers(1, 4, 300)
    repeated = case.shuffled(np.repeat(np.arange(300), weight))
    assert case.plan(weight=weight.astype(float)).gain == pytest.approx(peers.by_linprog(repeated), rel=1e-9)


def test_the_plan_is_no_filter_after_the_fact():
    # The best customer's household has another, in a region with room.
    data = {"home": [1, 1, 2], "region": ["N", "S", "N"]}
    plan = planned([10, 9, 8], data, one_per="home", caps=[ev.Cap(customers=1, by="region")])
    assert plan.rows.tolist() == [1, 2]


def test_exclusion_wins_and_those_always_chosen_count_against_the_limits():
    data = {"out": ["yes", "No", "no", " N", "0"], "vip": [1, 0, 0, 1, 0]}
    plan = planned([9, 8, 7, -3, 5], data, capacity=2, exclude="out", always="vip")
    assert (plan.rows.tolist(), plan.gain) == ([1, 3], 5)


@pytest.mark.parametrize("homes", [[7, 7.0, None, np.nan], ["7", " 7", "", ""], ["a1", "a1", "NULL", "NULL"]])
def test_a_gap_is_a_household_of_its_own(homes):
    assert planned([4, 3, 2, 1], pd.DataFrame({"h": homes}), one_per="h").rows.tolist() == [0, 2, 3]


def test_an_exact_fit_is_taken_and_a_millionth_too_much_is_not():
    assert len(planned(np.ones(20_000), {}, spend=0.1, budget=1000).rows) == 10_000
    assert planned([5, 5, 1], {}, spend=[0.5, 0.5000001, 0.3], budget=1).gain == 6


def test_a_fixed_cost_that_is_not_earned_back_means_nobody():
    assert planned([4, 3], {}, fixed_cost=7.5).gain == 0
    assert planned([4, 3], {}, fixed_cost=2, budget=3).gain == 2


def test_a_ranking_is_followed_wherever_the_rules_have_room():
    data = {"home": [1, 1, 2, 3, 4, 5], "region": list("NSNSSS"), "vip": [0, 0, 0, 0, 0, 1]}
    rules = {"one_per": "home", "always": "vip", "caps": [ev.Cap(customers={"N": 1, "S": 5}, by="region")]}
    plan = planned(np.full(6, np.nan), data, capacity=3, known={"admitted": 5, "by_value": False}, **rules)
    assert plan.rows.tolist() == [0, 3, 5]


@pytest.mark.parametrize("cell", [None, np.nan, "", "maybe", 2, "NULL"])
def test_an_opt_out_that_cannot_be_read_is_never_consent(cell):
    with pytest.raises(ev.InputError, match=r"exclude \(column 'out'\) .* in row 1 .* consent"):
        planned([1, 1], {"out": [0, cell]}, exclude="out")


def test_a_value_without_a_cap_is_refused():
    with pytest.raises(ev.InputError, match=r"has 'West' in row 1 .* only for 'North'"):
        planned([1, 1], {"r": ["North", "West"]}, caps=[ev.Cap(customers={"North": 1}, by="r")])


def test_a_clash_names_only_its_own_rules_and_its_size():
    data = {"vip": [1, 1, 1, 0], "r": list("NNNS"), "out": [0, 0, 0, 0], "home": [1, 1, 2, 3]}
    caps = [ev.Cap(customers={"N": 1, "S": 1}, by="r")]
    with pytest.raises(ev.InputError) as refusal:
        planned([1, 1, 1, 1], data, 4, budget=10, capacity=3, always="vip", exclude="out", caps=caps)
    assert str(refusal.value) == (
        "The rules cannot all hold. budget=10 and always='vip' clash: the spend is at least 12 (2 over 10). "
        "always='vip' and the cap on customers by r clash: the number of customers is at least 3 for 'N' "
        "(2 over 1)."
    )
    with pytest.raises(ev.InputError, match=r"one_per='home' clash: rows 0 and 1 .* 1 customer too many"):
        planned([1, 1, 1, 1], data, always="vip", one_per="home")
    chance = {"chance": np.array([0.9, 0.8, 0.1, 0.0])}
    with pytest.raises(ev.InputError, match=r"capacity=1 and max_missed_rate=0.1 clash: at best, 0.6 pos"):
        planned([1, 1, 1, 1], data, capacity=1, known=chance, max_missed_rate=0.1)


def test_each_rule_has_its_price():
    data = {"out": [1, 0, 0, 0, 0, 0], "vip": [0, 0, 0, 0, 0, 1], "r": list("SNNSSS")}
    caps = [ev.Cap(customers={"N": 1, "S": 9}, by="r")]
    plan = planned([20, 10, 9, 4, 3, -2], data, capacity=3, exclude="out", always="vip", caps=caps)
    assert plan.rows.tolist() == [1, 3, 5]
    costs = {each.rule: each for each in price_rules(plan)}
    assert {name: each[1:4] for name, each in costs.items()} == {
        "capacity": (1, 0, 3),
        "exclude: out": (1, 1, 16),
        "always: vip": (1, 1, 5),
        "cap: customers by r": (1, 1, 5),
    }
    # One more in the North is the 9 in place of the 4.
    assert costs["capacity"].marginal == pytest.approx(3)
    assert costs["cap: customers by r"].marginal_by_value == pytest.approx({"N": 5})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ev.Cap(by="r"), "needs customers, spend or both"),
        (lambda: ev.Cap(customers={"N": 1}), "needs by"),
        (lambda: ev.Cap(customers=0.2), "less than one"),
        (lambda: ev.Cap(spend=-1), "zero or more"),
        (lambda: ev.Cap(spend={7: 1, "7": 2}, by="r"), "once"),
        (lambda: ev.Rules(exclude=[True, False]), "name of a column"),
        (lambda: ev.Rules(exclude="a", always="a"), "cannot mark both"),
        (lambda: ev.Rules(caps=[ev.Cap(spend=1), ev.Cap(spend=2)]), "twice"),
        (lambda: ev.Rules(max_missed_rate=5), "between 0 and 1"),
        (lambda: ev.Rules(fixed_cost=-1), "zero or positive"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(make, message):
    with pytest.raises(ev.InputError, match=message):
        make()


def test_a_large_clash_is_measured_as_the_linear_program_would():
    rng = np.random.default_rng(5)
    value, spend, chance, data = peers.customers(rng, 30_000, 1, "skewed")
    rules = ev.Rules(max_missed_rate=0.05)
    # The most that a capacity can catch is the highest chances.
    excess = np.sort(chance - 0.05)[:-1000].sum()
    with pytest.raises(ev.InputError, match=f"at best, {excess:,.0f} positives too many"):
        peers.Case(value, spend, chance, data, Limits.of(None, 1000, None, rules)).plan()
