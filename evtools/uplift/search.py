"""Find the cut that causes the most profit, exactly, without looking at most of them."""

import numpy as np

from evtools.core.arrays import Floats, ratio
from evtools.ranking.ladder import Cuts, Depth
from evtools.uplift.trial import Trial, caused

#: The rows in a cell of the second grid. After that, all rows of the cells that are left are looked at.
_FINER = 16


def most_caused(trial: Trial, stop: Depth | None) -> Depth:
    """The best place down to ``stop``. Among profits equal up to rounding, the fewest customers win."""
    ladder = trial.ladder
    cuts = ladder.grid(ladder.sides, ladder.lowest if stop is None else stop.before.thresholds)
    for every in (_FINER, 1) if any(side.stride > 1 for side in ladder.sides) else ():
        gains, noise = _judged(trial, cuts), 8 * trial.noise(cuts).max()
        # Nobody wins a tie at zero. A ceiling of NaN rules nothing out.
        ceilings = _ceilings(trial, cuts)
        cells = np.flatnonzero(~((ceilings < gains.max() - noise) | (ceilings <= 0)))
        cuts = ladder.refine(cuts, cells, ladder.sides, every)

    gains = _judged(trial, cuts)
    top = gains.argmax()
    if stop is not None and stop.part and trial.can_judge(stop.after):
        sound = trial.can_judge(stop.before) or np.isnan(trial.gain(stop.before))
        if sound and trial.gain_at(stop) > gains[top] + stop.read(trial.noise):
            return stop
    return Depth.at(cuts.one((gains >= gains[top] - trial.noise(cuts.one(top))).argmax()))


def _judged(trial: Trial, cuts: Cuts) -> Floats:
    return np.where(trial.can_judge(cuts), trial.gain(cuts), -np.inf)


def _ceilings(trial: Trial, cuts: Cuts) -> Floats:
    """The most that any cut inside each cell could gain.

    A difference of means is the same if all revenues are raised until none is negative. All sums then only
    grow, so the cell's two ends bound each of them.
    """
    masses = [arm.mass.top(rows) for arm, rows in zip(trial.arms, cuts[1:], strict=True)]
    treated, control = (
        arm.revenue.top(rows) - trial.revenues[0] * mass
        for arm, rows, mass in zip(trial.arms, cuts[1:], masses, strict=True)
    )
    means = ratio(treated[1:], masses[0][:-1]), ratio(control[:-1], masses[1][1:])
    customers, spend = trial.ladder.targeted(cuts), trial.spend(cuts)[:-1]
    ceilings: Floats = caused(np.where(means[0] > means[1], customers[1:], customers[:-1]), *means, spend)
    return ceilings
