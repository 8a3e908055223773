"""How likely chance alone is to give a gain, allowing for the search that found it."""

import math

import numpy as np

from evtools.core.arrays import CHUNK, Floats


def g_statistic(gain: float, observations: float) -> float:
    """The likelihood ratio test's statistic, from a gain in bits."""
    return 2 * math.log(2) * observations * gain


def chi_square(counts: Floats) -> float:
    """Pearson's statistic, without Yates's correction."""
    expected = np.outer(counts.sum(axis=1) / counts.sum(), counts.sum(axis=0))
    return float(((counts - expected) ** 2 / expected).sum())


def chi_square_tail(statistic: float, freedom: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(freedom, statistic)) if freedom else 1.0


def after_search(statistic: float, above: Floats, below: Floats) -> float:
    """The chance that the best of some thresholds reaches a statistic, given the sizes on their two sides.

    Neighbouring thresholds give much the same result, so each adds only the chance of a new crossing
    (Miller and Siegmund, 1982, with Siegmund's correction for discrete steps).
    """
    z, reach = math.sqrt(statistic), 0.0
    for part in (slice(start, start + CHUNK + 1) for start in range(0, len(above), CHUNK)):
        steps = np.diff(np.log(above[part] / below[part]))
        sizes = z * np.sqrt(steps)
        reach += float(
            (steps * np.where(sizes < 2.5, np.exp(-0.583 * sizes), 2 / (sizes * sizes + 2.3))).sum()
        )
    crossings = z * math.exp(-statistic / 2) / math.sqrt(2 * math.pi) * reach
    one = math.erfc(z / math.sqrt(2))
    return one - (1 - one) * math.expm1(-crossings)


def most_after_search(statistic: float, thresholds: int) -> float:
    """What `after_search` cannot exceed, wherever so many thresholds lie."""
    # No step times its discount is above 2 / statistic, so each adds less than this.
    return (thresholds + 1) * math.exp(-statistic / 2) if statistic > 1 else 1.0


def both(first: float, second: float) -> float:
    """Fisher's combination of two independent p-values."""
    product = first * second
    return product * (1 - math.log(product)) if product else 0.0
