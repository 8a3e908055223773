"""Do reviews, score drift and control groups keep their word? Simulations against a known truth, and a race.

python benchmarks/reviewing.py [drift caught caused power scores advice speed] [--runs 400] [--seed 0]
"""

import argparse
import time
from collections import Counter

import numpy as np
import pandas as pd

import evtools as ev

MONEY = {
    "even": ev.CostBenefit.campaign(revenue=60, cost=6),
    "skewed": ev.CostBenefit.campaign(revenue="amount", cost=6),
    "churn": ev.CostBenefit.churn(value="amount", incentive=4, contact=1, acceptance=0.4),
    "credit": ev.CostBenefit.credit(amount="amount", margin=0.08, loss_given_default=0.6),
}


def customers(rng, size, periods=1, factor=1.0, shift=0.0, blind=False, level=-2.4):
    """Scores that are true chances, until ``factor`` scales those or the model goes ``blind``."""
    score = 1 / (1 + np.exp(-(level + shift + 1.1 * rng.standard_normal(size))))
    chance = np.minimum(1, factor * (rng.permutation(score) if blind else score))
    return {
        "id": np.arange(size),
        "p": score,
        "y": rng.random(size) < chance,
        "amount": 60 * rng.lognormal(-0.32, 0.8, size),
        "month": np.arange(size) % periods + 1,
    }


def policy_of(rng, money, rows=4000, fitted=False, **limits):
    holdout = customers(rng, rows)
    if fitted:
        return ev.decide("y", "p", MONEY[money], data=holdout, **limits).policy
    return ev.Policy.from_curve(ev.profit_curve("y", "p", MONEY[money], data=holdout), **limits)


def show(name, outcomes):
    print(f"  {name}: {np.mean(outcomes):.1%} of {len(outcomes)}", flush=True)


