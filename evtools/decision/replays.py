"""Choose the best cutoff again in each resample, and see how far its profit there is from the sample's.

benchmarks/honesty.py holds the rules in this module to account.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from evtools.core.arrays import Floats, Integers, Values
from evtools.decision.cutoff import BaseCutoff
from evtools.decision.estimate import CONFIDENCE, Estimate, Resampling, central, check_resampling
from evtools.decision.floors import choose_in_resamples
from evtools.decision.gains import Gains, Solution
from evtools.decision.resampling import ResampledSums
from evtools.ranking.ladder import Cuts, Measure, Side, descending
from evtools.ranking.tally import Tally
from evtools.sample.numbers import check_number

#: Cuts where the optimum can fall, at rows that can pay and at others; and cuts spread over the rest.
_AT_PAYING, _AT_OTHERS, _SPREAD = 144, 32, 8

#: Standard errors by which a cut may trail the best and still win a resample.
_REACH = 4.5

# A resample holds the sample's noise and as much again. Near a smooth peak, optimism grows as noise^(4/3),
# and a resample shows the half that is its own: 2^(2/3) / 2 of the sample's. This makes up the rest.
_UNSEEN = 2 ** (1 / 3)

#: In simulation, going all the way covers 95 to 98%, half the way 91 to 96%, and not at all 86 to 94%.
_STRETCH = 0.75


class Replays(NamedTuple):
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


def replay(solutions: Sequence[Solution[Any]], sample: Any, plan: Resampling) -> list[Replays]:
    """Choose again for each model, all on the same resamples. Several need the ``sample`` that pairs them."""
    models = [each.gains for each in solutions]
    grids = [_cuts_to_resample(each, len(models)) for each in solutions]
    batches: list[list[Replays]] = [[] for _ in models]
    for model, sums in models[0].resample(models, grids, sample, solutions[0].limits.needs_spend, plan):
        batches[model].append(_choose_again(solutions[model], grids[model], sums))
    return [Replays(*map(np.concatenate, zip(*each, strict=True))) for each in batches]


def _cuts_to_resample(solution: Solution[Any], models: int) -> Cuts:
    cuts = solution.gains.cuts_near_best(solution, models)
    if solution.given is None:
        return cuts
    ladder = solution.gains.ladder
    # Below the lowest score there is nobody more to target.
    given = np.maximum(ladder.level(solution.given), ladder.lowest)
    return ladder.cuts(descending([cuts.thresholds, given]))


def _choose_again(solution: Solution[Any], cuts: Cuts, sums: ResampledSums) -> Replays:
    """A place is a cut's number, with a fraction for the part of the next segment that is taken."""
    totals, limits, best = solution.gains.totals, solution.limits, solution.place
    ladder, numbers = totals.ladder, np.arange(len(cuts.thresholds))
    measured = np.nan_to_num(totals.gain(cuts))

    stop = limits.stop_in_resamples(ladder.population, sums.customers, sums.spend)
    if solution.given is None and limits.has_floor:
        place = choose_in_resamples(limits, sums, stop)
    elif solution.given is None:
        place = np.where(numbers <= stop[:, None], sums.gain, -math.inf).argmax(axis=1).astype(float)
        place = np.where(_read(sums.gain, stop) > _read(sums.gain, place), stop, place)
    else:
        place = np.minimum(stop, np.count_nonzero(cuts.thresholds >= solution.given_cut.thresholds) - 1)
    if best.part < 1:
        kept = float(np.interp(best.read(ladder.targeted), ladder.targeted(cuts), numbers))
    else:
        kept = float(np.count_nonzero(cuts.thresholds > best.after.thresholds))

    def error(at: Floats) -> Floats:
        return np.asarray(_read(sums.gain, at) - np.interp(at, numbers, measured))

    gain = _read(sums.gain, place) - limits.rules.fixed_cost * (place > 0)
    if solution.given is None:
        errors, kept_errors = error(place), error(np.full(len(place), kept))
    else:
        # Nothing is chosen, and the limits will stop the campaign among new customers as they do here.
        errors = kept_errors = gain - solution.cutoff.incremental_profit
    shares = _read(sums.customers, place) / ladder.population
    return Replays(
        gain=gain,
        error=errors,
        share=np.minimum(limits.largest_share(ladder.population), shares),
        kept_error=kept_errors,
        everyone_error=sums.gain[:, -1] - measured[-1],
        nobody_error=sums.left - totals.profit(ladder.nobody),
    )


def _read(sums: Floats, place: Floats) -> Floats:
    """Each row of some running sums, at its own place."""
    rows, columns = np.arange(len(sums)), place.astype(np.intp)
    start, end = sums[rows, columns], sums[rows, np.minimum(columns + 1, sums.shape[1] - 1)]
    between: Floats = start + place % 1 * (end - start)
    return between


