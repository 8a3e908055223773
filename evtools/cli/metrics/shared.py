"""What the answers for scores and for amounts have in common: scorecards side by side, and slices."""

from collections.abc import Container, Mapping, Sequence

import numpy as np

from evtools.cli.layout import table
from evtools.core import display
from evtools.core.arrays import Columns
from evtools.core.cells import as_text, numbers_or_text
from evtools.metrics.card import Card
from evtools.sample.groups import Groups


def cards_table(cards: Mapping[str, Card], hidden: Container[str] = ()) -> list[str]:
    """A column for each model, and last the baseline that they share."""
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
        f"{name}: " * (len(cards) > 1) + note
        for name, card in zip(headings, cards.values(), strict=True)
        for note in card.notes
    ]
    return [table("", shown, columns), *notes, *[""] * bool(notes)]


def named(groups: Groups, columns: Columns) -> Columns:
    """A table of slices with their names in it; None for the rows without a value."""
    return {
        "slice": np.array([None if name is None else as_text(name) for name in groups.names], dtype=object),
        **columns,
    }


def slices_table(by: str, groups: Groups, slices: Columns, shown: dict[str, list[str]]) -> str:
    columns = {"Rows": [f"{rows:,}" for rows in slices["rows"].tolist()], **shown}
    if any(slices["note"]):
        columns["Note"] = list(slices["note"])
    return table(display.printable(by), [display.printable(as_text(name)) for name in groups.shown], columns)


def stacked(parts: Sequence[tuple[Mapping[str, str], Columns]]) -> Columns:
    """Tables of the same columns under one another, each with some texts in front to tell them apart."""
    tables = [
        {name: np.full(len(next(iter(columns.values()))), text, dtype=object) for name, text in texts.items()}
        | columns
        for texts, columns in parts
    ]
    return {name: numbers_or_text(np.concatenate([each[name] for each in tables])) for name in tables[0]}
