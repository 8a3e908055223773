"""Check uplift forecasts on simulated trials whose true effect is known.

    python benchmarks/honest_uplift.py [--runs N] [--seed N] [WORD ...]

The score x is uniform from 0 to 1. The chance of the outcome is 0.1 + 0.3 x, and treatment adds 0.4 x - 0.1.
At a value of 10 and a cost of 1, treating the top share s gains 2 s (1 - s) per customer.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np

import evtools as ev


class World(NamedTuple):
    rows: int = 4000
    #: The propensity at the lowest score and at the highest.
    propensity: tuple[float, float] = (0.5, 0.5)
    #: The sigma of log-normal amounts, for an outcome in money; and a factor on all chances of the outcome.
    skew: float = 0.0
    rarity: float = 1.0
    max_share: float | None = None
    #: The rows of each customer, who are alike in all.
    repeats: int = 1

    def outcomes(self, x: Any, effect: Any, rng: np.random.Generator) -> Any:
        amounts = rng.lognormal(-(self.skew**2) / 2, self.skew, len(x)) / self.rarity
        return amounts * (rng.random(len(x)) < self.rarity * (0.1 + 0.3 * x + effect))

    def compare(
        self, rng: np.random.Generator, effect: float | None = None, models: int = 1
    ) -> ev.Comparison:
        """A trial with the usual effect or else one that is the same for all, at a cost that it just pays."""
        x = rng.random(self.rows // self.repeats)
        chance = np.interp(x, [0, 1], self.propensity)
        treated = rng.random(len(x)) < chance
        outcome = self.outcomes(x, treated * (0.4 * x - 0.1 if effect is None else effect), rng)
        scores = {f"m{place}": x + (models - 1) * rng.normal(0, 0.2, len(x)) for place in range(models)}
        columns = {"y": outcome, "arm": treated, "chance": chance, "id": np.arange(len(x)), **scores}
        return ev.compare_uplift(
            "y",
            "arm",
            [ev.Score(name, positive="high") for name in scores],
            value=10,
            cost=1 if effect is None else 10 * effect,
            propensity="chance",
            data={name: np.repeat(each, self.repeats) for name, each in columns.items()},
            cluster="id" if self.repeats > 1 else None,
            max_share=self.max_share,
            n_resamples=400,
            rng=rng,
        )

    def realised(self, threshold: float, rng: np.random.Generator) -> float:
        """The gain of a campaign as large as the trial, against what other such customers do untreated."""
        x = rng.random(self.rows // self.repeats)
        x = x[x >= threshold]
        caused = self.outcomes(x, 0.4 * x - 0.1, rng) - self.outcomes(x, 0.0, rng)
        return self.repeats * float((10 * caused - 1).sum())


WORLDS = {
    "plain": World(),
    "10% control": World(propensity=(0.9, 0.9)),
    "propensity from 0.2 to 0.8": World(propensity=(0.2, 0.8)),
    "skewed amounts": World(skew=1),
    "10% control, rare amounts of sigma 1.5": World(propensity=(0.9, 0.9), skew=1.5, rarity=0.3),
    "at most 20% treated": World(max_share=0.2),
    "1,000 customers of 4 rows": World(repeats=4),
    "1,000 rows": World(rows=1000),
    "30,000 rows": World(rows=30_000),
}


def line(name: str, runs: int, seed: int) -> str:
    rng, world = np.random.default_rng([seed, *name.encode()]), WORLDS[name]
    rows = []
    for _ in range(runs):
        forecast = world.compare(rng).forecast
        cutoff, gain, campaign = forecast.cutoff, forecast.incremental_profit, forecast.campaign
        top = 1 - min(1.0, cutoff.threshold)
        truth = 2 * top * (1 - top) * world.rows
        rows.append(
            [
                truth,
                cutoff.incremental_profit - truth,
                gain.value - truth,
                gain.low <= truth <= gain.high,
                campaign.low <= world.realised(cutoff.threshold, rng) <= campaign.high,
                forecast.profitable,
                world.compare(rng, effect=0.1).forecast.profitable,
                world.compare(rng, effect=0.0).forecast.profitable,
                world.compare(rng, models=2).clear,
            ]
        )
    truth, before, after, *rates = np.mean(rows, axis=0)
    figures = [f"{before / truth:+.1%}", f"{after / truth:+.1%}", *(f"{each:.1%}" for each in rates)]
    return f"| {name} | {' | '.join(figures)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("words", nargs="*", help="run only the lines whose name holds one of these")
    arguments = parser.parse_args()
    print(
        "| trial | in-sample bias | forecast's bias | coverage | campaign in range | real gain pays "
        "| break-even pays | no effect pays | equal is clearly best |\n|---|" + "--:|" * 8
    )
    for name in WORLDS:
        if any(word in name for word in arguments.words or [""]):
            print(line(name, arguments.runs, arguments.seed), flush=True)


if __name__ == "__main__":
    main()
