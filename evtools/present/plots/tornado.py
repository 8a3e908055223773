"""The tornado chart."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from evtools.core import display
from evtools.present.plots import style
from evtools.present.plots.layout import finish
from evtools.uncertainty.sensitivity import Sensitivity


def plot_tornado(sensitivity: Sensitivity, ax: Axes | None) -> Axes:
    base, swings = sensitivity.cutoff.incremental_profit, sensitivity.swings
    rows = [-0.6, len(swings) - 0.4]
    ax, today = style.add_only(ax, "a tornado", [base] * 2, rows)
    today.set(color=style.INK, linewidth=1.3)
    profits = [base, *(profit for swing in swings for profit in (swing.profit_at_low, swing.profit_at_high))]
    span = (max(profits) - min(profits)) or abs(base) or 1.0
    margin = span * (0.13 if style.font_size(ax) >= 10 else 0.3)
    ax.set_xlim(min(profits) - margin, max(profits) + margin)
    ax.set_ylim(rows[1], rows[0])

    colours, size = (style.COLOURS[1], style.COLOURS[0]), style.font_size(ax) - 1
    for row, swing in enumerate(swings):
        ends = sorted(
            zip((swing.profit_at_low, swing.profit_at_high), (swing.low, swing.high), colours, strict=True)
        )
        # Where both ends lie on one side of today, each gets half the row.
        apart = ends[0][0] <= base <= ends[1][0]
        for side, (profit, value, colour) in zip((-1, 1), ends, strict=True):
            middle, outward = (row, side) if apart else (row + 0.16 * side, 1 if profit > base else -1)
            ax.barh(middle, profit - base, 0.6 if apart else 0.3, base, color=colour, zorder=2)
            look: dict[str, Any] = {
                "ha": "left" if outward > 0 else "right",
                "va": "center",
                "color": style.INK,
                "fontsize": size,
            }
            ax.annotate(
                display.setting(value), (profit, middle), (5 * outward, 0), textcoords="offset points", **look
            )
    ax.set_yticks(range(len(swings)), [f"{swing.label}: {display.setting(swing.value)}" for swing in swings])
    style.money_axis(ax.xaxis)

    entries: list[tuple[Artist, str]] = [
        (Patch(color=colours[0]), "At the lower value"),
        (Patch(color=colours[1]), "At the higher value"),
        (today, f"As assumed: {display.money(base)}"),
    ]
    moves = len(set(profits)) > 1
    title = f"Profit depends most on the {swings[0].label}" if moves else "No assumption moves the profit"
    finish(ax, title, "Best profit above doing nothing, in sample", "", entries)
    ax.grid(visible=False, axis="y")
    return ax
