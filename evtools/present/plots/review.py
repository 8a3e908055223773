"""The charts of a review: the waterfall, the periods, and the scores beside the holdout's."""

from __future__ import annotations

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from evtools.core.errors import InputError
from evtools.present.plots import style
from evtools.present.plots.layout import finish
from evtools.targeting.profile import ScoreShift

_PALE = "#BBBBBB"


def plot_scores(shift: ScoreShift | None, ax: Axes | None) -> Axes:
    if shift is None:
        raise InputError(
            "This chart needs all the customers' scores, and a policy that keeps a summary of its holdout's. "
            "Policies from before evtools 0.5 keep none."
        )
    before, places = shift.holdout, np.arange(len(shift.shares))
    ax, _ = style.add_only(ax, "the scores", [], [])
    ax.bar(places - 0.2, before.shares, 0.4, color=_PALE, zorder=2)
    ax.bar(places + 0.2, shift.shares, 0.4, color=style.COLOURS[0], zorder=2)
    ax.set(xlim=(-0.6, len(places) - 0.4), ylim=(0, 1.08 * max(*before.shares, *shift.shares)))
    step = 1 if style.font_size(ax) >= 12 else 2
    ax.set_xticks(
        (places[:-1] + 0.5)[::step],
        [f"{edge:.3g}" if abs(edge) < 100 else f"{edge:,.0f}" for edge in before.edges[::step]],
    )
    style.percent_axis(ax.yaxis)
    entries: list[tuple[Artist, str]] = [
        (Patch(color=_PALE), "The holdout"),
        (Patch(color=style.COLOURS[0]), "These customers"),
    ]
    return finish(
        ax, shift.finding, f"Bands of {style.shortened(before.name)}", "Share of customers", entries
    )
