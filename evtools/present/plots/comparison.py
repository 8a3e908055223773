"""The charts of a comparison."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from evtools.core import display
from evtools.present.plots import style
from evtools.present.plots.layout import finish
from evtools.present.plots.profit import plot_profit
from evtools.uncertainty.comparison import Comparison
from evtools.uncertainty.leaders import by_limit, natural_limit


def plot_comparison(comparison: Comparison, ax: Axes | None) -> Axes:
    curves, winner = comparison.curves, comparison.winner
    title = None
    if len(curves) > 1 and comparison.cutoffs[winner].targeted:
        name = style.shortened(winner)
        title = (
            f"{name} clearly earns the most" if comparison.clear else f"{name} leads, but that may be chance"
        )
    for name, curve in curves.items():
        confidence = comparison.confidence if name == winner else None
        ax = plot_profit(curve, ax, "share", name, comparison.limits, confidence, title)
    assert ax is not None
    return ax


def plot_budgets(comparison: Comparison, ax: Axes | None) -> Axes:
    curves = comparison.curves
    limit = natural_limit(curves, comparison.limits)
    leaders = by_limit(curves, comparison.limits, limit, None, steps=40)
    x = np.array([0.0, *leaders.levels])
    gains = {name: [0.0, *(each[name].incremental_profit for each in leaders.cutoffs)] for name in curves}
    for name, y in gains.items():
        ax, models = style.add_model(ax, f"profit by {limit}", x, y, None, name)
    assert ax is not None

    # The curves are often too close to tell apart, so a strip in the leader's colour runs along the top.
    top = max(map(max, gains.values())) or 1.0
    lines = dict(zip(curves, models[-len(curves) :], strict=True))
    edges = np.concatenate([[0], (x[1:-1] + x[2:]) / 2, x[-1:]])
    for leader, first, last in leaders.stretches():
        start, end = edges[leaders.levels.index(first)], edges[leaders.levels.index(last) + 1]
        if leader is not None:
            look = {"color": lines[leader].get_color(), "linewidth": 9, "solid_capstyle": "butt"}
            style.guide(ax, [start, end], [1.08 * top] * 2, "-", **look)
    ax.set_xlim(0, x[-1])
    ax.set_ylim(0, 1.13 * top)
    style.money_axis(ax.xaxis)
    style.money_axis(ax.yaxis)

    entries: list[tuple[Artist, str]] = [(line, line.name) for line in lines.values()]
    given = comparison.limits[limit == "capacity"]
    if given is not None and given <= x[-1]:
        line = style.guide(ax, [given] * 2, [0, 1.04 * top], "-.", color=style.INK)
        entries.append((line, f"Your {limit}: {display.money(given)}"))
    winners = set(leaders.winners) - {None}
    title = f"The leader, shown along the top, changes with the {limit}"
    if len(winners) < 2:
        title = f"{lines[winners.pop() or ''].name} leads at every {limit}" if winners else "No model pays"
    return finish(ax, title, limit.capitalize(), "Best profit above doing nothing, in sample", entries)
