"""The random control group of a list, and a plan whose rules still hold once that group is left alone."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evtools.core.arrays import Integers, Mask
from evtools.core.errors import listing, say
from evtools.decision.limits import ClashError
from evtools.planning.plan import Plan
from evtools.sample.numbers import Range

CONTROL_SHARE = Range(0, math.nextafter(1, 0), "must be at least 0 and below 1 (write 10% as 0.1)")

#: A random number for each of some rows.
Lots = Callable[[Integers], NDArray[np.uint64]]

_MOST_ROUNDS = 30


def control_group(rows: Integers, share: float, lots: Lots, spared: Mask | None = None) -> Mask:
    """The nearest whole number of some rows, leaving neither group empty if there are two to split.

    ``spared`` marks those of all the rows that are never held out.
    """
    held_out = np.zeros(len(rows), dtype=bool)
    drawn = np.arange(len(rows)) if spared is None else np.flatnonzero(~spared[rows])
    if share and len(drawn) > 1:
        size = min(max(1, math.floor(share * len(rows) + 0.5)), len(drawn) - 1)
        held_out[drawn[lots(rows[drawn]).argpartition(size - 1)[:size]]] = True
    return held_out


def control_by_offer(rows: Integers, offers: Integers, share: float, lots: Lots, spared: Mask | None) -> Mask:
    """The same share of those who get each offer, so that each offer can be measured."""
    held_out = np.zeros(len(rows), dtype=bool)
    for offer in np.unique(offers) if share else ():
        held_out[offers == offer] = control_group(rows[offers == offer], share, lots, spared)
    return held_out


def hold_out(plan: Plan, share: float, lots: Lots) -> tuple[Plan, Mask]:
    """A plan, and its control group.

    Those held out earn nothing and are left alone, which may break a least ROI or a highest rate of misses.
    The plan is then made again, with that much to spare.
    """
    problem = plan.problem
    floors = [each for each in problem.ceilings if each.is_floor]
    for attempt in range(_MOST_ROUNDS):
        held_out = control_by_offer(plan.rows, plan.offers, share, lots, problem.forced)
        contacted = replace(plan, shares=plan.shares * ~held_out)
        breaches = {each.name: contacted.total(each.usage) - each.most[0] for each in floors}
        if not held_out.any() or max(breaches.values(), default=0) <= 0:
            return plan, held_out
        spare = dict(plan.problem.spare)
        for each in floors:
            if breaches[each.name] > 0:
                unused = each.most[0] - plan.total(each.usage)
                spare[each.name] = unused + breaches[each.name] * 1.5**attempt
        if (again := replace(problem, spare=spare).solve()) is None:
            break
        plan = again
    rules = [problem.limits.as_given(name) for name, breach in breaches.items() if breach > 0]
    raise ClashError(
        f"The rules cannot all hold. {listing([say().setting('control', share), *rules], most=3)} clash: the "
        f"rule can be kept only if those in the control group are targeted too. Hold out fewer."
    )
