"""From resamples to what may be true of new customers. benchmarks/honesty.py holds these rules to account."""

from typing import NamedTuple

import numpy as np

from evtools.core.arrays import Floats
from evtools.profit.decision import Decision
from evtools.uncertainty.estimate import Estimate, central
from evtools.uncertainty.trials import Trials

# A resample holds the sample's noise and as much again. Near a smooth peak, optimism grows as noise^(4/3),
# and a resample shows the half that is its own: 2^(2/3) / 2 of the sample's. This makes up the rest.
_UNSEEN = 2 ** (1 / 3)

#: In simulation, going all the way covers 95 to 98%, half the way 91 to 96%, and not at all 86 to 94%.
_STRETCH = 0.75


class Belief(NamedTuple):
    """A total for the population, with an entry for each resample in the arrays."""

    value: float
    #: The value less a resample's error: what the truth would be, had the sample erred as that resample did.
    truths: Floats
    #: What the resample itself shows, and by how much that differs from the other resamples.
    results: Floats
    swings: Floats

    def plus(self, other: "Belief", times: float = 1.0) -> "Belief":
        arrays = (mine + times * theirs for mine, theirs in zip(self[1:], other[1:], strict=True))
        return Belief(self.value + times * other.value, *arrays)

    def as_level(self, confidence: float, noise: float) -> Estimate:
        """The interval of the truths, stretched towards the results' on the side to which those are skewed.

        A sample errs most when it lacks a rare large amount, and no resample can show that error.
        """
        low, high = central(self.truths, confidence)
        down, up = central(self.swings, confidence)
        end, reach = (high, up) if up >= -down else (low, down)
        return Estimate.spanning(self.value, [low, high, end + _STRETCH * (self.value + reach - end)], noise)

    def as_gap(self, confidence: float, noise: float) -> Estimate:
        """The interval of the truths and that of the results together.

        A lead can hang on where two models rank one large customer, which only the results show.
        """
        return Estimate.spanning(
            self.value, [*central(self.truths, confidence), *central(self.results, confidence)], noise
        )

    @property
    def draws(self) -> Floats:
        """Plausible true values, centred on the estimate, from which to read chances."""
        return np.append(self.truths, self.value + self.swings)


def believe(measured: float, errors: Floats) -> Belief:
    """For a choice that the sample did not make, and that has no optimism."""
    swings = errors - errors.mean()
    return Belief(measured, measured - swings, measured + errors, swings)


def believe_gain(best: Decision, trials: Trials) -> Belief:
    """For what the best cutoff earns above doing nothing."""
    if not best.targeted:
        return believe(0.0, np.zeros(len(trials.gain)))._replace(results=trials.gain)
    # The kept cutoff's errors average zero but for chance, so taking them off leaves a far steadier mean.
    optimism = _UNSEEN * max(0.0, float((trials.error - trials.kept_error).mean()))
    belief = believe(best.incremental_profit - optimism, trials.error)
    return belief._replace(results=trials.gain, swings=trials.gain - trials.gain.mean())
