"""The best use of one budget: a linear program that one sort solves, and then whole offers.

Only the offers on a customer's convex hull of profit against spend can be worth buying. Each step along it is
an upgrade with a return per unit spent, and any budget is best used on the best upgrades of all customers
(Sinha and Zoltners, 1979). That may split one offer, so a search near the margin then finds whole offers that
leave little of the budget idle.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from evtools.core.arrays import ROUNDING, Floats, Integers, at_once
from evtools.ranking.sorting import gather, sort_class
from evtools.ranking.tally import running_sum

#: Customers at a time, so that all their offers stay in the cache.
_BATCH = 1 << 14

#: Among so many customers, a choice this near the bound is left as it is.
_MANY, _NEAR = 100_000, 1e-5
#: The customers whose offers are tried in all combinations, and the most combinations kept at a time.
_CORE, _STATES = 80, 2000
_ROUNDS = 30


class Offers(NamedTuple):
    """A row for each offer and a column for each customer. The last row is no offer, and is all zeros."""

    names: list[Any]
    values: Floats
    #: Where no offer's spend differs by customer, a broadcast view that takes no memory.
    spend: Floats
    index: Any
    dropped: int

    def only(self, offer: int) -> Offers:
        with_none = slice(offer, None, len(self.names) - offer)
        return self._replace(
            names=[self.names[offer]], values=self.values[with_none], spend=self.spend[with_none]
        )


class Upgrades(NamedTuple):
    """Moves of customers to a dearer offer: what each adds, and its profit per unit spent."""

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

    @property
    def points(self) -> int:
        """The budgets that a chart can afford."""
        return 400

    @property
    def most_spend(self) -> float:
        """What all that pays would spend."""
        return float(self.spend[-1])

    def bound_and_marginal(self, budgets: Floats) -> tuple[Floats, Floats]:
        return self.bound(budgets), self.returns[self.reach(budgets)]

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


def _of_customers(table: Floats, customers: Integers) -> Floats:
    """The columns of some customers. Spends that are the same for all still take no memory."""
    return table.take(customers, axis=1) if table.strides[1] else table[:, : len(customers)]


def _best_upgrades(values: Floats, spend: Floats, held: Integers, room: float = np.inf) -> Upgrades:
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
            step = _best_upgrades(values, spend, held)
            moved, held = step.customers, step.offers
            # Strictly falling returns keep a customer's upgrades in their order through the sort.
            ceiling = np.minimum(step.returns, np.nextafter(ceiling[moved], 0))
            values, spend = _of_customers(values, moved), _of_customers(spend, moved)
            customers = customers[moved]
            found.append(step._replace(customers=customers, offers=held.astype(np.int16), returns=ceiling))
            if not len(held):
                break
    return found


def _by_return(returns: Floats) -> Integers:
    order = sort_class(-returns, np.ones(len(returns), dtype=bool), with_rows=True)[1]
    assert order is not None
    return order


def solve(offers: Offers) -> Frontier:
    """The linear program's solution for every budget at once."""
    values, size = offers.values, offers.values.shape[1]
    free, earned = np.full(size, len(offers.names)), np.zeros(size)
    for offer in range(len(offers.names)):
        better = (offers.spend[offer] == 0) & (values[offer] > earned)
        free[better], earned[better] = offer, values[offer][better]

    first, second = at_once(
        size, lambda: _hulls(offers, free, 0, size // 2), lambda: _hulls(offers, free, size // 2, size)
    )
    steps = Upgrades(*map(np.concatenate, zip(*first, *second, strict=True)))
    order = _by_return(steps.returns)
    (profit, customers), (spend, chosen) = at_once(
        len(order),
        lambda: (running_sum(steps.profit.take(order)), steps.customers.take(order)),
        lambda: (running_sum(steps.spend.take(order)), steps.offers.take(order)),
    )
    profit += earned.sum()
    return Frontier(free, customers, chosen, np.append(gather(steps.returns, order), 0.0), profit, spend)


def choose_whole(offers: Offers, frontier: Frontier, budget: float) -> Integers:
    """Each customer's offer, as its row in ``offers``, with none split to fit the budget."""
    upgrades = int(frontier.reach(budget))
    start, bound = frontier.choice(upgrades), float(frontier.bound(budget))
    gap, room = bound - frontier.profit[upgrades], budget * (1 + ROUNDING) - frontier.spend[upgrades]
    if gap <= (_NEAR if len(start) > _MANY else ROUNDING) * bound:
        return start
    swapped = _swap(offers, start, room, float(frontier.returns[upgrades]), gap)
    left = room - (held_in(offers.spend, swapped) - held_in(offers.spend, start)).sum()
    choices = (_fill(offers, swapped, left), _fill(offers, start, room))
    return max(choices, key=lambda choice: float(held_in(offers.values, choice).sum()))


def _swap(offers: Offers, start: Integers, room: float, price: float, gap: float) -> Integers:
    """The best combination of changes among the customers nearest to the margin.

    With spend priced at the marginal return, no change gains. So those that lose more than the gap to the
    bound, alone or together, cannot be part of a better choice.
    """
    value, paid = held_in(offers.values, start), held_in(offers.spend, start)
    nearest = np.full((2, len(start)), np.inf)
    for values, spend in zip(offers.values, offers.spend, strict=True):
        loss = price * (spend - paid) - (values - value)
        for side, useful in zip(nearest, (values > value, spend < paid), strict=True):
            np.minimum(side, loss, out=side, where=useful)
    # As many who could get more as who could get less: among equals, either kind alone could fill the core.
    near = [(np.flatnonzero(side <= gap), side) for side in nearest]
    core = np.union1d(*(rows[side[rows].argsort(kind="stable")[: _CORE // 2]] for rows, side in near))
    core = core[nearest[:, core].min(axis=0).argsort(kind="stable")]

    gains, extras, history = np.zeros(1), np.zeros(1), []
    for customer in core:
        more = offers.values[:, customer] - value[customer]
        dearer = offers.spend[:, customer] - paid[customer]
        more[:-1][offers.values[:-1, customer] <= 0] = -np.inf
        size = len(gains)
        gains, extras = np.add.outer(more, gains).ravel(), np.add.outer(dearer, extras).ravel()
        losses = price * extras - gains
        kept = np.flatnonzero(losses <= gap * (1 + _NEAR))
        kept = kept[np.lexsort((-gains[kept], extras[kept]))]
        kept = kept[np.append(True, gains[kept][1:] > np.maximum.accumulate(gains[kept])[:-1])]
        best = kept[extras[kept].searchsorted(room, "right") - 1]
        gap = min(gap, price * room - gains[best] + ROUNDING * price * room)
        if len(kept) > _STATES:
            kept = np.union1d(kept[losses[kept].argpartition(_STATES)[:_STATES]], best)
        gains, extras = gains[kept], extras[kept]
        history.append(np.divmod(kept, size))

    choice, state = start.copy(), np.where(extras <= room, gains, -np.inf).argmax()
    for customer, (chosen, earlier) in zip(core[::-1], history[::-1], strict=True):
        choice[customer], state = chosen[state], earlier[state]
    return choice


def _fill(offers: Offers, start: Integers, room: float) -> Integers:
    """Spend what is left on the best upgrades that still fit."""
    choice, customers, values, spend = start.copy(), np.arange(len(start)), offers.values, offers.spend
    for _ in range(_ROUNDS):
        step = _best_upgrades(values, spend, choice[customers], room)
        if not len(step.customers):
            break
        customers = customers[step.customers]
        values, spend = _of_customers(values, step.customers), _of_customers(spend, step.customers)
        order = _by_return(step.returns)
        spent = running_sum(step.spend[order])
        taken = order[: spent.searchsorted(room, "right") - 1]
        choice[customers[taken]], room = step.offers[taken], room - spent[len(taken)]
    return choice
