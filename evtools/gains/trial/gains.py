"""The gains of a trial: the profit that treating causes, and its rows resampled arm by arm."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evtools.core import display
from evtools.core.arrays import Floats, Values, ratio
from evtools.core.errors import InputError, quoted, say
from evtools.core.findings import TREAT, Words
from evtools.decision.cutoff import UpliftCutoff, head_count
from evtools.decision.direction import Moments, is_backwards, trend, with_cures
from evtools.decision.estimate import Estimate, Resampling, normal_reach
from evtools.decision.forecast import effective_rows
from evtools.decision.gains import Assumption, Gains, MeasuredOn, Solution
from evtools.decision.replays import contenders
from evtools.decision.resampling import (
    ClassRows,
    ResampledSums,
    RowAmounts,
    paired_rows,
    resample_rows,
    sorted_rows,
)
from evtools.economics.cost_benefit import MoneyTerms
from evtools.gains.trial.arms import Arm, Trial, caused, most_caused, sort_trial, without_lone_top
from evtools.gains.trial.sample import TERMS, TrialOrigin, TrialRows, TrialSample
from evtools.ranking.ladder import Cuts, Depth

#: Fewer rows may all be alike and resample as certain, so the interval then reaches down to no effect.
_FEWEST_IN_AN_ARM = 15

_RESAMPLED = ("customers", "spend", "treated_revenue", "treated_mass", "control_revenue", "control_mass")


@dataclass(frozen=True, eq=False, kw_only=True)
class TrialGains(Gains[UpliftCutoff]):
    """A randomized campaign in the order of a score."""

    totals: Trial
    #: The same with every row in its arm's means, even a lone top.
    whole: Trial
    origin: TrialOrigin

    @classmethod
    def of(cls, sample: TrialSample, model: int) -> Self:
        source = sample.sources[model]
        whole = sort_trial(sample.rows, sample.scores[model], sample.population, source.direction)
        return cls(totals=without_lone_top(whole), source=source, whole=whole, origin=sample.origin)

    @property
    def rows(self) -> int:
        return sum(len(side.scores) for side in self.ladder.sides)

    def known_gain(self, cuts: Cuts) -> Any:
        return np.nan_to_num(self.totals.gain(cuts))

    def drawn_profit(self, cuts: Cuts) -> Any:
        return np.where(
            self.totals.can_judge(cuts), self.totals.gain(cuts) - self.fixed_cost_at(cuts), np.nan
        )

    def best_place(self, stop: Depth | None) -> Depth:
        return most_caused(self.totals, stop)

    def price(self, depth: Depth) -> UpliftCutoff:
        return self.charged(_price(self.totals, depth))

    def positives_above(self, cuts: Cuts) -> Floats:
        raise InputError(f"{say().argument('max_missed_rate')} needs two classes, and a trial has only arms.")

    def at_shares(self, shares: Floats) -> list[UpliftCutoff]:
        everyone = self.charged(_price(self.whole, Depth.at(self.ladder.everyone)))
        cutoffs = zip(shares, super().at_shares(shares), strict=True)
        return [everyone if share == 1 else cutoff for share, cutoff in cutoffs]

    def baselines(self, share: float) -> dict[str, UpliftCutoff]:
        start, end = self.ladder.nobody, self.ladder.everyone._replace(thresholds=-math.inf)
        nobody, everyone = (self.price(Depth.at(cut)) for cut in (start, end))
        random = self.price(Depth(start, end, share)) if share else nobody
        return {"nobody": nobody, "everyone": everyone, "random": random}

    def assumptions(self) -> list[Assumption]:
        found = []
        for name in ("value", "cost"):
            terms = [getattr(arm.rows, name) for arm in self.totals.arms]
            per_row = isinstance(terms[0], np.ndarray)
            value = float(np.concatenate(terms).mean()) if per_row else terms[0]
            found.append(Assumption(name, value, TERMS[name], per_row))
        return found

    def repriced(self, assumption: Assumption, value: float) -> Self:
        totals = self.totals.repriced(assumption, value)
        whole = totals if self.whole is self.totals else self.whole.repriced(assumption, value)
        return replace(self, totals=totals, whole=whole)

    def cuts_near_best(self, solution: Solution[UpliftCutoff], models: int) -> Cuts:
        # The smaller arm's rows move the gain most.
        fewer = len(self.ladder.positives.scores) < len(self.ladder.negatives.scores)
        cuts = contenders(solution, _swings(self.totals), (fewer, not fewer))
        return cuts.pick(np.flatnonzero(self.totals.can_judge(cuts)))

    def resample(
        self, models: Sequence[Any], grids: Sequence[Cuts], sample: Any, with_spend: bool, plan: Resampling
    ) -> Iterator[tuple[int, ResampledSums]]:
        if len(models) == 1:
            amounts = [self._row_amounts(arm.rows, side) for side, arm in enumerate(self.totals.arms)]
            arms = sorted_rows(self.ladder, grids[0], amounts)
        else:
            arms = [self._paired_rows(models, grids, sample, side) for side in (0, 1)]
        for model, sums in resample_rows(arms, grids, _RESAMPLED, True, plan):
            treated = ratio(sums["treated_revenue"], sums["treated_mass"])
            control = ratio(sums["control_revenue"], sums["control_mass"])
            gain = caused(sums["customers"], treated, control, sums["spend"])
            # A resample that lacks an arm at the top has no reason to stop there.
            yield model, ResampledSums(sums["customers"], np.nan_to_num(gain), sums["spend"], sums["left"])

    def _row_amounts(self, rows: TrialRows, side: int) -> RowAmounts:
        customers = self.ladder.sides[side].customers.factor * (1.0 if rows.weight is None else rows.weight)
        arm, mass = ("treated", "control")[side], _mass(rows)
        amounts: dict[str, Values] = dict.fromkeys((*_RESAMPLED, "left"), 0.0)
        amounts |= {"customers": customers, "spend": customers * rows.cost}
        return amounts | {f"{arm}_revenue": rows.outcome * rows.value * mass, f"{arm}_mass": mass}

    def _paired_rows(
        self, models: Sequence[TrialGains], grids: Sequence[Cuts], sample: TrialSample, side: int
    ) -> ClassRows:
        member = ~sample.rows.treated if side else sample.rows.treated
        rows = sample.rows.among(member)
        amounts = [self._row_amounts(rows, side)] * len(models)
        for place, model in enumerate(models):
            if model.totals.set_aside:
                shared_top = min(each.scores[-1] for each in model.ladder.sides)
                compared = sample.scores[place][member] <= shared_top
                amounts[place] = self._row_amounts(rows._replace(compared=compared), side)
        return paired_rows(member, sample.scores, grids, amounts)

    def carrying_rows(self, solution: Solution[UpliftCutoff]) -> float:
        earning = [np.abs(arm.row_revenue) * _stands_for(self.totals, arm) for arm in self.totals.arms]
        effective = effective_rows(zip(self.ladder.sides, earning, strict=True), solution.cutoff.level)
        return float(min(effective, *solution.place.after[1:]))

    def can_show_gain(self, solution: Solution[UpliftCutoff]) -> bool:
        return not solution.cutoff.targeted or min(solution.place.after[1:]) >= _FEWEST_IN_AN_ARM

    @property
    def words(self) -> Words:
        return TREAT

    @property
    def money_terms(self) -> MoneyTerms:
        return self.origin.money

    def measured_on(self) -> MeasuredOn:
        origin, population = self.origin, self.ladder.population
        return MeasuredOn(
            None, origin.outcome, None, origin.weight, self.rows, origin.dropped, population, None, None
        )

    def describe_sample(self) -> str:
        treated, control = (len(side.scores) for side in self.ladder.sides)
        origin, arms = self.origin, f"{treated:,} treated and {control:,} control rows"
        parts = [display.rows_for(arms, self.rows, self.ladder.population)]
        if origin.arms is not None:
            parts.append(
                f"where {display.printable(origin.arms)} is {' or '.join(map(quoted, origin.labels))}"
            )
        if origin.in_other_arms:
            parts.append(f"{display.rows(origin.in_other_arms)} of other arms left out")
        return ", ".join(parts + display.dropped_rows(origin.dropped))

    @cached_property
    def looks_random(self) -> bool:
        tenths = self.ladder.depth(np.arange(1, 10) / 10).after
        return not self.totals.set_aside and bool(self.totals.looks_random(tenths).all())

    def doubts(self) -> list[str]:
        doubts = []
        if lone := self.totals.set_aside:
            doubts.append(
                f"The top {lone:,} rows are all of one arm, which is no chance, so their outcomes are "
                f"left out"
            )
        if not self.looks_random:
            doubts.append(
                "The arms are not spread over the scores as by chance. If their chances differed, give the "
                "propensity"
            )
        return doubts

    def objection(self) -> str | None:
        if self.source.stated is not None or not _ranks_backwards(self.totals):
            return None
        finding = (
            "ranks backwards: treatment adds less to the outcome at its high values, and earns less there"
        )
        label = (
            f"If the outcome or the arms are the wrong way round, give {say().argument('pos_label')} or "
            f"{say().argument('treated_label')}."
        )
        return with_cures(self.source, finding, label)


def _price(trial: Trial, depth: Depth) -> UpliftCutoff:
    ladder, gain = trial.ladder, float(trial.gain_at(depth))
    everyone = depth.part == 1 and depth.after[1:] == ladder.everyone[1:]
    targeted = ladder.population if everyone else head_count(float(depth.read(ladder.targeted)))
    treated, control = map(float, trial.outcomes_at(depth))
    return UpliftCutoff(
        threshold=float(ladder.thresholds(depth.after)),
        tie_share=float(depth.part),
        share=min(1.0, targeted / ladder.population),
        targeted=targeted,
        profit=gain / ladder.population,
        total_profit=gain,
        incremental_profit=gain,
        spend=float(depth.read(trial.spend)),
        treated_mean=treated,
        control_mean=control,
        direction=ladder.direction,
        next_score=ladder.score_below(depth.after),
    )


def gain_of_everyone(trial: Trial, confidence: float) -> Estimate:
    """The profit that treating everyone causes, with a normal interval."""
    gain = float(trial.gain(trial.ladder.everyone))
    variance = sum(ratio(float(each @ each) * len(each), len(each) - 1) for each in _swings(trial))
    reach = normal_reach(confidence) * float(np.sqrt(variance))
    return Estimate(gain, gain - reach, gain + reach)


def _stands_for(trial: Trial, arm: Arm) -> Values:
    """The customers whose outcome each row speaks for."""
    return _mass(arm.rows) * trial.ladder.population / arm.mass.total


def _swings(trial: Trial) -> list[Floats]:
    """How far each row moves the gain of treating everyone."""
    return [
        (arm.row_revenue - arm.revenue.total / arm.mass.total) * _stands_for(trial, arm) for arm in trial.arms
    ]


def _mass(rows: TrialRows) -> Values:
    mass = rows.mass
    return 1.0 if mass is None else mass


def _ranks_backwards(trial: Trial) -> bool:
    """Whether treatment does less at the top of the ranking, beyond chance, in outcomes and in money."""
    cuts = trial.ladder.grid(trial.ladder.sides, trial.ladder.lowest)
    customers = trial.ladder.targeted(cuts)
    # Most scores show at once that they lie above the line of random targeting.
    (treated, control), shares = trial.means(cuts, "outcome"), customers / customers[-1]
    extra = shares * np.nan_to_num(treated - control)
    if np.trapezoid(extra, shares) >= extra[-1] / 2:
        return False

    def effect_trend(of_treated: Floats, of_control: Floats) -> float:
        groups = []
        for arm, amounts, rows in zip(trial.arms, (of_treated, -of_control), cuts[1:], strict=True):
            mass = _mass(arm.rows)
            groups.append(Moments.of(mass, amounts * mass, rows).times(1 / arm.mass.total))
        return trend(customers, groups)

    outcomes = [arm.rows.outcome.astype(float) for arm in trial.arms]
    net = trial.treated.row_revenue - trial.treated.rows.cost
    return is_backwards(effect_trend(*outcomes), effect_trend(net, trial.control.row_revenue))
