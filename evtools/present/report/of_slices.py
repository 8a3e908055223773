"""Slices in a report, without any that would show a single customer."""

import math
from typing import Any

from evtools.core import display
from evtools.core.cells import as_text
from evtools.core.errors import InputError
from evtools.present.report.page import Section, Table
from evtools.profit.cutoff import Cutoff

_MOST_SHOWN, _FEWEST_ROWS = 30, 10
#: A column with more values than this may well name customers.
_MOST_VALUES = 100


def section_of(slices: Any, best: Cutoff) -> Section:
    _check(slices, best)
    heading = f"By {display.printable(str(slices.index.name))}"
    large = slices[slices["rows"] >= _FEWEST_ROWS]
    if large.empty or len(slices) > _MOST_VALUES:
        return Section(
            heading, f"Its {len(slices):,} slices are too many or too small to show without naming customers."
        )
    shown = large.iloc[sorted((-large["rows"]).argsort(kind="stable")[:_MOST_SHOWN])]
    names = [_name(name, slices.attrs.get("ranges")) for name in shown.index]
    gains, own = shown["incremental_profit"].to_numpy(), shown["own_incremental_profit"].to_numpy()
    amounts = display.amounts([*gains, *own])
    columns = {
        "Slice": [
            f"{name} ({note})" if note else name for name, note in zip(names, shown["note"], strict=True)
        ],
        "Rows": [f"{rows:,}" for rows in shown["rows"]],
        "Positive": list(map(display.percent, shown["prior"])),
        "Share": list(map(display.percent, shown["share"])),
        "Gain": amounts[: len(gains)],
        "Own share": list(map(display.percent, shown["own_share"])),
        "Own gain": amounts[len(gains) :],
    }
    most, least = (f"{names[place]} ({amounts[place]})" for place in (gains.argmax(), gains.argmin()))
    sentence = f"At the common cutoff, of the slices shown, {most} gains the most and {least} the least."
    if gains.min() == gains.max():
        sentence = f"At the common cutoff, each slice shown gains {amounts[0]}."
    notes = [
        "Gains are in sample, above doing nothing. A slice's own cutoff knows no limit, and flatters a "
        "small slice."
    ]
    notes += [f"Only the largest {len(shown)} of {len(slices)} slices are shown."] * (
        len(shown) < len(slices)
    )
    return Section(heading, sentence, tables=[Table.of(columns)], notes=notes)


def _check(slices: Any, best: Cutoff) -> None:
    if not {"rows", "share", "incremental_profit", "own_share"} <= set(getattr(slices, "columns", ())):
        raise InputError(
            "slices must be a table from ev.metrics.slices, made with the money; or a list of them."
        )
    gains, targeted = slices["incremental_profit"], slices["share"] @ slices["customers"]
    same_gain = math.isclose(gains.sum(), best.incremental_profit, abs_tol=1e-9 * gains.abs().sum())
    if not (same_gain and math.isclose(targeted, best.targeted, rel_tol=1e-9)):
        raise InputError(
            "The slices do not add up to the report's decision. Make them from the same rows, score and "
            "money, with threshold= the best cutoff within the limits."
        )


def _name(name: object, ranges: int | None) -> str:
    """The ends of a range are some customers' own values, so they are rounded."""
    text = display.printable(as_text(name))[:100]
    if ranges is None or text.startswith("("):
        return text
    ends = text.split(" to ")
    rounded = [display.exact(float(f"{float(end):.3g}")) for end in ends]
    return " to ".join(rounded if len(set(rounded)) > 1 else ends)
