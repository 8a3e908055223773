"""The one sort: a class's scores in ascending order and, only if needed, the rows they came from."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from evtools.arrays import CHUNK, Floats, Integers, Mask

#: Below this many rows, starting a thread costs more than it saves.
_THREADED_FROM = 200_000


def sort_class(score: Floats, member: Mask, with_rows: bool) -> tuple[Floats, Integers | None]:
    """Sort the scores of the rows in ``member``; a large class as a low and a high half at once."""
    size = int(np.count_nonzero(member))
    scores = np.empty(size, dtype=score.dtype)
    rows = np.empty(size, dtype=np.intp) if with_rows else None

    def sort(chosen: Mask, place: slice) -> None:
        if rows is None:
            _sort_bare(score, chosen, scores[place])
        else:
            _sort_with_rows(score, chosen, scores[place], rows[place])

    if size < _THREADED_FROM:
        sort(member, slice(None))
    else:
        # Splitting by a comparison is safe on any input; np.partition is ten times slower on heavy ties.
        low = member & (score < _rough_median(score, member))
        middle = int(np.count_nonzero(low))
        _at_once(lambda: sort(low, slice(middle)), lambda: sort(member ^ low, slice(middle, None)))
    return scores, rows


def _rough_median(score: Floats, member: Mask) -> float:
    step = len(score) // 4096 | 1
    some = np.sort(score[::step][member[::step]])
    return float(some[len(some) // 2]) if len(some) else 0.0


def _at_once(first: Callable[[], None], second: Callable[[], None]) -> None:
    # The thread ends with the call: a pool that outlived it would hang in a forked child.
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(first)
        second()
        other.result()


def _sort_bare(score: Floats, chosen: Mask, out: Floats) -> None:
    filled = 0
    for start in range(0, len(score), CHUNK):
        picked = score[start : start + CHUNK].compress(chosen[start : start + CHUNK])
        out[filled : filled + len(picked)] = picked
        filled += len(picked)
    out.sort()


def _sort_with_rows(score: Floats, chosen: Mask, out: Floats, rows: Integers) -> None:
    """Sort integers that hold the score in their high bits and the row in their low ones.

    That is several times faster than ``argsort``. The few scores that differ only in the bits given up
    to the row are put right afterwards.
    """
    row_bits = (1 << len(score).bit_length()) - 1
    keys = rows if rows.itemsize == 8 else np.empty(len(rows), dtype=np.int64)
    filled = 0
    for start in range(0, len(score), CHUNK):
        picked = chosen[start : start + CHUNK].nonzero()[0] + start
        keys[filled : filled + len(picked)] = _high_bits(score[picked], row_bits) | picked
        filled += len(picked)
    keys.sort()
    np.bitwise_and(keys, row_bits, out=rows, casting="unsafe")
    for start in range(0, len(rows), CHUNK):
        out[start : start + CHUNK] = score[rows[start : start + CHUNK]]

    misplaced = out[1:][out[1:] < out[:-1]]
    if len(misplaced):
        _repair(out, rows, misplaced, row_bits)


def _high_bits(scores: Floats, row_bits: int) -> NDArray[np.int64]:
    """Integers in the order of the scores, with their low bits cleared."""
    return _mirror_negatives(np.add(scores, 0.0, dtype=np.float64).view(np.int64)) & ~row_bits


def _mirror_negatives(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Between a float's bits and an integer that sorts as the float does; its own inverse."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


def _repair(scores: Floats, rows: Integers, misplaced: Floats, row_bits: int) -> None:
    """Sort again the runs that share their high bits with a misplaced score."""
    runs = _high_bits(misplaced, row_bits)
    runs = runs[np.append(True, runs[1:] != runs[:-1])]
    # The runs are in order among themselves, so a binary search finds their ends despite the disorder inside.
    wide = scores.astype(np.float64, copy=False)
    starts = wide.searchsorted(_mirror_negatives(runs).view(np.float64))
    stops = wide.searchsorted(_mirror_negatives(runs + row_bits + 1).view(np.float64))
    places = spans(starts, stops)
    ordered = places[scores[places].argsort()]
    scores[places], rows[places] = scores[ordered], rows[ordered]


def spans(starts: Integers, stops: Integers) -> Integers:
    """Every index in some half-open ranges.

    >>> spans(np.array([2, 7]), np.array([4, 10])).tolist()
    [2, 3, 7, 8, 9]
    """
    sizes = stops - starts
    indexes: Integers = np.repeat(stops - sizes.cumsum(), sizes)
    indexes += np.arange(len(indexes))
    return indexes
