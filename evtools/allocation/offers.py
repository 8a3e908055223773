"""The values and the spend of several offers, in any of the forms that `allocate` takes, checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evtools.allocation.solver import Offers
from evtools.core.arrays import Mask
from evtools.core.errors import InputError, listing, quoted
from evtools.sample.columns import Column, column_names, find_column, library, refuse_engine
from evtools.sample.numbers import AMOUNT, NOT_NEGATIVE, check_number, check_numbers, is_number
from evtools.sample.rows import check_rows

MOST_OFFERS = 1000


def check_offers(
    values: Any, spend: Any, data: Any, others: list[tuple[Column, Mask | None]], drop_missing: bool
) -> tuple[Offers, Mask | None]:
    """The offers, and the complete rows unless all are. ``others`` are further columns, with their gaps."""
    refuse_engine(values)
    if (
        data is not None
        and isinstance(values, (list, tuple))
        and all(isinstance(each, str) for each in values)
    ):
        values = {name: name for name in values}
    table = _by_name("values", values)
    names = list(table)
    if not 0 < len(names) <= MOST_OFFERS:
        raise InputError(
            f"values needs a column for each of 1 to {MOST_OFFERS:,} offers, but has {len(names):,}."
        )
    gains = [check_numbers(_column("values", name, table[name], data), AMOUNT) for name in names]
    costs = [
        check_number(f"spend of {quoted(name)}", each, NOT_NEGATIVE)
        if is_number(each) or (isinstance(each, str) and data is None) or each is None
        else check_numbers(_column("spend", name, each, data), NOT_NEGATIVE)
        for name, each in zip(names, _spends(spend, names), strict=True)
    ]
    per_row = [each for each in costs if not isinstance(each, float)]
    kept = check_rows([*gains, *per_row, *others], None, None, drop_missing)

    shape = len(names) + 1, len(gains[0][0])
    value, paid = np.zeros(shape), np.zeros(shape if per_row else (shape[0], 1))
    for offer, ((column, _), cost) in enumerate(zip(gains, costs, strict=True)):
        value[offer], paid[offer] = column.values, cost if isinstance(cost, float) else cost[0].values
    if isinstance(kept.rows, np.ndarray):
        incomplete: Mask = ~kept.rows
        value[:, incomplete], paid = 0, np.nan_to_num(paid)
    offers = Offers(names, value, np.broadcast_to(paid, shape), gains[0][0].index, kept.dropped)
    return offers, kept.rows if isinstance(kept.rows, np.ndarray) else None


def _by_name(argument: str, given: Any) -> dict[Any, Any]:
    """A table's columns. Those of a bare array are numbered, and one column alone is one offer."""
    if isinstance(given, Mapping) or (library(given) and len(getattr(given, "shape", ())) == 2):
        names = column_names(given)
        if len(set(names)) < len(names):
            raise InputError(f"{argument} has two columns of one name. Name each offer once.")
        return {name: given[name] for name in names}
    if np.ndim(np.asarray(given, dtype=object) if isinstance(given, (list, tuple)) else given) == 2:
        return dict(enumerate(np.asanyarray(given).T))
    return {getattr(given, "name", None) or "offer": given}


def _column(argument: str, name: Any, values: Any, data: Any) -> Column:
    column = find_column(argument, values, data if isinstance(values, str) else None)
    column.name = str(name)
    return column


def _spends(spend: Any, names: list[Any]) -> list[Any]:
    if is_number(spend) or spend is None or isinstance(spend, str):
        return [spend] * len(names)
    if library(spend) == "pandas" and spend.ndim == 1 and (len(names) > 1 or list(spend.index) == names):
        given = _by_name("spend", spend.to_frame().T)
        given = {name: each.iloc[0] for name, each in given.items()}
    elif isinstance(spend, Mapping) or (library(spend) and len(spend.shape) == 2):
        given = _by_name("spend", spend)
    elif isinstance(spend, (list, tuple)) and len(spend) == len(names) and any(map(is_number, spend)):
        return list(spend)
    else:
        in_order = list(_by_name("spend", spend).values())
        if len(in_order) == 1 and np.shape(in_order[0]) == (len(names),):
            return list(in_order[0])
        if len(in_order) != len(names):
            raise InputError(f"spend needs a number or a column for each of the {len(names)} offers.")
        return in_order
    if set(given) != set(names):
        offers, priced = (listing([quoted(name) for name in each], most=12) for each in (names, list(given)))
        raise InputError(f"The offers are {offers}, but spend has {priced}. Give it for each offer, by name.")
    return [given[name] for name in names]
