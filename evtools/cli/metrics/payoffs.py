"""A table of payoffs from a file."""

from pathlib import Path
from typing import TYPE_CHECKING

from evtools.cli.reading import reading
from evtools.core.errors import InputError
from evtools.multiclass.labelled import match, places_of
from evtools.multiclass.payoff_table import PayoffTable
from evtools.sample.columns import where

if TYPE_CHECKING:
    from evtools.files.grid import Kind


def read_payoffs(path: Path, decimal: str | None) -> PayoffTable:
    """The decimal mark was stated for the other file, so it is used only if this one needs it."""
    try:
        return _read(path, None)
    except InputError:
        if decimal is None:
            raise
        return _read(path, decimal)


def _read(path: Path, decimal: str | None) -> PayoffTable:
    with reading(path, ["action"], None, None, decimal) as file:
        first = file.find("payoffs", "action") if file.names[0] else 0
        outcomes = {place: name for place, name in enumerate(file.names) if name and place != first}
        kinds: dict[int, Kind] = {first: "text"}
        kinds |= dict.fromkeys(outcomes, "number")
        cells, incomplete = file.read(kinds, kinds, drop_missing=True)
        if incomplete is not None:
            raise InputError(
                f"A value is missing in {where(incomplete)}. Give each action a profit for each outcome."
            )
    actions, names = cells[first].tolist(), list(outcomes.values())
    for labels in (actions, names):
        places_of(file.title, labels)
    if not file.names[0] and None not in match(actions, names):
        raise InputError(
            f"{file.title} fits both ways round. If its rows are actions, head the first column 'action'."
        )
    return PayoffTable(
        {
            action: {name: cells[place][row] for place, name in outcomes.items()}
            for row, action in enumerate(actions)
        }
    )
