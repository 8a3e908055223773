"""Each segment's size, rate and worth."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from evtools.core.arrays import ROUNDING, Columns, Floats, Integers, ratio, settled
from evtools.core.errors import InputError
from evtools.economics.cost_benefit import CostBenefit, require_cost_benefit
from evtools.economics.formulas import expected_gain
from evtools.metrics.tables import as_frame
from evtools.sample.checked import Origin, SampleSpec, check_sample, class_scales
from evtools.sample.columns import Column, PerRow


class Tallies(NamedTuple):
    """A row for each segment, and a column for its positives and its negatives."""

    counts: Floats
    #: What targeting them earns above leaving them alone.
    gains: Floats | None
    dropped: int

    @classmethod
    def of_counts(cls, counts: Floats, money: CostBenefit | None, dropped: int) -> Self:
        if money is None:
            return cls(counts, None, dropped)
        if require_cost_benefit(money).per_row:
            raise InputError("The tree keeps no rows, so amounts that differ by row need them as data=.")
        return cls(
            counts, counts * [expected_gain(chance, *money.payoffs({})) for chance in (1.0, 0.0)], dropped
        )


def tally(
    segments: Integers,
    size: int,
    origin: Origin,
    money: CostBenefit | None,
    data: Any,
    target: PerRow | None,
    weight: PerRow | None,
    drop_missing: bool,
) -> Tallies:
    target = origin.label if target is None else target
    if target is None:
        raise InputError("The tree's target had no column's name. Give the outcomes of data as target=.")
    weight = origin.weight if weight is None else weight
    sample = check_sample(
        SampleSpec(target, data, origin.positive, weight, drop_missing=drop_missing),
        amounts=None if money is None else require_cost_benefit(money).columns(data),
        beside=[Column("data", segments)],
    )
    cells = 2 * (segments if sample.kept is None else segments[sample.kept]) + ~sample.positive

    def sums(values: Any) -> Floats:
        terms = np.broadcast_to(values, len(cells)) * (1.0 if sample.weight is None else sample.weight)
        return np.bincount(cells, terms, 2 * size).reshape(-1, 2).astype(float)

    gains = (
        None
        if money is None
        else sums(expected_gain(sample.positive.astype(float), *money.payoffs(sample.amounts)))
    )
    return Tallies(sums(1.0), gains, sample.origin.dropped)


def rule_table(
    rules: list[str], chances: Floats, tallies: Tallies, prior: float | None, population: float
) -> pd.DataFrame:
    totals = tallies.counts.sum(axis=0)
    scales = np.array(class_scales(totals.tolist(), prior, population))
    counts = tallies.counts * scales
    sizes = counts.sum(axis=1)
    rates = ratio(counts[:, 0], sizes)
    columns: Columns = {"rule": rules, "size": sizes, "share": sizes / population, "rate": rates}
    columns |= {"lift": rates / (counts[:, 0].sum() / population), "probability": chances}
    if tallies.gains is not None:
        # Where a segment has no row of a class, that class is worth what it is worth overall.
        each = np.where(
            tallies.counts > 0, ratio(tallies.gains, tallies.counts), tallies.gains.sum(axis=0) / totals
        )
        expected, made = each * np.column_stack([chances, 1 - chances]), tallies.gains * scales
        value, profit = (
            settled(terms.sum(axis=1), ROUNDING * np.abs(terms).sum(axis=1)) for terms in (expected, made)
        )
        columns |= {"value": value, "target": value > 0, "profit": profit}
    return as_frame(columns, tallies.dropped, ("segment", range(1, len(rules) + 1)))
