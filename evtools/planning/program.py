"""The best choice of one option for each household, under some shared limits.

It is a linear program with many variables and few limits. With a price on each limit, every household can
choose on its own, so the prices are found first, from a smoothed dual (Nesterov, 2005). Only the options
near a tie then go to HiGHS, and more are added until the prices prove that no other could help. That
splits at most one household for each limit, and a small integer program makes those whole.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp, minimize

from evtools.core.arrays import Floats, Integers, Mask, per_run

#: The part of a limit by which rounding may seem to break it.
_ROUNDING = 2.0**-40
#: A share this near to 0 or 1 is whole.
_NEARLY = 2e-3
#: The room by which a limit is eased to see what that earns, and the most limits for which that is done.
_NUDGE, _MOST_MARGINALS = 1e-4, 200

#: How blurred each household's choice is in each round of pricing, as a part of its largest value.
_BLURS = (0.03, 0.003, 0.0003)
_SAMPLE = 3000
#: The options that the linear program starts with, and those that the integer program gets.
_LINEAR_CORE, _WHOLE_CORE = 2000, 300
#: With more options than this, a plan may fall short of the best by this part of its value.
_MANY, _CLOSE = 5000, 5e-5
#: The integer search is bounded by its steps, and not by time, so that every machine finds the same plan.
_NODES = 500
_BATCH = 1024
_OUTPUT_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class Program:
    """Options, household by household. Each takes exactly one, which may stand for doing nothing."""

    value: Floats
    #: A row for each option and a column for each limit.
    usage: Any
    limits: Floats
    #: Where each household's options begin, and where the last one's end.
    edges: Integers
    #: A Gumbel draw for each option, which settles ties.
    luck: Floats

    @cached_property
    def household(self) -> Integers:
        """Each option's household."""
        return np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))

    def highest(self, scores: Floats) -> Floats:
        """The highest of each household's scores."""
        return np.maximum.reduceat(scores, self.edges[:-1]) if len(scores) else scores

    def best(self, scores: Floats) -> Integers:
        """Each household's first option with its highest score."""
        tops = np.flatnonzero(scores == self.highest(scores)[self.household])
        return tops[np.diff(self.household[tops], prepend=-1) > 0]

    def net(self, prices: Floats) -> Floats:
        """Each option's value, less the price of what it uses."""
        return np.asarray(self.value - self.usage @ prices)

    def bound(self, prices: Floats) -> float:
        """What no plan can beat. Any prices give such a bound, and the best ones give the optimum."""
        return float(self.highest(self.net(prices)).sum() + prices @ self.limits)

    def used(self, options: Integers) -> Floats:
        """How much of each limit some options use, summed without drift."""
        columns = self.usage[options].tocsc()
        return per_run(np.add, columns.data, columns.indptr)

    def room(self, choice: Integers) -> Floats:
        """What a choice leaves of each limit. It is negative where the limit is broken."""
        return np.asarray(self.limits * (1 + _ROUNDING * np.sign(self.limits)) - self.used(choice))

    def among(self, free: Mask, choice: Integers) -> Program:
        """The program of some households, when the others keep their choice."""
        options = np.flatnonzero(free[self.household])
        edges = np.append(0, np.diff(self.edges)[free].cumsum())
        limits = self.limits - self.used(choice[~free])
        return Program(self.value[options], self.usage[options], limits, edges, self.luck[options])

    def first(self, few: int, households: int) -> Program:
        """The program of the first few of its households, with their part of the limits."""
        options = slice(self.edges[few])
        limits = self.limits * (few / households)
        return Program(
            self.value[options], self.usage[options], limits, self.edges[: few + 1], self.luck[options]
        )

    @cached_property
    def size(self) -> Floats:
        """For each option, its household's largest value, against which a near tie is judged."""
        largest = self.highest(np.abs(self.value))
        return np.maximum(largest, 0.05 * largest.mean() or 1.0)[self.household]


class Optimum(NamedTuple):
    """A plan, as the part of each option that is taken, and what no plan can beat."""

    shares: Floats
    bound: float
    #: Works out what one more unit of each limit would earn.
    marginals: Callable[[], Floats]


