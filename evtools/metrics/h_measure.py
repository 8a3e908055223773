"""Hand's H measure: the part of the loss without a model that a model avoids, over a range of costs."""

import numpy as np

from evtools.core.arrays import Floats
from evtools.ranking.steps import Steps
from evtools.uncertainty.envelope import upper_envelope


def h_measure(steps: Steps, severity_ratio: float | None) -> float:
    """A false positive costs c and a false negative 1 - c, with c from Beta(2, 1 + 1 / severity_ratio)."""
    after = steps.counts[1]
    positives, negatives = (side.customers.total for side in steps.ladder.sides)
    shape = 1 + (negatives / positives if severity_ratio is None else 1 / severity_ratio)
    # From the last positive up to nobody, as the false positive gets dearer.
    missed, wasted = np.append(after.fn[::-1], positives), np.append(after.fp[::-1], 0.0)
    hull, _ = upper_envelope(missed / -positives, wasted / -negatives)
    without = _least_loss(np.array([0, positives]), np.array([negatives, 0]), shape)
    return max(0.0, 1 - _least_loss(missed[hull], wasted[hull], shape) / without)


def _least_loss(missed: Floats, wasted: Floats, b: float) -> float:
    """The expected loss when each cost gets the best of the ROC hull's corners, up to a common factor."""
    more, fewer = np.diff(missed), -np.diff(wasted)
    turns = np.concatenate([[0], more / (more + fewer), [1]])
    # With a first shape of 2 or 3, the chance that a Beta exceeds c is a polynomial times (1 - c)^b.
    with np.errstate(divide="ignore"):
        power = np.exp(b * np.log1p(-turns))
    above_3_b = power * (1 + b * turns + b * turns * (b + 1) * turns / 2)
    above_2_b1 = power * (1 - turns) * (1 + (b + 1) * turns)
    return float(-2 * wasted @ np.diff(above_3_b) - b * missed @ np.diff(above_2_b1))
