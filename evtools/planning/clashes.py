"""Which rules cannot hold together, and by how much."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from evtools.core import display
from evtools.core.errors import listing, quoted, say
from evtools.planning.program import least_breach

if TYPE_CHECKING:
    from evtools.planning.plan import Ceiling, PlanningProblem

#: The rule whose breach is measured is the first of these among those that clash.
_GIVING_WAY = ("positives", "shortfall", "spend", "customers")


def describe_clashes(problem: PlanningProblem) -> str:
    """The message for a problem that has no plan."""
    sentences = []
    if problem.crowded.any():
        rules = problem.limits.rules
        households = len(np.unique(problem.households[problem.crowded]))
        surplus = int(problem.crowded.sum()) - households
        sentences.append(
            f"{say().setting('always', rules.always)} and {say().setting('one_per', rules.one_per)} clash: "
            f"{problem.audience.where(problem.crowded)} must be targeted, but share a value, which is "
            f"{display.customers(surplus)} too many."
        )
        problem = problem.without(f"one_per: {rules.one_per}")
    while problem.solve() is None:
        # Whatever can be dropped without ending the clash has no part in it.
        fewest = problem
        for name in reversed(problem.limits.words()):
            if fewest.without(name).solve() is None:
                fewest = fewest.without(name)
        giving_way = min(fewest.ceilings, key=lambda each: _GIVING_WAY.index(each.measure))
        names = [fewest.limits.as_given(name) for name in fewest.limits.words()]
        fault = "clash" if len(names) > 1 else "cannot be kept"
        subject = listing(names, most=12)
        if subject.startswith("the "):
            subject = f"T{subject[1:]}"
        sentences.append(f"{subject} {fault}: {_breach(fewest, giving_way)}.")
        problem = problem.without(giving_way.name)
    return display.printable(" ".join(["The rules cannot all hold.", *sentences]))


def _breach(problem: PlanningProblem, ceiling: Ceiling) -> str:
    """How near a plan that keeps the other rules can come to this one."""
    soft = problem.each_limit([each is ceiling for each in problem.ceilings])
    breach = least_breach(problem.program()[0], soft)
    if breach is None or breach.max() <= 1e-9 * (1 + np.abs(ceiling.most).max()):
        if not problem.candidates.by_value:
            return "no list that follows the scores keeps them"
        return "they miss by less than one customer, and no plan of whole customers keeps them"
    if ceiling.measure == "positives":
        return f"at best, {display.count(breach[0])} positives too many are left alone"
    if ceiling.measure == "shortfall":
        return f"at best, the gain is {display.money(breach[0])} short of that ROI"

    breach = np.array([float(f"{each:.10g}") for each in breach])  # the solver's rounding is no finding
    show = display.money if ceiling.measure == "spend" else display.count
    paid_first = problem.limits.rules.fixed_cost if ceiling.name == "budget" else 0.0
    parts = []
    for group in np.flatnonzero(breach > 1e-9 * breach.max()).tolist():
        most = ceiling.most[group] + paid_first
        place = "" if ceiling.groups is None else f" for {quoted(ceiling.groups.names[group])}"
        parts.append(f"{show(most + breach[group])}{place} ({show(breach[group])} over {show(most)})")
    what = "the spend is" if ceiling.measure == "spend" else "the number of customers is"
    return f"{what} at least {listing(parts, most=5)}"
