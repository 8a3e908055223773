"""Check uplift forecasts on simulated trials whose true effect is known.

    python benchmarks/honest_uplift.py [--runs N] [--seed N]

The score x is uniform from 0 to 1. The chance of the outcome is 0.1 + 0.3 x, and treatment adds 0.4 x - 0.1.
At a value of 10 and a cost of 1, treating the top share s gains 2 s (1 - s) per customer.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

import evtools as ev


class World(NamedTuple):
    rows: int = 4000
    #: The propensity at the lowest score and at the highest.
    propensity: tuple[float, float] = (0.5, 0.5)
    #: The sigma of log-normal amounts, for an outcome in money.
    skew: float = 0.0
    max_share: float | None = None

    def forecast(self, rng: np.random.Generator, noise: bool) -> ev.Forecast:
        """With ``noise``, treatment adds 0.1 for all, which exactly breaks even."""
        x = rng.random(self.rows)
        chance = np.interp(x, [0, 1], self.propensity)
        treated = rng.random(self.rows) < chance
        outcome = rng.random(self.rows) < 0.1 + 0.3 * x + treated * (0.1 if noise else 0.4 * x - 0.1)
        amounts = rng.lognormal(-(self.skew**2) / 2, self.skew, self.rows)
        score = ev.Score(x, positive="high")
        curve = ev.uplift_curve(outcome * amounts, treated, score, value=10, cost=1, propensity=chance)
        return curve.forecast(max_share=self.max_share, n_resamples=400, rng=rng)


WORLDS = {
    "plain": World(),
    "1,000 rows": World(rows=1000),
    "30,000 rows": World(rows=30_000),
    "10% control": World(propensity=(0.9, 0.9)),
    "propensity from 0.2 to 0.8": World(propensity=(0.2, 0.8)),
    "skewed amounts": World(skew=1),
    "at most 20% treated": World(max_share=0.2),
}


def line(name: str, runs: int, seed: int) -> str:
    rng, world = np.random.default_rng([seed, *name.encode()]), WORLDS[name]
    forecasts = [world.forecast(rng, noise=False) for _ in range(runs)]
    top = 1 - np.minimum(1, [each.cutoff.threshold for each in forecasts])
    truth = 2 * top * (1 - top)
    measured, value, low, high = np.array(
        [[each.cutoff.profit, *vars(each.profit).values()] for each in forecasts]
    ).T
    before, after = ((each - truth) / truth.mean() for each in (measured, value))
    covered = ((low <= truth) & (truth <= high)).mean()
    pays = np.mean([world.forecast(rng, noise=True).profitable for _ in range(runs)])
    left = f"{after.mean():+.1%} ± {after.std() / np.sqrt(runs):.1%}"
    return f"| {name} | {before.mean():+.1%} | {left} | {covered:.1%} | {pays:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| trial | in-sample bias | forecast's bias | coverage | noise pays |\n|---|--:|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for text in pool.map(partial(line, runs=arguments.runs, seed=arguments.seed), WORLDS):
            print(text, flush=True)


if __name__ == "__main__":
    main()