def solve(program: Program, whole: bool) -> Optimum | None:
    """The best plan, in ``whole`` options or in parts of them. None if no plan keeps the limits."""
    free = program.best(program.value)
    if (program.room(free) >= 0).all():
        return Optimum(
            _shares(program, free), program.value[free].sum(), partial(np.zeros, len(program.limits))
        )

    if not len(free):
        return None

    # HiGHS has absolute tolerances, so the numbers are brought near 1, by powers of two that lose nothing.
    money = _power_of_two(np.abs(program.value).sum() / max(1, np.count_nonzero(program.value)))
    entries = np.bincount(program.usage.indices, minlength=len(program.limits))
    units = _power_of_two(abs(program.usage).sum(axis=0) / np.maximum(entries, 1))
    usage = program.usage.copy()
    usage.data /= units[usage.indices]
    scaled = replace(program, value=program.value / money, usage=usage, limits=program.limits / units)

    found = _solve_linear(scaled)
    if found is None:
        return None
    shares, prices, bound, near_ties = found
    if whole:
        if (choice := _make_whole(scaled, found)) is None:
            return None
        shares = _shares(program, choice)
    return Optimum(shares, bound * float(money), partial(_marginals, near_ties, prices, money / units))


def follow_ranking(
    program: Program, order: Integers, admitted: int, floors: Mask, whole: bool
) -> Floats | None:
    """Take the first ``admitted`` of some options in their order, each if it fits; None if no plan results.

    The limits marked as ``floors`` ask for a result. To meet them, the plan ends sooner, or goes on further.
    """
    start, merit = program.edges[:-1], np.zeros(len(program.value))
    merit[order] = np.arange(len(order), 0, -1)
    eased = replace(program, value=merit, limits=np.where(floors, np.inf, program.limits))
    if (eased.room(start) < 0).any():
        return None
    shares = take_in_order(eased, start, order, whole)
    taken = order[shares[order] > 0]
    wanted = np.count_nonzero(shares[order[:admitted]])
    if not floors.any():
        return shares
    usage = program.usage[:, floors]
    steps = (usage[taken] - usage[start[program.household[taken]]]).toarray() * shares[taken, None]
    used = np.vstack([np.zeros(steps.shape[1]), steps.cumsum(axis=0)])
    (lengths,) = (
        (used <= program.room(start)[floors] + _ROUNDING * np.abs(steps).sum(axis=0)).all(axis=1).nonzero()
    )
    if not len(lengths):
        return None
    shares[taken[lengths[np.abs(lengths - wanted).argmin()] :]] = 0.0
    return shares


def _power_of_two(sizes: Any) -> Any:
    return np.ldexp(1.0, np.frexp(sizes)[1] - 1)


def _shares(program: Program, choice: Integers) -> Floats:
    shares = np.zeros(len(program.value))
    shares[choice] = 1.0
    return shares


def _smallest(scores: Floats, most: int) -> Integers:
    """The places of so many of the lowest scores, leaving out infinite ones."""
    places = np.flatnonzero(scores < np.inf)
    if len(places) <= most:
        return places
    limit = np.partition(scores[places], most - 1)[most - 1]
    below = np.flatnonzero(scores < limit)
    return np.append(below, np.flatnonzero(scores == limit)[: most - len(below)])


# Prices


def _estimate_prices(program: Program) -> tuple[Floats, float]:
    """Prices near the best, from ever sharper choices among ever fewer households; and the last blur."""
    prices: Floats = np.zeros(len(program.limits))
    undecided, size, decided = program, program.size, 0.0
    for blur in _BLURS:
        # Households come in a random order, so a few give a good start, and do for the roughest round.
        households, few, sharper = len(undecided.edges) - 1, _SAMPLE + 100 * len(prices), prices
        if households > 4 * few and blur > _BLURS[-1]:
            sample = undecided.first(few, households)
            guess = _smooth_prices(sample, blur, size[: len(sample.value)], prices)
            if undecided.bound(guess) < undecided.bound(prices):
                sharper = guess
        if sharper is prices or blur < _BLURS[0]:
            sharper = _smooth_prices(undecided, blur, size, sharper)
        # If the prices have moved so far that the decided would choose otherwise, all must have their say.
        if program.bound(sharper) - decided - undecided.bound(sharper) > blur**2 * size.sum():
            undecided, size = program, program.size
            sharper = _smooth_prices(program, blur, size, prices)
        prices, net = sharper, undecided.net(sharper)
        close = net >= undecided.highest(net)[undecided.household] - 10 * blur * size
        free = np.add.reduceat(close, undecided.edges[:-1], dtype=np.intp) > 1
        # Where most stay undecided, they are in blocks of equals, which no sharper choice can part.
        if blur == _BLURS[-1] or not free.any() or (blur < _BLURS[0] and free.mean() > 0.5):
            break
        size, choice = size[free[undecided.household]], undecided.best(net)
        decided = (0.0 if undecided is program else decided) + undecided.value[choice[~free]].sum()
        undecided = undecided.among(free, choice)
    return prices, blur


