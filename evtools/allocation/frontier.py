"""The linear program, solved by one sort.

Only the offers on a customer's convex hull of profit against spend can be worth buying. Each step along it is
an upgrade with a return per unit spent, and any budget is best used on the best upgrades of all customers.
"""

from typing import Any, NamedTuple

import numpy as np

from evtools.allocation.offers import Offers
from evtools.arrays import ROUNDING, Floats, Integers
from evtools.ranking.sorting import gather, sort_class
from evtools.ranking.tally import running_sum
from evtools.ranking.threads import at_once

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


def best_upgrades(values: Floats, spend: Floats, held: Integers, room: float = np.inf) -> Upgrades:
    """For each column, the offer that returns most over the one ``held``, per further unit spent."""
    columns = np.arange(len(held))
    value, paid = values[held, columns], spend[held, columns]
    best, offers = np.zeros(len(held)), held.copy()
    for offer in range(len(values) - 1):
        gain, extra = values[offer] - value, spend[offer] - paid
        with np.errstate(over="ignore"):
            returns = np.divide(gain, extra, out=np.zeros(len(held)), where=(extra > 0) & (extra <= room))
        np.putmask(offers, returns > best, offer)
        np.maximum(best, returns, out=best)
    moved = np.flatnonzero(best)
    offers = offers[moved]
    return Upgrades(
        moved, offers, values[offers, moved] - value[moved], spend[offers, moved] - paid[moved], best[moved]
    )


def _hulls(offers: Offers, free: Integers, first: int, last: int) -> list[Upgrades]:
    found = []
    for start in range(first, last, _BATCH):
        batch = slice(start, min(last, start + _BATCH))
        values, spend, held = offers.values[:, batch], offers.spend[:, batch], free[batch]
        customers, ceiling = np.arange(batch.start, batch.stop), np.full(len(held), np.inf)
        while len(held):
            step = best_upgrades(values, spend, held)
            moved, held = step.customers, step.offers
            # Strictly falling returns keep a customer's upgrades in their order through the sort.
            ceiling = np.minimum(step.returns, np.nextafter(ceiling[moved], 0))
            values, spend, customers = values.take(moved, axis=1), spend.take(moved, axis=1), customers[moved]
            found.append(step._replace(customers=customers, returns=ceiling))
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
    profit, spend = at_once(
        len(order), lambda: running_sum(steps.profit[order]), lambda: running_sum(steps.spend[order])
    )
    returns = np.append(gather(steps.returns, order), 0.0)
    return Frontier(free, steps.customers[order], steps.offers[order], returns, profit + earned.sum(), spend)
