"""Find the most profitable cut, exactly, without looking at most of them."""

import numpy as np

from evtools.profit.ledger import Ledger
from evtools.ranking.ladder import Depth


def most_profitable(ledger: Ledger, stop: Depth | None) -> Depth:
    """The best place down to ``stop``. Among profits equal up to rounding, the fewest customers win.

    Profit rises only at a row that pays, so only classes with such rows hold candidates. Within a cell of the
    coarse grid it can rise by no more than those rows bring, which rules out all but a few cells.
    """
    ladder = ledger.ladder
    accounts = (ledger.positives, ledger.negatives)
    paying = [side for side, account in zip(ladder.sides, accounts, strict=True) if account.upside.factor]

    cuts = ladder.grid(paying, ladder.lowest if stop is None else stop.before.thresholds)
    gains = ledger.gain(cuts)
    if any(side.stride > 1 for side in paying):
        rise = np.diff(ledger.upside(cuts))
        margin = 8 * ledger.noise(cuts.one(-1))
        cells = (gains[:-1] + rise >= gains.max() - margin).nonzero()[0]
        cuts = ladder.refine(cuts, cells, paying)
        gains = ledger.gain(cuts)

    top = gains.argmax()
    if stop is not None and stop.part and stop.read(ledger.gain) > gains[top] + stop.read(ledger.noise):
        return stop
    best = cuts.one((gains >= gains[top] - ledger.noise(cuts.one(top))).argmax())
    return Depth(best, best, 1.0)
