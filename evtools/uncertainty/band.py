"""How far each threshold's true profit may lie from the sample's."""

from typing import NamedTuple

import numpy as np

from evtools.arrays import Floats
from evtools.profit.curve import ProfitCurve
from evtools.ranking.ladder import Cuts, descending
from evtools.sample.numbers import check_number
from evtools.uncertainty.estimate import CONFIDENCE, central, check_resampling
from evtools.uncertainty.resampling import resample, sorted_parts
from evtools.uncertainty.trials import evenly


class Band(NamedTuple):
    """How far the interval reaches below and above the total profit, at some cuts."""

    cuts: Cuts
    below: Floats
    above: Floats


def band(curve: ProfitCurve, confidence: float) -> Band:
    """Each threshold is taken on its own, so there is no optimism to take out."""
    confidence = check_number("confidence", confidence, CONFIDENCE)
    plan, ledger = check_resampling(confidence, max(1000, int(2 / (1 - confidence))), 0), curve.ledger
    ladder = ledger.ladder
    marks = [np.array([np.inf], dtype=ladder.positives.scores.dtype)]
    for side in ladder.sides:
        # Dense at the top too, where a chart of a rare outcome closes in.
        top = np.geomspace(1, len(side.scores), 24).astype(np.intp)
        marks += [evenly(side.scores, 32), side.scores[-top]]
    cuts = ladder.cuts(descending(marks))
    batches = resample(sorted_parts(ledger, cuts), [cuts], curve.ranking.origin.has_prior, False, plan)
    totals = np.concatenate([sums.gain + sums.left[:, None] for (sums,) in batches])
    low, high = central(totals - totals.mean(axis=0), plan.confidence)
    return Band(cuts, -low, high)
