"""Several offers under a capacity or rules, which one sort cannot solve."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evtools.allocation.solver import Offers
from evtools.core.arrays import Floats
from evtools.core.errors import InputError, say
from evtools.decision.limits import Limits
from evtools.planning.audience import Audience
from evtools.planning.plan import Candidates, Plan, PlanningProblem, best_plan


def plan_offers(offers: Offers, audience: Audience, limits: Limits, lots: Any) -> Plan:
    if limits.rules.max_missed_rate is not None:
        raise InputError(
            f"{say().argument('max_missed_rate')} needs each customer's chance, and offers have only values."
        )
    return best_plan(
        Candidates(offers.values[:-1], offers.spend[:-1], offers.names, lots=lots), audience, limits
    )


@dataclass(frozen=True, eq=False)
class RuledFrontier:
    """What a `Frontier` tells, found by solving the linear program again at each budget."""

    problem: PlanningProblem

    #: The budgets that a chart can afford.
    points = 13

    def only(self, offer: int) -> "RuledFrontier":
        """The same if there were only one offer."""
        candidates, limits = self.problem.candidates, self.problem.limits
        names, one = list(candidates.offers or ()), slice(offer, offer + 1)
        assert candidates.spend is not None
        single = candidates._replace(
            value=candidates.value[one], spend=candidates.spend[one], offers=names[one]
        )
        caps = [cap for cap in limits.rules.caps if cap.offer in (None, names[offer])]
        limits = limits._replace(rules=replace(limits.rules, caps=caps))
        return RuledFrontier(replace(self.problem, candidates=single, limits=limits))

    def _at(self, budget: float) -> Plan | None:
        return replace(self.problem, limits=self.problem.limits._replace(budget=budget)).solve(whole=False)

    @cached_property
    def most_spend(self) -> float:
        """What the best plan spends if there is no budget."""
        plan, spend = self._at(math.inf), self.problem.candidates.spend
        return 0.0 if plan is None or spend is None else plan.total(spend) + plan.fixed_cost

    def bound(self, budgets: Floats) -> Floats:
        """NaN where a budget clashes with the rules."""
        return np.array(
            [math.nan if plan is None else plan.bound for plan in map(self._at, budgets.tolist())]
        )

    def bound_and_marginal(self, budgets: Floats) -> tuple[Floats, Floats]:
        figures = [
            (math.nan, math.nan) if plan is None else (plan.bound, budget_marginal(plan))
            for plan in map(self._at, budgets.tolist())
        ]
        bounds, marginals = np.array(figures).reshape(-1, 2).T
        return bounds, marginals


def budget_marginal(plan: Plan) -> float:
    """What one more unit of the budget would earn."""
    return float(plan.marginals["budget"][0]) if "budget" in plan.marginals else 0.0
