"""From a trial's checked rows to its ladder."""

from typing import Any

import numpy as np

from evtools.core.arrays import Floats, Integers, Mask, at_once
from evtools.ranking import build
from evtools.ranking.ladder import Side
from evtools.ranking.sorting import sort_class
from evtools.ranking.tally import Tally, running_sum
from evtools.sample.score import Direction
from evtools.uplift.rows import Rows
from evtools.uplift.trial import Arm, Trial

_UNLIKELY = 1e-4


def sort_trial(rows: Rows, population: float | None, direction: Direction = "high") -> Trial:
    size, earning = len(rows.score), rows.outcome != 0
    others = [
        name for name in ("weight", "value", "cost", "propensity", "compared") if np.ndim(getattr(rows, name))
    ]
    # Bare scores sort twice as fast, so where few rows have an outcome, only those take their row along.
    sparse = not others and rows.outcome.dtype != bool and np.count_nonzero(earning) < size / 2

    def arrange(treated: bool) -> tuple[Side, Rows, Tally]:
        member = rows.treated if treated else ~rows.treated
        scores, order = sort_class(rows.score, member, with_rows=not sparse, split=False)
        mine: dict[str, Any] = {"score": scores[::-1], "treated": np.broadcast_to(treated, len(scores))}
        if order is None:
            places, amounts = _earners(rows, member & earning, scores)
            mine["outcome"] = np.zeros(len(scores))
            mine["outcome"][places] = amounts
            sums = running_sum(amounts).repeat(np.diff(places, prepend=-1, append=len(scores)))
            return Side(scores, Tally(1.0, len(scores))), rows._replace(**mine), Tally(1.0, len(scores), sums)
        mine |= {name: getattr(rows, name).take(order[::-1]) for name in ("outcome", *others)}
        arranged = rows._replace(**mine)
        return (
            Side(scores, _tally(arranged.weight, len(scores))),
            arranged,
            _tally(arranged.outcome, len(scores), arranged.mass),
        )

    first, second = at_once(size, lambda: arrange(True), lambda: arrange(False))
    ladder = build.weigh([first[0], second[0]], None, population, direction)
    treated, control = _arm(ladder.positives, *first[1:]), _arm(ladder.negatives, *second[1:])
    if isinstance(rows.value, float):
        ends = [rows.value * float(end) for end in (rows.outcome.min(), rows.outcome.max())]
    else:
        ends = [float(end(arm.row_revenue)) for arm in (treated, control) for end in (np.min, np.max)]
    return Trial(ladder, treated, control, (min(ends), max(ends)))


def _earners(rows: Rows, chosen: Mask, among: Floats) -> tuple[Integers, Floats]:
    """The places of some rows from the top of their arm's sorted scores, and their outcomes."""
    scores, order = sort_class(rows.score, chosen, with_rows=True, split=False)
    numbers = np.arange(len(scores))
    # Those of equal score take the first places of their block, one after the other.
    places = np.maximum.accumulate(among.searchsorted(scores) - numbers) + numbers
    return len(among) - 1 - places[::-1], rows.outcome[order][::-1]


def _tally(values: Floats | None, size: int, weight: Floats | None = None) -> Tally:
    return Tally(1.0, size, None if values is None else running_sum(values, weight))


def _arm(side: Side, rows: Rows, outcome: Tally) -> Arm:
    size, mass = len(side.scores), rows.mass
    weight = rows.weight if rows.compared is None else rows._replace(propensity=None).mass
    summed = side.customers.unscaled if rows.compared is None else _tally(weight, size)
    revenue = (
        outcome.times(rows.value)
        if isinstance(rows.value, float)
        else _tally(rows.outcome * rows.value, size, mass)
    )
    return Arm(
        rows=rows,
        mass=summed if rows.propensity is None else _tally(mass, size),
        outcome=outcome,
        revenue=revenue,
        spend=build.Rows(side, rows.weight).tally(rows.cost),
        weight=summed,
        squares=_tally(weight, size, weight),
        propensity=None if rows.propensity is None else _tally(rows.propensity, size, weight),
    )


def without_lone_top(trial: Trial) -> Trial:
    """Keep out of all means a top of one arm that is too long for chance: nothing compares with it."""
    sides, everyone = trial.ladder.sides, sum(trial.ladder.everyone[1:])
    first = int(sides[1].scores[-1] > sides[0].scores[-1])
    scores, rows = sides[first].scores, trial.arms[first].rows
    lone = len(scores) - int(scores.searchsorted(sides[1 - first].scores[-1], "right"))
    chances = (
        np.full(lone, len(scores) / everyone)
        if rows.propensity is None
        else np.abs(first - rows.propensity[:lone])
    )
    if lone == len(scores) or chances.prod() > _UNLIKELY:
        return trial

    def trimmed(index: int) -> Arm:
        size = len(sides[index].scores)
        mine = trial.arms[index].rows._replace(compared=np.arange(size) >= lone * (index == first))
        return _arm(sides[index], mine, _tally(mine.outcome, size, mine.mass))

    return trial._replace(treated=trimmed(0), control=trimmed(1))
