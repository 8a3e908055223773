"""The charts of attributes: their information gains, and the entropy of one's groups."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from evtools.core import display
from evtools.core.errors import listing
from evtools.present.plots import style
from evtools.present.plots.layout import finish
from evtools.segments.information import disorder

_MOST_BARS, _CHANCE = 20, "#BBBBBB"


def plot_gains(table: pd.DataFrame, ax: Axes | None) -> Axes:
    apart = [style.shortened(str(name), 24) for name in table.index[table["information_gain"].isna()]]
    judged = table.dropna(subset="information_gain")
    shown = judged.head(_MOST_BARS)
    gains, names = (
        shown["information_gain"].to_numpy(),
        [style.shortened(str(name), 30) for name in shown.index],
    )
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

    entries: list[tuple[Artist, str]] = [(Patch(color=_CHANCE), "May be chance (p > 0.05)")] * bool(
        doubtful.any()
    )
    entries += [(Patch(color="none"), f"Left out: {listing(apart, most=3)}")] * bool(apart)
    title = (
        f"{names[0]} says the most about the target"
        if len(gains) and not doubtful[0]
        else "No attribute stands out from chance"
    )
    more = f" (the best {len(shown)} of {len(judged)})" * (len(judged) > len(shown))
    finish(ax, title, f"Information gain, in bits{more}", "", entries)
    ax.tick_params(axis="y", labelsize=style.font_size(ax) - 1 - 2 * (len(gains) > 14))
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
    room = shares * ax.bbox.width * 72 / ax.figure.dpi
    for place in np.flatnonzero(room > 1.3 * size):
        name = style.shortened(str(table.index[int(place)]), 30)
        upright = 0.62 * size * len(name) > room[place]
        ax.text(
            edges[place : place + 2].mean(),
            0.03,
            name,
            rotation=90 * upright,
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
