"""The charts of segmentation: attributes by information gain, a tree, and its regions."""

from __future__ import annotations

import itertools
import textwrap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch

from evtools.core import display
from evtools.core.arrays import Floats, Mask
from evtools.core.errors import InputError, listing, quoted
from evtools.present.plots import style
from evtools.present.plots.layout import finish
from evtools.segments.attributes import ORDERED, Attribute
from evtools.segments.conditions import KnownAttribute, simplified, value_words
from evtools.segments.growing import TreeNode, roundest
from evtools.segments.information import disorder
from evtools.segments.tree import SegmentTree

_MOST_BARS, _CHANCE = 20, "#BBBBBB"

MOST_DRAWN = 64
#: The part of the width that the branches take; the rest is for the bars.
_BRANCHES = 0.74

_SHADES = LinearSegmentedColormap.from_list("evtools", ["#F7FAFC", style.COLOURS[0]])
_MOST_VALUES = 16


def _size_in_points(ax: Axes) -> Floats:
    return np.asarray(np.array(ax.bbox.size) * 72 / ax.figure.dpi)


def plot_information_gains(table: pd.DataFrame, ax: Axes | None) -> Axes:
    apart = [style.shortened(str(name), 24) for name in table.index[table["information_gain"].isna()]]
    judged = table.dropna(subset="information_gain")
    shown = judged.head(_MOST_BARS)
    gains = shown["information_gain"].to_numpy()
    names = [style.shortened(str(name), 30) for name in shown.index]
    ax, _ = style.add_only(ax, "information gains", [], [])
    doubtful = shown["p_value"].to_numpy() > 0.05
    bars = ax.barh(
        range(len(gains)), gains, 0.7, color=np.where(doubtful, _CHANCE, style.COLOURS[0]).tolist(), zorder=2
    )
    ax.bar_label(
        bars, list(map(display.figure, gains)), padding=4, color=style.INK, fontsize=style.font_size(ax) - 2
    )
    ax.set_yticks(range(len(gains)), names, **style.PLAIN_TEXT)
    ax.set(ylim=(max(len(gains), 1) - 0.4, -0.6), xlim=(0, 1.15 * gains.max(initial=0) or 1))

    entries: list[tuple[Artist, str]] = []
    if doubtful.any():
        entries.append((Patch(color=_CHANCE), "May be chance (p > 0.05)"))
    if apart:
        entries.append((Patch(color="none"), f"Left out: {listing(apart, most=3)}"))
    title = "No attribute stands out from chance"
    if len(gains) and not doubtful[0]:
        title = f"{names[0]} says the most about the target"
    more = f" (the best {len(shown)} of {len(judged)})" if len(judged) > len(shown) else ""
    finish(ax, title, f"Information gain, in bits{more}", "", entries)
    ax.tick_params(axis="y", labelsize=style.font_size(ax) - (3 if len(gains) > 14 else 1))
    ax.grid(visible=False, axis="y")
    return ax


def plot_groups(table: pd.DataFrame, ax: Axes | None) -> Axes:
    table = table.sort_values("entropy", kind="stable")
    shares, heights = table["share"].to_numpy() / table["share"].sum(), table["entropy"].to_numpy()
    classes = table[["positives", "negatives"]].sum().to_numpy()
    before, edges = float(disorder(*classes) / classes.sum()), np.append(0, shares.cumsum())
    ax, line = style.add_only(ax, "entropy", [0, 1], [before] * 2)
    line.set(color=style.INK, linestyle="--", linewidth=1.3)
    area = ax.stairs(heights, edges, fill=True, color="#9CC9E5", zorder=2)
    ax.set(xlim=(0, 1), ylim=(0, 1.05))
    size = style.font_size(ax) - 1
    room = shares * _size_in_points(ax)[0]
    for place in np.flatnonzero(room > 1.3 * size):
        name = style.shortened(str(table.index[int(place)]), 30)
        upright = 0.62 * size * len(name) > room[place]
        ax.text(
            edges[place : place + 2].mean(),
            0.03,
            name,
            rotation=90 if upright else 0,
            ha="center",
            va="bottom",
            color=style.INK,
            fontsize=size,
            **style.PLAIN_TEXT,
        )
    if len(shares) <= 100:
        ax.vlines(edges[1:-1], 0, 1.05, color=_CHANCE, linewidth=0.8, zorder=2.5)
    style.percent_axis(ax.xaxis)

    left = float(shares @ heights)
    entries: list[tuple[Artist, str]] = [
        (line, f"Before the split: {before:.3f} bits"),
        (area, f"After it: {left:.3f} bits"),
    ]
    removed = display.percent(max(0.0, 1 - left / before)) if before else "none"
    finish(
        ax,
        f"{style.shortened(str(table.index.name))} removes {removed} of the entropy",
        "Share of customers",
        "Entropy, in bits",
        entries,
    )
    ax.grid(visible=False, axis="x")
    return ax


