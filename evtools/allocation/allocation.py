"""At most one offer for each customer, within one budget."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.allocation.solver import Frontier, Offers, choose_whole, held_in, solve
from evtools.core import display
from evtools.core.arrays import Columns, Floats, Integers, Mask
from evtools.core.errors import InputError, listing, quoted
from evtools.core.findings import Facts, Findings, Result
from evtools.sample.columns import Column, column_names, find_column, library, refuse_engine
from evtools.sample.numbers import (
    AMOUNT,
    LIMIT,
    NOT_NEGATIVE,
    check_number,
    check_numbers,
    is_number,
    some_numbers,
)
from evtools.sample.rows import check_rows

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MOST_OFFERS = 1000


def allocate(
    values: Any, spend: Any, budget: float | None = None, *, drop_missing: bool = False
) -> Allocation:
    """Give each customer at most one offer, for the most expected profit within a budget.

    This is the multiple-choice knapsack problem. One sort solves its linear program (Sinha and Zoltners,
    1979), and the whole offers chosen fall short of that bound by less than one customer's upgrade.

    Parameters
    ----------
    values
        A table with a row for each customer and a column for each offer: expected profit, net of spend.
        An offer worth zero or less is never made.
    spend
        What each offer pays out: a number for each offer, by name or in the columns' order, or a table of the
        same shape.
    drop_missing
        Make no offer to incomplete rows, instead of refusing them. The result's ``dropped`` counts them.

    Returns
    -------
    Allocation
        Each customer's ``choice``, the ``total_profit`` and ``spend``, and the ``upper_bound`` on any choice.

    Examples
    --------
    >>> values = {"mail": [4, 3, -1], "call": [9, 5, 2]}
    >>> allocate(values, spend={"mail": 1, "call": 5}, budget=6).choice.tolist()
    ['call', 'mail', None]
    """
    limit = math.inf if budget is None else check_number("budget", budget, LIMIT)
    offers = _check_offers(values, spend, drop_missing)
    frontier = solve(offers)
    return Allocation(offers, frontier, choose_whole(offers, frontier, limit), limit)


@dataclass(frozen=True, eq=False, repr=False)
class Allocation(Result):
    """Who gets which offer, as made by `allocate`. Its profits are those that the values promise."""

    _internal = (
        *("frontier", "single_frontiers", "budget", "offers", "rows", "alone"),
        *("columns", "offer_columns", "budget_columns", "summary"),
    )

    _offers: Offers
    frontier: Frontier
    _choice: Integers
    #: inf if there is none.
    budget: float

    @property
    def offers(self) -> list[Any]:
        return list(self._offers.names)

    @property
    def dropped(self) -> int:
        """How many incomplete rows were left out."""
        return self._offers.dropped

    @property
    def rows(self) -> int:
        """The customers considered."""
        return len(self._choice) - self.dropped

    @property
    def targeted(self) -> int:
        """The customers who get an offer."""
        return int(np.count_nonzero(self._choice < len(self.offers)))

    @cached_property
    def total_profit(self) -> float:
        """The expected profit of all offers made, net of their spend."""
        return float(held_in(self._offers.values, self._choice).sum())

    @cached_property
    def spend(self) -> float:
        """What all offers made pay out. It never exceeds the budget."""
        # An exact fit may be over by rounding: 0.1 + 0.1 + 0.1 > 0.3.
        return min(self.budget, float(held_in(self._offers.spend, self._choice).sum()))

    @property
    def upper_bound(self) -> float:
        """The linear program's optimum, which no choice of whole offers can beat."""
        return max(self.total_profit, float(self.frontier.bound(self.budget)))

    @property
    def marginal_return(self) -> float:
        """The profit per unit spent of the best upgrade that does not fit."""
        return float(self.frontier.returns[self.frontier.reach(self.budget)])

    @cached_property
    def single_frontiers(self) -> list[Frontier]:
        """The frontier of each offer, if it were the only one."""
        return [solve(self._offers.only(offer)) for offer in range(len(self.offers))]

    @cached_property
    def alone(self) -> tuple[float, ...]:
        """What each offer would earn within the budget, if it were the only one."""
        singles = ((self._offers.only(offer), each) for offer, each in enumerate(self.single_frontiers))
        return tuple(
            float(held_in(only.values, choose_whole(only, each, self.budget)).sum()) for only, each in singles
        )

    @property
    def _named(self) -> Any:
        return np.fromiter([*self.offers, None], dtype=object).take(self._choice)

    @property
    def columns(self) -> Columns:
        """The columns of `to_frame`, as arrays."""
        profit, spend = (held_in(table, self._choice) for table in (self._offers.values, self._offers.spend))
        return {"offer": self._named, "profit": profit, "spend": spend}

    @property
    def choice(self) -> pd.Series[Any]:
        """Each customer's offer; missing for none."""
        import pandas as pd

        return pd.Series(self._named, self._offers.index, dtype=object, name="offer")

    def to_frame(self) -> pd.DataFrame:
        """A row for each customer, with the ``offer``, or None, and its ``profit`` and ``spend``."""
        import pandas as pd

        return pd.DataFrame(self.columns, self._offers.index)

    def offer_columns(self) -> Columns:
        """The columns of `by_offer`, as arrays."""
        size, columns = len(self.offers), self.columns
        weights = {"customers": None, "spend": columns["spend"], "profit": columns["profit"]}
        sums: Columns = {name: np.bincount(self._choice, each, size)[:size] for name, each in weights.items()}
        return sums | {"alone": np.array(self.alone)}

    def by_offer(self) -> pd.DataFrame:
        """Each offer's ``customers``, ``spend`` and ``profit``, and what it would earn ``alone``."""
        import pandas as pd

        return pd.DataFrame(self.offer_columns(), pd.Index(self.offers, name="offer", tupleize_cols=False))

    def budget_columns(self, budgets: Sequence[float] | Floats | None = None) -> Columns:
        """The columns of `by_budget`, as arrays."""
        frontier = self.frontier
        levels = (
            np.linspace(0, frontier.spend[-1], 21 if frontier.spend[-1] else 1)
            if budgets is None
            else np.array(some_numbers("budgets", budgets, LIMIT))
        )
        return {
            "budget": levels,
            "upper_bound": frontier.bound(levels),
            "marginal_return": frontier.returns[frontier.reach(levels)],
        }

    def by_budget(self, budgets: Sequence[float] | Floats | None = None) -> pd.DataFrame:
        """The `upper_bound` and the `marginal_return` at each budget. By default, up to all that pays."""
        import pandas as pd

        return pd.DataFrame(self.budget_columns(budgets)).set_index("budget")

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw profit against the budget, for the mix and for single offers."""
        from evtools.present.plots.allocation import plot_allocation

        return plot_allocation(self, ax)

    def summary(self) -> list[str]:
        """The findings, a sentence to a line."""
        if not self.targeted:
            some_pay = len(self.frontier.offers) > 0
            why = "No offer that pays fits the budget" if some_pay else "No offer pays for any customer"
            return [why, *display.dropped_rows(self.dropped)]
        profit, bound = display.amounts([self.total_profit, self.upper_bound])
        lines = [
            f"Make an offer to {self.targeted:,} of {display.customers(self.rows)}: "
            f"spend {display.money(self.spend)}, for an expected profit of {profit}"
        ]
        if self.marginal_return:
            lines.append(
                f"No choice within the budget of {display.money(self.budget)} can beat {bound}. "
                f"At the margin, a unit spent earns {display.figure(self.marginal_return)}"
            )
        return lines + display.dropped_rows(self.dropped)

    def findings(self) -> Findings:
        sizes = np.bincount(self._choice, minlength=len(self.offers) + 1)[:-1]
        made = [
            (display.printable(str(name)), display.customers(size))
            for name, size in zip(self.offers, sizes.tolist(), strict=True)
            if size
        ]
        return [*self.summary(), Facts(made, indent="  ")]


def _check_offers(values: Any, spend: Any, drop_missing: bool) -> Offers:
    refuse_engine(values)
    table = _by_name("values", values)
    names = list(table)
    if not 0 < len(names) <= MOST_OFFERS:
        raise InputError(
            f"values needs a column for each of 1 to {MOST_OFFERS:,} offers, but has {len(names):,}."
        )
    gains = [check_numbers(_column("values", name, table[name]), AMOUNT) for name in names]
    costs = [
        check_number(f"spend of {quoted(name)}", each, NOT_NEGATIVE)
        if is_number(each) or isinstance(each, str) or each is None
        else check_numbers(_column("spend", name, each), NOT_NEGATIVE)
        for name, each in zip(names, _spends(spend, names), strict=True)
    ]
    per_row = [each for each in costs if not isinstance(each, float)]
    kept = check_rows([*gains, *per_row], None, None, drop_missing)

    shape = len(names) + 1, len(gains[0][0])
    value, paid = np.zeros(shape), np.zeros(shape if per_row else (shape[0], 1))
    for offer, ((column, _), cost) in enumerate(zip(gains, costs, strict=True)):
        value[offer], paid[offer] = column.values, cost if isinstance(cost, float) else cost[0].values
    if isinstance(kept.rows, np.ndarray):
        incomplete: Mask = ~kept.rows
        value[:, incomplete], paid = 0, np.nan_to_num(paid)
    return Offers(names, value, np.broadcast_to(paid, shape), gains[0][0].index, kept.dropped)


def _by_name(argument: str, given: Any) -> dict[Any, Any]:
    """A table's columns. Those of a bare array are numbered, and one column alone is one offer."""
    if isinstance(given, Mapping) or (library(given) and len(getattr(given, "shape", ())) == 2):
        names = column_names(given)
        if len(set(names)) < len(names):
            raise InputError(f"{argument} has two columns of one name. Name each offer once.")
        return {name: given[name] for name in names}
    if np.ndim(np.asarray(given, dtype=object) if isinstance(given, (list, tuple)) else given) == 2:
        return dict(enumerate(np.asanyarray(given).T))
    return {getattr(given, "name", None) or "offer": given}


