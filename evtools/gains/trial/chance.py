"""Draw a trial's arms again, to see what a cutoff would gain by chance alone.

A small control arm often lacks the rare large amounts, and no resample of it can show that. A new draw gives
it some of the treated arm's: it is Fisher's randomization test.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from evtools.core.arrays import Floats, Integers, ratio
from evtools.decision.estimate import Resampling
from evtools.decision.gains import Solution
from evtools.decision.resampling import (
    BATCH,
    PILES,
    ClassRows,
    Piles,
    RowAmounts,
    group_numbers,
    running,
    units_of,
)
from evtools.gains.trial.arms import Arm, Trial
from evtools.gains.trial.sample import TrialRows
from evtools.ranking.ladder import Cuts, Depth

#: Up to this skewness of the arms' difference, resamples do as well, and a new draw would only cost power.
_SKEWED = 0.1
#: Equal arms cancel the skew but not the weight of the tail, of which this part then counts.
_WITH_EQUAL_ARMS = 0.4


def is_skewed(trial: Trial) -> bool:
    """Whether rare amounts make the difference of the arms' means far from normal."""
    apart = np.concatenate([arm.row_revenue for arm in trial.arms]).astype(float)
    apart -= apart.mean()
    if not apart.any():
        return False
    apart /= np.abs(apart).max()
    squares = apart * apart
    skewness = abs(float(squares @ apart)) / len(apart) / float(squares.mean()) ** 1.5

    def moment(arm: Arm, power: int) -> float:
        mass = arm.rows.mass
        return float(
            arm.mass.size ** (1 - power) if mass is None else np.sum((mass / arm.mass.total) ** power)
        )

    cubes, variance = [moment(arm, 3) for arm in trial.arms], sum(moment(arm, 2) for arm in trial.arms)
    third = max(abs(cubes[0] - cubes[1]), _WITH_EQUAL_ARMS * sum(cubes))
    return bool(skewness * third / variance**1.5 * math.sqrt(trial.drawn_together) > _SKEWED)


def pooled_amounts(rows: TrialRows) -> RowAmounts:
    """What a row would bring to either arm."""
    weight = rows._replace(propensity=None).mass
    counted = 1.0 if weight is None else weight
    amounts = {"customers": counted, "revenue": rows.outcome * rows.value * counted, "left": 0.0}
    if rows.propensity is not None:
        amounts["propensity"] = rows.propensity
    return amounts | group_numbers(rows.cluster, None)


def error_without_effect(trial: Trial) -> float:
    """The standard error of everyone's gain, or somewhat more, if both arms had the outcomes of all rows."""
    squares = masses = 0.0
    for arm in trial.arms:
        mass = np.ones(1) if arm.rows.mass is None else arm.rows.mass
        squares = max(squares, float(arm.row_revenue @ arm.row_revenue) / arm.mass.size)
        masses += float(np.mean(mass**2)) * arm.mass.size / arm.mass.total**2
    return trial.ladder.population * math.sqrt(squares * masses * trial.drawn_together)


def best_by_chance(
    solutions: Sequence[Solution[Any]],
    grids: Sequence[Cuts],
    arms: Sequence[ClassRows],
    trial: Trial,
    plan: Resampling,
) -> list[Floats]:
    """For each model and each new draw, the best gain if treatment at most paid for itself."""
    chances, dealt = _deal_by_chance(arms, trial.drawn_together > 1.5, plan.rng)
    piles = Piles(arms, len(chances), dealt, grids, ("revenue", "customers"))
    best: list[list[Floats]] = [[] for _ in solutions]
    for start in range(0, plan.resamples, BATCH):
        treated = plan.rng.random((min(BATCH, plan.resamples - start), len(chances))) < chances
        masses = treated / chances, ~treated / (1 - chances)
        for model, (solution, cuts) in enumerate(zip(solutions, grids, strict=True)):
            table = piles.table(model)[:, :-2]
            means = [ratio(*map(running, np.split(mass @ table, 2, axis=1))) for mass in masses]
            customers = solution.gains.ladder.targeted(cuts)
            gains = np.nan_to_num(customers * (means[0] - means[1])) + np.minimum(
                0, solution.gains.known_gain(cuts)
            )
            best[model].append(_best_allowed(solution, cuts, gains))
    return [np.concatenate(each) for each in best]


def _best_allowed(solution: Solution[Any], cuts: Cuts, gains: Floats) -> Floats:
    """For each row of gains by cut, the best within the limits; or that at the threshold, if it was given."""
    targeted = solution.gains.ladder.targeted
    customers, end = targeted(cuts), solution.place
    if solution.given is None:
        end = Depth.at(cuts.one(-1)) if solution.stop is None else solution.stop.place
    place = np.interp(end.read(targeted), customers, np.arange(len(customers)))
    last = int(place)
    at_end: Floats = gains[:, last] + place % 1 * (gains[:, math.ceil(place)] - gains[:, last])
    return at_end if solution.given is not None else np.maximum(at_end, gains[:, : last + 1].max(axis=1))


def _deal_by_chance(
    arms: Sequence[ClassRows], by_cluster: bool, rng: np.random.Generator
) -> tuple[Floats, list[Integers]]:
    """Piles that go to an arm as a whole: each one's chance of being treated, and by arm each row's pile."""
    count, units = units_of(arms, by_cluster)
    every, size = np.concatenate(units), min(count, PILES)
    if "propensity" not in arms[0].amounts[0]:
        piles = rng.permutation(count) % size
        return np.full(size, arms[0].size / len(every)), [piles[each] for each in units]
    propensity = np.concatenate([arm.amounts[0]["propensity"] for arm in arms])
    own = np.bincount(every, propensity) / np.bincount(every)
    shuffled = rng.permutation(count)
    piles = np.empty(count, dtype=np.intp)
    piles[shuffled[own[shuffled].argsort(kind="stable")]] = np.arange(count) * size // count
    return np.bincount(piles, own) / np.bincount(piles), [piles[each] for each in units]
