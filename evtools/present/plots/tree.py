"""A tree from left to right, with a row for each segment."""

import textwrap

import numpy as np
from matplotlib.axes import Axes

from evtools.core import display
from evtools.core.errors import InputError
from evtools.present.plots import style
from evtools.present.plots.layout import finish
from evtools.segments.conditions import simplified
from evtools.segments.tree import SegmentTree

MOST_DRAWN = 64
#: The part of the width that the branches take; the rest is for the bars.
_BRANCHES = 0.74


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
    points = np.array(ax.bbox.size) * 72 / ax.figure.dpi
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
