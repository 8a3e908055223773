"""How far on either side of the best cutoff the profit stays nearly as high."""

import numpy as np

from evtools.profit.ledger import Ledger
from evtools.profit.search import most_profitable
from evtools.ranking.ladder import Depth, descending


def plateau(ledger: Ledger, stop: Depth | None, within: float) -> tuple[float, float]:
    """The shares at which the gain first falls short of ``1 - within`` of the best, on either side."""
    ladder, best = ledger.ladder, most_profitable(ledger, stop)
    level = (1 - within) * best.read(ledger.gain) - best.read(ledger.noise)
    centre = best.read(ladder.targeted)

    cuts = ladder.grid(ladder.sides, ladder.lowest)
    gains, depths = ledger.gain(cuts), ladder.targeted(cuts)
    # The ends lie between the nearest grid points that fall short, in a cell whose losing rows could do it.
    short = gains < level
    first = max(np.flatnonzero(short & (depths < centre)), default=0)
    last = min(np.flatnonzero(short & (depths > centre)), default=len(gains) - 1)
    doubtful = np.flatnonzero(gains[1:] - np.diff(ledger.upside(cuts)) < level)
    doubtful = descending([doubtful[(first <= doubtful) & (doubtful < last)]])
    cuts = ladder.refine(cuts, doubtful, ladder.sides)
    gains, depths = ledger.gain(cuts), ladder.targeted(cuts)

    def crossing(outside: int, inside: int) -> float:
        part = min(
            1.0, (level + best.read(ledger.noise) - gains[outside]) / ((gains[inside] - gains[outside]) or 1)
        )
        return float(depths[outside] + part * (depths[inside] - depths[outside]))

    above, below = (np.flatnonzero((gains < level) & side) for side in (depths < centre, depths > centre))
    start = crossing(above[-1], above[-1] + 1) if len(above) else 0.0
    end = crossing(below[0], below[0] - 1) if len(below) else ladder.population
    end = min(end, ladder.population if stop is None else stop.read(ladder.targeted))
    return float(min(start, centre) / ladder.population), float(
        min(1.0, max(end, centre) / ladder.population)
    )
