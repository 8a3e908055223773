"""A list from probabilities and money alone, with no outcomes to learn a cutoff from."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evtools.economics.expected_value import ExpectedValue
from evtools.profit.limits import Given, read_limits
from evtools.sample.columns import find_column
from evtools.sample.numbers import PROBABILITY, Seed
from evtools.targeting.selection import Customers, Prospects, Wishes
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
    customers = Customers(data, probability, columns.values(), Wishes(id, keep, control, rng, drop_missing))
    amounts = {name: column.values for name, column in columns.items()}
    worth = rule.under(given[0] is not None).worth(customers.score.values, amounts)
    limits = read_limits(worth.spend is not None, *given)
    rows = customers.lowest_first(worth.score, worth.value > 0)[::-1]
    positive, negative = (each.spend for each in rule.cost_benefit.payoffs(amounts))
    most = None
    if (
        positive is not None
        and negative is not None
        and not np.array_equal(positive, negative, equal_nan=True)
    ):
        most = np.broadcast_to(np.maximum(positive, negative), len(worth.value))[rows]
    prospects = Prospects(rows, None if worth.spend is None else worth.spend[rows], most, worth.value[rows])
    return customers.listed(prospects, limits, None)
