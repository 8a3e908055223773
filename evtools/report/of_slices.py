"""Slices in a report, without any that would show a single customer."""

from typing import Any

from evtools import display
from evtools.errors import InputError
from evtools.files.cells import as_text
from evtools.report.page import Section, Table

_MOST, _FEWEST_ROWS = 30, 10


def section_of(slices: Any) -> Section:
    if (
        not {"rows", "share", "incremental_profit", "own_share"} <= set(getattr(slices, "columns", ()))
        or slices.empty
    ):
        raise InputError(
            "slices must be a table from ev.metrics.slices, made with the money; or a list of them."
        )
    large = slices[slices["rows"] >= _FEWEST_ROWS]
    shown = large.iloc[sorted((-large["rows"]).argsort(kind="stable")[:_MOST])]
    heading, hidden = f"By {display.printable(str(slices.index.name))}", len(slices) - len(shown)
    notes = [f"{hidden:,} smaller slices are not shown, so that no customer can be told apart."] * bool(
        hidden
    )
    if shown.empty:
        return Section(heading, f"No slice has {_FEWEST_ROWS} rows.", notes=notes)
    names, gains = (
        [display.printable(as_text(name))[:100] for name in shown.index],
        shown["incremental_profit"].to_numpy(),
    )
    columns = {
        "Slice": [
            f"{name} ({note})" if note else name for name, note in zip(names, shown["note"], strict=True)
        ],
        "Rows": [f"{rows:,}" for rows in shown["rows"]],
        "Positive": list(map(display.percent, shown["prior"])),
        "Share": list(map(display.percent, shown["share"])),
        "Gain": display.amounts(gains.tolist()),
        "Own share": list(map(display.percent, shown["own_share"])),
        "Own gain": display.amounts(shown["own_incremental_profit"].tolist()),
    }
    most, least = (
        f"{names[place]} ({display.money(gains[place])})" for place in (gains.argmax(), gains.argmin())
    )
    sentence = f"At the common cutoff, the gain is largest in {most}, and smallest in {least}."
    notes.append(
        "Gains are in sample, above doing nothing. A slice's own cutoff knows no limit, and flatters a "
        "small slice."
    )
    return Section(heading, sentence, tables=[Table.of(columns)], notes=notes)
