"""What a report holds, as plain texts and finished drawings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Table(NamedTuple):
    """The first cell of each row names it."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[str]]) -> "Table":
        return cls(list(columns), list(zip(*columns.values(), strict=True)))


class Chart(NamedTuple):
    """The same chart as SVG, for a wide page and for a phone."""

    wide: str
    narrow: str


class Section(NamedTuple):
    heading: str
    #: What it shows, computed from the data.
    sentence: str
    chart: Chart | None = None
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()


class Stop(NamedTuple):
    """One position of the slider, with all that the page shows for it."""

    share: str
    customers: str
    spend: str
    profit: str
    note: str
    #: The marker's x and y, in the wide chart and in the narrow one.
    places: list[list[float]]


class Model(NamedTuple):
    name: str
    colour: str
    stops: list[Stop]
    #: The place among those of its best cutoff.
    best: int


class Page(NamedTuple):
    headline: str
    #: Whether the headline is a warning.
    doubtful: bool
    decision: list[str]
    tiles: list[tuple[str, str, str]]
    profit: Section
    models: list[Model]
    sections: list[Section]
    facts: list[tuple[str, str]]