def drift(rng, runs):
    print("With no drift, `drifted` in")
    cases = [
        ("even", 4000, False, {}, 1, 4000),
        ("even", 1000, False, {}, 12, 2000),
        ("skewed", 4000, False, {}, 36, 300),
        ("even", 4000, False, {"budget": 3000}, 4, 12_000),
        ("churn", 4000, False, {"budget": 2000}, 4, 1500),
        ("skewed", 2000, True, {"budget": 2000}, 3, 5000),
    ]
    for money, rows, fitted, limits, periods, size in cases:
        reviews = [
            policy_of(rng, money, rows, fitted, **limits).review(
                customers(rng, periods * size, periods), "y", period="month"
            )
            for _ in range(runs // 2 if fitted else runs)
        ]
        name = f"{money}, {'decide' if fitted else 'a cutoff'} on {rows} rows, {limits}, {periods} x {size}"
        show(name, [each.drifted for each in reviews])
    lists, loans = [], []
    for _ in range(runs):
        policy, later = policy_of(rng, "skewed"), customers(rng, 4000)
        lists.append(policy.review(later, "y", listed=policy.target(later, id="id", control=0.1)).drifted)
        policy = policy_of(rng, "credit")
        later["y"] = np.where(policy.select(later), np.nan, later["y"])
        loans.append(policy.review(later, "y").drifted)
    show("a list", lists)
    show("approved loans", loans)


def caught(rng, runs):
    print("A halved response on 4,000 rows is caught in")
    for money, rows, periods in (
        ("even", 4000, 1),
        ("even", 4000, 12),
        ("skewed", 4000, 1),
        ("even", 1000, 1),
        ("skewed", 1000, 1),
    ):
        reviews = [
            policy_of(rng, money, rows).review(customers(rng, 4000, periods, 0.5), "y", period="month")
            for _ in range(runs)
        ]
        show(f"{money}, a holdout of {rows}, {periods} periods", [each.drifted for each in reviews])


def campaign(rng, policy, money, size, swaying, **control):
    """A list, its review, and the profit that it truly caused."""
    later = customers(rng, size)
    chosen = policy.target(later, id="id", **control)
    if not chosen.control:
        return chosen, None, None
    contacted = np.zeros(size, dtype=bool)
    contacted[chosen.columns["id"][chosen.columns["group"] == "target"]] = True
    y, swayed, amount = later["y"], rng.random(size) < swaying, later["amount"]
    if money == "churn":
        truth, later["y"] = y * swayed * amount - 4 * ~(y & ~swayed) - 1, y & ~(swayed & contacted)
    elif money == "credit":
        truth, later["y"] = np.where(y, 0.6, -0.08) * amount, np.where(contacted, np.nan, y)
    else:
        truth, later["y"] = y * swayed * (60 if money == "even" else amount) - 6, y & (contacted | ~swayed)
    return chosen, policy.review(later, "y", listed=chosen), truth[contacted].sum()


def caused(rng, runs):
    print("`caused` covers the truth in")
    for money in MONEY:
        policy = policy_of(rng, money)
        for size, share in ((2400, 0.1), (10_000, 0.2)):
            found = [campaign(rng, policy, money, size, 0.4, control=share) for _ in range(3 * runs)]
            covered = [review.caused.low <= truth <= review.caused.high for _, review, truth in found]
            show(f"{money}, about {found[0][0].control} controls", covered)


def power(rng, runs):
    print("With control='auto', the campaign is shown to pay in")
    for money, effect in (("even", 0.8), ("skewed", 0.8), ("churn", 0.4), ("credit", None)):
        shown, held = [], []
        for _ in range(runs // 10):
            policy = policy_of(rng, money, 20_000)
            for _ in range(20):
                chosen, review, _ = campaign(
                    rng,
                    policy,
                    money,
                    80_000 if money == "churn" else 20_000,
                    effect or 0,
                    control="auto",
                    effect=effect,
                )
                if review is not None:
                    shown.append(review.caused.low > 0)
                    held.append(chosen.control)
        show(f"{money}, about {np.median(held):.0f} controls", shown)


def scores(rng, runs):
    print("Scores are said to have moved in")
    for name, rows, size, shift in (
        ("no shift", 500, 20_000, 0),
        ("no shift", 5000, 300, 0),
        ("a shift of 0.2", 4000, 4000, 0.2),
    ):
        lists = [
            policy_of(rng, "even", rows).target(customers(rng, size, shift=shift), id="id")
            for _ in range(runs)
        ]
        show(
            f"{name}, {rows} against {size}",
            [each.to_dict()["score_shift"]["beyond_chance"] for each in lists],
        )


def advice(rng, runs):
    print("The advice, after six periods of 4,000")
    for name, change in {
        "no drift": {},
        "scores shift": {"shift": 0.5},
        "response halves": {"factor": 0.5},
        "model goes blind": {"blind": True},
    }.items():
        for fitted in (False, True):
            policies = [policy_of(rng, "even", fitted=fitted) for _ in range(runs // 10)]
            given = Counter(
                each.review(customers(rng, 24_000, 6, **change), "y", period="month").advice
                for each in policies
            )
            print(f"  {name}, {'decide' if fitted else 'a cutoff'}: {dict(given)}", flush=True)


def by_hand(later, threshold, edges, shares):
    """The script that a backtest replaces: each period's gain, its PSI, and a cutoff from earlier ones."""
    later = later.assign(gain=later["y"] * later["amount"] - 6)
    rows = []
    for month, now in later.groupby("month"):
        spread = pd.cut(now["p"], edges).value_counts(normalize=True, sort=False).to_numpy()
        earlier, retuned = later[later["month"] < month].sort_values("p", ascending=False), np.nan
        if len(earlier):
            best = earlier.loc[earlier["gain"].cumsum().idxmax(), "p"]
            retuned = now.loc[now["p"] >= best, "gain"].sum()
        earned = now.loc[now["p"] >= threshold, "gain"].sum()
        rows.append((earned, (spread - shares) @ np.log(spread / shares), retuned))
    return np.array(rows)


def speed(rng, _runs):
    later = pd.DataFrame(customers(rng, 1_000_000, 12))
    plain, fitted = policy_of(rng, "skewed"), policy_of(rng, "skewed", fitted=True)
    _, edges, shares = plain.profile.scores[0]
    racers = {
        "pandas": lambda: by_hand(later, plain.cutoff.threshold, [-np.inf, *edges, np.inf], np.array(shares)),
        "a cutoff": lambda: plain.review(later, "y", period="month").periods[["earned", "psi", "retuned"]],
        "a fitted policy": lambda: fitted.review(later, "y", period="month"),
    }
    np.testing.assert_allclose(racers["a cutoff"](), racers["pandas"]())
    times = {name: [] for name in racers}
    for _ in range(5):
        for name, run in racers.items():
            start = time.process_time()
            run()
            times[name].append(time.process_time() - start)
    print("1M rows over 12 periods, in CPU time")
    for name, each in times.items():
        print(f"  {name}: {min(each):.2f} s, {min(times['pandas']) / min(each):.1f} times pandas' speed")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (drift, caught, caused, power, scores, advice, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](np.random.default_rng(options.seed), options.runs)
