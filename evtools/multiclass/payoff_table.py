"""The profit of each action under each outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core import display
from evtools.core.arrays import CHUNK, ROUNDING, Floats, Integers, read_only, settled, settled_sum
from evtools.core.errors import InputError
from evtools.multiclass.confusion_table import ConfusionTable
from evtools.multiclass.labelled import Labelled, check_table, look_up
from evtools.multiclass.probabilities import check_probabilities
from evtools.sample.numbers import AMOUNT

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Prior = Mapping[Any, float] | None


@dataclass(frozen=True, init=False, repr=False, eq=False)
class PayoffTable:
    """The profit of each action (the rows) under each outcome (the columns). A cost is negative.

    Parameters
    ----------
    payoffs
        ``{action: {outcome: profit}}``, or a DataFrame with a row for each action.

    Examples
    --------
    >>> loans = PayoffTable({"lend": {"good": 100, "bad": -400}, "decline": {"good": 0, "bad": 0}})
    >>> loans.best_action({"good": [0.9, 0.7], "bad": [0.1, 0.3]}).tolist()
    ['lend', 'decline']
    """

    payoffs: Labelled

    def __init__(self, payoffs: Any) -> None:
        table = check_table("payoffs", payoffs, AMOUNT)
        object.__setattr__(self, "payoffs", table._replace(values=read_only(table.values)))

    @property
    def actions(self) -> tuple[Any, ...]:
        return self.payoffs.rows

    @property
    def outcomes(self) -> tuple[Any, ...]:
        return self.payoffs.columns

    def _facing(self, confusion: ConfusionTable, prior: Prior) -> tuple[Labelled, list[int]]:
        """The counts that are not all zero, and the places of their outcomes among this table's."""
        if not isinstance(confusion, ConfusionTable):
            raise InputError(f"confusion must be a ConfusionTable, not a {type(confusion).__name__}.")
        counts = confusion.with_prior(prior).counts
        counts = counts.pick(
            np.flatnonzero(counts.values.any(axis=1)), np.flatnonzero(counts.values.any(axis=0))
        )
        return counts, look_up("The payoffs' list of outcomes", self.outcomes, counts.columns)

    def money(self, confusion: ConfusionTable, prior: Prior = None) -> Labelled:
        """The table of `profits`, without pandas."""
        counts, outcomes = self._facing(confusion, prior)
        actions = look_up("The payoffs' list of actions", self.actions, counts.rows)
        money = counts._replace(values=counts.values * self.payoffs.values[np.ix_(actions, outcomes)] + 0.0)
        return money.pick(np.argsort(actions), np.argsort(outcomes))

    def profits(self, confusion: ConfusionTable, prior: Prior = None) -> "pd.DataFrame":
        """The total profit in each cell of a confusion table whose rows are actions of this table."""
        return self.money(confusion, prior).to_frame("action")

    def total_profit(self, confusion: ConfusionTable, prior: Prior = None) -> float:
        """The sum of `profits`."""
        return settled_sum(self.money(confusion, prior).values)

    def expected_profit(self, confusion: ConfusionTable, prior: Prior = None) -> float:
        """The profit per customer: over outcomes, prior x the sum over actions of rate x payoff.

        ``prior`` gives each outcome's share, by default that in the confusion table.
        """
        return self.total_profit(confusion, prior) / confusion.total

    def baselines(self, confusion: ConfusionTable, prior: Prior = None) -> dict[Any, float]:
        """The total profit of taking one action for all these customers, by action."""
        counts, outcomes = self._facing(confusion, prior)
        payoffs = self.payoffs.values[:, outcomes]
        return dict(zip(self.actions, map(settled_sum, payoffs * counts.values.sum(axis=0)), strict=True))

    def decide(self, chances: Floats) -> tuple[Floats, Integers]:
        """From checked probabilities, outcomes by rows: each action's expected profit, and the first best."""
        payoffs, size = self.payoffs.values, chances.shape[1]
        profits, best = np.empty((len(payoffs), size)), np.empty(size, dtype=np.intp)
        for rows in (slice(start, start + CHUNK) for start in range(0, size, CHUNK)):
            values, noise = payoffs @ chances[:, rows], ROUNDING * (np.abs(payoffs) @ chances[:, rows])
            profits[:, rows] = settled(values, noise)
            best[rows] = (values + noise >= (values - noise).max(axis=0)).argmax(axis=0)
        return profits, best

    def expected_values(self, probabilities: Any, classes: Sequence[Any] | None = None) -> "pd.DataFrame":
        """The expected profit of each action, for each row of probabilities.

        Parameters
        ----------
        probabilities
            A table or a dict with a column for each outcome, by name. Each row must add up to 1.
        classes
            The names of a bare array's columns, such as a scikit-learn model's ``classes_``.
        """
        import pandas as pd

        chances, index = check_probabilities(probabilities, classes, self.outcomes)
        return pd.DataFrame(
            self.decide(chances)[0].T, index=index, columns=pd.Index(self.actions, name="action")
        )

    def best_action(self, probabilities: Any, classes: Sequence[Any] | None = None) -> "pd.Series[Any]":
        """For each row, the action of the highest `expected_values`. Among equals, the first listed wins."""
        import pandas as pd

        chances, index = check_probabilities(probabilities, classes, self.outcomes)
        return pd.Series(
            pd.Index(self.actions).take(self.decide(chances)[1]),
            index=index,
            name="action",
        )

    def to_frame(self) -> "pd.DataFrame":
        return self.payoffs.to_frame("action")

    def plot(
        self, ax: "Axes | None" = None, *, confusion: ConfusionTable | None = None, prior: Prior = None
    ) -> "Axes":
        """Draw the payoffs as a heat map or, given a confusion table, its `profits`."""
        from evtools.present.plots.heat_maps import plot_payoffs, plot_profits

        if confusion is None and prior is not None:
            raise InputError("prior reweights the outcomes of a confusion table. Give that as confusion=.")
        return plot_payoffs(self, ax) if confusion is None else plot_profits(self, confusion, prior, ax)

    def __repr__(self) -> str:
        return repr(self.to_frame().map(display.money))

    def _repr_html_(self) -> str:
        return self.to_frame().map(display.money).to_html(max_rows=60, max_cols=30)
