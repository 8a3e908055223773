"""Check forecasts and comparisons on simulated customers whose true profit is known.

    python benchmarks/honesty.py [--runs N] [--seed N] [WORD ...]

A negative scores N(0, 1) and a positive N(separation, 1), so a threshold's true rates are normal tail areas.
"""

import argparse
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

import evtools as ev

POPULATION = 100_000
REVENUE = 10.0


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

    def draw(self, rng: np.random.Generator, models: int = 1) -> dict[str, Any]:
        """The arguments of `compare`, for equally good models whose errors have a correlation of 0.5."""
        y = rng.random(self.rows) < (0.5 if self.prior else self.rate)
        noise = (rng.normal(size=self.rows) + rng.normal(size=(models, self.rows))) / np.sqrt(2)
        revenue = REVENUE * rng.lognormal(-(self.skew**2) / 2, self.skew, self.rows) if self.skew else REVENUE
        return {
            "y_true": y,
            "scores": {f"m{place}": self.separation * y + each for place, each in enumerate(noise)},
            "cost_benefit": ev.CostBenefit.campaign(revenue=revenue, cost=self.cost),
            "sample_weight": rng.lognormal(0, self.weights, self.rows) if self.weights else None,
            "prior": self.rate if self.prior else None,
            "population": POPULATION,
            "budget": self.affordable and self.affordable * POPULATION * self.cost,
            "rng": rng,
        }

    def true_profit(self, cutoff: ev.Cutoff) -> float:
        """Per customer. Scores never tie among new customers, so a tie share makes no difference."""
        tpr, fpr = ndtr(self.separation - cutoff.threshold), ndtr(-cutoff.threshold)
        return self.rate * tpr * (REVENUE - self.cost) - (1 - self.rate) * fpr * self.cost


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
    rows = []
    for _ in range(runs):
        forecast = ev.compare(**world.draw(rng, models)).forecast
        rows.append(
            [world.true_profit(forecast.cutoff), forecast.cutoff.profit, *vars(forecast.profit).values()]
        )
    truth, measured, value, low, high = np.array(rows).T
    biases = [(each - truth).mean() / truth.mean() for each in (measured, value)]
    error = (value - truth).std() / truth.mean() / np.sqrt(runs)
    return (
        f"{biases[0]:+.1%} | {biases[1]:+.1%} ± {error:.1%} | {((low <= truth) & (truth <= high)).mean():.1%}"
    )


def false_alarms(world: World, runs: int, rng: np.random.Generator) -> str:
    gaps = [ev.compare(**world.draw(rng, 2)).difference("m0", "m1") for _ in range(runs)]
    different = np.mean([gap.low > 0 or gap.high < 0 for gap in gaps])
    # The hardest noise to see through is where targeting anybody exactly breaks even.
    noise = world._replace(separation=0, cost=REVENUE * world.rate)
    profitable = np.mean([ev.compare(**noise.draw(rng)).forecast.profitable for _ in range(runs)])
    return f"{different:.1%} | {profitable:.1%}"


def table(runs: int, seed: int, words: list[str]) -> Iterator[str]:
    yield "| sample | in-sample bias | forecast's bias | coverage | equals differ | noise pays |"
    yield "|---|--:|--:|--:|--:|--:|"
    for name, world in {**WORLDS, "best of five equal models": World()}.items():
        if not words or any(word in name for word in words):
            rng, five = np.random.default_rng([seed, *name.encode()]), "five" in name
            alarms = " | " if five else false_alarms(world, runs, rng)
            yield f"| {name} | {forecasts(world, runs, rng, 5 if five else 1)} | {alarms} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("words", nargs="*")
    for line in table(**vars(parser.parse_args())):
        print(line, flush=True)
