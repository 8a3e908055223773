"""The money at or above any score."""

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from evtools.core.arrays import ROUNDING, Floats, Integers, Mask, Values, at_once
from evtools.economics.cost_benefit import CostBenefit
from evtools.economics.formulas import FORMULAS, NEEDS, Payoffs, pays
from evtools.ranking.build import Classes, Rows, build_ladder
from evtools.ranking.ladder import Cuts, Ladder
from evtools.ranking.sorting import gather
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


def _paying(targeted: Any, left: Any, spend: Any) -> bool | Mask:
    """Where targeting pays: a mask, or one answer if it is the same for the whole class."""
    above = targeted > left
    if above is False or (above is not True and not above.any()):
        return False
    paying: bool | Mask = pays(targeted, left, spend)
    return paying if isinstance(paying, bool) or (paying.any() and not paying.all()) else bool(paying[0])


def _open_account(rows: Rows, payoffs: Payoffs) -> Account:
    spend: Values = 0.0 if payoffs.spend is None else payoffs.spend
    if payoffs.stated is None:
        spent, nothing = rows.tally(spend), rows.tally(0.0)
        return Account(spent.times(-1), nothing, spent, nothing, Oracle(0.0, 0.0))

    size = len(spend) if isinstance(spend, np.ndarray) else 0
    targeted, spent = at_once(size, lambda: rows.tally(payoffs.targeted), lambda: rows.tally(spend))
    left = rows.tally(payoffs.left)

    paying = _paying(payoffs.targeted, payoffs.left, spend)
    if paying is False:
        return Account(targeted, left, spent, rows.tally(0.0), Oracle(0.0, 0.0))
    if paying is True:
        if targeted.factor and left.factor:
            upside = rows.tally(payoffs.targeted - payoffs.left)
        else:
            upside = targeted if targeted.factor else left.times(-1)
        return Account(targeted, left, spent, upside, Oracle(rows.side.customers.total, spent.total))
    oracle = Oracle(rows.tally(paying.astype(float)).total, rows.tally(paying * spend).total)
    return Account(targeted, left, spent, rows.tally(np.maximum(payoffs.targeted - payoffs.left, 0)), oracle)


class Book(NamedTuple):
    """A class's rows with the terms that its payoffs need, all in the same order."""

    kind: str
    positive: bool
    terms: Mapping[str, Values]
    weight: Floats | None

    @property
    def payoffs(self) -> Payoffs:
        return FORMULAS[self.kind].payoffs(self.terms.get, self.positive)


class Ledger(NamedTuple):
    """A ladder with money on it. Every method takes one cut or many, and gives totals for the population."""

    ladder: Ladder
    positives: Account
    negatives: Account
    knows_spend: bool
    #: What the accounts were made from, so that they can be made again with other amounts and no sort.
    books: tuple[Book, Book]

    def outcomes(self, cuts: Cuts) -> Iterator[Any]:
        """The expected-value formula's terms: each outcome's money, summed over the customers who have it."""
        for account, rows in self._accounts(cuts):
            if account.targeted.factor:
                yield account.targeted.top(rows)
            if account.left.factor:
                yield account.left.rest(rows)

    def profit(self, cuts: Cuts) -> Any:
        return reduce(iadd, self.outcomes(cuts), _zero(cuts))

    def gain(self, cuts: Cuts) -> Any:
        """The profit above targeting nobody. Only targeted rows enter, so the others cannot blur it."""
        total = _zero(cuts)
        for account, rows in self._accounts(cuts):
            if account.targeted.factor:
                total += account.targeted.top(rows)
            if account.left.factor:
                total -= account.left.top(rows)
        return total

    def spend(self, cuts: Cuts) -> Any:
        return self.positives.spend.top(cuts.positives) + self.negatives.spend.top(cuts.negatives)

    def upside(self, cuts: Cuts) -> Any:
        return self.positives.upside.top(cuts.positives) + self.negatives.upside.top(cuts.negatives)

    def noise(self, cut: Cuts) -> Any:
        """How far rounding may have moved the gain at a cut. It scales with the currency unit."""
        gross = 0.0
        for (targeted, left, spend, upside, _), rows in self._accounts(cut):
            gross += abs(targeted.top(rows)) + abs(left.top(rows)) + spend.top(rows) + upside.top(rows)
        return ROUNDING * gross

    def _accounts(self, cuts: Cuts) -> tuple[tuple[Account, Any], ...]:
        return (self.positives, cuts.positives), (self.negatives, cuts.negatives)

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


def _zero(cuts: Cuts) -> Any:
    """Where a sum starts: one number for one cut, and an array for many."""
    return np.zeros(len(cuts.positives)) if isinstance(cuts.positives, np.ndarray) else 0.0


def open_ledger(sample: Sample, model: int, money: CostBenefit) -> Ledger:
    """Sort the sample by one of its scores, and sum the money down each class."""
    return enter(*build_ladder(sample, model, needs_rows(sample, money)), sample, money)


def needs_rows(sample: Sample, money: CostBenefit) -> list[bool]:
    """For each class, whether its amounts differ by row and have to be sorted along."""
    return [not sample.amounts.keys().isdisjoint(NEEDS[money.kind, positive]) for positive in (True, False)]


def enter(ladder: Ladder, classes: Classes, sample: Sample, money: CostBenefit) -> Ledger:
    """Put the money on a sample that is sorted already."""
    numbers, amounts = money.numbers, sample.amounts

    def book(positive: bool, order: Integers | None, weight: Floats | None) -> Book:
        if order is None:
            return Book(money.kind, positive, numbers, weight)
        arranged = {
            name: gather(amounts[name], order) for name in NEEDS[money.kind, positive] if name in amounts
        }
        return Book(money.kind, positive, {**numbers, **arranged}, weight)

    return post(ladder, (book(True, *classes[0]), book(False, *classes[1])))


def post(ladder: Ladder, books: tuple[Book, Book]) -> Ledger:
    """Sum the money down each class of a ladder."""
    payoffs = books[0].payoffs
    positives = _open_account(Rows(ladder.positives, books[0].weight), payoffs)
    negatives = _open_account(Rows(ladder.negatives, books[1].weight), books[1].payoffs)
    return Ledger(ladder, positives, negatives, payoffs.spend is not None, books)
