"""From a cutoff's replays to estimates: without the optimism, wide enough, and within what is possible.

The simulations in benchmarks/ hold the rules in this module to account.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from evtools.core.arrays import Floats, Values
from evtools.decision.drift import Drift
from evtools.decision.estimate import Estimate, central, normal_reach, widening
from evtools.decision.gains import Solution
from evtools.decision.replays import Replays
from evtools.decision.stakes import Kinds, Room
from evtools.ranking.ladder import Depth

# A resample holds the sample's noise and as much again. Near a smooth peak, optimism grows as noise^(4/3),
# and a resample shows the half that is its own: 2^(2/3) / 2 of the sample's. This makes up the rest.
_UNSEEN = 2 ** (1 / 3)

#: In simulation, going all the way covers 95 to 98%, half the way 91 to 96%, and not at all 86 to 94%.
_STRETCH = 0.75

#: The standard errors by which optimism may put a cutoff behind a random draw of as many customers.
_BEHIND_RANDOM = 0.5

#: From so many rows on, a sample can show that a cutoff does nearly the best or the worst that it could.
_ENOUGH_ROWS = 15


class ResampledTotal(NamedTuple):
    """A total for the population, with an entry for each resample in the arrays."""

    value: float
    #: The value less a resample's error: what the truth would be, had the sample erred as that resample did.
    truths: Floats
    #: What the resample itself shows, and by how much that differs from the other resamples.
    results: Floats
    swings: Floats
    #: The total in each period, as `Drift` takes it; 0 without periods.
    by_period: Values

    @classmethod
    def of_fixed(cls, measured: float, errors: Floats, by_period: Values) -> Self:
        """For a choice that the sample did not make, and that has no optimism."""
        swings = errors - errors.mean()
        return cls(measured, measured - swings, measured + errors, swings, by_period)

    def less(self, amount: float) -> ResampledTotal:
        return self._replace(
            value=self.value - amount, truths=self.truths - amount, results=self.results - amount
        )

    def plus(self, other: ResampledTotal, times: float = 1.0) -> ResampledTotal:
        return ResampledTotal._make(mine + times * theirs for mine, theirs in zip(self, other, strict=True))


class Projection:
    """What one cutoff will earn on new customers, alone and against its rivals.

    ``optimism`` is a further total to take off the gain, beyond what the replays show.
    """

    def __init__(
        self, solution: Solution[Any], replays: Replays, confidence: float, optimism: float = 0.0
    ) -> None:
        self.solution, self.replays, self.confidence = solution, replays, confidence
        gains, best, choices, periods = solution.gains, solution.cutoff, replays.choices, replays.by_period
        self._noise = gains.resampling_noise
        self._widening = widening(confidence, gains.grouping.effective_clusters)
        tables = (0.0, 0.0, 0.0) if periods is None else (periods.gain, periods.everyone, periods.nobody)
        self._all = gains.price(Depth.at(gains.ladder.everyone))
        self._everyone = ResampledTotal.of_fixed(
            self._all.incremental_profit, choices.everyone_error, tables[1]
        )
        nothing = float(gains.totals.profit(gains.ladder.nobody))
        self._nobody = ResampledTotal.of_fixed(nothing, choices.nobody_error, tables[2])
        if not best.targeted:
            self._gain = ResampledTotal.of_fixed(0.0, np.zeros(len(choices.gain)), 0.0)
        elif best.share == 1:
            self._gain = self._everyone
        else:
            value = best.incremental_profit - self._optimism_seen() - optimism
            # The cutoff keeps within its own bounds, and within reach of targeting everyone.
            value = max(value, self._above.floor, self._everyone.value - self._below.ceiling)
            self._gain = ResampledTotal.of_fixed(value, choices.error, tables[0])._replace(
                results=choices.gain - optimism, swings=choices.gain - choices.gain.mean()
            )

    def _optimism_seen(self) -> float:
        best, choices = self.solution.cutoff, self.replays.choices
        # The kept cutoff's errors average zero but for chance, so taking them off leaves a far steadier mean.
        seen = _UNSEEN * float((choices.error - choices.kept_error).mean())
        # Resamples choose all over the ranking, but a cutoff near one end owes its luck to only a few rows.
        lead = best.incremental_profit - self._at_random(best.share).value
        error = float((choices.kept_error - best.share * choices.everyone_error).std())
        return max(0.0, min(seen, max(0.0, lead) + _BEHIND_RANDOM * error))

    @property
    def value(self) -> float:
        """The gain over doing nothing."""
        return self._gain.value

    # What is possible

    @cached_property
    def _above(self) -> Room:
        """The room of the gain on those who are targeted."""
        best = self.solution.cutoff
        earned = float(self.solution.gains.totals.gain_at(self.solution.place))
        room = self._room(self.replays.stakes.above, best.targeted, earned, self._spent(self.solution.place))
        # Whatever is paid once, and not by the customer, moves both bounds.
        once = best.incremental_profit - earned
        return room.plus(Room(once, once))

    @cached_property
    def _below(self) -> Room:
        """The room of what targeting all the others would add."""
        best, ladder = self.solution.cutoff, self.solution.gains.ladder
        if best.share == 1:
            return Room(0.0, 0.0)
        spend = None if best.spend is None else (self._all.spend or 0.0) - best.spend
        gain = self._all.incremental_profit - best.incremental_profit
        once = 0.0 if best.targeted else self.solution.gains.rules.fixed_cost
        others = ladder.population - best.targeted
        room = self._room(
            self.replays.stakes.below, others, gain + once, None if spend is None else spend - once
        )
        return room.plus(Room(-once, -once))

    def _spent(self, place: Depth) -> float | None:
        totals = self.solution.gains.totals
        return float(place.read(totals.spend)) if totals.knows_spend else None

    def _room(self, part: Sequence[Kinds], customers: float, gain: float, spend: float | None) -> Room:
        """The bounds for so many customers. Near a bound, they allow for that number being uncertain."""
        if not customers:
            return Room(0.0, 0.0)
        stakes = self.replays.stakes
        room, rows = stakes.room(part, customers, gain, spend), sum(each.rows.sum() for each in part)
        if rows >= _ENOUGH_ROWS:
            rest = 1 - customers / self.solution.gains.ladder.population
            variance = max(0.0, rest) * max(1.0, stakes.clumping) * (1 / rows + 1 / customers)
            reach = abs(gain) * normal_reach(self.confidence) * math.sqrt(variance)
            room = room.including(gain - reach, gain + reach)
        return room

    # Intervals

    def _moves(self, total: ResampledTotal) -> list[Any]:
        periods = self.replays.by_period
        if periods is None or not isinstance(total.by_period, np.ndarray):
            return [0.0]
        return Drift(total.by_period, periods.calendar).moves()

    def _level(self, total: ResampledTotal, room: Room, luck: Values = 0.0) -> Estimate:
        """The interval of the truths, stretched towards the results' on the side to which those are skewed.

        A sample errs most when it lacks a rare large amount, and no resample can show that error.
        """
        value, ends = total.value, [0.0]
        down, up = central(total.swings, self.confidence)
        for move in self._moves(total):
            low, high = central(self._widening * (total.truths - value) + move + luck, self.confidence)
            reach = central(self._widening * total.swings + move + luck, self.confidence)
            end, further = (high, reach[1]) if up >= -down else (low, reach[0])
            ends += [low, high, end + _STRETCH * (further - end)]
        low, high = math.hypot(min(ends), room.unseen_loss), math.hypot(max(ends), room.unseen_gain)
        return self._bounded(total, [value - low, value + high], room)

    def _bounded(self, total: ResampledTotal, ends: Sequence[float], room: Room) -> Estimate:
        if isinstance(total.by_period, np.ndarray):
            # A period may have had more customers above the cutoff than the sample has.
            seen = total.value + total.by_period[0]
            room = room.including(seen.min(), seen.max()) if room.floor < room.ceiling else room
        return Estimate.spanning(
            total.value, [min(max(end, room.floor), room.ceiling) for end in ends], self._noise
        )

    def _without_claim(self, gain: Estimate) -> Estimate:
        """Where a sample cannot show that there is any gain, the interval reaches down to none."""
        best, chance = self.solution.cutoff, self.replays.by_chance
        if not self.solution.gains.can_show_gain(self.solution):
            return replace(gain, low=min(gain.low, 0.0 - (best.spend or 0.0)))
        if chance is not None and best.incremental_profit <= central(chance, self.confidence)[1]:
            return replace(gain, low=min(gain.low, 0.0))
        return gain

    def _expected(self, luck: Values) -> Estimate:
        room = self._above
        if 0 < self.solution.cutoff.share < 1:
            everyone = self._level(self._everyone, self._above.plus(self._below), luck)
            room = room.within(everyone.low - self._below.ceiling, everyone.high - self._below.floor)
        return self._without_claim(self._level(self._gain, room, luck))

    @cached_property
    def gain(self) -> Estimate:
        """The expected gain over doing nothing."""
        return self._expected(0.0)

    @cached_property
    def campaign(self) -> Estimate:
        """The gain of one campaign, with its own luck."""
        solution, best = self.solution, self.solution.cutoff
        if not best.targeted:
            return self.gain
        rng = np.random.default_rng(self.replays.seed)
        luck = self._luck(self.replays.stakes.above, best.targeted, rng)
        # How many reach the threshold is a matter of luck too, unless a limit lets in the next best.
        each = float(solution.gains.totals.gain_at(solution.place)) / best.targeted
        if solution.given is not None and solution.is_stopped:
            each -= _gain_at_margin(solution)
        spread = math.sqrt(best.targeted * (1 - best.share) * self.replays.stakes.clumping)
        lucky = self._expected(luck + each * spread * rng.standard_normal(len(luck)))
        return Estimate.spanning(self.gain.value, [lucky.low, lucky.high, self.gain.low, self.gain.high])

    def _luck(self, part: Sequence[Kinds], customers: float, rng: np.random.Generator) -> Floats:
        stakes = self.replays.stakes
        return math.sqrt(stakes.clumping) * stakes.luck(part, customers, len(self._gain.truths), rng)

    def _at_random(self, share: float) -> ResampledTotal:
        """The gain of a random ``share`` of the population. A part of everyone pays all of a fixed cost."""
        part = ResampledTotal._make(share * each for each in self._everyone)
        return part.less(self._fixed_beyond(share))

    def _fixed_beyond(self, share: float) -> float:
        return (1 - share) * self.solution.gains.rules.fixed_cost if share else 0.0

    def between_random(self, share: float, other: float) -> Estimate:
        """The expected gain of one random share over another. At 0 that is nobody, and at 1 everyone."""
        if share < other:
            return -self.between_random(other, share)
        if share == self.solution.cutoff.share == 1 and not other:
            return self.gain
        fixed = self._fixed_beyond(other) - self._fixed_beyond(share)
        room = self._above.plus(self._below).times(share - other).plus(Room(fixed, fixed))
        return self._level(self._at_random(share).plus(self._at_random(other), -1), room)

    def campaign_at_random(self, share: float) -> Estimate:
        """The gain of one campaign on a random share, with its own luck."""
        if share == self.solution.cutoff.share == 1:
            return self.campaign
        customers, rng = (
            share * self.solution.gains.ladder.population,
            np.random.default_rng(self.replays.seed),
        )
        fixed = -self._fixed_beyond(share)
        room = self._above.plus(self._below).times(share).plus(Room(fixed, fixed))
        return self._level(
            self._at_random(share), room, self._luck(self.replays.stakes.everyone, customers, rng)
        )

    def over_random(self, share: float) -> Estimate:
        """The expected gain above a random share."""
        if not share:
            return self.gain
        if not self.solution.cutoff.targeted:
            return self.between_random(0.0, share)
        fixed = self._fixed_beyond(share)
        room = self._above.times(1 - share).plus(self._below.times(-share)).plus(Room(fixed, fixed))
        return self._level(self._gain.plus(self._at_random(share), -1), room)

    @cached_property
    def total(self) -> Estimate:
        """The total profit. Where that of nobody or everyone is certain, it is the gain over them, moved."""
        for share, rival in ((0.0, self._nobody), (1.0, self._nobody.plus(self._everyone))):
            if np.abs(rival.swings).max() <= self._noise:
                gain = self.over_random(share)
                return Estimate.spanning(
                    gain.value + rival.value, np.add([gain.low, gain.high], rival.value), self._noise
                )
        population = self.solution.gains.ladder.population
        floor, ceiling = (population * each for each in self.replays.stakes.profits)
        room = self._above.plus(self._below.times(-1))._replace(floor=floor, ceiling=ceiling)
        return self._level(self._gain.plus(self._nobody), room)

    def over(self, other: Projection) -> Estimate:
        """The gain above another model's, from the interval of the truths and that of the results together.

        A lead can hang on where two models rank one large customer, which only the results show.
        """
        gap = self._gain.plus(other._gain, -1)
        ends = [
            end
            for draws in (gap.truths, gap.results)
            for move in self._moves(gap)
            for end in central(gap.value + self._widening * (draws - gap.value) + move, self.confidence)
        ]
        below = other._below.plus(self._below.times(-1))
        return self._bounded(
            gap, ends, self._above.plus(other._above.times(-1)).within(below.floor, below.ceiling)
        )

    def draws(self, less: Projection | None = None) -> Floats:
        """Plausible true gains, or gains above another model's, from which to read chances."""
        total = self._gain if less is None else self._gain.plus(less._gain, -1)
        move = self._moves(total)[0]
        apart = (total.truths - total.value, total.swings)
        return np.concatenate([total.value + self._widening * each + move for each in apart])

    def widening_of_lead(self, other: Projection) -> float:
        """The factor by which few clusters and drift widen the interval of the lead over another model."""
        gap = self._gain.plus(other._gain, -1)
        plain = np.ptp(central(gap.swings, self.confidence))
        wide = np.ptp(central(self._widening * gap.swings + self._moves(gap)[0], self.confidence))
        return max(1.0, float(wide / plain)) if plain > self._noise else 1.0

    def notes(self) -> list[str]:
        """Whether the gain is trending or unsteady, in a sentence."""
        periods, best = self.replays.by_period, self.solution.cutoff
        if periods is None or not best.targeted:
            return []
        return Drift(periods.gain, periods.calendar).notes(best.incremental_profit, self._noise)


def _gain_at_margin(solution: Solution[Any]) -> float:
    """What a customer gains near the place where a cutoff ends."""
    gains, share = solution.gains, solution.cutoff.share
    shares = np.array([0.75 * share, min(1.0, 1.25 * share)])
    before, after = np.nan_to_num(gains.totals.gain_at(gains.ladder.depth(shares)))
    return float((after - before) / (shares[1] - shares[0]) / gains.ladder.population)
