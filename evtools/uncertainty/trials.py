"""Choose the best cutoff again in each resample, and see how far its profit there is from the sample's."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

import numpy as np

from evtools.core.arrays import ROUNDING, Floats, Values
from evtools.profit.curve import ProfitCurve
from evtools.profit.ledger import Ledger
from evtools.profit.limits import Limits, stop_at
from evtools.profit.search import most_profitable
from evtools.ranking.ladder import Cuts, Depth, Ladder, Measure, Side, descending
from evtools.ranking.tally import Tally
from evtools.sample.checked import Sample
from evtools.uncertainty.estimate import Resampling
from evtools.uncertainty.resampling import Sums, amounts_of, resample, shared_parts, sorted_parts
from evtools.uncertainty.zone import zone

#: Cuts where the optimum can fall, at rows that can pay and at others; and cuts spread over the rest.
_AT_PAYING, _AT_OTHERS, _SPREAD = 144, 32, 8


class Trials(NamedTuple):
    """One model's totals for the population, an entry per resample. Gains are above doing nothing."""

    #: The gain of the resample's best cutoff, and what that is above the same cutoff's gain on the sample.
    gain: Floats
    error: Floats
    share: Floats
    #: The same error for choices that are not made again: the sample's best cutoff, and targeting everyone.
    kept_error: Floats
    everyone_error: Floats
    #: And that of the profit of doing nothing, on which all gains stand.
    nobody_error: Floats


class Measured(NamedTuple):
    """What the sample itself shows, at the cuts that are resampled."""

    population: float
    gains: Floats
    #: The place of its best cutoff, and the profit of doing nothing.
    best: float
    nobody: float


def run_trials(
    curves: Sequence[ProfitCurve], sample: Sample | None, limits: Limits, plan: Resampling
) -> list[Trials]:
    """Trials on the same resamples for all curves. Several need the ``sample`` that pairs their rows."""
    ledgers = [curve.ledger for curve in curves]
    stops = [stop_at(ledger, limits) for ledger in ledgers]
    bests = [most_profitable(ledger, stop) for ledger, stop in zip(ledgers, stops, strict=True)]
    by_class, with_spend = curves[0].ranking.origin.has_prior, limits.budget < math.inf
    if curves[0].ranking.buckets:
        from evtools.uncertainty.normal import resample_near_best

        grids, resamples = resample_near_best(curves, bests, stops, with_spend, plan)
    else:
        grids = list(map(_contenders, ledgers, bests, stops))
        alone = sample is None or len(curves) == 1
        parts = (
            sorted_parts(ledgers[0], grids[0])
            if alone
            else shared_parts(cast("Sample", sample), ledgers[0], grids)
        )
        resamples = resample(parts, grids, by_class, with_spend, plan)
    models = [
        Measured(
            ledger.ladder.population,
            ledger.gain(cuts),
            place_among(cuts, best),
            ledger.profit(ledger.ladder.nobody),
        )
        for ledger, cuts, best in zip(ledgers, grids, bests, strict=True)
    ]
    batches = [
        [choose_again(model, sums, limits) for model, sums in zip(models, batch, strict=True)]
        for batch in resamples
    ]
    return [joined(model) for model in zip(*batches, strict=True)]


def joined(batches: Iterable[Trials]) -> Trials:
    return Trials(*map(np.concatenate, zip(*batches, strict=True)))


def _contenders(ledger: Ledger, best: Depth, stop: Depth | None) -> Cuts:
    ladder = ledger.ladder
    by_row = [amounts_of(book, side).gain for book, side in zip(ledger.books, ladder.sides, strict=True)]
    paying = [bool(account.upside.factor) for account in (ledger.positives, ledger.negatives)]
    return contenders(ladder, ledger.gain, by_row, paying, best, stop)


def contenders(
    ladder: Ladder,
    gain: Measure,
    by_row: Sequence[Values],
    paying: Sequence[bool],
    best: Depth,
    stop: Depth | None,
) -> Cuts:
    """Cuts that are dense where a resample's best can fall. ``by_row`` is what each row adds to the gain."""
    grid = ladder.grid(ladder.sides, ladder.lowest)
    squares = [_squares(each, side) for each, side in zip(by_row, ladder.sides, strict=True)]

    def variance(cuts: Cuts) -> Floats:
        return np.asarray(squares[0].top(cuts.positives) + squares[1].top(cuts.negatives))

    top, bottom = grid.thresholds[
        zone(grid, gain, variance, lambda cuts: cuts.positives + cuts.negatives, best, stop)
    ]
    marks = [
        np.array(
            [math.inf, ladder.lowest, top, best.before.thresholds, best.after.thresholds],
            dtype=grid.thresholds.dtype,
        )
    ]
    for side, pays in zip(ladder.sides, paying, strict=True):
        inside = side.scores[side.scores.searchsorted(bottom) : side.scores.searchsorted(top)]
        marks += [evenly(inside, _AT_PAYING if pays else _AT_OTHERS), evenly(side.scores, _SPREAD)]
    return ladder.cuts(descending(marks))


def place_among(cuts: Cuts, depth: Depth) -> float:
    """A place is a cut's number, with a fraction for the part of the next segment that is taken."""
    return int(np.count_nonzero(cuts.thresholds > depth.after.thresholds)) - 1 + float(depth.part)


def evenly(scores: Floats, most: int) -> Floats:
    return scores if len(scores) <= most else scores[np.linspace(0, len(scores) - 1, most).astype(np.intp)]


def _squares(gain: float | Floats, side: Side) -> Tally:
    if isinstance(gain, np.ndarray):
        return Tally(1.0, len(gain), np.append(0.0, np.square(gain).cumsum()))
    return Tally(gain * gain, len(side.scores))


def choose_again(sample: Measured, sums: Sums, limits: Limits) -> Trials:
    population, gains, best, nobody = sample
    numbers = np.arange(len(gains))
    stop = np.full(len(sums.gain), float(numbers[-1]))
    most = min(1.0, limits.capacity / population, limits.max_share)
    for used, limit in (
        (sums.spend, limits.budget),
        (sums.customers, most * population if most < 1 else math.inf),
    ):
        if used is not None and limit < math.inf:
            stop = np.minimum(stop, _place_of(used, limit * (1 + ROUNDING)))
    place = np.where(numbers <= stop[:, None], sums.gain, -math.inf).argmax(axis=1).astype(float)
    place = np.where(_read(sums.gain, stop) > _read(sums.gain, place), stop, place)

    def error(at: Floats) -> Floats:
        return np.asarray(_read(sums.gain, at) - np.interp(at, numbers, gains))

    return Trials(
        gain=_read(sums.gain, place),
        error=error(place),
        share=np.minimum(most, _read(sums.customers, place) / population),
        kept_error=error(np.full(len(place), best)),
        everyone_error=sums.gain[:, -1] - gains[-1],
        nobody_error=sums.left - nobody,
    )


def _ends(sums: Floats, before: Floats) -> tuple[Floats, Floats]:
    rows, columns = np.arange(len(sums)), before.astype(np.intp)
    return sums[rows, columns], sums[rows, np.minimum(columns + 1, sums.shape[1] - 1)]


def _place_of(used: Floats, limit: float) -> Floats:
    before = np.count_nonzero(used <= limit, axis=1) - 1.0
    start, end = _ends(used, before)
    place: Floats = before + np.divide(limit - start, end - start, np.zeros(len(used)), where=end > start)
    return place


def _read(sums: Floats, place: Floats) -> Floats:
    start, end = _ends(sums, place)
    between: Floats = start + place % 1 * (end - start)
    return between
