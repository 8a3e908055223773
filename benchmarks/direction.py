"""How often a score is refused as backwards: by chance, and where it really is. All data is simulated.

python benchmarks/direction.py [--seed N] [--runs N]
"""

import argparse
from statistics import NormalDist

import numpy as np

import evtools as ev


def holdout(rng, rows, auc, prior=0.1, levels=None, sigma=0.0, weighted=False):
    """A curve whose score has this ROC AUC, before any rounding into levels."""
    y = rng.random(rows) < prior
    y[:2] = True, False
    score = rng.normal(size=rows) + y * 2**0.5 * NormalDist().inv_cdf(auc)
    if levels is not None:
        score = np.digitize(score, levels)
    loans = ev.CostBenefit.credit(amount=rng.lognormal(7, sigma, rows), margin=0.1, loss_given_default=0.6)
    weight = rng.lognormal(0, 1, rows) if weighted else None
    return ev.profit_curve(y, score, loans, sample_weight=weight, pos_label=True)


def trial(rng, rows, auc):
    """The effect runs from 0.3 at the lowest score to -0.1 at the highest, or is 0.1 for all."""
    score, arm, luck = rng.random((3, rows))
    effect = 0.1 if auc == 0.5 else 0.3 - 0.4 * score
    return ev.uplift_curve(luck < 0.2 + 0.3 * score + (arm < 0.8) * effect, arm < 0.8, score, 10, 1)


SHAPES = {
    "200 rows": lambda rng, auc: holdout(rng, 200, auc),
    "1,000 rows": lambda rng, auc: holdout(rng, 1000, auc),
    "3,000 rows, 1% positive": lambda rng, auc: holdout(rng, 3000, auc, prior=0.01),
    "1,000 rows, four bands": lambda rng, auc: holdout(rng, 1000, auc, levels=[-1, 0, 1]),
    "1,000 rows, a flag that 2% lack": lambda rng, auc: holdout(rng, 1000, auc, levels=[-2.05]),
    "1,000 rows, log-normal amounts (sigma 1)": lambda rng, auc: holdout(rng, 1000, auc, sigma=1),
    "1,000 rows, log-normal amounts (sigma 2)": lambda rng, auc: holdout(rng, 1000, auc, sigma=2),
    "1,000 rows, log-normal weights": lambda rng, auc: holdout(rng, 1000, auc, weighted=True),
    "a trial of 4,000 rows": lambda rng, auc: trial(rng, 4000, auc),
}


def refused(curve):
    try:
        ev.Policy.from_curve(curve, score="score")
    except ev.InputError as error:
        return "ranks backwards" in str(error)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=5000)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print("| sample | noise refused | backwards refused |\n|---|--:|--:|")
    for name, make in SHAPES.items():
        noise = np.mean([refused(make(rng, 0.5)) for _ in range(options.runs)])
        backwards = np.mean([refused(make(rng, 0.25)) for _ in range(options.runs // 10)])
        print(f"| {name} | {noise:.2%} | {backwards:.0%} |", flush=True)


if __name__ == "__main__":
    main()
