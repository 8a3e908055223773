"""Do forecasts hold under rules? ``python -m benchmarks.ruled_forecasts [RUNS]``

Each run decides on a simulated holdout of 3,000 rows, and lists 20,000 other customers. It compares what the
list really earns with the decision's forecast, and, with 10% held out, with the list's own.
"""

import sys

import numpy as np

import evtools as ev

HOLDOUT, POPULATION = 3000, 20_000
REGIONS = ev.Cap(customers={0: 1500, 1: 300, 2: 900, 3: 5000}, by="region")
ALL = ev.Rules(exclude="out", always="vip", one_per="home", caps=[REGIONS], fixed_cost=3000)

#: Each with its budget, its rules, and this month's capacity.
CAMPAIGNS = {
    "opt-outs and households": (None, ev.Rules(exclude="out", one_per="home"), None),
    "every rule, and a budget": (20_000, ALL, None),
    "tight caps": (None, ev.Rules(caps=[ev.Cap(customers=200, by="region")]), None),
    "least ROI": (None, ev.Rules(min_roi=2, fixed_cost=2000), None),
    "a shorter list than decided": (None, None, 1000),
}


def customers(rng: np.random.Generator, size: int) -> dict[str, np.ndarray]:
    """Whole households of one to three, who share a region and a part of their chance."""
    home = np.repeat(np.arange(size), rng.integers(1, 4, size))[:size]
    signal = 0.7 * rng.normal(size=size)[home] + 0.7 * rng.normal(size=size)
    is_first = np.diff(home, prepend=-1) > 0
    return {
        "id": np.arange(size),
        "score": signal + 0.5 * rng.normal(size=size),
        "y": rng.random(size) < 1 / (1 + np.exp(2 - signal)),
        "gift": rng.lognormal(3.7, 0.7, size),
        "out": rng.random(size) < 0.08,
        "vip": is_first & (rng.random(size) < 0.01),
        "home": home,
        "region": home % 4,
    }


def main() -> None:
    runs, money = (
        int(sys.argv[1]) if len(sys.argv) > 1 else 200,
        ev.CostBenefit.campaign(revenue="gift", cost=6),
    )
    for number, (name, (budget, rules, capacity)) in enumerate(CAMPAIGNS.items()):
        found: dict[str, list[tuple[float, bool, float]]] = {}
        for run in range(runs):
            rng = np.random.default_rng([number, run, 1])
            old, new = customers(rng, HOLDOUT), customers(rng, POPULATION)
            sample = {"data": old, "population": POPULATION}
            decision = ev.decide("y", "score", money, **sample, budget=budget, rules=rules, n_resamples=400)
            curve = ev.profit_curve("y", "score", money, **sample)
            plain = ev.Policy.from_curve(curve, budget=budget, rules=rules)
            gains, fixed = new["y"] * new["gift"] - 6, rules.fixed_cost if rules else 0
            for kind, policy in (("fitted list", decision.policy), ("plain list", plain)):
                listed = policy.target(new, id="id", control=0.1, capacity=capacity)
                if not listed.chosen:
                    continue
                ids, contacted = listed.columns["id"], listed.columns["group"] == "target"
                pairs = {kind: (listed.forecast, gains[ids[contacted]].sum() - fixed)}
                if policy is decision.policy and capacity is None:
                    pairs["decision"] = decision.forecast.campaign, gains[ids].sum() - fixed
                for key, (forecast, earned) in pairs.items():
                    found.setdefault(key, []).append(
                        (forecast.value, forecast.low <= earned <= forecast.high, earned)
                    )
        means = {key: np.mean(each, axis=0) for key, each in found.items()}
        figures = (
            f"{key} {said / got - 1:+.1%}, in range {held:.0%}" for key, (said, held, got) in means.items()
        )
        print(f"{name}: {'; '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
