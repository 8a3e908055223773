"""What an incentive is worth, from the chance of the outcome with it and without."""

from __future__ import annotations

from typing import Any

import numpy as np

from evtools.core.arrays import ROUNDING, Values, settled
from evtools.sample.columns import PerRow, find_column, require_same_rows
from evtools.sample.numbers import AMOUNT, NOT_NEGATIVE, SHARE, check_complete, check_number, is_number


def incentive_value(
    with_incentive: float | PerRow,
    without: float | PerRow,
    value: float | PerRow,
    cost: float | PerRow = 0,
    *,
    data: Any = None,
) -> Values:
    """(with it - without it) x value - cost, for each customer: a loss on one who would stay anyway.

    Each argument is a number, one value per row, or a column of ``data``. The result can be a score for
    `uplift_curve`, or a column for `allocate`.

    Parameters
    ----------
    with_incentive, without
        The probability of the outcome that you want, such as staying, with the incentive and without it.
    value, cost
        What that outcome is worth, and what the incentive costs.

    Examples
    --------
    >>> incentive_value([0.75, 1.0], [0.25, 1.0], value=100, cost=10).tolist()
    [40.0, -10.0]
    """
    given = {
        "with_incentive": (with_incentive, SHARE),
        "without": (without, SHARE),
        "value": (value, AMOUNT),
        "cost": (cost, NOT_NEGATIVE),
    }
    columns = {
        name: check_complete(find_column(name, each, data), allowed)
        for name, (each, allowed) in given.items()
        if not is_number(each)
    }
    require_same_rows(columns.values())
    return net_of_incentive(
        *(
            columns[name].values if name in columns else check_number(name, *each)
            for name, each in given.items()
        )
    )


def net_of_incentive(with_incentive: Values, without: Values, value: Values, cost: Values) -> Values:
    """The formula alone, on checked numbers."""
    worth: Values = settled(
        (with_incentive - without) * value - cost, ROUNDING * (with_incentive * np.abs(value) + cost)
    )
    return worth
