"""The case studies' pages are current, and their results bear out what the pages say in words."""

import re
from functools import cache
from importlib import import_module
from string import Formatter

import pandas as pd
import pytest

from case_studies import NAMES
from case_studies.churn import run as churn
from evtools.cli.demo import HOLDOUT

FIGURE = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?)")
each_study = pytest.mark.parametrize("name", NAMES)


@cache
def page_of(name):
    return import_module(f"case_studies.{name}.run").study()


def unclear(estimate):
    return estimate.low < 0 < estimate.high


def same_figure(shown, fresh):
    """A rounded figure may tip either way on another platform; a count may not."""
    decimals = len(shown.partition(".")[2])
    step = 10**-decimals if decimals else 1000 * (shown.endswith(",000") or fresh.endswith(",000"))
    return abs(float(shown.replace(",", "")) - float(fresh.replace(",", ""))) <= 1.001 * step


def differences(shown, fresh):
    shown, fresh = (FIGURE.split(" ".join(text.split())) for text in (shown, fresh))
    if shown[::2] != fresh[::2]:
        return ["the words"]
    return [pair for pair in zip(shown[1::2], fresh[1::2], strict=True) if not same_figure(*pair)]


@each_study
def test_the_page_is_current(name):
    page = page_of(name)
    assert not differences(page.path.read_text("utf-8"), page.text()), "run: python -m case_studies"


@pytest.mark.parametrize(
    ("fresh", "stale"),
    [
        ("259 earn\n13,000 at 5.4%", False),
        ("260 earn 12,000 at 5.3%", True),
        ("259 earn 14,000 at 5.3%", True),
        ("259 earn -12,000 at 5.3%", True),
        ("259 earn 12,000 at 5.5%", True),
        ("259 lose 12,000 at 5.3%", True),
    ],
)
def test_only_rounding_is_forgiven(fresh, stale):
    assert bool(differences("259 earn 12,000 at 5.3%", fresh)) == stale


@each_study
def test_no_figure_is_typed_by_hand(name):
    template = page_of(name).path.with_name("template.md").read_text("utf-8")
    words = " ".join(literal for literal, *_ in Formatter().parse(template))
    assert not FIGURE.findall(re.sub(r"Apache-2\.0|\b20[01]\d\b", "", words))


@each_study
def test_the_charts_on_the_page_are_those_that_the_script_draws(name, tmp_path):
    page = page_of(name)
    page.save_charts(tmp_path)
    shown = set(re.findall(r"\]\((\w+\.png)\)", page.text()))
    for folder in tmp_path, page.path.parent:
        assert {chart.name for chart in folder.glob("*.png")} == shown


def test_the_bundled_holdout_comes_from_the_case_study():
    assert churn.HOLDOUT.read_text("utf-8") == HOLDOUT.read_text("utf-8")
    rebuilt, bundled = churn.score_holdout(), pd.read_csv(HOLDOUT)
    assert rebuilt["churned"].tolist() == bundled["churned"].tolist()
    # Solvers and tie-breaks differ a little between platforms and scikit-learn releases.
    for name in bundled.columns[1:]:
        assert abs(rebuilt[name].to_numpy() - bundled[name]).mean() < 0.005, name


def test_churn_the_cutoff_matters_more_than_the_model():
    found = page_of("churn").results
    assert found["models"].winner == "boosting"
    for rival in "over_logistic", "over_tree", "over_rules":
        assert unclear(found[rival])
        assert 0 < found[rival].value < found["over_accuracy"].low

    accurate, limited, free = found["choices"]
    assert churn.accuracy(accurate) > churn.accuracy(limited)
    assert accurate.spend < limited.spend <= found["budget"] < free.spend
    assert free.total_profit > limited.total_profit


def test_churn_values_may_help_and_fiber_customers_on_monthly_contracts_come_first():
    found = page_of("churn").results
    assert found["value_adds"].value > 0
    assert unclear(found["value_adds"])
    best = found["rules"].nlargest(2, "profit")
    assert best["rule"].str.contains("Month-to-month and internet_service is Fiber").all()


def test_propensity_the_gift_matters_under_a_budget_and_the_last_one_will_do():
    found = page_of("propensity").results
    curves, forecasts = found["rankings"].curves, found["rankings"].forecasts
    assert max(curves, key=lambda name: curves[name].ranking.roc_auc) == "probability"
    assert min(forecasts, key=lambda name: forecasts[name].total_profit.value) == "probability"
    assert found["over_probability"].low > 0
    assert unclear(found["over_last_gift"])
    assert unclear(found["unlimited_over_probability"])
    assert 0 < found["unlimited_over_everyone"].value < 0.05 * found["unlimited"].total_profit.value