def _smooth_prices(program: Program, part: float, size: Floats, start: Floats) -> Floats:
    """Minimise the bound, with each household's maximum softened so that it has a gradient."""
    firsts, household, blur = program.edges[:-1], program.household, part * size
    # In these units, the bound curves about as much along each price.
    units = np.sqrt(program.usage.power(2).T @ (1 / blur))
    units[units == 0] = 1.0
    blur_of_household = blur[firsts]

    def bound_and_slope(scaled: Floats) -> tuple[float, Floats]:
        prices = scaled / units
        net = program.net(prices)
        top = program.highest(net)
        net -= top[household]
        odds = np.exp(np.maximum(net / blur, -40, out=net), out=net)
        total = np.bincount(household, odds)
        odds /= total[household]
        bound = (top + blur_of_household * np.log(total)).sum() + prices @ program.limits
        return bound, (program.limits - program.usage.T @ odds) / units

    # If no plan keeps the limits, prices rise without end.
    highest = 1e9 * units
    # It stops once each limit is missed by less than luck would miss it anyway.
    options: Any = {"maxfun": 150, "maxcor": 30, "ftol": 1e-11, "gtol": 0.3 * part**0.5}
    ranges = [(0.0, each) for each in highest.tolist()]
    found = minimize(
        bound_and_slope, start * units, jac=True, method="L-BFGS-B", bounds=ranges, options=options
    )
    return np.asarray(found.x / units)


def _is_impossible(program: Program, prices: Floats) -> bool:
    """Whether even the cheapest plan at these prices costs more than all the limits are worth."""
    cheapest = -program.highest(-(program.usage @ prices))
    margin = 1e-9 * (np.abs(cheapest).sum() + prices @ np.abs(program.limits))
    return bool(cheapest.sum() > prices @ program.limits + margin)


# The linear program


class _Moves(NamedTuple):
    """Some options as changes from a choice, in the form that HiGHS takes."""

    gain: Floats
    #: The limits' rows, and then one for each household that has several moves.
    matrix: Any
    most: Floats


class _Linear(NamedTuple):
    """The linear program's solution."""

    shares: Floats
    prices: Floats
    bound: float
    near_ties: _Moves


def _moves(program: Program, choice: Integers, options: Integers, room: Floats) -> _Moves:
    households = program.household[options]
    left = choice[households]
    _, place, counts = np.unique(households, return_inverse=True, return_counts=True)
    one_each = sparse.csr_array((np.ones(len(options)), (place, np.arange(len(options)))))[counts > 1]
    matrix = sparse.vstack([(program.usage[options] - program.usage[left]).T, one_each], format="csc")
    most = np.append(room, np.ones(one_each.shape[0]))
    return _Moves(program.value[options] - program.value[left], matrix, most)


def _highs(cost: Floats, matrix: Any, most: Floats, highest: Floats) -> Any:
    ranges: Any = np.column_stack([np.zeros(len(cost)), highest])
    options: Any = {
        "presolve": False,
        "primal_feasibility_tolerance": 1e-9,
        "dual_feasibility_tolerance": 1e-9,
    }
    return linprog(cost, A_ub=matrix, b_ub=most, bounds=ranges, method="highs-ds", options=options)


