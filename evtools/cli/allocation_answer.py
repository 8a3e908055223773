"""Between the columns of a file and an allocation, both ways."""

from collections.abc import Mapping, Sequence
from typing import Any

import click
import numpy as np

from evtools.allocation.allocation import Allocation
from evtools.cli.layout import table
from evtools.core import display
from evtools.core.arrays import Columns
from evtools.core.findings import records
from evtools.economics.incentive import net_of_incentive
from evtools.sample.columns import find_column
from evtools.sample.numbers import AMOUNT, NOT_NEGATIVE, SHARE, Range, check_number, check_numbers
from evtools.targeting.identifiers import read_identifiers
from evtools.targeting.target_list import kept_columns, list_columns


def offers_in(
    data: Columns, spend: Mapping[str, float | str], terms: Mapping[str, float | str], identifier: str | None
) -> tuple[Columns, Columns]:
    """Each offer's values and spend. A row without its identifier has no values."""

    def amount(argument: str, term: float | str, allowed: Range) -> Any:
        if isinstance(term, float):
            return check_number(argument, term, allowed)
        return check_numbers(find_column(argument, term, data), allowed)[0].values

    paid = {name: amount("spend", term, NOT_NEGATIVE) for name, term in spend.items()}
    values: Columns = {name: data[name] for name in spend}
    if terms:
        without, value = amount("without", terms["without"], SHARE), amount("value", terms["value"], AMOUNT)
        values = {
            name: net_of_incentive(amount("offer", name, SHARE), without, value, paid[name]) for name in spend
        }
    unnamed = None if identifier is None else read_identifiers(find_column("id", identifier, data)).missing
    return (
        values
        if unnamed is None
        else {name: np.where(unnamed, np.nan, each) for name, each in values.items()}
    ), paid


def listed(allocation: Allocation, data: Columns, identifier: str, keep: Sequence[str]) -> Columns:
    """The customers who get an offer, in the file's order."""
    ours = allocation.columns
    rows = np.flatnonzero(ours["profit"])
    kept = kept_columns(keep, data)
    return list_columns(
        [find_column("id", identifier, data)], {name: each[rows] for name, each in ours.items()}, kept, rows
    )


def to_dict(allocation: Allocation) -> dict[str, Any]:
    figures = (
        "rows",
        "dropped",
        "targeted",
        "budget",
        "spend",
        "total_profit",
        "upper_bound",
        "marginal_return",
    )
    return {
        **{name: getattr(allocation, name) for name in figures},
        "offers": dict(zip(allocation.offers, records(allocation.offer_columns()), strict=True)),
        "by_budget": records(allocation.budget_columns()),
    }


def lines(allocation: Allocation) -> list[str]:
    (first, *others), offers = allocation.summary(), allocation.offer_columns()
    columns = {"Customers": [f"{each:,}" for each in offers["customers"]]}
    columns |= {
        key.capitalize(): display.amounts(offers[key].tolist()) for key in ("spend", "profit", "alone")
    }
    shown = table("Offer", list(map(display.printable, allocation.offers)), columns)
    return [
        click.style(first, bold=True),
        *others,
        shown,
        "Alone is what an offer would earn if it were the only one.",
    ]
