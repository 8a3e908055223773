"""A column of periods, in calendar order: dates, "2024-03", months, quarters or numbered waves."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evtools.sample.columns import Column
from evtools.sample.groups import Groups, by_value

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip


class Periods(NamedTuple):
    """The rows by period. As in any `Groups`, those without one come last."""

    groups: Groups
    #: Whether their order in time is known. If not, they are in the order of their names.
    in_order: bool


def read_periods(column: Column) -> Periods:
    """Group the rows by period, earliest first.

    >>> read_periods(Column("period", np.array(["Jan 2025", "Nov 2024", "Dec 2024"]))).groups.names
    ['Nov 2024', 'Dec 2024', 'Jan 2025']
    """
    groups = by_value(column)
    names = [name for name in groups.names if name is not None]
    is_ordered_category = getattr(getattr(column.values, "dtype", None), "ordered", False)
    if is_ordered_category:
        return Periods(groups, True)
    keys = _places_in_time(names) if all(isinstance(name, str) for name in names) else names
    try:
        order = None if keys is None else sorted(range(len(names)), key=keys.__getitem__)
    except TypeError:  # numbers among texts
        order = None
    if order is None:
        return Periods(groups, False)
    order += range(len(names), len(groups.names))
    return Periods(Groups(np.argsort(order)[groups.codes], [groups.names[place] for place in order]), True)


def _places_in_time(names: Sequence[str]) -> list[Any] | None:
    """For each text, a key that sorts it in time. None unless all are written alike and leave no doubt."""
    try:
        return [float(name) for name in names]
    except ValueError:
        pass
    parts = [re.findall(r"\d+|[^\W\d_]+", name.lower()) for name in names]
    if len(set(map(len, parts))) > 1:
        return None
    years: list[list[int]] = []
    months: list[list[int]] = []
    others: list[list[int]] = []
    year_first = False
    for field in zip(*parts, strict=True):
        if all(part.isdecimal() for part in field):
            is_year = not years and all(len(part) == 4 for part in field)
            year_first = year_first or (is_year and not others)
            (years if is_year else others).append(list(map(int, field)))
        elif all(map(_month, field)):
            months.append(list(map(_month, field)))
        elif len(set(field)) > 1:
            return None
    if months and not years:
        # Beside a month's name, as in "Mar-24", a number may be the day or the year.
        if not others:
            return _across_new_year(months[0])
        years, others = others[-1:], others[:-1]
    elif not months and not year_first and len(others) > 1:
        if not years:
            return None
        return _by_day_and_month(years[0], others)
    return list(zip(*years, *months, *others, strict=True)) or None


def _month(word: str) -> int:
    """The number of a month, from its English name or the start of it; otherwise 0."""
    return next(
        (number for number, name in enumerate(_MONTHS, 1) if len(word) > 2 and name.startswith(word)), 0
    )


def _across_new_year(months: list[int]) -> list[int]:
    """November, December and January follow one another, whereas a whole year starts in January."""
    starts = [month for month in set(months) if (month - 2) % 12 + 1 not in months]
    first = starts[0] if len(starts) == 1 else 1
    return [(month - first) % 12 for month in months]


def _by_day_and_month(years: list[int], fields: list[list[int]]) -> list[Any] | None:
    """For dates such as 01/03/2024, where they sort alike in every reading that is possible."""
    first, second, *time = fields
    readings = [
        list(zip(years, months, days, *time, strict=True))
        for months, days in ((first, second), (second, first))
        if max(months) <= 12
    ]
    orders = {tuple(sorted(range(len(years)), key=each.__getitem__)) for each in readings}
    return readings[0] if len(orders) == 1 else None
