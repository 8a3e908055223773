"""Tables for a terminal."""

from collections.abc import Sequence

import click

from evtools.core.findings import FigureTable, render_text


def table(corner: str, names: Sequence[str], columns: dict[str, list[str]], gap_after: int = 0) -> str:
    return render_text([FigureTable(corner, names, columns, gap_after)], click.style)
