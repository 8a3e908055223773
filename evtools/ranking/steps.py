"""The places where recall moves, from which every measure of a ranking follows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from evtools.core.arrays import Floats, Integers, per_run, ratio
from evtools.ranking.counts import Counts
from evtools.ranking.ladder import Cuts, Ladder


@dataclass(frozen=True, eq=False)
class Steps:
    """The cuts just before and just after each block that holds a positive, in a sample or in each slice."""

    ladder: Ladder
    before: Cuts
    after: Cuts
    everyone: Cuts
    #: Where each slice's steps begin and end. With these, every measure is an array.
    edges: Integers | None = None

    @classmethod
    def of(cls, ladder: Ladder) -> Self:
        return cls(ladder, *ladder.around_positives(), ladder.everyone)

    def _over_steps(self, ufunc: np.ufunc, values: Floats) -> Any:
        return ufunc.reduce(values) if self.edges is None else per_run(ufunc, values, self.edges, np.nan)

    @cached_property
    def counts(self) -> tuple[Counts[Any], Counts[Any]]:
        """The outcomes before and after each step."""
        return self.ladder.counts(self.before), self.ladder.counts(self.after)

    @cached_property
    def _caught(self) -> Any:
        positives = self.ladder.positives.customers.unscaled
        return positives.top(self.after.positives) - positives.top(self.before.positives)

    @property
    def _class_sizes(self) -> tuple[Any, Any]:
        positives, negatives = (side.customers.unscaled for side in self.ladder.sides)
        return positives.top(self.everyone.positives), negatives.top(self.everyone.negatives)

    @property
    def roc_auc(self) -> Any:
        rest = self.ladder.negatives.customers.unscaled.rest
        outscored = rest(self.before.negatives) + rest(self.after.negatives)
        positives, negatives = self._class_sizes
        pairs = self._over_steps(np.add, self._caught * outscored)
        return np.minimum(1.0, ratio(pairs, 2 * positives * negatives))

    @property
    def average_precision(self) -> Any:
        summed = self._over_steps(np.add, self._caught * self.counts[1].precision)
        return np.minimum(1.0, ratio(summed, self._class_sizes[0]))

    @property
    def gaps(self) -> list[Floats]:
        """How far apart the classes' cumulative shares are, before and after each step."""
        return [np.abs(counts.youden) for counts in self.counts]

    @property
    def ks(self) -> Any:
        return self._over_steps(np.maximum, np.maximum(*self.gaps))

    @property
    def corners(self) -> tuple[Integers, Integers]:
        """The rows of each class above nobody, above both ends of each step, and above everyone.

        Between two of them lies either one block of equal scores, or negatives only.
        """
        positives, negatives = (
            np.concatenate([[0], np.column_stack([before, after]).ravel(), [everyone]])
            for before, after, everyone in zip(
                self.before[1:], self.after[1:], self.everyone[1:], strict=True
            )
        )
        return positives, negatives


def gini(roc_auc: Any) -> Any:
    return 2 * roc_auc - 1
