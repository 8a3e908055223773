"""The rates of a confusion matrix, each written once for one threshold and for all."""

from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from evtools.arrays import Floats, ratio

T = TypeVar("T", float, Floats)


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

    def _ratio(self, top: T, bottom: T) -> T:
        return cast("T", ratio(top, bottom))
