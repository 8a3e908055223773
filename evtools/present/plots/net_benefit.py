"""The chart of decision curves."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from evtools.core import display
from evtools.core.arrays import Columns
from evtools.core.errors import InputError
from evtools.metrics.decision_curve import useful_range
from evtools.present.plots import style
from evtools.present.plots.layout import finish


def plot_decision_curve(columns: Columns, ax: Axes | None, label: str | None) -> Axes:
    order = columns["threshold"].argsort()
    order = order[~np.isnan(columns["model"][order])]
    if len(order) < 2:
        raise InputError("A chart of net benefit needs two or more thresholds below 1.")
    curve = {name: values[order] for name, values in columns.items()}
    ax, models = style.add_model(ax, "net benefit", curve["threshold"], curve["model"], curve, label)
    curves = [model.facts for model in models]
    top = max(max(each["model"].max(), each["everyone"].max(), 0) for each in curves)
    top = top or -min(each["model"].min() for each in curves) or 1.0
    ax.set_ylim(-0.3 * top, 1.08 * top)
    left, right = min(each["threshold"][0] for each in curves), max(map(_last_move, curves))
    ax.set_xlim(left, right if right > left else left + 0.01)
    style.percent_axis(ax.xaxis)

    ranges = [useful_range(each) for each in curves]
    entries: list[tuple[Artist, str]] = [(model, model.name) for model in models]
    # Models of one sample share this line.
    for each in {each["everyone"].tobytes(): each for each in curves}.values():
        everyone = style.guide(ax, each["threshold"], each["everyone"])
    entries += [(everyone, "Target everyone"), (style.level(ax, 0, ":", linewidth=1.8), "Target nobody")]

    found = [(model, ends) for model, ends in zip(models, ranges, strict=True) if ends]
    title = "No model beats targeting everyone or nobody at any of these break-evens"
    if found:
        lead, ends = max(found, key=lambda pair: pair[1][1] - pair[1][0])
        name = lead.name if len(models) > 1 else "The model"
        title = f"{name} beats targeting everyone or nobody at break-evens of {display.span(*ends)}"
    return finish(ax, title, "Break-even probability (the threshold)", "Net benefit per customer", entries)


def _last_move(curve: Columns) -> float:
    """A little past the threshold beyond which the model targets nobody."""
    moving = np.flatnonzero(curve["model"])
    end = float(curve["threshold"][-1])
    return (
        min(end, 1.15 * float(curve["threshold"].take(moving[-1] + 1, mode="clip"))) if len(moving) else end
    )