def _solve_linear(program: Program) -> _Linear | None:
    count = len(program.limits)
    size = _LINEAR_CORE + 4 * count + len(program.value) // 500
    prices, blur = (
        _estimate_prices(program) if len(program.value) > 2 * size else (np.zeros(count), _BLURS[-1])
    )
    if _is_impossible(program, prices):
        return None
    # Luck splits a block of equals in the same parts as the blurred choice did.
    lucky = program.net(prices) / program.size + blur * program.luck
    choice = program.best(lucky)
    behind = lucky[choice][program.household] - lucky
    room = program.room(choice)
    seen = _shares(program, choice) > 0
    core = wanted = np.zeros(0, dtype=np.intp)
    if not prices.any():
        size *= 2

    while True:
        seen[wanted] = True
        nearest = _smallest(np.where(seen, np.inf, behind), size)
        seen[nearest] = True
        core = np.sort(np.concatenate([core, wanted, nearest]))
        if not len(core):
            return None
        moves, ones = _moves(program, choice, core, room), np.ones(len(core))
        found = _highs(-moves.gain, moves.matrix, moves.most, ones)
        feasible = found.status == 0
        if not feasible:
            # The prices of the smallest breach show which other options could mend it.
            breach = -sparse.eye_array(len(moves.most), count)
            cost, highest = np.append(0 * ones, np.ones(count)), np.append(ones, np.full(count, np.inf))
            found = _highs(cost, sparse.hstack([moves.matrix, breach]), moves.most, highest)
        prices = np.maximum(-found.ineqlin.marginals[:count], 0)
        net = program.net(prices) if feasible else -(program.usage @ prices)
        ahead = (net - program.highest(np.where(seen, net, -np.inf))[program.household]) / program.size
        wanted = _smallest(np.where(ahead > 1e-8, -ahead, np.inf), size)
        if not feasible and (not len(wanted) or _is_impossible(program, prices)):
            return None
        if feasible and not len(wanted):
            break
        size = len(core) // 2

    shares = _shares(program, choice)
    shares[core] = found.x
    np.subtract.at(shares, choice[program.household[core]], found.x)
    return _Linear(np.where(shares > 1e-9, np.minimum(shares, 1), 0.0), prices, program.bound(prices), moves)


def _marginals(near_ties: _Moves, prices: Floats, scale: Floats) -> Floats:
    """What a little more of each limit earns, for each unit.

    That is the lowest of the prices that fit the limit. They differ where limits meet exactly, as when caps
    by region add up to the capacity.
    """
    marginals, ones = prices.copy(), np.ones(len(near_ties.gain))
    for limit in _smallest(np.where(prices > 0, -prices, np.inf), _MOST_MARGINALS):
        most = near_ties.most.copy()
        most[limit] += _NUDGE
        marginals[limit] = -_highs(-near_ties.gain, near_ties.matrix, most, ones).ineqlin.marginals[limit]
    return np.where(marginals > 1e-9, marginals * scale, 0.0)


# Whole options


