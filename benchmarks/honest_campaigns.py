"""Check forecasts against the campaign that is really run, on simulated customers.

    python benchmarks/honest_campaigns.py [--runs N] [--seed N] [WORD ...]

A negative scores N(0, 1) and a positive N(separation, 1), so a threshold's true rates are normal tail areas.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr

import evtools as ev

REVENUE = 10.0


class World(NamedTuple):
    rows: int = 2000
    campaign: int = 100_000
    rate: float = 0.1
    separation: float = 1.0
    cost: float = 1.5
    #: The sigma of log-normal revenues, or the index of Pareto ones.
    sigma: float = 0.0
    pareto: float = 0.0
    #: The rows of each customer. They share their class, and most of the noise in their scores.
    repeats: int = 1
    #: The periods, and the spread of the log odds between them: each on its own, as a walk, or as a trend.
    periods: int = 0
    drift: float = 0.0
    walk: float = 0.0
    trend: float = 0.0
    #: Whether the forecast is told of the clusters and the periods.
    told: bool = True
    engine: bool = False

    def customers(self, rows: int, rates: Any, rng: np.random.Generator, models: int = 1) -> dict[str, Any]:
        def shared(values: Any) -> Any:
            return np.repeat(values, self.repeats, axis=-1)

        size = rows // self.repeats
        y = shared(rng.random(size) < rates)
        noise = shared(rng.normal(size=size) + rng.normal(size=(models, size))) / np.sqrt(2)
        if self.repeats > 1:
            noise = 0.95 * noise + np.sqrt(1 - 0.95**2) * rng.normal(size=noise.shape)
        revenue = rng.lognormal(-(self.sigma**2) / 2, self.sigma, size)
        if self.pareto:
            revenue = (1 + rng.pareto(self.pareto, size)) * (1 - 1 / self.pareto)
        scores = {f"m{place}": self.separation * y + each for place, each in enumerate(noise)}
        return {"y": y, "revenue": REVENUE * shared(revenue), "id": shared(np.arange(size)), **scores}

    def compare(
        self, rng: np.random.Generator, models: int = 1, **options: Any
    ) -> tuple[ev.Comparison, float]:
        """The comparison of equally good models, and the positive rate that the campaign will meet."""
        times = np.arange(self.periods + 1)
        moves = self.drift * rng.normal(size=len(times)) + self.walk * rng.normal(size=len(times)).cumsum()
        rates = expit(logit(self.rate) + moves + self.trend * (times - times.mean()))
        period = rng.integers(max(1, self.periods), size=self.rows // self.repeats)
        data = self.customers(self.rows, rates[period], rng, models) | {
            "month": np.repeat(period, self.repeats)
        }
        result = ev.compare(
            "y",
            [ev.Score(f"m{place}", positive="high") for place in range(models)],
            ev.CostBenefit.campaign(
                revenue="revenue" if self.sigma or self.pareto else REVENUE, cost=self.cost
            ),
            data=pl.LazyFrame(data) if self.engine else data,
            population=self.campaign,
            cluster="id" if self.repeats > 1 and self.told else None,
            period="month" if self.periods and self.told else None,
            n_resamples=400,
            rng=rng,
            **options,
        )
        return result, float(rates[-1])

    def reached(self, threshold: float, rate: float) -> tuple[float, float]:
        """The positives and the negatives that a threshold is expected to target."""
        return self.campaign * rate * ndtr(self.separation - threshold), self.campaign * (1 - rate) * ndtr(
            -threshold
        )

    def expected(self, threshold: float, rate: float) -> float:
        positives, negatives = self.reached(threshold, rate)
        return positives * REVENUE - (positives + negatives) * self.cost

    def realised(self, threshold: float, rate: float, rng: np.random.Generator) -> float:
        new = self.customers(self.campaign, rate, rng)
        return float((new["y"] * new["revenue"] - self.cost)[new["m0"] >= threshold].sum())


def holds(estimate: ev.Estimate, truth: float) -> bool:
    return estimate.low <= truth <= estimate.high


def coverage(world: World, rng: np.random.Generator) -> dict[str, float]:
    """Where nobody is targeted there is nothing to forecast, so such a run counts in no coverage."""
    result, rate = world.compare(rng)
    forecast, threshold = result.forecast, result.forecast.cutoff.threshold
    if not forecast.cutoff.targeted:
        return {}
    found = {
        "expected gain in its interval": holds(forecast.incremental_profit, world.expected(threshold, rate)),
        "campaign in its range": holds(forecast.campaign, world.realised(threshold, rate, rng)),
    }
    if world.periods and world.told:
        found |= {f"called {word}": word in " ".join(forecast.notes) for word in ("unsteady", "trending")}
    return found


def equals(world: World, rng: np.random.Generator) -> dict[str, float]:
    return {"one is clearly the best": world.compare(rng, 2)[0].clear}


def auc(world: World, rng: np.random.Generator) -> dict[str, float]:
    data, cluster = world.customers(world.rows, world.rate, rng, 2), "id" if world.told else None
    area = ev.metrics.roc_auc("y", "m0", data=data, cluster=cluster)
    gap = ev.metrics.roc_auc_difference("y", "m0", "m1", data=data, cluster=cluster)
    return {
        "AUC in its interval": holds(area, ndtr(world.separation / np.sqrt(2))),
        "equals differ": gap.p_value < 0.05,
    }


def winner(world: World, rng: np.random.Generator) -> dict[str, float]:
    result, rate = world.compare(rng, 30)
    cutoff = result.forecast.cutoff
    truth, row = world.expected(cutoff.threshold, rate), result.to_frame().iloc[0]
    best = max(world.expected(each, rate) for each in np.linspace(-1, 3, 41))
    return {
        "in-sample bias": (cutoff.incremental_profit - truth) / best,
        "bias of its row": (row["forecast"] - truth) / best,
        "expected gain in its interval": holds(result.forecast.incremental_profit, truth),
    }


def noise(world: World, rng: np.random.Generator) -> dict[str, float]:
    result, _ = world.compare(rng, 3)
    leaders = result.by_budget().query("clear")["winner"]
    return {
        "a leader is shown at some budget": len(leaders) > 0,
        "the leader changes": leaders.nunique() > 1,
        "another model leads under other money": result.sensitivity().to_frame()["rival"].notna().any(),
    }


def break_even(world: World, rng: np.random.Generator) -> dict[str, float]:
    result, rate = world.compare(rng)
    stops = result.sensitivity().to_frame()["stops_paying"]
    positives, negatives = world.reached(result.forecast.cutoff.threshold, rate)
    precision = positives / (positives + negatives)
    return {
        "too lenient on revenue": stops["revenue"] < world.cost / precision,
        "on cost": stops["cost"] > REVENUE * precision,
    }


CLUSTERED = World(rows=12_000, campaign=24_000, repeats=12)
MONTHS = World(rows=12_000, campaign=10_000, periods=12)

CASES: dict[str, tuple[Callable[[World, np.random.Generator], dict[str, float]], World]] = {
    "holdout 2,000, campaign 2,000": (coverage, World(campaign=2000)),
    "holdout 10,000, campaign 2,000": (coverage, World(rows=10_000, campaign=2000)),
    "holdout 50,000, campaign 2,000": (coverage, World(rows=50_000, campaign=2000)),
    "holdout 10,000, campaign 2,000, sigma 1": (coverage, World(rows=10_000, campaign=2000, sigma=1)),
    "holdout 10,000, campaign 500, 2% positives": (coverage, World(10_000, 500, 0.02, 1.5, 0.5)),
    "holdout 1,000, a nearly perfect score": (coverage, World(1000, 2000, separation=5)),
    "amounts: sigma 1": (coverage, World(campaign=20_000, sigma=1)),
    "amounts: sigma 2": (coverage, World(campaign=20_000, sigma=2)),
    "amounts: sigma 2, 500 rows": (coverage, World(500, 20_000, sigma=2)),
    "amounts: sigma 2, 20,000 rows, 2% positives": (coverage, World(20_000, 20_000, 0.02, 1.5, 0.4, sigma=2)),
    "amounts: sigma 2, in an engine": (coverage, World(campaign=20_000, sigma=2, engine=True)),
    "amounts: Pareto 1.5": (coverage, World(campaign=20_000, pareto=1.5)),
    "amounts: Pareto 1.5, 20,000 rows": (coverage, World(20_000, 20_000, pareto=1.5)),
    "clusters: 12 rows each, not told": (coverage, CLUSTERED._replace(told=False)),
    "clusters: 12 rows each": (coverage, CLUSTERED),
    "clusters: 150 of 12 rows, sigma 1": (coverage, CLUSTERED._replace(rows=1800, rate=0.3, cost=3, sigma=1)),
    "clusters: two equal models, not told": (equals, CLUSTERED._replace(told=False)),
    "clusters: two equal models": (equals, CLUSTERED),
    "clusters: DeLong, not told": (auc, CLUSTERED._replace(told=False)),
    "clusters: DeLong": (auc, CLUSTERED),
    "periods: 12 unsteady, not told": (coverage, MONTHS._replace(drift=0.4, told=False)),
    "periods: 12 unsteady": (coverage, MONTHS._replace(drift=0.4)),
    "periods: 4 unsteady": (coverage, MONTHS._replace(drift=0.4, periods=4)),
    "periods: 12 in a random walk": (coverage, MONTHS._replace(walk=0.2)),
    "periods: 8 in a trend": (coverage, MONTHS._replace(trend=-0.12, drift=0.1, periods=8)),
    "periods: 12 alike": (coverage, MONTHS),
    "the winner of 30 equal models": (winner, World(rows=3000)),
    "three equal models": (noise, World()),
    "stops paying": (break_even, World()),
}


def line(name: str, once: Callable[[np.random.Generator], dict[str, float]], runs: int, seed: int) -> str:
    """The mean of each figure over some runs."""
    rng, figures = np.random.default_rng([seed, *name.encode()]), dict[str, list[float]]()
    for _ in range(runs):
        for key, value in once(rng).items():
            figures.setdefault(key, []).append(value)
    return f"{name} | " + "; ".join(f"{key} {np.mean(values):.1%}" for key, values in figures.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("words", nargs="*", help="run only the lines whose name holds one of these")
    arguments = parser.parse_args()
    for name, (measure, world) in CASES.items():
        if any(word in name for word in arguments.words or [""]):
            print(line(name, partial(measure, world), arguments.runs, arguments.seed), flush=True)


if __name__ == "__main__":
    main()
