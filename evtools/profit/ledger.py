"""The money at or above any score."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evtools.arrays import ROUNDING, Floats, Values
from evtools.economics.formulas import Matrix, Payoffs
from evtools.ranking.ladder import Cuts, Ladder, Rows, climb
from evtools.ranking.tally import Tally
from evtools.sample.checked import Sample


class Oracle(NamedTuple):
    """What it takes to target exactly those customers of a class for whom that pays."""

    customers: float
    spend: float


class Account(NamedTuple):
    """One class's running sums of money."""

    targeted: Tally
    left: Tally
    spend: Tally
    #: The gain from targeting, counting only the rows where there is one: the most that profit can rise.
    upside: Tally
    oracle: Oracle


def _open_account(rows: Rows, payoffs: Payoffs) -> Account:
    spend: Values = 0.0 if payoffs.spend is None else payoffs.spend
    targeted, left, spent = rows.tally(payoffs.targeted), rows.tally(payoffs.left), rows.tally(spend)

    pays: Any = payoffs.targeted > payoffs.left
    if isinstance(pays, np.ndarray):
        in_class = pays[rows.order]
        pays = pays if in_class.any() and not in_class.all() else bool(in_class[0])
    if pays is False:
        return Account(targeted, left, spent, rows.tally(0.0), Oracle(0.0, 0.0))
    if pays is True:
        if targeted.factor and left.factor:
            upside = rows.tally(payoffs.targeted - payoffs.left)
        else:
            upside = targeted if targeted.factor else left.times(-1)
        return Account(targeted, left, spent, upside, Oracle(rows.side.customers.total, spent.total))
    oracle = Oracle(rows.tally(pays.astype(float)).total, rows.tally(pays * spend).total)
    return Account(targeted, left, spent, rows.tally(np.maximum(payoffs.targeted - payoffs.left, 0)), oracle)


@dataclass(frozen=True, eq=False)
class Ledger:
    """A ladder with money on it. Every method takes one cut or many, and gives totals for the population."""

    ladder: Ladder
    positives: Account
    negatives: Account
    knows_spend: bool

    def profit(self, cuts: Cuts) -> Any:
        """The expected-value formula: each of the four outcomes, summed over the customers who have it."""
        return (
            self.positives.targeted.top(cuts.positives)
            + self.positives.left.rest(cuts.positives)
            + self.negatives.targeted.top(cuts.negatives)
            + self.negatives.left.rest(cuts.negatives)
            + _zeros(cuts)
        )

    def gain(self, cuts: Cuts) -> Any:
        """The profit above targeting nobody. Only targeted rows enter, so the others cannot blur it."""
        return (
            (self.positives.targeted.top(cuts.positives) - self.positives.left.top(cuts.positives))
            + (self.negatives.targeted.top(cuts.negatives) - self.negatives.left.top(cuts.negatives))
            + _zeros(cuts)
        )

    def spend(self, cuts: Cuts) -> Any:
        return (
            self.positives.spend.top(cuts.positives) + self.negatives.spend.top(cuts.negatives) + _zeros(cuts)
        )

    def upside(self, cuts: Cuts) -> Any:
        return self.positives.upside.top(cuts.positives) + self.negatives.upside.top(cuts.negatives)

    def noise(self, cut: Cuts) -> float:
        """How far rounding may have moved the gain at one cut. It scales with the currency unit."""
        accounts = ((self.positives, cut.positives), (self.negatives, cut.negatives))
        return ROUNDING * float(sum(abs(tally.top(rows)) for each, rows in accounts for tally in each[:4]))

    def iso_profit(self, fpr: float, tpr: float) -> tuple[list[float], list[float]] | None:
        """The FPRs and TPRs of two ends, outside the ROC square, of the line of equal profit through a point.

        It holds for amounts that are the same in every row. None if targeting changes nothing.
        """
        everyone = self.ladder.everyone
        per_tpr, per_fpr = (
            self.gain(everyone._replace(negatives=0)),
            self.gain(everyone._replace(positives=0)),
        )
        size = math.hypot(per_tpr, per_fpr) / 2
        if not size:
            return None
        return [fpr - per_tpr / size, fpr + per_tpr / size], [tpr + per_fpr / size, tpr - per_fpr / size]


def _zeros(cuts: Cuts) -> Any:
    """Gives a sum of amounts that are all zero the shape of its cuts, and turns -0.0 into 0.0."""
    return np.zeros(len(cuts.positives)) if isinstance(cuts.positives, np.ndarray) else 0.0


def open_ledger(sample: Sample, score: Floats, matrix: Matrix) -> Ledger:
    """Sort the sample by a score, and sum the money down each class."""
    per_row = [any(isinstance(amount, np.ndarray) for amount in payoffs) for payoffs in matrix]
    ladder, classes = climb(sample, score, per_row)
    positives, negatives = map(_open_account, classes, matrix)
    return Ledger(ladder, positives, negatives, knows_spend=matrix[0].spend is not None)
