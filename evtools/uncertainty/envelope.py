"""The best of many cuts, as a function of uncertain amounts in which each cut's gain is linear."""

import math

import numpy as np

from evtools.arrays import ROUNDING, Floats, Integers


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
        if slope[right] - slope[left] <= noise(1):
            continue
        at = min(1.0, max(0.0, (start[left] - start[right]) / (slope[right] - slope[left])))
        heights = start[rivals] + at * slope[rivals]
        # A line that is highest anywhere between the two must be above them where they cross.
        above = heights > max(start[left] + at * slope[left], start[right] + at * slope[right]) + 2 * noise(
            at
        )
        if above.any():
            rivals = rivals[above]
            middle = int(rivals[highest(heights[above], at)])
            flatter = slope[rivals] < slope[middle]
            pending += [(right, rivals[~flatter]), (middle, rivals[flatter])]
        else:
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
