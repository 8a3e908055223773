"""Radcliffe's Qini curve, and its coefficient."""

import numpy as np

from evtools.core.arrays import CHUNK, ROUNDING, Floats, at_once, ratio, settled
from evtools.ranking.ladder import Cuts
from evtools.uplift.build import sort_trial
from evtools.uplift.rows import Rows
from evtools.uplift.trial import Trial


def qini(trial: Trial, cuts: Cuts) -> Floats:
    """The treated arm's outcomes among those targeted, less the control's scaled to as many customers."""
    treated, customers = trial.treated, trial.ladder.positives.customers.total
    expected = treated.mass.top(cuts.positives) * np.nan_to_num(trial.control.mean(cuts.negatives, "outcome"))
    extra: Floats = (treated.outcome.top(cuts.positives) - expected) * (customers / treated.mass.total)
    return extra


def qini_coefficient(trial: Trial) -> float:
    """The area between the curve and the random line, over that of a ranking that knows the outcomes."""
    own, perfect = at_once(
        sum(trial.ladder.everyone[1:]), lambda: _area(trial), lambda: _area(_knowing(trial))
    )
    return float(ratio(own, perfect))


def _knowing(trial: Trial) -> Trial:
    arms = [
        arm.rows._replace(score=sign * arm.rows.outcome, value=1.0, cost=0.0)
        for sign, arm in zip((1.0, -1.0), trial.arms, strict=True)
    ]
    both = Rows(*(np.concatenate(pair) if np.ndim(pair[0]) else pair[0] for pair in zip(*arms, strict=True)))
    return sort_trial(both, trial.ladder.population)


def _area(trial: Trial) -> float:
    table, area, highest = trial.ladder.table(), 0.0, 0.0
    for start in range(0, len(table.thresholds) - 1, CHUNK):
        cuts = Cuts(*(each[start : start + CHUNK + 1] for each in table))
        heights, shares = qini(trial, cuts), trial.ladder.targeted(cuts) / trial.ladder.population
        area += float(((heights[1:] + heights[:-1]) * np.diff(shares)).sum())
        highest = max(highest, float(np.abs(heights).max()))
    return float(settled((area - heights[-1]) / 2, ROUNDING * highest))
