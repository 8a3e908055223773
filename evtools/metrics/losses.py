"""Log loss and the Brier score: how far probabilities lie from what happened."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evtools.core.arrays import Floats, Integers, per_run, ratio
from evtools.ranking.build import Classes
from evtools.ranking.ladder import Ladder

#: The least chance that an outcome is taken to have had, as in scikit-learn: a certain mistake costs 36.04.
LEAST_CHANCE = float(np.finfo(np.float64).eps)


def row_losses(probability: Any, positive: bool) -> tuple[Floats, Floats]:
    """The log loss and the squared error of each probability, in rows of one class."""
    other = np.subtract(1, probability, dtype=np.float64)
    hit, miss = (probability, other) if positive else (other, probability)
    squares = np.square(miss, dtype=np.float64)
    logs = np.log(np.maximum(hit, LEAST_CHANCE, out=other, dtype=np.float64), out=other)
    return np.negative(logs, out=logs), squares


def class_sums(
    ladder: Ladder, classes: Classes, index: int, values: Floats, edges: Integers | None = None
) -> Floats:
    """Over a class's customers, best first, the sum of a value of their rows: in all, or in each run."""
    weight = classes[index][1]
    edges = np.array([0, len(values)]) if edges is None else edges
    return ladder.sides[index].customers.factor * per_run(
        np.add, values if weight is None else values * weight, edges
    )


def mean_losses(
    ladder: Ladder, classes: Classes, customers: Any, edges: Sequence[Integers] | None = None
) -> dict[str, Floats]:
    """Both losses for a whole ladder, or for each slice of a sliced one."""
    sums: list[Any] = [0.0, 0.0]
    for index, side in enumerate(ladder.sides):
        losses = row_losses((side.scores if edges is None else side.scores.imag)[::-1], positive=index == 0)
        for kind, loss in enumerate(losses):
            sums[kind] += class_sums(ladder, classes, index, loss, None if edges is None else edges[index])
    return {"log_loss": ratio(sums[0], customers) + 0.0, "brier": ratio(sums[1], customers)}


def certain_mistakes(ladder: Ladder) -> int:
    """The rows whose outcome was given no chance."""
    positives, negatives = ladder.sides
    ruled_out = len(positives.scores) - positives.rows_from(np.array([LEAST_CHANCE], positives.scores.dtype))
    return int(ruled_out[0] + negatives.rows_from(np.ones(1, negatives.scores.dtype))[0])
