"""What each rule does to a plan: whom it removes and adds, what it costs, and what easing it would earn."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evtools.core import display
from evtools.core.cells import as_text
from evtools.core.findings import FigureTable, Findings, finite
from evtools.planning.plan import Ceiling, Plan

if TYPE_CHECKING:
    import pandas as pd


class RuleCost(NamedTuple):
    """One rule or limit, against the best plan that keeps all the others."""

    rule: str
    #: The customers who would be targeted without it, and those who are targeted only because of it.
    removed: float
    added: float
    #: The gain that it takes away; NaN where that is unknown.
    cost: float
    #: What one more customer, or one more unit of spend, would earn; NaN for a rule that is no cap.
    marginal: float = math.nan
    #: For a cap by a column, the same for each value at which it binds. ``marginal`` is the highest.
    marginal_by_value: dict[str, float] | None = None


def price_rules(plan: Plan) -> list[RuleCost]:
    """Plan again without each rule in turn."""
    problem, taken = plan.problem, plan.taken
    weight = 1.0 if problem.candidates.weight is None else problem.candidates.weight
    ceilings = {each.name: each for each in problem.ceilings if each.measure in ("customers", "spend")}
    costs = []
    for name in problem.limits.words():
        freer = (
            problem.without(name).solve() if name not in ceilings or _binds(plan, ceilings[name]) else plan
        )
        freer = freer or plan
        change = (taken - freer.taken) * weight
        cost = freer.gain - plan.gain
        if problem.candidates.ranking is None:
            cost = max(0.0, cost)
        costs.append(
            RuleCost(name, float(-change[change < 0].sum()) + 0.0, float(change[change > 0].sum()), cost)
        )
        if name in ceilings:
            prices, groups = plan.marginals[name], ceilings[name].groups
            costs[-1] = costs[-1]._replace(marginal=float(prices.max()))
            if groups is not None:
                binding = [code for code in (-prices).argsort(kind="stable") if prices[code] > 0]
                by_value = {as_text(groups.names[code]): float(prices[code]) for code in binding}
                costs[-1] = costs[-1]._replace(marginal_by_value=by_value)
    return costs


def _binds(plan: Plan, ceiling: Ceiling) -> bool:
    """Whether some offer would not fit in what the plan leaves of a cap."""
    candidates = plan.problem.candidates
    usage = np.broadcast_to(ceiling.usage, candidates.value.shape)
    weight = 1.0 if candidates.weight is None else candidates.weight[plan.rows]
    groups = np.zeros(len(plan.rows), np.intp) if ceiling.groups is None else ceiling.groups.codes[plan.rows]
    used = np.bincount(groups, usage[plan.offers, plan.rows] * plan.shares * weight, len(ceiling.most))
    return not len(plan.rows) or bool((used + usage.max() > ceiling.most).any())


def costs_frame(costs: Sequence[RuleCost]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(costs, columns=list(RuleCost._fields)).set_index("rule")


def costs_figures(costs: Sequence[RuleCost]) -> list[dict[str, Any]]:
    """For JSON."""
    return [finite(each._asdict()) for each in costs]


def costs_findings(costs: Sequence[RuleCost]) -> Findings:
    """A table of the rules, if there are any."""
    if not costs:
        return []
    columns = {
        "Removed": [display.count(each.removed) for each in costs],
        "Added": [display.count(each.added) for each in costs],
    }
    footnote = "Each rule is set against the best plan that keeps all the others."
    if not all(math.isnan(each.cost) for each in costs):
        columns["Cost"] = display.amounts([each.cost for each in costs])
    if any(each.marginal > 0 for each in costs):
        columns["One more earns"] = [_one_more(each) for each in costs]
        footnote += " One more is a customer, or a unit of spend."
    return [FigureTable("Rule", [display.printable(each.rule) for each in costs], columns, footnote=footnote)]


def _one_more(cost: RuleCost) -> str:
    if not cost.marginal > 0:
        return ""
    best_value = next(iter(cost.marginal_by_value or ()), None)
    amount = display.money(cost.marginal)
    return amount if best_value is None else f"{amount} in {display.printable(best_value)}"
