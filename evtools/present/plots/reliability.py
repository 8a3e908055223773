"""The reliability chart."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from evtools.core import display
from evtools.metrics.reliability import Calibration
from evtools.present.plots import style
from evtools.present.plots.layout import finish


def plot_reliability(calibration: Calibration, ax: Axes | None, label: str | None) -> Axes:
    bins, name = calibration.columns, calibration.name if label is None else label
    ax, models = style.add_model(ax, "calibration", bins["predicted"], bins["observed"], calibration, name)
    tables = [model.facts.columns for model in models]
    # The probabilities of a rare class would all sit in one corner of the whole square.
    right = min(1.0, 1.1 * max(table["predicted"].max() for table in tables)) or 1.0
    highest = max(np.minimum(table["high"], 1.3 * table["observed"]).max() for table in tables)
    top = min(1.0, max(right, 1.02 * highest))
    ax.set(xlim=(-0.01 * right, 1.01 * right), ylim=(-0.02 * top, 1.02 * top))
    style.percent_axis(ax.xaxis)
    style.percent_axis(ax.yaxis)

    entries: list[tuple[Artist, str]] = []
    for model, table in zip(models, tables, strict=True):
        colour, gaps = model.get_color(), np.full(len(table["low"]), np.nan)
        spans = np.column_stack([table["low"], table["high"], gaps]).ravel()
        style.guide(ax, table["predicted"].repeat(3), spans, "-", color=colour, alpha=0.55)
        style.guide(ax, table["predicted"], table["observed"], "none", color=colour, marker="o", zorder=4)
        entries.append((model, f"{model.name}: off by {display.points(model.facts.error)}"))
    entries.append((style.guide(ax, [0, 1], [0, 1]), "Perfectly calibrated"))
    levels = " or ".join(dict.fromkeys(f"{100 * model.facts.confidence:g}%" for model in models))
    entries.append((style.guide(ax, [], [], "none", marker="|", markersize=12), f"{levels} interval"))

    lead = min(models, key=lambda model: model.facts.error)
    finding = f"off by {display.points(lead.facts.error)} on average"
    title = f"{lead.name} is closest: {finding}" if len(models) > 1 else f"The probabilities are {finding}"
    return finish(ax, title, "Predicted probability", "Observed rate of positives", entries)
