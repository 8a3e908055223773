"""Numbers that are found by their labels, never by their places."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evtools.core.arrays import Floats, Integers
from evtools.core.cells import as_text
from evtools.core.errors import InputError, listing, quoted, say
from evtools.sample.columns import library
from evtools.sample.groups import MOST_CLASSES
from evtools.sample.labels import meaning_of
from evtools.sample.numbers import SHARE, Range, check_number

if TYPE_CHECKING:
    import pandas as pd


class LabelledTable(NamedTuple):
    """A table with a name for each row and each column."""

    values: Floats
    rows: tuple[Any, ...]
    columns: tuple[Any, ...]

    @property
    def turned(self) -> LabelledTable:
        return LabelledTable(self.values.T, self.columns, self.rows)

    def pick(self, rows: Integers, columns: Integers) -> LabelledTable:
        names = tuple(self.rows[row] for row in rows), tuple(self.columns[column] for column in columns)
        return LabelledTable(self.values[np.ix_(rows, columns)], *names)

    def to_frame(self, rows: str) -> pd.DataFrame:
        import pandas as pd

        index, columns = pd.Index(self.rows, name=rows), pd.Index(self.columns, name="outcome")
        return pd.DataFrame(self.values, index=index, columns=columns, copy=True)

    def to_dict(self) -> dict[str, dict[str, float]]:
        names = list(map(str, self.columns))
        return {
            str(row): dict(zip(names, values, strict=True))
            for row, values in zip(self.rows, self.values.tolist(), strict=True)
        }


def names_of(labels: Iterable[object]) -> str:
    return listing([quoted(label) for label in labels], most=12)


def places_of(what: str, labels: Iterable[Any]) -> dict[Hashable, int]:
    """Each label's place, by what it means."""
    places: dict[Hashable, int] = {}
    for place, label in enumerate(labels):
        if not isinstance(label, Hashable) or isinstance(label, tuple) or not as_text(label):
            raise InputError(f"{what} has an entry named {quoted(label)}. A label is a text or a number.")
        if places.setdefault(meaning_of(label), place) != place:
            raise InputError(f"{what} has {quoted(label)} twice. Case and spacing do not tell labels apart.")
    if len(places) > MOST_CLASSES:
        raise InputError(f"{what} has {len(places):,} labels, and the limit is {MOST_CLASSES:,}.")
    return places


def look_up(what: str, labels: Sequence[Any], wanted: Iterable[Any]) -> list[int]:
    """The places among some labels of others, which must all be there."""
    places = places_of(what, labels)
    for label in wanted:
        if meaning_of(label) not in places:
            raise InputError(f"{what} has {names_of(labels)}, but lacks {quoted(label)}.")
    return [places[meaning_of(label)] for label in wanted]


def match(labels: Sequence[Any], others: Sequence[Any]) -> list[int | None]:
    """Each label's place among others, if it has one. Failing its spelling, 1 finds 01 and 0.5 finds 0.50."""

    def number(label: Any) -> float:
        text = as_text(label).replace(",", ".")
        return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else math.nan

    by_meaning, by_number = places_of("The table", others), defaultdict(list)
    for place, other in enumerate(others):
        by_number[number(other)].append(place)
    alike = ([] if math.isnan(each) else by_number[each] for each in map(number, labels))
    return [
        by_meaning.get(meaning_of(label), same[0] if len(same) == 1 else None)
        for label, same in zip(labels, alike, strict=True)
    ]


def refuse_margins(table: LabelledTable) -> None:
    for each in (table, table.turned):
        named = meaning_of(each.rows[-1]) in ("all", "total", "grandtotal", "sum")
        if named and np.allclose(each.values[-1], each.values[:-1].sum(axis=0), atol=0):
            raise InputError(f"{quoted(each.rows[-1])} is the sum of the other counts. Leave the totals out.")


def pairs_of(what: str, given: Any) -> tuple[list[Any], list[Any]]:
    """The names and the values of a dict or a pandas Series."""
    if not (isinstance(given, Mapping) or (library(given) == "pandas" and given.ndim == 1)) or not len(given):
        raise InputError(
            f"{what} must give a value for each label by name, as in a dict, not {quoted(given)}."
        )
    names, values = zip(*given.items(), strict=True)
    return [name.item() if isinstance(name, np.generic) else name for name in names], list(values)


def check_table(argument: str, given: Any, allowed: Range) -> LabelledTable:
    """A dict of rows, each a dict of columns, or a pandas DataFrame. Every cell must be there."""
    if library(given) and hasattr(given, "to_pandas"):
        given = given.to_pandas()
    if library(given) == "pandas" and given.ndim == 2 and given.size:
        given = given.set_index("action") if "action" in given.columns else given
        rows, cells = given.index.tolist(), [row for _, row in given.iterrows()]
    elif isinstance(given, Mapping) and given:
        rows, cells = pairs_of(argument, given)
    else:
        raise InputError(
            f"{argument} must be a dict of dicts or a pandas DataFrame, with a name for each row and column: "
            f"the layout of a bare array cannot be known."
        )
    places_of(argument, rows)
    lines = [pairs_of(f"{argument}[{quoted(row)}]", each) for row, each in zip(rows, cells, strict=True)]
    columns = max((names for names, _ in lines), key=len)
    values = np.empty((len(rows), len(columns)))
    for line, row, (names, numbers) in zip(values, rows, lines, strict=True):
        what = f"{argument}[{quoted(row)}]"
        places = look_up(what, names, columns)
        line[:] = [
            check_number(f"{what}[{quoted(names[place])}]", numbers[place], allowed) for place in places
        ]
    return LabelledTable(values, tuple(rows), tuple(columns))


def check_priors(given: Any, outcomes: Sequence[Any], present: Any) -> Floats:
    """The share of each outcome. One that is not ``present`` in the sample can have none."""
    what = say().argument("prior")
    names, values = pairs_of(what, given)
    shares = np.array([check_number("prior", value, SHARE) for value in values])
    if abs(shares.sum() - 1) > 0.0005 * len(shares):
        raise InputError(f"{what} must add up to 1, but adds up to {shares.sum():g}.")
    places = look_up(
        what, names, [outcome for outcome, there in zip(outcomes, present, strict=True) if there]
    )
    if strays := set(np.flatnonzero(shares).tolist()) - set(places):
        raise InputError(
            f"{what} gives a share to {quoted(names[min(strays)])}, but no row has that outcome."
        )
    priors = np.zeros(len(outcomes))
    priors[present] = shares[places] / shares.sum()
    return priors
