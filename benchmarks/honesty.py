"""Check forecasts and comparisons on simulated customers whose true profit is known.

    python benchmarks/honesty.py [--runs N] [--seed N] [--engine] [WORD ...]

A negative scores N(0, 1) and a positive N(separation, 1), so a threshold's true rates are normal tail areas.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import ndtr

import evtools as ev

POPULATION = 100_000
REVENUE = 10.0
FIVE = "best of five equal models"


class World(NamedTuple):
    rows: int = 1000
    rate: float = 0.1
    separation: float = 1.0
    cost: float = 2.0
    #: The sample is balanced, and the true rate is given as a prior.
    prior: bool = False
    #: The share of the population that the budget pays for.
    affordable: float | None = None
    #: The sigma of log-normal revenues and of log-normal weights.
    skew: float = 0.0
    weights: float = 0.0
    #: The rows stay in Polars, so that resamples are normal.
    engine: bool = False

    def draw(self, rng: np.random.Generator, models: int = 1) -> dict[str, Any]:
        """The arguments of `compare`, for equally good models whose errors have a correlation of 0.5."""
        y = rng.random(self.rows) < (0.5 if self.prior else self.rate)
        noise = (rng.normal(size=self.rows) + rng.normal(size=(models, self.rows))) / np.sqrt(2)
        revenue = REVENUE * rng.lognormal(-(self.skew**2) / 2, self.skew, self.rows) if self.skew else REVENUE
        scores = {f"m{place}": self.separation * y + each for place, each in enumerate(noise)}
        data = {"y": y, **scores} | ({"revenue": revenue} if self.skew else {})
        data |= {"weight": rng.lognormal(0, self.weights, self.rows)} if self.weights else {}
        return {
            "y_true": "y",
            "scores": [ev.Score(name, positive="high") for name in scores],
            "cost_benefit": ev.CostBenefit.campaign(
                revenue="revenue" if self.skew else REVENUE, cost=self.cost
            ),
            "data": pl.LazyFrame(data) if self.engine else data,
            "sample_weight": "weight" if self.weights else None,
            "prior": self.rate if self.prior else None,
            "population": POPULATION,
            "budget": self.affordable and self.affordable * POPULATION * self.cost,
            "n_resamples": 400,
            "rng": rng,
        }

    def true_profit(self, threshold: Any) -> Any:
        """Per customer. Scores never tie among new customers, so a tie share makes no difference."""
        tpr, fpr = ndtr(self.separation - threshold), ndtr(-threshold)
        return self.rate * tpr * (REVENUE - self.cost) - (1 - self.rate) * fpr * self.cost

    def best_threshold(self) -> float:
        grid = np.linspace(-3, 5, 801)
        share = self.rate * ndtr(self.separation - grid) + (1 - self.rate) * ndtr(-grid)
        return float(
            grid[np.where(share <= (self.affordable or 1), self.true_profit(grid), -np.inf).argmax()]
        )


WORLDS = {
    "plain": World(),
    "300 rows": World(rows=300, rate=0.2, cost=3),
    "3,000 rows": World(rows=3000),
    "30,000 rows": World(rows=30_000),
    "prior": World(prior=True),
    "budget": World(separation=1.5, cost=1, affordable=0.1),
    "skewed values": World(skew=1),
    "weights": World(weights=0.7),
    "prior and budget": World(prior=True, affordable=0.08),
    "prior, budget and skewed values": World(prior=True, affordable=0.08, skew=1),
}


def forecasts(world: World, runs: int, rng: np.random.Generator, models: int) -> str:
    rows, fixed = [], world.best_threshold()
    for _ in range(runs):
        result = ev.compare(**world.draw(rng, models))
        forecast = result.forecast
        # The error at a fixed threshold averages zero, so taking it off sharpens a bias without moving it.
        luck = np.mean(
            [curve.at(threshold=fixed).profit for curve in result.curves.values()]
        ) - world.true_profit(fixed)
        rows.append(
            [
                world.true_profit(forecast.cutoff.threshold),
                luck,
                forecast.cutoff.profit,
                *vars(forecast.profit).values(),
            ]
        )
    truth, luck, measured, value, low, high = np.array(rows).T
    before, after = ((each - truth - luck) / truth.mean() for each in (measured, value))
    covered = ((low <= truth) & (truth <= high)).mean()
    return f"{before.mean():+.1%} | {after.mean():+.1%} ± {after.std() / np.sqrt(runs):.1%} | {covered:.1%}"


def false_alarms(world: World, runs: int, rng: np.random.Generator) -> str:
    gaps = [ev.compare(**world.draw(rng, 2)).difference("m0", "m1") for _ in range(runs)]
    different = np.mean([gap.low > 0 or gap.high < 0 for gap in gaps])
    # The hardest noise to see through is where targeting anybody exactly breaks even.
    noise = world._replace(separation=0, cost=REVENUE * world.rate)
    profitable = np.mean([ev.compare(**noise.draw(rng)).forecast.profitable for _ in range(runs)])
    return f"{different:.1%} | {profitable:.1%}"


def line(name: str, runs: int, seed: int, engine: bool) -> str:
    rng = np.random.default_rng([seed, *name.encode()])
    world = WORLDS.get(name, World())._replace(engine=engine)
    if name == FIVE:
        return f"| {name} | {forecasts(world, runs, rng, 5)} | | |"
    return f"| {name} | {forecasts(world, runs, rng, 1)} | {false_alarms(world, runs, rng)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--engine", action="store_true", help="leave the rows in Polars")
    parser.add_argument("words", nargs="*", help="run only the lines whose name holds one of these")
    arguments = parser.parse_args()
    names = [name for name in [*WORLDS, FIVE] if any(word in name for word in arguments.words or [""])]
    print("| sample | in-sample bias | forecast's bias | coverage | equals differ | noise pays |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in names:
        print(line(name, arguments.runs, arguments.seed, arguments.engine), flush=True)


if __name__ == "__main__":
    main()
