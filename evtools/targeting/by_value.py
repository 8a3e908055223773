"""A list from probabilities and money alone, with no outcomes to learn a cutoff from."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from evtools.core.arrays import ROUNDING
from evtools.economics.expected_value import ExpectedValue
from evtools.profit.limits import Given, read_limits
from evtools.sample.columns import find_column
from evtools.sample.numbers import PROBABILITY, Seed
from evtools.targeting.selection import NewCustomers, Prospects, Wishes
from evtools.targeting.target_list import TargetList


def list_by_value(
    rule: ExpectedValue,
    data: Any,
    id: str | None,
    given: Given,
    keep: str | Iterable[str],
    control: float,
    rng: Seed,
    drop_missing: bool,
) -> TargetList:
    columns = rule.cost_benefit.columns(data)
    probability = find_column("probability", rule.probability, data), PROBABILITY
    customers = NewCustomers(
        data, probability, columns.values(), Wishes(id, keep, control, rng, drop_missing)
    )
    amounts = {name: column.values for name, column in columns.items()}
    positive, negative = (each.spend for each in rule.cost_benefit.payoffs(amounts))
    limits, most = read_limits(positive is not None, *given), None
    if (
        positive is not None
        and negative is not None
        and not np.array_equal(positive, negative, equal_nan=True)
    ):
        most = np.broadcast_to(np.maximum(positive, negative), len(customers.score))

    def listed(ranked: ExpectedValue) -> tuple[float, TargetList]:
        value, spend, score = ranked.worth(customers.score.values, amounts)
        affordable = True if spend is None else spend <= limits.budget * (1 + ROUNDING)
        rows = customers.lowest_first(score, (value > 0) & affordable)[::-1]
        prospects = Prospects(
            rows, None if spend is None else spend[rows], None if most is None else most[rows], value[rows]
        )
        chosen = customers.listed(prospects, limits, None)
        return math.fsum(value[rows[: len(chosen)]].tolist()), chosen

    # Which ranking is best depends on which limit binds, so where that is open, both are tried.
    rankings = {each.per_spend: each for each in (rule.under(given[0] is not None), rule.under(False))}
    return max(map(listed, rankings.values()), key=lambda each: each[0])[1]