def test_propensity_the_rules_cost_something_and_the_islands_cap_binds_hardest():
    found = page_of("propensity").results
    assert 0 < found["ruled"].campaign.value < found["decision"].forecast.campaign.value
    assert found["rule_costs"].loc["exclude: opted_out", "added"] > 0
    assert found["one_more_letter"] == found["rule_costs"].loc["cap: customers by region", "marginal"] > 1


def test_propensity_a_model_of_donors_needs_the_probability_but_no_weights():
    found = page_of("propensity").results
    assert found["unmoved"] > found["changed"] / 4
    answered = found["groups"]["propresp"]
    assert answered["gave"] > 1.5 * answered["did not give"]
    assert found["naive_income"] > 2 * found["income"]
    assert found["expected_income"] == pytest.approx(found["income"], rel=0.05)
    assert found["over_gift_alone"].low > 0
    assert unclear(found["reweighting_adds"])


def test_propensity_the_history_pays_mostly_through_its_amounts():
    found = page_of("propensity").results
    assert found["history"].net.low > 0
    assert unclear(found["answers_add"])
    assert found["answers_add"].high < found["history"].gain.value / 2


def test_credit_the_interest_rate_beats_the_model():
    found = page_of("credit").results
    assert found["rankings"].winner == "interest rate"
    assert found["rankings"].clear
    assert found["rankings"].forecast.profitable
    assert unclear(found["amounts_add"])


def test_credit_a_balanced_holdout_needs_the_prior():
    found = page_of("credit").results
    whole, without, with_prior = found["promised"]
    assert without.incremental_profit.value > 10 * whole.incremental_profit.value
    assert found["earned"][1].share > 0.9
    assert found["earned"][1].incremental_profit < 0
    assert with_prior.cutoff.threshold == whole.cutoff.threshold
    assert with_prior.incremental_profit.value > whole.cutoff.incremental_profit


def test_credit_the_gain_hangs_on_both_prices():
    found = page_of("credit").results
    assert found["loss_range"][0] < found["stops_paying"] < found["loss"]
    assert found["expected_max"].incremental_profit > found["earned"][0].incremental_profit
    assert unclear(found["priced_by_risk"])
    assert found["priced_by_risk"].value < found["promised"][0].incremental_profit.value / 2


def test_incentive_the_persuadable_probably_beat_the_likeliest_but_not_clearly_a_draw():
    found = page_of("incentive").results
    assert all(curve.looks_random for curve in found["curves"].values())
    likeliest, persuadable = found["visits"]["likeliest"], found["visits"]["persuadable"]
    assert likeliest.treated_mean > persuadable.treated_mean
    assert likeliest.control_mean > persuadable.control_mean
    assert likeliest.uplift < persuadable.uplift
    assert abs(found["over_likeliest"].low) < found["over_likeliest"].value / 4
    assert unclear(found["over_random"])


def test_incentive_vouchers_pay_across_the_board():
    found = page_of("incentive").results
    deciles, average = found["deciles"], found["came"][1] - found["came"][0]
    assert deciles["bin_low"].between(0, average).all()
    assert (deciles["bin_high"] > average).all()
    curve = found["curves"]["persuadable"]
    assert (curve.gains_table(5)["incremental_profit"].diff().dropna() > 0).all()
    beyond_the_limit = found["everyone"].low - found["forecasts"]["persuadable"].incremental_profit.value
    assert beyond_the_limit > found["over_likeliest"].high


@pytest.mark.parametrize("name", ["churn", "propensity", "credit"])
def test_the_decision_pays_and_is_no_worse_than_the_best_single_cutoff(name):
    decision = page_of(name).results["decision"]
    assert decision.forecast.profitable
    assert (decision.steps["adds_high"][decision.steps["used"]] >= 0).all()


def test_flights_lose_money_in_autumn_with_no_sign_in_the_scores():
    review = page_of("flights").results["review"]
    periods = review.periods
    assert periods.index[periods["earned"] < 0].tolist() == ["2013-09", "2013-10", "2013-11"]
    assert review.expected.low < review.earned < review.expected.high
    assert (periods["earned"] < periods["low"]).sum() == 3
    assert not review.drifted
    assert periods["psi"].max() < 0.01
    assert review.advice == "keep"
    assert review.worth < 0
