"""The best of many cuts, as a function of uncertain amounts in which each cut's gain is linear."""

import math

import numpy as np

from evtools.core.arrays import ROUNDING, Floats, Integers


def upper_envelope(start: Floats, end: Floats) -> tuple[Integers, Floats]:
    """Of the lines from ``start`` at 0 to ``end`` at 1, those highest in turn, and where each hands over.

    With one cost and one benefit, they are the corners of the ROC convex hull. Among equals, the first wins.
    """
    sizes, slope = (float(np.abs(start).max()), float(np.abs(end).max())), end - start

    def noise(at: float) -> float:
        return ROUNDING * (sizes[0] + at * sizes[1])

    def highest(heights: Floats, at: float) -> int:
        return int((heights >= heights.max() - noise(at)).argmax())

    lines, turns = [highest(start, 0)], []
    pending = [(highest(end, 1), np.arange(len(start)))]
    while pending:
        (right, rivals), left = pending.pop(), lines[-1]
        steeper = slope.item(right) - slope.item(left)
        if steeper <= noise(1):
            continue
        at = min(1.0, max(0.0, (start.item(left) - start.item(right)) / steeper))
        if len(rivals):
            # A line that is highest anywhere between the two must be above them where they cross.
            slopes = slope.take(rivals)
            heights = start.take(rivals) + at * slopes
            crossing = max(start.item(each) + at * slope.item(each) for each in (left, right))
            above = (heights > crossing + 2 * noise(at)).nonzero()[0]
            if len(above):
                middle = rivals.item(above[highest(heights.take(above), at) if len(above) > 1 else 0])
                rivals, slopes, parting = rivals.take(above), slopes.take(above), slope.item(middle)
                pending += [
                    (right, rivals.compress(slopes > parting)),
                    (middle, rivals.compress(slopes < parting)),
                ]
                continue
        lines.append(right)
        turns.append(at)
    return np.array(lines), np.maximum.accumulate(np.array(turns))


def best_of(corners: Floats, weights: Floats) -> Integers:
    """For each row of weights, none negative, the first column of ``corners`` with the highest weighted sum.

    A block's highest value at each corner bounds all its columns, which rules out most blocks for each row.
    """
    size = max(64, math.isqrt(corners.shape[1]))
    starts = np.arange(0, corners.shape[1], size)
    noise = ROUNDING * float(np.abs(corners).max())
    floor = np.concatenate(
        [
            (part @ corners[:, starts]).max(axis=1)
            for part in np.array_split(weights, len(weights) // 1024 + 1)
        ]
    )
    best, chosen = np.full(len(weights), -math.inf), np.zeros(len(weights), dtype=np.intp)
    for start in starts:
        block = corners[:, start : start + size]
        rows = np.flatnonzero(weights @ block.max(axis=1) >= floor - noise)
        for part in np.array_split(rows, len(rows) // 1024 + 1):
            sums = weights[part] @ block
            tops = sums.max(axis=1)
            better = tops > best[part] + noise
            best[part[better]] = tops[better]
            chosen[part[better]] = start + (sums >= tops[:, None] - noise).argmax(axis=1)[better]
    return chosen
