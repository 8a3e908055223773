"""From the linear program, which may split one offer, to whole offers that leave little budget idle."""

import numpy as np

from evtools.allocation.frontier import Frontier, best_upgrades, by_return, held_in, of_customers
from evtools.allocation.offers import Offers
from evtools.core.arrays import ROUNDING, Integers
from evtools.ranking.tally import running_sum

#: Among so many customers, a choice this near the bound is left as it is.
_MANY, _NEAR = 100_000, 1e-5
#: The customers whose offers are tried in all combinations, and the most combinations kept at a time.
_CORE, _STATES = 80, 2000
_ROUNDS = 30


def choose_whole(offers: Offers, frontier: Frontier, budget: float) -> Integers:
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
        more, dearer = (
            offers.values[:, customer] - value[customer],
            offers.spend[:, customer] - paid[customer],
        )
        more[:-1][offers.values[:-1, customer] <= 0] = -np.inf
        size, gains, extras = (
            len(gains),
            np.add.outer(more, gains).ravel(),
            np.add.outer(dearer, extras).ravel(),
        )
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
        step = best_upgrades(values, spend, choice[customers], room)
        if not len(step.customers):
            break
        customers, values, spend = (
            customers[step.customers],
            of_customers(values, step.customers),
            of_customers(spend, step.customers),
        )
        order = by_return(step.returns)
        spent = running_sum(step.spend[order])
        taken = order[: spent.searchsorted(room, "right") - 1]
        choice[customers[taken]], room = step.offers[taken], room - spent[len(taken)]
    return choice