def plot_tree(tree: SegmentTree, ax: Axes | None) -> Axes:
    nodes, rules = tree.nodes, tree.rules()
    if len(rules) > MOST_DRAWN:
        raise InputError(
            f"A picture has room for {MOST_DRAWN} segments, not {len(rules):,}. Grow a smaller tree."
        )
    ax, _ = style.add_only(ax, "a tree", [], [])
    depth = max(len(node.path) for node in nodes) or 1
    if style.is_slide(ax):
        ax.get_figure(root=True).set_size_inches(max(9.6, 2.5 * depth), max(5.4, 1 + 0.5 * len(rules)))  # type: ignore[union-attr]
    points = _size_in_points(ax)
    size, step = min(style.font_size(ax) - 2, 0.36 * points[1] / len(rules)), _BRANCHES / depth
    top, rows = float(rules["probability"].max()), iter(range(len(rules)))

    def draw(place: int) -> float:
        """Draw a node and what hangs on it, and return its height."""
        node = nodes[place]
        start, end = step * max(len(node.path) - 1, 0), step * len(node.path) if node.children else _BRANCHES
        if node.children:
            heights = [
                draw(child) for child in sorted(node.children, key=lambda child: -tree.chance(nodes[child]))
            ]
            height = sum(heights) / 2
            style.guide(ax, [end] * 2, heights, "-")
        else:
            height, rule = next(rows), rules.iloc[tree.leaves.index(place)]
            width = 0.1 * rule["probability"] / top
            ax.barh(height, width, 0.5, _BRANCHES, color=style.COLOURS[0], zorder=3)
            figures = f"{display.percent(rule['probability'])} of {display.count(rule['size'])}"
            ax.text(_BRANCHES + 0.11, height, figures, va="center", color=style.INK, fontsize=size)
        style.guide(ax, [start, end], [height] * 2, "-")
        if node.path:
            letters = max(8, int((end - start) * points[0] / (0.56 * size)))
            asked = node.path[-1]
            if asked.attribute.texts:  # without the values that went another way further up
                (asked,) = simplified(each for each in node.path if each.attribute is asked.attribute)
            words = textwrap.fill(asked.words(), letters, max_lines=2, placeholder=" …")
            ax.annotate(
                words,
                (start, height),
                (4, 2),
                textcoords="offset points",
                va="bottom",
                color=style.INK,
                fontsize=size,
                linespacing=1,
                **style.PLAIN_TEXT,
            )
        return height

    draw(0)
    ax.set(xlim=(-0.005, 1), ylim=(len(rules) - 0.5, -1), xticks=[], yticks=[])
    span = display.span(float(rules["probability"].min()), top)
    title = (
        f"{len(rules)} segments, whose probabilities run from {span}"
        if len(rules) > 1
        else "No split was made"
    )
    finish(ax, title, "Each segment's probability, and its customers", "", [])
    ax.spines[:].set_visible(False)
    return ax


class _RegionAxis(NamedTuple):
    """An axis from 0 to 1, cut into cells, each with a value that stands for it."""

    edges: Floats
    examples: Attribute
    ticks: list[tuple[float, str]]

    def cells_of(self, node: TreeNode) -> Mask:
        """The cells that meet all of a node's conditions on this attribute."""
        inside = np.ones(len(self.edges) - 1, dtype=bool)
        for each in node.path:
            if each.attribute.name == self.examples.name:
                inside &= each.holds(self.examples, slice(None))
        return inside


def plot_regions(tree: SegmentTree, ax: Axes | None, x: Any, y: Any) -> Axes:
    used = tree.attributes
    if unknown := [name for name in (x, y) if name is not None and name not in used]:
        there = listing([quoted(each) for each in used], most=12) or "none"
        raise InputError(f"The tree does not ask about {quoted(unknown[0])}. Its attributes are {there}.")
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
    across, up = (_region_axis(used.get(name), regions) for name in names)
    grid = np.zeros((len(up.edges) - 1, len(across.edges) - 1), dtype=int)
    for number, node in enumerate(regions):
        grid[np.outer(up.cells_of(node), across.cells_of(node))] = number

    ax, _ = style.add_only(ax, "regions", [], [])
    chances = np.array([tree.chance(node) for node in regions])
    ax.pcolormesh(across.edges, up.edges, chances[grid], cmap=_SHADES, vmin=0, vmax=chances.max())
    _outline(ax, grid, across.edges, up.edges)
    _label(ax, grid, across.edges, up.edges, chances)
    places, texts = [place for place, _ in across.ticks], [text for _, text in across.ticks]
    room = min(np.diff(sorted(places)), default=1) * _size_in_points(ax)[0]
    letters = int(room / (0.75 * style.font_size(ax)))
    upright = any(len(word) > letters for text in texts for word in text.split())
    wrapped = (
        texts if upright else [textwrap.fill(text, max(letters, 1), break_on_hyphens=False) for text in texts]
    )
    ax.set_xticks(places, wrapped, rotation=90 if upright else 0, **style.PLAIN_TEXT)
    ax.set_yticks([place for place, _ in up.ticks], [text for _, text in up.ticks], **style.PLAIN_TEXT)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    labels = ["" if name is None else style.shortened(str(name)) for name in names]
    span = display.span(chances.min(), chances.max())
    title = f"By {' and '.join(filter(None, labels))}, the probability runs from {span}"
    cut = [name in used and len(used[name].texts) > _MOST_VALUES for name in names]
    across_label, up_label = (
        f"{label} (the commonest {_MOST_VALUES})" if more else label
        for label, more in zip(labels, cut, strict=True)
    )
    finish(ax, title if used else "No split was made", across_label, up_label, [])
    ax.grid(visible=False)
    return ax


