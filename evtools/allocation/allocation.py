"""At most one offer for each customer, within one budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.allocation.frontier import Frontier, held_in, solve
from evtools.allocation.offers import Offers, check_offers
from evtools.allocation.whole import choose_whole
from evtools.core import display
from evtools.core.arrays import Columns, Floats, Integers
from evtools.sample.numbers import LIMIT, check_number, some_numbers

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def allocate(
    values: Any, spend: Any, budget: float | None = None, *, drop_missing: bool = False
) -> "Allocation":
    """Give each customer at most one offer, for the most expected profit within a budget.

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

    Examples
    --------
    >>> values = {"mail": [4, 3, -1], "call": [9, 5, 2]}
    >>> allocate(values, spend={"mail": 1, "call": 5}, budget=6).choice.tolist()
    ['call', 'mail', None]
    """
    limit = math.inf if budget is None else check_number("budget", budget, LIMIT)
    offers = check_offers(values, spend, drop_missing)
    frontier = solve(offers)
    return Allocation(offers, frontier, choose_whole(offers, frontier, limit), limit)


@dataclass(frozen=True, eq=False, repr=False)
class Allocation:
    """Who gets which offer, as made by `allocate`. Its profits are those that the values promise."""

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
        return float(held_in(self._offers.values, self._choice).sum())

    @cached_property
    def spend(self) -> float:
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
        """Each customer's ``offer``, or None, with its ``profit`` and ``spend``."""
        profit, spend = (held_in(table, self._choice) for table in (self._offers.values, self._offers.spend))
        return {"offer": self._named, "profit": profit, "spend": spend}

    @property
    def choice(self) -> "pd.Series[Any]":
        """Each customer's offer; missing for none."""
        import pandas as pd

        return pd.Series(self._named, self._offers.index, dtype=object, name="offer")

    def to_frame(self) -> "pd.DataFrame":
        """A row for each customer, with the `columns`."""
        import pandas as pd

        return pd.DataFrame(self.columns, self._offers.index)

    def offer_columns(self) -> Columns:
        """The columns of `by_offer`, as arrays."""
        size, columns = len(self.offers), self.columns
        weights = {"customers": None, "spend": columns["spend"], "profit": columns["profit"]}
        sums: Columns = {name: np.bincount(self._choice, each, size)[:size] for name, each in weights.items()}
        return sums | {"alone": np.array(self.alone)}

    def by_offer(self) -> "pd.DataFrame":
        """Each offer's ``customers``, ``spend`` and ``profit``, and what it would earn ``alone``."""
        import pandas as pd

        return pd.DataFrame(self.offer_columns(), pd.Index(self.offers, name="offer", tupleize_cols=False))

    def budget_columns(self, budgets: "Sequence[float] | Floats | None" = None) -> Columns:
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

    def by_budget(self, budgets: "Sequence[float] | Floats | None" = None) -> "pd.DataFrame":
        """The `upper_bound` and the `marginal_return` at each budget. By default, up to all that pays."""
        import pandas as pd

        return pd.DataFrame(self.budget_columns(budgets)).set_index("budget")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw profit against the budget, for the mix and for single offers."""
        from evtools.present.plots.allocation import plot_allocation

        return plot_allocation(self, ax)

    def summary(self) -> list[str]:
        """The findings, a sentence to a line."""
        if not self.targeted:
            why = "fits the budget" if len(self.frontier.offers) else "pays for any customer"
            return [
                f"No offer {'that pays ' * bool(len(self.frontier.offers))}{why}",
                *display.dropped_rows(self.dropped),
            ]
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

    def _lines(self) -> list[tuple[str, str]]:
        sizes = np.bincount(self._choice, minlength=len(self.offers) + 1)[:-1]
        return [
            (str(name), display.customers(size))
            for name, size in zip(self.offers, sizes.tolist(), strict=True)
            if size
        ]

    def __repr__(self) -> str:
        return "\n".join(
            [*self.summary(), *(f"  {display.printable(name)}: {size}" for name, size in self._lines())]
        )

    def _repr_html_(self) -> str:
        return display.html_table(". ".join(self.summary()), self._lines())
