"""How far each threshold's true profit may lie from the sample's."""

from typing import NamedTuple

import numpy as np

from evtools.core.arrays import Floats
from evtools.profit.curve import ProfitCurve
from evtools.ranking.ladder import Cuts, Ladder, descending
from evtools.sample.numbers import check_number
from evtools.uncertainty.estimate import CONFIDENCE, Resampling, central, check_resampling
from evtools.uncertainty.resampling import resample, sorted_parts
from evtools.uncertainty.trials import evenly


class Band(NamedTuple):
    """How far the interval reaches below and above the total profit, at some cuts."""

    cuts: Cuts
    below: Floats
    above: Floats

    def around(self, ladder: Ladder, cuts: Cuts, totals: Floats) -> tuple[Floats, Floats]:
        """Its two edges at any cuts. Its width changes slowly, so a few cuts give it for all."""
        below, above = (
            np.interp(ladder.targeted(cuts), ladder.targeted(self.cuts), each) for each in self[1:]
        )
        return totals - below, totals + above


def band(curve: ProfitCurve, confidence: float) -> Band:
    """Each threshold is taken on its own, so there is no optimism to take out."""
    ledger, plan = curve.ledger, band_plan(confidence)
    cuts = band_cuts(ledger.ladder)
    if curve.ranking.buckets:
        from evtools.uncertainty.normal import resample_at

        batches = resample_at(curve, cuts, plan)
    else:
        batches = resample(sorted_parts(ledger, cuts), [cuts], curve.ranking.origin.has_prior, False, plan)
    return band_of(cuts, np.concatenate([sums.gain + sums.left[:, None] for (sums,) in batches]), plan)


def band_plan(confidence: float) -> Resampling:
    confidence = check_number("confidence", confidence, CONFIDENCE)
    return check_resampling(confidence, max(1000, int(2 / (1 - confidence))), 0)


def band_cuts(ladder: Ladder) -> Cuts:
    marks = [np.array([np.inf], dtype=ladder.positives.scores.dtype)]
    for side in ladder.sides:
        # Dense at the top too, where a chart of a rare outcome closes in.
        top = np.geomspace(1, len(side.scores), 24).astype(np.intp)
        marks += [evenly(side.scores, 32), side.scores[-top]]
    return ladder.cuts(descending(marks))


def band_of(cuts: Cuts, totals: Floats, plan: Resampling) -> Band:
    low, high = central(totals - totals.mean(axis=0), plan.confidence)
    return Band(cuts, -low, high)