def _column(argument: str, name: Any, values: Any) -> Column:
    column = find_column(argument, values)
    column.name = str(name)
    return column


def _spends(spend: Any, names: list[Any]) -> list[Any]:
    if is_number(spend) or spend is None or isinstance(spend, str):
        return [spend] * len(names)
    if library(spend) == "pandas" and spend.ndim == 1 and (len(names) > 1 or list(spend.index) == names):
        given = _by_name("spend", spend.to_frame().T)
        given = {name: each.iloc[0] for name, each in given.items()}
    elif isinstance(spend, Mapping) or (library(spend) and len(spend.shape) == 2):
        given = _by_name("spend", spend)
    elif isinstance(spend, (list, tuple)) and len(spend) == len(names) and any(map(is_number, spend)):
        return list(spend)
    else:
        in_order = list(_by_name("spend", spend).values())
        if len(in_order) == 1 and np.shape(in_order[0]) == (len(names),):
            return list(in_order[0])
        if len(in_order) != len(names):
            raise InputError(f"spend needs a number or a column for each of the {len(names)} offers.")
        return in_order
    if set(given) != set(names):
        offers, priced = (listing([quoted(name) for name in each], most=12) for each in (names, list(given)))
        raise InputError(f"The offers are {offers}, but spend has {priced}. Give it for each offer, by name.")
    return [given[name] for name in names]
