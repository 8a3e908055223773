"""What a trial can answer because it is a curve like any other: checked against making it again."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtools as ev
from tests.cli.running import as_json, run
from tests.oracle import as_if_large

#: Four blocks of four customers. Treatment adds 1, 0.5, 0 and -0.5 to the outcome in them.
BLOCKS = {
    "p": np.repeat([4, 3, 2, 1], 4),
    "mailed": [1, 1, 0, 0] * 4,
    "bought": [1, 1, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0],
}


def trial(rows=6000, seed=0):
    rng = np.random.default_rng(seed)
    p, noise, luck, coin = rng.random((4, rows))
    mailed = coin < 0.6
    columns = {"p": p, "q": p + 2 * noise, "mailed": mailed, "bought": luck < 0.1 + 0.5 * p * mailed}
    return pd.DataFrame(columns).assign(worth=rng.integers(10, 30, rows), w=rng.integers(1, 4, rows))


def test_near_best_and_sensitivity_by_hand():
    curve = ev.uplift_curve("bought", "mailed", "p", value=10, cost=2, data=BLOCKS)
    # The gain is 32, 44, 36 and 8 after each block, and 33 is three quarters of the best.
    assert curve.best().total_profit == 44
    assert curve.near_best(within=0.25) == pytest.approx(((4 + 4 / 12) / 16, (12 + 4 * 3 / 28) / 16))
    study = curve.sensitivity().to_frame()
    assert study.loc["value", ["profit_at_low", "profit_at_high"]].tolist() == [14, 74]
    earned = 60 - curve.forecast().optimism
    assert study["stops_paying"].tolist() == pytest.approx([10 * 16 / earned, earned / 8])


@pytest.mark.parametrize("limits", [{}, {"budget": 2000}])
def test_vary_gives_what_a_new_curve_gives(limits):
    data = trial()

    def curve(value="worth", cost=4):
        return ev.uplift_curve("bought", "mailed", "p", value, cost, data=data, sample_weight="w")

    by_cost, by_value = curve().vary("cost", [1, 7], **limits), curve().vary("value", [35], **limits)
    again = [curve(cost=1), curve(cost=7), curve(value=data["worth"] * 35 / data["worth"].mean())]
    profits = [*by_cost["total_profit"], *by_value["total_profit"]]
    assert profits == pytest.approx([each.best(**limits).total_profit for each in again])
    with pytest.raises(ev.InputError, match="Choose among value and cost"):
        curve().vary("prior", [0.1])


@given(st.integers(0, 1000), st.sampled_from([0.02, 0.3]))
def test_every_share_near_the_best_earns_nearly_as_much(seed, within):
    with as_if_large():
        curve = ev.uplift_curve("bought", "mailed", "p", 20, 3, data=trial(150, seed))
        (start, end), table = curve.near_best(within=within), curve.to_frame()
        level = (1 - within) * curve.best().total_profit
    inside = table["share"].between(start + 1e-9, end - 1e-9)
    assert (table["incremental_profit"][inside] >= level - 1e-9).all()
    beyond = table["incremental_profit"][table["share"] > end + 1e-9].fillna(0)
    assert beyond.empty or beyond.iloc[0] < level + 1e-9


@pytest.mark.parametrize("lone_top", [False, True])
def test_scores_are_compared_in_pairs(lone_top):
    data = trial().assign(same=lambda data: 2 * data["p"])
    data["mailed"] |= lone_top & (data["p"] > 0.98)
    result = ev.compare_uplift("bought", "mailed", ["q", "p", "same"], 20, 5, data=data)
    assert result.total_difference("p", "same").to_dict() == {"value": 0, "low": 0, "high": 0}
    assert (result.winner, result.clear, result.leading(1).clear) == ("p", False, True)
    assert result.total_difference("p", "q").low > 0
    assert list(result.baselines) == ["nobody", "everyone", "random"]
    for name in ("p", "q"):
        alone = ev.uplift_curve("bought", "mailed", name, 20, 5, data=data)
        own, paired = alone.forecast().total_profit, result.forecasts[name].total_profit
        assert result.cutoffs[name] == alone.best()
        # The two draw other resamples, whose luck moves an end by some 3% of the interval.
        assert paired.to_dict() == pytest.approx(own.to_dict(), abs=0.08 * (own.high - own.low))

    shuffled = ev.compare_uplift("bought", "mailed", ["q", "p", "same"], 20, 5, data=data.sample(frac=1))
    assert shuffled.total_difference("p", "q").low == pytest.approx(result.total_difference("p", "q").low)


def test_the_command_compares_several_scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial().to_csv("trial.csv", index=False)
    command = "uplift trial.csv --outcome bought --treated mailed --score q --score p --value 20 --cost 5"
    found = as_json(f"{command} --sensitivity --save-policy p.json --report r.html --plot-budgets b.png")
    expected = ev.compare_uplift("bought", "mailed", ["q", "p"], 20, 5, data=trial())
    assert (found["winner"], found["clear"]) == ("p", True)
    assert found["forecast"]["total_profit"] == pytest.approx(expected.forecast.total_profit.to_dict())
    assert list(found["sensitivity"]) == ["value", "cost"]
    assert json.loads((tmp_path / "p.json").read_text(encoding="utf-8"))["score"] == "p"
    assert "p is clearly the best" in run(command).stdout
    assert "p is clearly the best" in (tmp_path / "r.html").read_text(encoding="utf-8")
