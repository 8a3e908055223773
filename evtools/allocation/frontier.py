"""The linear program, solved by one sort.

Only the offers on a customer's convex hull of profit against spend can be worth buying. Each step along it is
an upgrade with a return per unit spent, and any budget is best used on the best upgrades of all customers.
"""

from typing import Any, NamedTuple

import numpy as np

from evtools.allocation.offers import Offers
from evtools.core.arrays import ROUNDING, Floats, Integers, at_once
from evtools.ranking.sorting import gather, sort_class
from evtools.ranking.tally import running_sum

#: Customers at a time, so that all their offers stay in the cache.
_BATCH = 1 << 14


class Upgrades(NamedTuple):
    customers: Integers
    offers: Integers
    profit: Floats
    spend: Floats
    returns: Floats


class Frontier(NamedTuple):
    """All upgrades, best first, with the running totals before the first and after each."""

    #: Each customer's best offer that costs nothing.
    free: Integers
    customers: Integers
    offers: Integers
    returns: Floats
    profit: Floats
    spend: Floats

    def reach(self, budget: Any) -> Any:
        """How many upgrades fit."""
        return self.spend.searchsorted(budget * (1 + ROUNDING), "right") - 1

    def bound(self, budget: Any) -> Any:
        """The linear program's optimum, which may buy a part of one upgrade."""
        whole = self.reach(budget)
        return (
            self.profit[whole]
            + np.maximum(np.minimum(budget, self.spend[-1]) - self.spend[whole], 0) * self.returns[whole]
        )

    def choice(self, upgrades: int) -> Integers:
        """Each customer's offer after so many upgrades."""
        last = np.full(len(self.free), -1)
        np.maximum.at(last, self.customers[:upgrades], np.arange(upgrades))
        return np.where(last < 0, self.free, self.offers[last]) if upgrades else self.free.copy()


def held_in(table: Floats, choice: Integers) -> Floats:
    """Each customer's value, or spend, under a choice."""
    if not table.strides[1]:  # the same for all
        return table[:, 0].take(choice)
    return np.take(table, choice * len(choice) + np.arange(len(choice)))


def of_customers(table: Floats, customers: Integers) -> Floats:
    """Some columns. Spends that are the same for all still take no memory."""
    return table.take(customers, axis=1) if table.strides[1] else table[:, : len(customers)]


def best_upgrades(values: Floats, spend: Floats, held: Integers, room: float = np.inf) -> Upgrades:
    """For each column, the offer that returns most over the one ``held``, per further unit spent."""
    value, paid = held_in(values, held), held_in(spend, held)
    best, offers = np.zeros(len(held)), held.copy()
    for offer in range(len(values) - 1):
        extra = spend[offer] - paid
        with np.errstate(all="ignore"):
            returns = (values[offer] - value) / extra
        better = (returns > best) & (extra > 0) & (extra <= room)
        best, offers = np.where(better, returns, best), np.where(better, offer, offers)
    moved = np.flatnonzero(best > 0)
    profit, extra = held_in(values, offers) - value, held_in(spend, offers) - paid
    return Upgrades(moved, offers[moved], profit[moved], extra[moved], best[moved])


def _hulls(offers: Offers, free: Integers, first: int, last: int) -> list[Upgrades]:
    found = []
    for start in range(first, last, _BATCH):
        batch = slice(start, min(last, start + _BATCH))
        values, spend, held = offers.values[:, batch], offers.spend[:, batch], free[batch]
        customers, ceiling = np.arange(batch.start, batch.stop), np.full(len(held), np.inf)
        # Each upgrade is to a dearer offer, so nobody has more upgrades than there are offers.
        for _ in offers.names:
            step = best_upgrades(values, spend, held)
            moved, held = step.customers, step.offers
            # Strictly falling returns keep a customer's upgrades in their order through the sort.
            ceiling = np.minimum(step.returns, np.nextafter(ceiling[moved], 0))
            values, spend, customers = (
                of_customers(values, moved),
                of_customers(spend, moved),
                customers[moved],
            )
            found.append(step._replace(customers=customers, offers=held.astype(np.int16), returns=ceiling))
            if not len(held):
                break
    return found


def by_return(returns: Floats) -> Integers:
    order = sort_class(-returns, np.ones(len(returns), dtype=bool), with_rows=True)[1]
    assert order is not None
    return order


def solve(offers: Offers) -> Frontier:
    values, size = offers.values, offers.values.shape[1]
    free, earned = np.full(size, len(offers.names)), np.zeros(size)
    for offer in range(len(offers.names)):
        better = (offers.spend[offer] == 0) & (values[offer] > earned)
        free[better], earned[better] = offer, values[offer][better]

    first, second = at_once(
        size, lambda: _hulls(offers, free, 0, size // 2), lambda: _hulls(offers, free, size // 2, size)
    )
    steps = Upgrades(*map(np.concatenate, zip(*first, *second, strict=True)))
    order = by_return(steps.returns)
    (profit, customers), (spend, chosen) = at_once(
        len(order),
        lambda: (running_sum(steps.profit.take(order)), steps.customers.take(order)),
        lambda: (running_sum(steps.spend.take(order)), steps.offers.take(order)),
    )
    profit += earned.sum()
    return Frontier(free, customers, chosen, np.append(gather(steps.returns, order), 0.0), profit, spend)
