"""Rows that belong to one customer, and rows from several periods."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtools as ev
from evtools.sample.columns import find_column
from evtools.sample.periods import read_periods

OFFER = ev.CostBenefit.campaign(revenue=10, cost=2)
MONTHS = np.array(["Oct 2024", "Nov 2024", "Dec 2024", "Jan 2025", "Feb 2025", "Mar 2025"])


def customers(rows=1500, rates=(0.2,) * 6, seed=0):
    rng = np.random.default_rng(seed)
    month = rng.integers(len(rates), size=rows)
    y, treated = rng.random(rows) < np.array(rates)[month], rng.random(rows) < 0.5
    p, q = 1 / (1 + np.exp(2 - y - rng.normal(size=(2, rows))))
    columns = {"y": y, "p": p, "q": q, "treated": treated, "caused": y & (treated | (rng.random(rows) < 0.2))}
    return pd.DataFrame(columns).assign(who=[f"c{each}" for each in range(rows)], month=MONTHS[month])


def width(estimate):
    return estimate.high - estimate.low


def compared(data, **options):
    return ev.compare("y", ["p", "q"], OFFER, data=data, population=1e6, n_resamples=2000, **options)


def trial(data, **options):
    return ev.uplift_curve("caused", "treated", "p", 10, 1, data=data, population=1e6, **options)


def bin_widths(table, low="low", high="high"):
    return (table[high] - table[low]).median()


WIDTHS = {
    "forecast": lambda data, **options: width(compared(data, **options).forecast.incremental_profit),
    "with a prior": lambda data, **options: width(
        compared(data, prior=0.3, **options).forecast.incremental_profit
    ),
    "difference": lambda data, **options: width(compared(data, **options).difference("p", "q")),
    "decide": lambda data, **options: width(
        ev.decide("y", "p", OFFER, data=data, population=1e6, **options).forecast.campaign
    ),
    "trial": lambda data, **options: width(
        trial(data, **options).forecast(n_resamples=2000).incremental_profit
    ),
    "everyone": lambda data, **options: width(trial(data, **options).everyone()),
    "deciles": lambda data, **options: bin_widths(
        trial(data, **options).gains_table(), "bin_low", "bin_high"
    ),
    "auc": lambda data, **options: width(ev.metrics.roc_auc("y", "p", data=data, **options)),
    "aucs": lambda data, **options: width(ev.metrics.roc_auc_difference("y", "p", "q", data=data, **options)),
    "calibration": lambda data, **options: bin_widths(
        ev.metrics.calibration("y", "p", data=data, bins=3, **options).to_frame()
    ),
}


@pytest.mark.parametrize("name", WIDTHS)
def test_copies_of_a_customer_are_worth_one_row(name):
    data = customers()
    copies = pd.concat([data] * 9, ignore_index=True)
    assert WIDTHS[name](copies, cluster="who") == pytest.approx(WIDTHS[name](data), rel=0.12)


def test_arms_that_were_drawn_by_cluster_look_random():
    copies = pd.concat([customers(600)] * 30, ignore_index=True)
    assert trial(copies, cluster="who").looks_random
    assert not trial(copies).looks_random


def test_row_order_changes_nothing():
    data = pd.concat([customers(500)] * 3, ignore_index=True)
    first, second = (
        compared(each, cluster="who", period="month").forecast.campaign
        for each in (data, data.sample(frac=1, random_state=0))
    )
    assert vars(first) == pytest.approx(vars(second))


def notes(data, **options):
    return " ".join(ev.profit_curve("y", "p", OFFER, data=data, **options).forecast(n_resamples=50).notes)


def test_rows_that_repeat_ask_for_the_cluster():
    data = customers()
    copies = pd.concat([data, data[::2]], ignore_index=True)
    assert "with cluster" in notes(copies)
    assert "with cluster" in notes(pd.concat([data.round(2)] * 2, ignore_index=True))
    assert "cluster='Customer ID'" in notes(data.assign(**{"Customer ID": np.arange(len(data)) // 3}))
    assert notes(copies, cluster="who") == notes(data.assign(customer_id=data["who"])) == ""


@given(st.integers(0, 10_000), st.integers(1, 5), st.sampled_from([100, 3000]))
def test_scores_that_are_merely_coarse_ask_for_nothing(seed, digits, rows):
    assert "cluster" not in notes(customers(rows, seed=seed).round(digits))


@pytest.mark.parametrize(
    ("rates", "finding"),
    [
        ((0.2,) * 6, ""),
        ((0.3, 0.1, 0.35, 0.12, 0.3, 0.15), "The gain is unsteady between periods"),
        ((0.4, 0.35, 0.3, 0.25, 0.2, 0.15), "The gain is trending down"),
    ],
)
def test_the_forecast_says_how_the_gain_moves(rates, finding):
    assert notes(customers(12_000, rates), period="month").partition(":")[0] == finding


def test_where_drift_outweighs_noise_the_interval_is_students_prediction_interval():
    data = customers(120_000, (0.3, 0.25, 0.35, 0.27, 0.33, 0.28))
    curve = ev.profit_curve("y", "p", OFFER, data=data, period="month")
    gain = curve.forecast(threshold=0.1, n_resamples=10_000).incremental_profit
    by_month = ((10 * data["y"] - 2) * (data["p"] >= 0.1)).groupby(data["month"]).mean() * len(data)
    assert width(gain) == pytest.approx(2 * 2.571 * by_month.std() * np.sqrt(1 + 1 / 6), rel=0.07)


def test_periods_widen_a_trial_and_a_decision_too():
    data = customers(12_000, (0.4, 0.1, 0.35, 0.12, 0.3, 0.15))
    for name in ("trial", "everyone", "decide", "with a prior"):
        assert WIDTHS[name](data, period="month") > 3 * WIDTHS[name](data)


@pytest.mark.parametrize(
    "names",
    [
        ["2024-9", "2024-10", "2025-1"],
        ["nov", "dec", "jan"],
        ["March", "May", "December"],
        ["Dec-23", "Feb-24", "Mar-24"],
        ["12/2023", "01/2024", "02/2024"],
        ["31/01/2024", "01/02/2024", "15/02/2024"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["wave 2", "wave 9", "wave 10"],
        [9, 10, 11],
        [datetime.date(2023, 12, 1), datetime.date(2024, 1, 1), datetime.date(2024, 2, 1)],
    ],
)
def test_periods_are_read_in_calendar_order(names):
    groups, in_order = read_periods(
        find_column("period", pd.Series([names[2], names[0], names[1], names[0]]))
    )
    assert (groups.names, groups.codes.tolist(), in_order) == (names, [2, 0, 1, 0], True)


@pytest.mark.parametrize("names", [["spring", "autumn"], ["01/02/2024", "02/01/2024"]])
def test_an_order_in_time_is_not_guessed(names):
    assert not read_periods(find_column("period", names)).in_order


@pytest.mark.parametrize("keyword", ["cluster", "period"])
def test_what_cannot_be_used_is_refused_by_name(keyword):
    data = customers().assign(same=1, gaps=lambda rows: rows["month"].mask(rows.index == 3))
    for table, column, message in [
        (data, "same", "has one value only"),
        (data, "gaps", "is missing in"),
        (pl.LazyFrame(data.to_dict("list"), strict=False), "month", "needs single rows"),
    ]:
        with pytest.raises(ev.InputError, match=f"{keyword}.* {message}"):
            ev.profit_curve("y", "p", OFFER, data=table, **{keyword: column})
    assert (
        ev.profit_curve("y", "p", OFFER, data=data, drop_missing=True, **{keyword: "gaps"}).ranking.dropped
        == 1
    )
