"""How sure the caused profit is: the trial's rows resampled, arm by arm."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evtools.core.arrays import Floats, Values, ratio
from evtools.profit.limits import Limits, stop_at
from evtools.ranking.ladder import Cuts
from evtools.uncertainty.band import Band, band_cuts, band_of, band_plan
from evtools.uncertainty.estimate import Estimate, Resampling, normal_reach
from evtools.uncertainty.forecast import Forecast, Scale, conclude, effective_rows
from evtools.uncertainty.resampling import Sums, running_sums, sorted_part
from evtools.uncertainty.trials import Measured, choose_again, contenders, joined, place_among
from evtools.uplift.cutoff import UpliftCutoff, price
from evtools.uplift.search import most_caused
from evtools.uplift.trial import Arm, Trial, caused

#: Fewer rows may all be alike and resample as certain, so the interval then reaches down to no effect.
_FEWEST_IN_AN_ARM = 15


def forecast_trial(trial: Trial, limits: Limits, plan: Resampling) -> Forecast[UpliftCutoff]:
    ladder, stop = trial.ladder, stop_at(trial, limits)
    best = most_caused(trial, stop)
    cutoff = limits.trim(price(trial, best))

    def gain(cuts: Cuts) -> Floats:
        return np.asarray(np.nan_to_num(trial.gain(cuts)))

    # The smaller arm's rows move the gain most.
    fewer = len(ladder.positives.scores) < len(ladder.negatives.scores)
    cuts = contenders(ladder, gain, _swings(trial), (fewer, not fewer), best, stop)
    cuts = cuts.pick(np.flatnonzero(trial.can_judge(cuts)))
    place = place_among(cuts, best)
    if best.part < 1:  # the cut before it may have been one that cannot be judged
        place = float(np.interp(cutoff.targeted, ladder.targeted(cuts), np.arange(len(cuts.thresholds))))
    measured = Measured(ladder.population, gain(cuts), place, 0.0)
    trials = joined(choose_again(measured, sums, limits) for sums in _resampled(trial, cuts, plan))

    earning = [
        (side, np.abs(arm.row_revenue) * _stands_for(trial, arm))
        for side, arm in zip(ladder.sides, trial.arms, strict=True)
    ]
    carrying = min(effective_rows(earning, cutoff.level), *best.after[1:])
    noise = 64 * float(trial.noise(ladder.everyone))
    forecast = conclude(
        cutoff,
        trials,
        plan.confidence,
        Scale(ladder.population, noise, float(measured.gains[-1]), float(carrying)),
    )
    if not cutoff.targeted or min(best.after[1:]) >= _FEWEST_IN_AN_ARM:
        return forecast
    gain_or_none = replace(
        forecast.total_profit, low=min(forecast.total_profit.low, 0.0 - (cutoff.spend or 0.0))
    )
    return replace(
        forecast,
        profit=gain_or_none / ladder.population,
        total_profit=gain_or_none,
        incremental_profit=gain_or_none,
    )


def gain_of_everyone(trial: Trial, confidence: float) -> Estimate:
    gain = float(trial.gain(trial.ladder.everyone))
    variance = sum(ratio(float(each @ each) * len(each), len(each) - 1) for each in _swings(trial))
    reach = normal_reach(confidence) * float(np.sqrt(variance))
    return Estimate(gain, gain - reach, gain + reach)


def _stands_for(trial: Trial, arm: Arm) -> Values:
    """The customers whose outcome each row speaks for."""
    return _mass(arm) * trial.ladder.population / arm.mass.total


def _swings(trial: Trial) -> list[Floats]:
    """How far each row moves the gain of treating everyone."""
    return [
        (arm.row_revenue - arm.revenue.total / arm.mass.total) * _stands_for(trial, arm) for arm in trial.arms
    ]


def trial_band(trial: Trial, confidence: float) -> Band:
    plan, cuts = band_plan(confidence), band_cuts(trial.ladder)
    return band_of(cuts, np.concatenate([sums.gain for sums in _resampled(trial, cuts, plan)]), plan)


def _mass(arm: Arm) -> Values:
    mass = arm.rows.mass
    return 1.0 if mass is None else mass


def _resampled(trial: Trial, cuts: Cuts, plan: Resampling) -> Iterator[Sums]:
    parts = []
    for side, arm, reached in zip(trial.ladder.sides, trial.arms, cuts[1:], strict=True):
        customers = side.customers.factor * (1.0 if arm.rows.weight is None else arm.rows.weight)
        mass = _mass(arm)
        own: list[Values] = [arm.row_revenue * mass, mass]
        by_arm = [*own, 0.0, 0.0] if arm is trial.treated else [0.0, 0.0, *own]
        parts.append(sorted_part(side, [customers, customers * arm.rows.cost, *by_arm, 0.0], reached))
    for (customers, spend, *sums), nothing in running_sums(parts, [cuts], 6, True, plan):
        gain = caused(customers, ratio(sums[0], sums[1]), ratio(sums[2], sums[3]), spend)
        # A resample that lacks an arm at the top has no reason to stop there.
        yield Sums(customers, np.nan_to_num(gain), spend, nothing)
