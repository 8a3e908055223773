"""From a checked sample to its ladder."""

from collections.abc import Sequence
from typing import NamedTuple

from evtools.arrays import Floats, Integers, Values
from evtools.ranking.ladder import Ladder, Side
from evtools.ranking.sorting import gather, sort_class
from evtools.ranking.tally import Tally, running_sum
from evtools.sample.checked import Sample


class Rows(NamedTuple):
    """A class's rows, best first, for summing per-row amounts while a curve is built."""

    side: Side
    order: Integers | None
    weight: Floats | None

    def arrange(self, values: Floats) -> Floats:
        """This class's part of a column, best row first."""
        assert self.order is not None
        return gather(values, self.order)

    def tally(self, amount: Values) -> Tally:
        """The running sum of an amount per customer: one number, or one for each arranged row."""
        if isinstance(amount, float):
            return self.side.customers.times(amount)
        return self.side.customers._replace(sums=running_sum(amount, self.weight))


def build_ladder(
    sample: Sample, score: Floats, with_rows: Sequence[bool] = (False, False)
) -> tuple[Ladder, list[Rows]]:
    """Sort a sample by one score. ``with_rows`` says which class has per-row amounts to sum."""
    classes = []
    for member, wanted in zip((sample.positive, ~sample.positive), with_rows, strict=True):
        scores, rows = sort_class(score, member, wanted or sample.weight is not None)
        order = None if rows is None else rows[::-1]
        weight = None if sample.weight is None or order is None else gather(sample.weight, order)
        customers = Tally(1.0, len(scores), None if weight is None else running_sum(weight))
        classes.append((scores, customers, (order, weight) if wanted else (None, None)))

    totals = [customers.total for _, customers, _ in classes]
    population = sum(totals) if sample.population is None else sample.population
    if sample.prior is None:
        scales = [population / sum(totals)] * 2
    else:
        scales = [population * sample.prior / totals[0], population * (1 - sample.prior) / totals[1]]
    both = [
        Rows(Side(scores, customers.times(scale)), *kept)
        for (scores, customers, kept), scale in zip(classes, scales, strict=True)
    ]
    return Ladder(both[0].side, both[1].side, population), both