def contested_stretch(solution: Solution[Any], grid: Cuts, variance: Measure, rows: Measure) -> Integers:
    """The numbers of the first and the last cut of a grid between which a resample's best cutoff can fall."""
    best, gain = solution.place, solution.gains.known_gain
    close = np.zeros(len(grid.thresholds), dtype=bool)
    if solution.given is None:
        behind = best.read(gain) - gain(grid)
        close = behind <= _REACH * np.sqrt(np.abs(variance(grid) - best.read(variance)))
    if solution.stop is not None:
        # The limit itself falls higher or lower in each resample.
        stop = solution.stop.place
        reached, at_stop = rows(grid), stop.read(rows)
        play = 2 * _REACH * math.sqrt(at_stop + 1)
        close &= reached <= at_stop + play
        if solution.given is not None or best.after.thresholds == stop.after.thresholds:
            close |= np.abs(reached - at_stop) <= play
    places = np.append(np.flatnonzero(close), np.count_nonzero(grid.thresholds > best.after.thresholds))
    return np.array([max(0, places.min() - 1), min(len(close) - 1, places.max() + 1)])


def contenders(solution: Solution[Any], by_row: Sequence[Values], paying: Sequence[bool]) -> Cuts:
    """Cuts that are dense where a resample's best can fall.

    For each class, ``by_row`` is what each row adds to the gain, and ``paying`` whether that can be positive.
    """
    ladder, best = solution.gains.ladder, solution.place
    grid = ladder.grid(ladder.sides, ladder.lowest)
    squares = [_squares(each, side) for each, side in zip(by_row, ladder.sides, strict=True)]

    def variance(cuts: Cuts) -> Floats:
        return np.asarray(squares[0].top(cuts.positives) + squares[1].top(cuts.negatives))

    top, bottom = grid.thresholds[
        contested_stretch(solution, grid, variance, lambda cuts: cuts.positives + cuts.negatives)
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


def evenly(scores: Any, most: int) -> Any:
    return scores if len(scores) <= most else scores[np.linspace(0, len(scores) - 1, most).astype(np.intp)]


def _squares(gain: float | Floats, side: Side) -> Tally:
    if isinstance(gain, np.ndarray):
        return Tally(1.0, len(gain), np.append(0.0, np.square(gain).cumsum()))
    return Tally(gain * gain, len(side.scores))


class ResampledTotal(NamedTuple):
    """A total for the population, with an entry for each resample in the arrays."""

    value: float
    #: The value less a resample's error: what the truth would be, had the sample erred as that resample did.
    truths: Floats
    #: What the resample itself shows, and by how much that differs from the other resamples.
    results: Floats
    swings: Floats

    @classmethod
    def of_fixed(cls, measured: float, errors: Floats) -> Self:
        """For a choice that the sample did not make, and that has no optimism."""
        swings = errors - errors.mean()
        return cls(measured, measured - swings, measured + errors, swings)

    @classmethod
    def of_best(cls, best: BaseCutoff, replays: Replays, optimism: float = 0.0) -> Self:
        """For what the best cutoff earns above doing nothing, less any ``optimism`` measured elsewhere."""
        if not best.targeted:
            return cls.of_fixed(0.0, np.zeros(len(replays.gain)))._replace(results=replays.gain)
        # The kept cutoff's errors average zero but for chance, so taking them off leaves a far steadier mean.
        seen = _UNSEEN * max(0.0, float((replays.error - replays.kept_error).mean()))
        total = cls.of_fixed(best.incremental_profit - seen - optimism, replays.error)
        return total._replace(results=replays.gain - optimism, swings=replays.gain - replays.gain.mean())

    def plus(self, other: "ResampledTotal", times: float = 1.0) -> "ResampledTotal":
        arrays = (mine + times * theirs for mine, theirs in zip(self[1:], other[1:], strict=True))
        return ResampledTotal(self.value + times * other.value, *arrays)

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


def band(gains: Gains[Any], confidence: float, cuts: Cuts) -> tuple[Floats, Floats]:
    """How far the interval of the total profit reaches below and above the sample's, at some cuts.

    Each threshold is taken on its own, so there is no optimism to take out.
    """
    confidence = check_number("confidence", confidence, CONFIDENCE)
    plan, ladder = check_resampling(confidence, max(1000, int(2 / (1 - confidence))), 0), gains.ladder
    # The width changes slowly, so a few cuts give it for all.
    marks = [np.array([np.inf], dtype=ladder.positives.scores.dtype)]
    for side in ladder.sides:
        # Dense at the top too, where a chart of a rare outcome closes in.
        top = np.geomspace(1, len(side.scores), 24).astype(np.intp)
        marks += [evenly(side.scores, 32), side.scores[-top]]
    few = ladder.cuts(descending(marks))
    batches = gains.resample([gains], [few], None, False, plan)
    totals = np.concatenate([sums.gain + sums.left[:, None] for _, sums in batches])
    low, high = central(totals - totals.mean(axis=0), confidence)
    wanted, known = ladder.targeted(cuts), ladder.targeted(few)
    return np.interp(wanted, known, -low), np.interp(wanted, known, high)
