"""Heat maps of counts and of money."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize

from evtools.core import display
from evtools.multiclass.confusion_table import ConfusionTable
from evtools.multiclass.labelled import Labelled
from evtools.multiclass.payoff_table import PayoffTable, Prior
from evtools.present.plots import style
from evtools.present.plots.layout import finish

_SHADES = LinearSegmentedColormap.from_list("evtools", [style.COLOURS[1], "#FAFAFA", style.COLOURS[0]], 255)
#: Beyond this many rows or columns, cells get no figures and only some get names.
_MOST_NAMED = 16


def plot_counts(table: ConfusionTable, ax: Axes | None) -> Axes:
    rows = "Predicted" if table.has_classes else "Action"
    return _heat_map(table.counts, ax, table.summary(), rows, "Customers", display.count)


def plot_payoffs(payoffs: PayoffTable, ax: Axes | None) -> Axes:
    return _heat_map(payoffs.payoffs, ax, "The profit from one customer", "Action", "Profit", display.money)


def plot_profits(payoffs: PayoffTable, confusion: ConfusionTable, prior: Prior, ax: Axes | None) -> Axes:
    action, blanket = max(payoffs.baselines(confusion, prior).items(), key=lambda pair: pair[1])
    title = (
        f"Total profit {display.money(payoffs.total_profit(confusion, prior))}, against "
        f"{display.money(blanket)} with '{style.shortened(str(action))}' for everyone"
    )
    return _heat_map(payoffs.money(confusion, prior), ax, title, "Action", "Total profit", display.money)


def _heat_map(
    table: Labelled, ax: Axes | None, title: str, rows: str, unit: str, show: Callable[[float], str]
) -> Axes:
    ax, _ = style.add_only(ax, "a heat map", [], [])
    values, size = table.values, style.font_size(ax)
    reach = float(np.abs(values).max()) or 1.0
    image = ax.imshow(values, _SHADES, Normalize(-reach, reach), aspect="auto", interpolation="nearest")
    inches = np.array(ax.bbox.size) / ax.figure.dpi

    if max(values.shape) <= _MOST_NAMED:
        texts = {place: show(float(value)) for place, value in np.ndenumerate(values)}
        letters = min(
            size + 1,
            85 * inches[0] / values.shape[1] / max(map(len, texts.values())),
            40 * inches[1] / len(values),
        )
        for (row, column), text in texts.items():
            colour = "white" if values[row, column] > 0.7 * reach else style.INK
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=letters)
        ax.hlines(np.arange(1, values.shape[0]) - 0.5, -0.5, values.shape[1] - 0.5, "white", linewidth=2)
        ax.vlines(np.arange(1, values.shape[1]) - 0.5, -0.5, values.shape[0] - 0.5, "white", linewidth=2)
    else:
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label=unit)
        bar.ax.set_ylim(min(values.min(), 0), max(values.max(), 0) or reach)
        style.money_axis(bar.ax.yaxis)

    for axis, labels in ((ax.xaxis, table.columns), (ax.yaxis, table.rows)):
        places = range(0, len(labels), -(-len(labels) // _MOST_NAMED))
        names = [style.shortened(str(labels[place]), 24) for place in places]
        crowded = axis is ax.xaxis and max(map(len, names)) * len(names) * size > 90 * inches[0]
        look: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axis.set_ticks(places, names, **look, **style.PLAIN_TEXT)
    finish(ax, title, "Outcome", rows, [])
    ax.grid(visible=False)
    ax.spines[:].set_visible(False)
    return ax