def _region_axis(known: KnownAttribute | None, regions: list[TreeNode]) -> _RegionAxis:
    if known is None:
        return _RegionAxis(np.array([0.0, 1.0]), Attribute(None, "number", np.zeros(1), []), [])
    asked = [each for node in regions for each in node.path if each.attribute.name == known.name]
    if known.kind not in ORDERED:
        texts = sorted(
            known.texts[:_MOST_VALUES],
            key=lambda text: ([(text in each.listed) != each.others for each in asked], text),
        )
        names = [style.shortened(text, 20) for text in texts]
        if known.has_gaps:
            names.append("(missing)")
        edges = np.linspace(0, 1, len(names) + 1)
        ticks = list(zip(((edges[1:] + edges[:-1]) / 2).tolist(), names, strict=True))
        return _RegionAxis(edges, Attribute(known.name, known.kind, np.arange(len(names)), texts), ticks)

    cuts = sorted({end for each in asked for end in (each.low, each.high) if np.isfinite(end)})
    low, high = min([known.span[0], *cuts]), max([known.span[1], *cuts])
    margin = 0.08 * (high - low) or 1.0
    high = max(high, low + margin)
    if cuts:
        low, high = min(low, cuts[0] - margin), max(high, cuts[-1] + margin)
    end = 0.88 if known.has_gaps else 1.0
    places = (np.array([low, *cuts, high]) - low) / (high - low) * end
    ticks = []
    ends = [(np.interp(each, [low, high], [0, end]), each) for each in known.span]
    for place, value in [*zip(places[1:-1], cuts, strict=True), *ends]:
        if all(abs(place - other) > 0.06 for other, _ in ticks):
            step = (high - low) / 200
            shown = value if value in cuts else roundest(value - step, value + step, known.kind)
            ticks.append((float(place), value_words(shown, known.kind)))
    examples = np.array([low, *cuts])
    if known.has_gaps:
        places, examples = np.append(places, 1.0), np.append(examples, np.nan)
        ticks.append((0.95, "(missing)"))
    return _RegionAxis(places, Attribute(known.name, known.kind, examples, []), ticks)


def _outline(ax: Axes, grid: Any, across: Floats, up: Floats) -> None:
    rows, columns = np.nonzero(grid[:, 1:] != grid[:, :-1])
    ax.vlines(across[columns + 1], up[rows], up[rows + 1], color=style.INK, linewidth=1)
    rows, columns = np.nonzero(grid[1:] != grid[:-1])
    ax.hlines(up[rows + 1], across[columns], across[columns + 1], color=style.INK, linewidth=1)


def _label(ax: Axes, grid: Any, across: Floats, up: Floats, chances: Floats) -> None:
    """Write the probability into each piece of each region, if it fits."""
    size, points = style.font_size(ax), _size_in_points(ax)
    for number in np.unique(grid).tolist():
        runs = (_runs((grid == number).any(axis=axis), edges) for axis, edges in ((0, across), (1, up)))
        look: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": size}
        look["color"] = "white" if chances[number] > 0.6 * chances.max() else style.INK
        for (left, right), (bottom, top) in itertools.product(*runs):
            width, height = (right - left) * points[0] / size, (top - bottom) * points[1] / size
            if max(width, height) > 4.5 and min(width, height) > 1.4:
                text = display.percent(chances[number])
                ax.text(
                    (left + right) / 2, (bottom + top) / 2, text, rotation=90 if width < 4.5 else 0, **look
                )


def _runs(inside: Any, edges: Floats) -> list[list[float]]:
    return list(edges[np.flatnonzero(np.diff(inside, prepend=False, append=False))].reshape(-1, 2).tolist())
