"""The rates of a confusion matrix, each written once for one threshold and for all."""

from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from evtools.core.arrays import ROUNDING, Floats, ratio
from evtools.core.display import exact
from evtools.sample.numbers import Range, check_number, some_numbers

T = TypeVar("T", float, Floats)

CELLS = ("tp", "fp", "fn", "tn")

_BETA = Range(0, 1e6, "must lie between 0 and 1,000,000")
_RATES = ("accuracy", "error_rate", "balanced_accuracy", "precision", "recall", "specificity", "npv")


def f_name(beta: float) -> str:
    return f"f{exact(beta)}"


class Agreement(NamedTuple):
    """The sums behind kappa and MCC. Those of several classes, each against the rest, add up."""

    #: Agreement beyond chance.
    excess: Any
    #: The pairs of customers that differ in outcome, in prediction, and in one's outcome from the other's
    #: prediction.
    outcomes: Any
    predictions: Any
    crossed: Any

    @property
    def kappa(self) -> Any:
        return ratio(self.excess, self.crossed)

    @property
    def mcc(self) -> Any:
        # As two ratios, so that no product of four counts can overflow.
        size = np.sqrt(ratio(self.excess, self.outcomes) * ratio(self.excess, self.predictions))
        mcc = np.copysign(np.minimum(size, 1), self.excess)
        return mcc if mcc.ndim else float(mcc)


@dataclass(frozen=True, kw_only=True)
class Counts(Generic[T]):
    """Customers by outcome: four numbers, or four arrays with an entry per threshold."""

    tp: T
    fp: T
    fn: T
    tn: T

    @property
    def targeted(self) -> T:
        """tp + fp."""
        return self.tp + self.fp

    @property
    def total(self) -> T:
        """All four outcomes together."""
        return self.targeted + (self.fn + self.tn)

    @property
    def share(self) -> T:
        """The part of all customers that is targeted."""
        return self._ratio(self.targeted, self.total)

    @property
    def prior(self) -> T:
        """The part of all customers that is positive."""
        return self._ratio(self.tp + self.fn, self.total)

    @property
    def tpr(self) -> T:
        """The part of the positives that is targeted: tp / (tp + fn)."""
        return self._ratio(self.tp, self.tp + self.fn)

    @property
    def fpr(self) -> T:
        """The part of the negatives that is targeted: fp / (fp + tn)."""
        return self._ratio(self.fp, self.fp + self.tn)

    @property
    def precision(self) -> T:
        """The response rate among those targeted; NaN for nobody."""
        return self._ratio(self.tp, self.targeted)

    @property
    def lift(self) -> T:
        """The response rate among those targeted, as a multiple of everyone's."""
        return self._ratio(self.precision, self.prior)

    recall = tpr

    @property
    def fnr(self) -> T:
        """The part of the positives that is missed: fn / (tp + fn)."""
        return self._ratio(self.fn, self.tp + self.fn)

    @property
    def specificity(self) -> T:
        """The part of the negatives that is left alone: tn / (fp + tn)."""
        return self._ratio(self.tn, self.fp + self.tn)

    @property
    def fdr(self) -> T:
        """The part of those targeted that is negative: fp / (tp + fp)."""
        return self._ratio(self.fp, self.targeted)

    @property
    def npv(self) -> T:
        """The part of those left alone that is negative: tn / (fn + tn)."""
        return self._ratio(self.tn, self.fn + self.tn)

    @property
    def accuracy(self) -> T:
        """(tp + tn) / total."""
        return self._ratio(self.tp + self.tn, self.total)

    @property
    def error_rate(self) -> T:
        """(fp + fn) / total."""
        return self._ratio(self.fp + self.fn, self.total)

    @property
    def balanced_accuracy(self) -> T:
        """The mean of recall and specificity."""
        return (self.tpr + self.specificity) / 2

    @property
    def youden(self) -> T:
        """Youden's J: TPR - FPR."""
        return self.tpr - self.fpr

    def f_beta(self, beta: float) -> T:
        """The harmonic mean of precision and recall, where recall counts ``beta`` times as much."""
        square = check_number("beta", beta, _BETA) ** 2
        caught = (1 + square) * self.tp
        return self._ratio(caught, caught + square * self.fn + self.fp)

    @property
    def f1(self) -> T:
        """2 tp / (2 tp + fp + fn)."""
        return self.f_beta(1)

    @property
    def f2(self) -> T:
        """`f_beta` with a beta of 2."""
        return self.f_beta(2)

    @property
    def jaccard(self) -> T:
        """tp / (tp + fp + fn)."""
        return self._ratio(self.tp, self.targeted + self.fn)

    @property
    def agreement(self) -> Agreement:
        positives, negatives, left = self.tp + self.fn, self.fp + self.tn, self.fn + self.tn
        return Agreement(
            excess=self.tp * self.tn - self.fp * self.fn,
            outcomes=positives * negatives,
            predictions=self.targeted * left,
            crossed=(self.targeted * negatives + positives * left) / 2,
        )

    @property
    def kappa(self) -> T:
        """Cohen's kappa: the part of the errors that chance would make which is avoided."""
        return cast("T", self.agreement.kappa)

    @property
    def mcc(self) -> T:
        """Matthews' correlation between outcome and decision; NaN if either is the same for all."""
        return cast("T", self.agreement.mcc)

    @property
    def mostly_positive(self) -> Any:
        """Whether the majority baseline targets everyone. With equal classes it targets nobody."""
        return self.tp + self.fn > (self.fp + self.tn) * (1 + ROUNDING)

    def figures(self, beta: Any = ()) -> dict[str, T]:
        """The four outcomes and every rate by name, with F0.5, F1, F2 and one or more further ``beta``."""
        betas = sorted({0.5, 1.0, 2.0, *(() if beta is None else some_numbers("beta", beta, _BETA))})
        return {
            **{name: getattr(self, name) for name in (*CELLS, *_RATES, "fpr", "fnr", "fdr")},
            **{f_name(each): self.f_beta(each) for each in betas},
            **{name: getattr(self, name) for name in ("jaccard", "kappa", "mcc")},
        }

    def _ratio(self, top: T, bottom: T) -> T:
        return cast("T", ratio(top, bottom))
