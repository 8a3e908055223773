"""Metrics as tables: a model's figures beside a baseline's, and a row for each slice."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evtools.core import display
from evtools.core.arrays import Columns
from evtools.core.cells import as_text, numbers_or_text
from evtools.core.findings import FigureTable, Findings, records
from evtools.sample.groups import Groups

if TYPE_CHECKING:
    import pandas as pd


class ModelFigures(NamedTuple):
    """A model's figures by name, beside those of having no model."""

    figures: dict[str, float]
    baseline: dict[str, float]
    baseline_name: str
    #: What a reader should know of the figures.
    notes: list[str]


def side_by_side(cards: Mapping[str, ModelFigures], hidden: Container[str] = ()) -> Findings:
    """A table with a column for each model and one for the baseline that they share, and then their notes."""
    first = next(iter(cards.values()))
    headings = [display.printable(name) for name in cards]
    baseline = first.baseline_name
    while baseline in headings:
        baseline += " (baseline)"
    figures = [*(card.figures for card in cards.values()), first.baseline]
    shown = [key for key in first.figures if key not in hidden]
    columns = {
        name: [display.figure(each[key]) for key in shown]
        for name, each in zip([*headings, baseline], figures, strict=True)
    }
    notes = [
        f"{name}: {note}" if len(cards) > 1 else note
        for name, card in zip(headings, cards.values(), strict=True)
        for note in card.notes
    ]
    table = FigureTable("", shown, columns)
    return [table, *notes, ""] if notes else [table]


def percents(columns: Any, **headings: str) -> dict[str, list[str]]:
    """Some columns of shares in words, each under its heading."""
    return {heading: list(map(display.percent, columns[key].tolist())) for key, heading in headings.items()}


class SliceTable(NamedTuple):
    """The figures of each slice that the column ``by`` makes."""

    by: str
    groups: Groups
    figures: Columns

    @property
    def columns(self) -> Columns:
        """The figures with the slices' names in front; None for the rows without a value."""
        names = [None if name is None else as_text(name) for name in self.groups.names]
        return {"slice": np.array(names, dtype=object), **self.figures}

    def shown(self, cells: Mapping[str, list[str]], footnote: str = "") -> FigureTable:
        """Some of the figures in words, between each slice's rows and its note."""
        columns = {"Rows": [f"{rows:,}" for rows in self.figures["rows"].tolist()], **cells}
        if any(self.figures["note"]):
            columns["Note"] = list(self.figures["note"])
        names = [display.printable(as_text(name)) for name in self.groups.shown]
        return FigureTable(display.printable(self.by), names, columns, footnote=footnote)


def slice_records(tables: Iterable[SliceTable]) -> dict[str, list[dict[str, Any]]]:
    return {each.by: records(each.columns) for each in tables}


def stacked_slices(by_model: Mapping[str, Iterable[SliceTable]]) -> Columns:
    """All slices of all models as one table."""
    return stacked(
        [
            ({"model": name, "by": each.by}, each.columns)
            for name, tables in by_model.items()
            for each in tables
        ]
    )


def stacked(parts: Sequence[tuple[Mapping[str, str], Columns]]) -> Columns:
    """Tables of the same columns under one another, each with some texts in front to tell them apart."""
    tables = [
        {name: np.full(len(next(iter(columns.values()))), text, dtype=object) for name, text in texts.items()}
        | columns
        for texts, columns in parts
    ]
    return {name: numbers_or_text(np.concatenate([each[name] for each in tables])) for name in tables[0]}


def as_frame(columns: Columns, dropped: int, index: tuple[str, Sequence[Any]] | None = None) -> pd.DataFrame:
    """A table that counts the incomplete rows left out, as `read_table` does."""
    import pandas as pd

    rows = None if index is None else pd.Index(index[1], name=index[0], tupleize_cols=False)
    frame = pd.DataFrame(columns, index=rows)
    frame.attrs["dropped"] = dropped
    return frame
