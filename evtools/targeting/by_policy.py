"""Apply a policy to new customers."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core.arrays import Floats, Integers, Values, in_precision_of
from evtools.core.errors import InputError
from evtools.economics.formulas import FORMULAS
from evtools.profit.cutoff import Cutoff
from evtools.sample.columns import find_column
from evtools.sample.numbers import PROBABILITY, SCORE, check_numbers
from evtools.sample.score import oriented
from evtools.targeting.selection import NewCustomers, Prospects, Wishes
from evtools.targeting.target_list import TargetList

if TYPE_CHECKING:
    from evtools.targeting.policy import Policy


def list_by_policy(policy: "Policy", data: Any, score: str, wishes: Wishes) -> TargetList:
    if not isinstance(wishes.id, str):
        raise InputError("id must be the name of a column of data.")
    rule = policy.rank_by and policy.rank_by.rule(score)
    scale = find_column("score", score, data), SCORE if rule is None else PROBABILITY
    ranges = FORMULAS[policy.money.kind].terms
    paid = {
        term: check_numbers(find_column(term, name, data), ranges[term])[0]
        for term, name in policy.money.columns.items()
    }
    known = {} if rule is None else rule.cost_benefit.columns(data)
    customers = NewCustomers(data, scale, [*paid.values(), *known.values()], wishes)

    if policy.scale is not None and policy.cutoff.level < math.inf:
        policy.scale.refuse_other(customers.score, policy.measured_on.rows)
    scores, value = oriented(customers.score.values, policy.cutoff.direction), None
    if rule is not None:
        value, _, scores = rule.worth(scores, {name: column.values for name, column in known.items()})
    rows = _qualified(policy, customers, scores)
    spend, most = _spends(
        policy,
        {term: column.values[rows] for term, column in paid.items()},
        len(rows),
        None if rule is None else customers.score.values[rows],
    )
    prospects = Prospects(rows, spend, most, None if value is None else value[rows])
    return customers.listed(prospects, policy.limits, policy.cutoff.share)


def _qualified(policy: "Policy", customers: NewCustomers, scores: Floats) -> Integers:
    """The rows that the threshold and the tie share admit, best first. The scores are `oriented`."""
    with np.errstate(over="ignore"):
        compared = scores.astype(np.float32, copy=False) if policy.single_precision else scores
    threshold = in_precision_of(compared, policy.cutoff.level)
    rows = customers.lowest_first(scores, (compared >= threshold) & (policy.cutoff.level < math.inf))
    at_threshold = int(np.count_nonzero(compared[rows] == threshold))
    return rows[at_threshold - policy.cutoff.taken_of(at_threshold) :][::-1]


def _spends(
    policy: "Policy", per_row: dict[str, Values], size: int, chances: Floats | None
) -> tuple[Floats | None, Floats | None]:
    """Each customer's expected spend, if it is known; and the most that it can be, if that is more."""
    if not policy.money.knows_spend:
        return None, None
    positive, negative = (np.broadcast_to(policy.money.spend(each, per_row), size) for each in (True, False))
    if np.array_equal(positive, negative):
        return positive, None
    # Without probabilities, the chosen are taken to be positive as often as the holdout's were.
    cutoff = policy.cutoff
    rate = cutoff.confusion.precision if isinstance(cutoff, Cutoff) and cutoff.confusion.targeted else 0.0
    return negative + (rate if chances is None else chances) * (positive - negative), np.maximum(
        positive, negative
    )
