"""Find the most profitable cut, exactly, without looking at most of them."""

import numpy as np

from evtools.profit.ledger import Ledger
from evtools.ranking.ladder import Cuts, Depth, Side, descending

#: Cells refined at a time, which bounds the memory when the curve is flat and none can be ruled out.
_BATCH = 128


def most_profitable(ledger: Ledger, stop: Depth | None) -> Depth:
    """The best place down to ``stop``. Among profits equal up to rounding, the fewest customers win."""
    ladder = ledger.ladder
    # Profit rises only at a row that pays, so only a class with such rows holds candidates.
    accounts = (ledger.positives, ledger.negatives)
    paying = [side for side, account in zip(ladder.sides, accounts, strict=True) if account.upside.factor]
    cuts = ladder.grid(paying, ladder.lowest if stop is None else stop.before.thresholds)
    if any(side.stride > 1 for side in paying):
        cuts = _contenders(ledger, cuts, paying)

    gains = ledger.gain(cuts)
    top = gains.argmax()
    if stop is not None and stop.part and stop.read(ledger.gain) > gains[top] + stop.read(ledger.noise):
        return stop
    best = cuts.one((gains >= gains[top] - ledger.noise(cuts.one(top))).argmax())
    return Depth.at(best)


def _contenders(ledger: Ledger, grid: Cuts, paying: list[Side]) -> Cuts:
    """The cuts that could be best, on a coarse grid or inside its cells.

    Within a cell, profit can rise by no more than its paying rows bring, which rules out nearly all cells.
    In the others, only a cut that beats every one before it can win.
    """
    gains = ledger.gain(grid)
    needed = gains.max() - 8 * ledger.noise(grid.one(-1))
    cells = (gains[:-1] + np.diff(ledger.upside(grid)) >= needed).nonzero()[0]
    kept = [grid.thresholds[gains >= needed]]
    for start in range(0, len(cells), _BATCH):
        fine = ledger.ladder.refine(grid, cells[start : start + _BATCH], paying)
        gains = ledger.gain(fine)
        record = gains[1:] > np.maximum.accumulate(gains)[:-1]
        kept.append(fine.thresholds[1:][record & (gains[1:] >= needed)])
    return ledger.ladder.cuts(descending(kept))
