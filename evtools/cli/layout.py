"""Tables for a terminal."""

import unicodedata
from collections.abc import Sequence

import click


def table(corner: str, names: Sequence[str], columns: dict[str, list[str]], gap_after: int = 0) -> str:
    """Names to the left and figures to the right, as wide as it takes never to cut one short."""
    rows = [(corner, *columns), *zip(names, *columns.values(), strict=True)]
    first, *widths = (max(map(_width, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([f" {name}{' ' * (first - _width(name))}", *map(str.rjust, figures, widths)]).rstrip()
        for name, *figures in rows
    ]
    if gap_after:
        lines.insert(1 + gap_after, "")
    rule = " " + "-" * (first + sum(widths) + 2 * len(widths))
    return "\n".join(["", click.style(lines[0], bold=True), rule, *lines[1:], ""])


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(each) in "WF") - bool(unicodedata.combining(each)) for each in text
    )
