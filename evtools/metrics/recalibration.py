"""From scores to probabilities that can be taken at their word."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core import display
from evtools.core.arrays import Floats, Values, read_only
from evtools.metrics.scored import sort_scores
from evtools.metrics.tables import as_frame
from evtools.ranking.ladder import Cuts
from evtools.ranking.steps import Steps
from evtools.sample.checked import Sample, SampleSpec
from evtools.sample.columns import PerRow, ScoreLike, find_column
from evtools.sample.numbers import PRIOR, PROBABILITY, SCORE, check_complete, check_number, is_number
from evtools.sample.score import Direction, oriented, require_direction

if TYPE_CHECKING:
    import pandas as pd


def correct_prior(
    probability: float | PerRow, *, trained_prior: float, prior: float, data: Any = None
) -> Values:
    """The probabilities of a model trained at one positive rate, for a population with another.

    The odds are multiplied by the odds of ``prior``, and divided by those of ``trained_prior``.

    >>> correct_prior([0.5, 0.9], trained_prior=0.5, prior=0.1).round(2).tolist()
    [0.1, 0.5]
    """
    old, new = check_number("trained_prior", trained_prior, PRIOR), check_number("prior", prior, PRIOR)
    chance: Any
    if is_number(probability):
        chance = check_number("probability", probability, PROBABILITY)
    else:
        chance = check_complete(find_column("probability", probability, data), PROBABILITY).values.astype(
            float
        )
    corrected: Values = shift_odds(chance, new * (1 - old) / (old * (1 - new)))
    return corrected


def with_corrected_prior(sample: Sample, trained_prior: float) -> Sample:
    """The sample with every score corrected to its population's prior."""
    prior = sample.prior or float(np.average(sample.positive, weights=sample.weight))
    scores: Any = [correct_prior(each, trained_prior=trained_prior, prior=prior) for each in sample.scores]
    return sample._replace(scores=scores)


def shift_odds(chance: Any, times: Any) -> Any:
    return chance * times / (chance * times + (1 - chance))


def isotonic(
    y_true: PerRow,
    y_score: ScoreLike,
    *,
    data: Any = None,
    pos_label: object = None,
    sample_weight: PerRow | None = None,
    prior: float | None = None,
    population: float | None = None,
    drop_missing: bool = False,
) -> "Isotonic":
    """Fit the rising map from scores on any scale to probabilities that is closest to the outcomes.

    It falls for a `Score` whose low values mean positive. The keywords are those of `evtools.rank`. With a
    ``prior``, the probabilities are the population's.

    >>> isotonic([0, 1, 0, 1], [10, 20, 30, 40]).probability([5, 25, 35]).tolist()
    [0.0, 0.5, 0.75]
    """
    spec = SampleSpec(y_true, data, pos_label, sample_weight, prior, population, drop_missing)
    (scored,) = sort_scores(spec, [y_score])
    return fit_isotonic(scored.steps, scored.ranking.dropped)


@dataclass(frozen=True, eq=False, repr=False)
class Isotonic:
    """A map from scores to probabilities: straight between its points, and flat beyond them."""

    _scores: Floats
    _probabilities: Floats
    dropped: int
    _direction: Direction

    @property
    def points(self) -> dict[str, Floats]:
        """The ``score`` and the ``probability`` of each point, from the lowest."""
        return {"score": read_only(self._scores), "probability": read_only(self._probabilities)}

    def probability(self, y_score: ScoreLike, data: Any = None) -> Floats:
        """The recalibrated probability of each score."""
        scores = check_complete(find_column("y_score", y_score, data), SCORE)
        require_direction(scores.stated, self._direction)
        chances: Floats = np.interp(scores.values, self._scores, self._probabilities).clip(0, 1)
        return chances

    def to_frame(self) -> "pd.DataFrame":
        return as_frame(self.points, self.dropped)

    def __repr__(self) -> str:
        low, high = map(display.percent, self._probabilities[[0, -1]])
        return ", ".join(
            [f"Isotonic map to probabilities from {low} to {high}", *display.dropped_rows(self.dropped)]
        )


def fit_isotonic(steps: Steps, dropped: int) -> Isotonic:
    from scipy.optimize import isotonic_regression

    # Neighbouring negatives always get one probability, so they go in as one.
    sides, corners = steps.ladder.sides, steps.corners
    positives, negatives = (
        np.diff(side.customers.top(rows)) for side, rows in zip(sides, corners, strict=True)
    )
    filled = np.flatnonzero(positives + negatives > 0)
    customers = (positives + negatives)[filled]
    fit = isotonic_regression(positives[filled] / customers, weights=customers, increasing=False)
    first, last = filled[fit.blocks[:-1]], filled[fit.blocks[1:] - 1]
    highest = steps.ladder.score_below(Cuts(None, *(rows[first] for rows in corners)))
    lowest = np.minimum(
        *(side.score_at(rows[last + 1] - 1, np.inf) for side, rows in zip(sides, corners, strict=True))
    )
    direction = steps.ladder.direction
    scores, places = np.unique(oriented(np.append(highest, lowest), direction) + 0.0, return_index=True)
    return Isotonic(scores, np.tile(fit.x[fit.blocks[:-1]], 2)[places].clip(0, 1), dropped, direction)
