"""The parts of a policy, as plain values that outlive the holdout."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from evtools.core.arrays import Values
from evtools.economics.cost_benefit import CostBenefit
from evtools.economics.expected_value import ExpectedValue
from evtools.economics.formulas import FORMULAS


class Money(NamedTuple):
    """A `CostBenefit` without any customer's data."""

    kind: str
    #: Each term's name with a number, a column's name, or None where it was given as one value per row.
    terms: tuple[tuple[str, float | str | None], ...]

    @classmethod
    def of(cls, money: CostBenefit) -> Self:
        # A series may carry the name of a column that it was only computed from, so that name is not kept.
        terms = money.terms.items()
        return cls(
            money.kind,
            tuple((name, term if isinstance(term, (float, str)) else None) for name, term in terms),
        )

    @property
    def paid(self) -> dict[str, float | str | None]:
        """The terms on which the spend depends."""
        return {name: term for name, term in self.terms if name in FORMULAS[self.kind].paid}

    @property
    def knows_spend(self) -> bool:
        return bool(self.paid) and None not in self.paid.values()

    @property
    def columns(self) -> dict[str, str]:
        """The terms that new customers must bring, with the names of their columns."""
        return {name: term for name, term in self.paid.items() if isinstance(term, str) and self.knows_spend}

    def spend(self, positive: bool, per_row: Mapping[str, Values]) -> Values:
        """What targeting a customer of one class pays out."""
        known: dict[str, Any] = {**self.paid, **per_row}
        spend = FORMULAS[self.kind].payoffs(lambda name: known.get(name, 0.0), positive).spend
        assert spend is not None
        return spend


class RankBy(NamedTuple):
    """An `ExpectedValue` without any customer's data."""

    money: Money
    per_spend: bool

    def rule(self, probability: str) -> ExpectedValue:
        return ExpectedValue(
            probability, CostBenefit.of_kind(self.money.kind, **dict(self.money.terms)), self.per_spend
        )


class Holdout(NamedTuple):
    """What a policy was measured on. A trial has no positive label, prior or ROC AUC."""

    source: str | None
    label: str | None
    positive: str | None
    weight: str | None
    rows: int
    dropped: int
    population: float
    prior: float | None
    roc_auc: float | None
