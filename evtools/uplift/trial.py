"""A trial in the order of a score: a ladder whose two classes are the arms."""

from typing import Any, NamedTuple

import numpy as np

from evtools.core.arrays import ROUNDING, Floats, ratio, settled
from evtools.ranking.ladder import Cuts, Depth, Ladder
from evtools.ranking.tally import Tally
from evtools.uplift.rows import Rows

#: Standard deviations by which a random draw of the arms can miss their shares.
_CHANCE = 4


class Arm(NamedTuple):
    """One arm's rows, best first, and their running sums."""

    rows: Rows
    #: The sum of `Rows.mass`.
    mass: Tally
    #: Sums, weighted by that mass, of the outcome and of the outcome times its value.
    outcome: Tally
    revenue: Tally
    spend: Tally
    #: Over the rows that are compared: the sums of their weights, of the squares of those and, where it
    #: differs, of weight x propensity.
    weight: Tally
    squares: Tally
    propensity: Tally | None

    @property
    def row_revenue(self) -> Floats:
        revenue: Floats = self.rows.outcome * self.rows.value
        return revenue

    def mean(self, rows: Any, of: str) -> Any:
        """The mean outcome or revenue of the best rows; NaN if there are none."""
        return ratio(getattr(self, of).top(rows), self.mass.top(rows))


class Trial(NamedTuple):
    """Every method takes one cut or many, and gives totals for the population."""

    ladder: Ladder
    treated: Arm
    control: Arm
    #: The least and the most that any row's outcome brings in.
    revenues: tuple[float, float]

    @property
    def arms(self) -> tuple[Arm, Arm]:
        return self.treated, self.control

    @property
    def knows_spend(self) -> bool:
        return True

    def spend(self, cuts: Cuts) -> Any:
        return self.treated.spend.top(cuts.positives) + self.control.spend.top(cuts.negatives)

    def means(self, cuts: Cuts, of: str) -> list[Any]:
        """Each arm's `Arm.mean` among those targeted."""
        return [self.treated.mean(cuts.positives, of), self.control.mean(cuts.negatives, of)]

    def gain(self, cuts: Cuts) -> Any:
        """The profit that targeting causes. It is unknown, NaN, where only one arm is targeted."""
        customers = self.ladder.targeted(cuts)
        treated, control = self.means(cuts, "revenue")
        spend = self.spend(cuts)
        gain = caused(customers, treated, control, spend)
        return np.where(customers > 0, settled(gain, self._noise(customers, treated, control, spend)), 0.0)

    def noise(self, cuts: Cuts) -> Any:
        """How far rounding may have moved the gain."""
        treated, control = self.means(cuts, "revenue")
        return self._noise(self.ladder.targeted(cuts), treated, control, self.spend(cuts))

    def _noise(self, customers: Any, treated: Any, control: Any, spend: Any) -> Any:
        # Where outcomes of both signs cancel, the means do not show what was added up.
        size = (
            np.abs(treated) + np.abs(control) + 4 * min(max(self.revenues[1], 0), max(-self.revenues[0], 0))
        )
        return ROUNDING * np.fmax(customers * size + spend, 0)

    def gain_at(self, depth: Depth) -> Any:
        """Between blocks, on the straight line from the last cut that has a gain."""
        gain, customers = depth.read(self.gain), self.ladder.targeted
        from_nobody = self.gain(depth.after) * ratio(depth.read(customers), customers(depth.after))
        return np.where(np.isnan(gain), from_nobody, gain)

    def looks_random(self, cuts: Cuts) -> Any:
        """Whether the arms are split among those targeted as chance could split them."""
        (treated, control), (above, others) = self.arms, cuts[1:]
        got = treated.weight.top(above)
        size, squares = (
            got + control.weight.top(others),
            treated.squares.top(above) + control.squares.top(others),
        )
        if treated.propensity is None or control.propensity is None:
            share = treated.weight.total / (treated.weight.total + control.weight.total)
        else:
            share = np.nan_to_num(ratio(treated.propensity.top(above) + control.propensity.top(others), size))
        everyone = above + others == sum(self.ladder.everyone[1:])
        return everyone | ((got - share * size) ** 2 <= _CHANCE**2 * share * (1 - share) * squares)

    def can_judge(self, cuts: Cuts) -> Any:
        """Whether a cut may be the best: nobody, or both arms in about their shares."""
        both = (self.treated.mass.top(cuts.positives) > 0) & (self.control.mass.top(cuts.negatives) > 0)
        # The first rows below a lone top must not speak for all of it.
        rows = cuts.positives + cuts.negatives
        enough = rows >= min(2 * self.set_aside, sum(self.ladder.everyone[1:]))
        return (both & enough & self.looks_random(cuts)) | (rows == 0)

    @property
    def set_aside(self) -> int:
        """The rows that enter no mean."""
        return sum(
            0 if arm.rows.compared is None else int(np.count_nonzero(~arm.rows.compared)) for arm in self.arms
        )


def caused(customers: Any, treated_mean: Any, control_mean: Any, spend: Any) -> Any:
    return customers * (treated_mean - control_mean) - spend
