"""Segments as regions over two attributes."""

import itertools
import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from evtools.core import display
from evtools.core.arrays import Floats
from evtools.core.errors import InputError, listing, quoted
from evtools.present.plots import style
from evtools.present.plots.layout import finish
from evtools.segments.attributes import ORDERED, Attribute
from evtools.segments.conditions import Known, value_words
from evtools.segments.thresholds import roundest
from evtools.segments.tree import SegmentTree

_SHADES = LinearSegmentedColormap.from_list("evtools", ["#F7FAFC", style.COLOURS[0]])
_MOST_VALUES = 16


class _Cells(NamedTuple):
    """An axis from 0 to 1, cut into cells, each with a value that stands for it."""

    edges: Floats
    examples: Attribute
    ticks: list[tuple[float, str]]


def plot_regions(tree: SegmentTree, ax: Axes | None, x: Any, y: Any) -> Axes:
    used = tree.attributes
    for name in (name for name in (x, y) if name is not None and name not in used):
        there = listing([quoted(each) for each in used], most=12) or "none"
        raise InputError(f"The tree does not ask about {quoted(name)}. Its attributes are {there}.")
    others = (name for name in used if name not in (x, y))
    names = [name if name is not None else next(others, None) for name in (x, y)]
    if used and (next(iter(used)) not in names or names[0] == names[1]):
        raise InputError(
            "Regions need two attributes, one of them the tree's first. Grow a tree on those two."
        )

    # The nodes at which the tree ends, or first asks about something else.
    regions, pending = [], [0]
    while pending:
        node = tree.nodes[pending.pop()]
        if node.children and tree.nodes[node.children[0]].path[-1].attribute.name in names:
            pending += node.children
        else:
            regions.append(node)
    across, up = (_cells(used.get(name), tree, regions) for name in names)
    grid = np.zeros((len(up.edges) - 1, len(across.edges) - 1), dtype=int)
    for number, node in enumerate(regions):
        inside = [
            np.all(
                [
                    np.ones(len(cells.edges) - 1, dtype=bool),
                    *(
                        each.holds(cells.examples, slice(None))
                        for each in node.path
                        if each.attribute.name == name
                    ),
                ],
                axis=0,
            )
            for name, cells in ((names[1], up), (names[0], across))
        ]
        grid[np.outer(*inside)] = number

    ax, _ = style.add_only(ax, "regions", [], [])
    chances = np.array([tree.chance(node) for node in regions])
    ax.pcolormesh(across.edges, up.edges, chances[grid], cmap=_SHADES, vmin=0, vmax=chances.max())
    _outline(ax, grid, across.edges, up.edges)
    _label(ax, grid, across.edges, up.edges, chances)
    places, texts = [place for place, _ in across.ticks], [text for _, text in across.ticks]
    letters = int(
        min(np.diff(sorted(places)), default=1)
        * ax.bbox.width
        * 72
        / ax.figure.dpi
        / (0.75 * style.font_size(ax))
    )
    upright = any(len(word) > letters for text in texts for word in text.split())
    wrapped = (
        texts if upright else [textwrap.fill(text, max(letters, 1), break_on_hyphens=False) for text in texts]
    )
    ax.set_xticks(places, wrapped, rotation=90 * upright, **style.PLAIN_TEXT)
    ax.set_yticks([place for place, _ in up.ticks], [text for _, text in up.ticks], **style.PLAIN_TEXT)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    labels = ["" if name is None else style.shortened(str(name)) for name in names]
    span = display.span(chances.min(), chances.max())
    title = f"By {' and '.join(filter(None, labels))}, the probability runs from {span}"
    cut = [name in used and len(used[name].texts) > _MOST_VALUES for name in names]
    across_label, up_label = (
        label + f" (the commonest {_MOST_VALUES})" * more for label, more in zip(labels, cut, strict=True)
    )
    finish(ax, title if used else "No split was made", across_label, up_label, [])
    ax.grid(visible=False)
    return ax


def _cells(known: Known | None, tree: SegmentTree, regions: list[Any]) -> _Cells:
    if known is None:
        return _Cells(np.array([0.0, 1.0]), Attribute(None, "number", np.zeros(1), []), [])
    asked = [each for node in regions for each in node.path if each.attribute.name == known.name]
    if known.kind not in ORDERED:
        texts = sorted(
            known.texts[:_MOST_VALUES],
            key=lambda text: ([(text in each.listed) != each.others for each in asked], text),
        )
        names = [style.shortened(text, 20) for text in texts] + ["(missing)"] * known.has_gaps
        edges = np.linspace(0, 1, len(names) + 1)
        ticks = list(zip(((edges[1:] + edges[:-1]) / 2).tolist(), names, strict=True))
        return _Cells(edges, Attribute(known.name, known.kind, np.arange(len(names)), texts), ticks)

    cuts = sorted({end for each in asked for end in (each.low, each.high) if np.isfinite(end)})
    low, high = min(known.span[0], *cuts[:1], np.inf), max(known.span[1], *cuts[-1:], -np.inf)
    margin = 0.08 * (high - low) or 1.0
    low, high = (
        min(low, *(cut - margin for cut in cuts[:1]), np.inf),
        max(high, *(cut + margin for cut in cuts[-1:]), low + margin),
    )
    end = 0.88 if known.has_gaps else 1.0
    places = (np.array([low, *cuts, high]) - low) / (high - low) * end
    ticks = []
    ends = [(np.interp(each, [low, high], [0, end]), each) for each in known.span]
    for place, value in [*zip(places[1:-1], cuts, strict=True), *ends]:
        if all(abs(place - other) > 0.06 for other, _ in ticks):
            step = (high - low) / 200
            shown = value if value in cuts else roundest(value - step, value + step, known.kind)
            ticks.append((float(place), value_words(shown, known.kind)))
    examples = Attribute(known.name, known.kind, np.array([low, *cuts, *[np.nan] * known.has_gaps]), [])
    return _Cells(
        np.append(places, [1.0] * known.has_gaps), examples, ticks + [(0.95, "(missing)")] * known.has_gaps
    )


def _outline(ax: Axes, grid: Any, across: Floats, up: Floats) -> None:
    rows, columns = np.nonzero(grid[:, 1:] != grid[:, :-1])
    ax.vlines(across[columns + 1], up[rows], up[rows + 1], color=style.INK, linewidth=1)
    rows, columns = np.nonzero(grid[1:] != grid[:-1])
    ax.hlines(up[rows + 1], across[columns], across[columns + 1], color=style.INK, linewidth=1)


def _label(ax: Axes, grid: Any, across: Floats, up: Floats, chances: Floats) -> None:
    """Write the probability into each piece of each region, if it fits."""
    size, points = style.font_size(ax), np.array(ax.bbox.size) * 72 / ax.figure.dpi
    for number in np.unique(grid).tolist():
        runs = (_runs((grid == number).any(axis=axis), edges) for axis, edges in ((0, across), (1, up)))
        look: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": size}
        look["color"] = "white" if chances[number] > 0.6 * chances.max() else style.INK
        for (left, right), (bottom, top) in itertools.product(*runs):
            width, height = (right - left) * points[0] / size, (top - bottom) * points[1] / size
            if max(width, height) > 4.5 and min(width, height) > 1.4:
                text = display.percent(chances[number])
                ax.text((left + right) / 2, (bottom + top) / 2, text, rotation=90 * (width < 4.5), **look)


def _runs(inside: Any, edges: Floats) -> list[list[float]]:
    return list(edges[np.flatnonzero(np.diff(inside, prepend=False, append=False))].reshape(-1, 2).tolist())
