"""Charts as inline SVG, whose text stays text."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from evtools.core.arrays import Floats
from evtools.present.plots.style import default_settings, slide

#: In inches, which are 72 of an SVG's units.
_SIZES = {"wide": (9.6, 5.4), "narrow": (4.4, 5.8)}
_STRIPS = 400
_MARKER = '<circle class="marker" r="9" cx="-99" cy="-99" fill="none" stroke-width="3"/>'

#: From shares and profits to their places in the two drawings.
Locate = Callable[[Floats, Floats], list[list[list[float]]]]


class Chart(NamedTuple):
    """The same chart as SVG, for a wide page and for a phone."""

    wide: str
    narrow: str


def draw(name: str, plot: Callable[[Axes], Any]) -> Chart:
    return draw_and_locate(name, plot, marker="")[0]


def draw_and_locate(name: str, plot: Callable[[Axes], Any], marker: str = _MARKER) -> tuple[Chart, Locate]:
    drawn = [_svg(f"{name} {form}", size, plot, marker) for form, size in _SIZES.items()]

    def locate(x: Floats, y: Floats) -> list[list[list[float]]]:
        places = []
        for _, ax in drawn:
            # What lies outside the view stays on its edge.
            points = ax.transData.transform(np.column_stack([x, y])).clip(ax.bbox.min, ax.bbox.max)
            places.append(np.column_stack([points[:, 0], ax.figure.bbox.height - points[:, 1]]))
        # An unknown profit has no place, so its marker goes off the drawing.
        return list(np.nan_to_num(np.stack(places, axis=1), nan=-99).round(1).tolist())

    return Chart(*(svg for svg, _ in drawn)), locate


def _svg(salt: str, size: tuple[float, float], plot: Callable[[Axes], Any], marker: str) -> tuple[str, Axes]:
    # The salt keeps the identifiers of clip paths apart from other charts', and the same from run to run.
    with default_settings({"svg.fonttype": "none", "svg.hashsalt": salt}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the browser draws the letters
        ax, text = slide(figsize=size, dpi=72), io.StringIO()
        plot(ax)
        _thin(ax)
        figure = ax.get_figure(root=True)
        assert figure is not None
        if (legend := ax.get_legend()) is not None:  # a long one must not take the chart's room
            figure.set_figheight(size[1] + max(0, legend.get_window_extent().height / 72 - 0.9))
        figure.savefig(
            text, format="svg", dpi=72, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    body = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().partition("<svg")[2].partition(">")[2])
    box = f"0 0 {figure.bbox.width:g} {figure.bbox.height:g}"
    return f'<svg viewBox="{box}" aria-hidden="true">{body.rpartition("</svg>")[0]}{marker}</svg>', ax


def _thin(ax: Axes) -> None:
    """Keep a line's highest and lowest point in each strip of the view, which bounds the file's size."""
    left, right = ax.get_xlim()
    for line in ax.lines:
        x, y = np.asarray(line.get_xydata()).T
        if len(x) > 2 * _STRIPS:
            strips = np.clip((x - left) / (right - left) * _STRIPS, -1, _STRIPS + 1).astype(int)
            order = np.lexsort((y, strips))
            firsts = np.flatnonzero(np.diff(strips[order], prepend=-2))
            kept = np.union1d(order[np.append(firsts, firsts - 1)], [0, len(x) - 1])
            line.set_data(x[kept], y[kept])
    for band in ax.collections:
        if isinstance(band, PolyCollection):
            edges = [np.asarray(path.vertices) for path in band.get_paths()]
            step = sum(map(len, edges)) // (10 * _STRIPS) + 1
            band.set_verts([edge[::step] for edge in edges])