def _make_whole(program: Program, linear: _Linear) -> Integers | None:
    """Each household's option, in the best whole plan that is found near the linear one."""
    likeliest = program.best(linear.shares)
    split = linear.shares[likeliest] < 1 - _NEARLY
    net = program.net(linear.prices)
    loss = program.highest(net)[program.household] - net
    priced = program.value - net

    # The first plan gives each split household the option that takes least of the limits.
    thrifty = program.best(-priced - 1e-9 * program.usage.sum(axis=1))
    best = _filled(program, np.where(split, thrifty, likeliest), priced)
    close = _CLOSE if len(program.value) > _MANY else 1e-9
    gap = np.inf if best is None else linear.bound - program.value[best].sum()
    if gap <= close * abs(linear.bound) or (best is not None and np.count_nonzero(split) > _WHOLE_CORE // 3):
        return best

    # An option that loses more than the gap at these prices cannot be part of a better plan.
    distance = np.where(split[program.household], -1.0, loss) + 1e-9 * program.luck
    distance[loss > gap + 1e-9] = np.inf
    distance[likeliest] = np.inf
    size = _MANY if len(program.value) <= _MANY else _WHOLE_CORE
    while True:
        core = np.sort(_smallest(distance, size))
        found = _search(program, likeliest, core, close * abs(linear.bound))
        plans = [
            each
            for each in (best, None if found is None else _filled(program, found, priced))
            if each is not None
        ]
        if plans or len(core) < size:
            return max(plans, key=lambda plan: program.value[plan].sum(), default=None)
        size *= 4


@contextmanager
def _without_output() -> Iterator[None]:
    """HiGHS's integer search prints a line of debugging that no option stops, and that would spoil JSON."""
    if sys.__stdout__ is None:  # a program without a console
        yield
        return
    with _OUTPUT_LOCK, Path(os.devnull).open("wb") as nowhere:
        output = os.dup(1)
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(output, 1)
            os.close(output)


@_without_output()
def _search(program: Program, start: Integers, options: Integers, close: float) -> Integers | None:
    """The best combination of some options in place of those in ``start``, to within an amount."""
    if not len(options):
        return None
    room = program.room(start)
    for margin in (1e-5, 1e-3, 0.0):
        moves = _moves(program, start, options, room)
        # A last variable that is always 1 turns HiGHS's relative gap into the absolute one that is wanted.
        offset = 100 * (np.abs(moves.gain).max() + 1)
        found = milp(
            -np.append(moves.gain, offset),
            integrality=np.ones(len(options) + 1, dtype=int),
            bounds=Bounds(np.append(np.zeros(len(options)), 1), 1),
            constraints=LinearConstraint(
                sparse.hstack([moves.matrix, sparse.csc_array((len(moves.most), 1))]), ub=moves.most
            ),
            options={"mip_rel_gap": close / offset, "node_limit": _NODES, "presolve": False},
        )
        if found.x is None:
            return None
        taken, choice = options[found.x[:-1] > 0.5], start.copy()
        choice[program.household[taken]] = taken
        broken = program.room(choice) < 0
        if not broken.any():
            return choice
        # HiGHS allows itself a millionth too much, and a campaign's limits allow nothing.
        room = room - margin * broken
    return None


def _filled(program: Program, choice: Integers, priced: Floats) -> Integers | None:
    """A choice with what it leaves of the limits spent on the best upgrades. None if it breaks one."""
    if (program.room(choice) < 0).any():
        return None
    held = choice[program.household]
    better = np.flatnonzero(program.value > program.value[held])
    gain, extra = (each[better] - each[held[better]] for each in (program.value, priced))
    order = better[np.argsort(extra / gain, kind="stable")]
    return np.flatnonzero(take_in_order(program, choice, order, whole=True))


def take_in_order(program: Program, start: Integers, order: Integers, whole: bool) -> Floats:
    """Go through some options, and take each that fits and is worth more than what its household has.

    It returns the part of each option that is taken. Unless they must be ``whole``, a limit's last room goes
    to a part of one.
    """
    choice, room, shares = start.copy(), program.room(start), _shares(program, start)
    size = _BATCH
    while len(order):
        options, order = order[:size], order[size:]
        # Most of those that cannot be taken show it at once, which spares them the loop.
        change = program.usage[options] - program.usage[choice[program.household[options]]]
        too_much = change.data * (1 if whole else 1e-6) > room[change.indices]
        fits = per_run(np.add, too_much.astype(float), change.indptr) == 0
        left, size = room.tolist(), _BATCH if fits.any() else 4 * size
        for option in options[fits].tolist():
            household = program.household[option]
            held = choice[household]
            if program.value[option] > program.value[held]:
                needs = _needs(program.usage, option, held)
                part = min([1.0, *(left[limit] / need for limit, need in needs if need > 0)])
                if part == 1 or (not whole and part > 1e-6):
                    for limit, need in needs:
                        left[limit] -= part * need
                    shares[option], choice[household] = part, option
                    shares[held] -= part
        room = np.array(left)
    return shares


def _needs(usage: Any, option: int, held: int) -> Sequence[tuple[int, float]]:
    """How much more of each limit one option uses than another."""
    needs: dict[int, float] = {}
    for row, sign in ((option, 1), (held, -1)):
        entries = slice(usage.indptr[row], usage.indptr[row + 1])
        for limit, amount in zip(usage.indices[entries].tolist(), usage.data[entries].tolist(), strict=True):
            needs[limit] = needs.get(limit, 0.0) + sign * amount
    return list(needs.items())


def least_breach(program: Program, soft: Mask) -> Floats | None:
    """By how much some limits must be broken, as little as possible in all, if the others are to hold."""
    (limits,) = soft.nonzero()
    count = len(limits)
    if count == 1:
        usage = program.usage[:, limits].toarray().ravel()
        found = solve(
            replace(program, value=-usage, usage=program.usage[:, ~soft], limits=program.limits[~soft]),
            whole=False,
        )
        return None if found is None else np.maximum(found.shares @ usage - program.limits[limits], 0)

    # Caps are only broken by those who must take one of their options, and only some of them have a choice.
    firsts = program.edges[:-1]
    program = program.among(
        (np.diff(program.usage.indptr)[firsts] > 0) & (np.diff(program.edges) > 1), firsts
    )
    # Each soft limit gets a household of its own, which can buy any amount of room.
    ample = (abs(program.usage).sum(axis=0) + np.abs(program.limits))[limits]
    bought = sparse.csr_array((-ample, (2 * np.arange(count) + 1, limits)), shape=(2 * count, len(soft)))
    eased = Program(
        np.append(np.zeros(len(program.value)), bought.sum(axis=1)),
        sparse.vstack([program.usage, bought], format="csr"),
        program.limits,
        np.append(program.edges, program.edges[-1] + 2 * np.arange(1, count + 1)),
        np.append(program.luck, np.zeros(2 * count)),
    )
    found = solve(eased, whole=False)
    return None if found is None else ample * found.shares[len(program.value) + 1 :: 2]
