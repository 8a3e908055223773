"""The charts of a trial: caused profit, the Qini curve, and uplift by bin."""

from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from evtools.core import display
from evtools.core.arrays import Floats
from evtools.present.plots import style
from evtools.present.plots.layout import finish
from evtools.profit.limits import Given, check_limits, reach
from evtools.ranking.outline import outline
from evtools.uplift.bins import by_bin
from evtools.uplift.curve import UpliftCurve
from evtools.uplift.cutoff import UpliftCutoff, price
from evtools.uplift.forecast import trial_band
from evtools.uplift.qini import qini


class _Facts(NamedTuple):
    best: UpliftCutoff
    limit: tuple[str, float] | None
    band: tuple[str, Floats, Floats] | None
    random: bool


def plot_uplift(
    curve: UpliftCurve, ax: Axes | None, label: str | None, given: Given, confidence: float | None
) -> Axes:
    trial, best = curve.trial, curve.best(*given)
    ladder, limits = trial.ladder, check_limits(trial, *given)
    cuts = outline(ladder, best.level, curve.best().level)
    x, y, stop = (
        ladder.targeted(cuts) / ladder.population,
        np.where(trial.can_judge(cuts), trial.gain(cuts), np.nan),
        reach(trial, limits),
    )
    band = (
        None
        if confidence is None
        else (f"{100 * confidence:g}% band", *trial_band(trial, confidence).around(ladder, cuts, y))
    )
    facts = _Facts(
        best, stop and (limits.describe(stop[0]), price(trial, stop[1]).share), band, curve.looks_random
    )
    ax, models = style.add_model(
        ax, "caused profit", x, y, facts, curve.names.score.name if label is None else label
    )

    lead = max(models, key=lambda model: model.facts.best.incremental_profit)
    best, limit, band, _ = lead.facts
    heights = np.concatenate(
        [*(np.asarray(model.get_ydata()) for model in models), *(band[1:] if band else ())]
    )
    heights = heights[~np.isnan(heights)]
    span = float(np.ptp(heights)) or 1.0
    free_above = heights.max() + 0.04 * span
    ax.set(xlim=(0, 1), ylim=(heights.min() - 0.05 * span, heights.max() + 0.17 * span))

    entries: list[tuple[Artist, str]] = []
    for model in models:
        style.dot(ax, model.facts.best.share, model.facts.best.incremental_profit, model.get_color())
        entries.append((model, f"{model.name}: {style.result_at_share(model.facts.best)}"))
    whose = f" ({lead.name})" * (len(models) > 1)
    if band:
        entries.append(
            (style.ribbon(ax, lead.get_xdata(), band[1], band[2], lead.get_color(), None), band[0] + whose)
        )
    everyone = float(np.asarray(lead.get_ydata())[-1])
    entries.append((style.level(ax, 0, "-"), "Nobody: 0"))
    entries.append(
        (style.dot(ax, 1, everyone, style.GREY, marker="s", zorder=4), f"Everyone: {display.money(everyone)}")
    )
    entries.append((style.guide(ax, [0, 1], [0, everyone]), "Random"))
    entries += [(style.guide(ax, [], [], "none"), "Arms not random: gaps cannot be judged")] * (
        not lead.facts.random
    )
    if limit:
        entries.append((style.limit_line(ax, limit[1], free_above, 1), limit[0]))
    style.callout(
        ax,
        f"Best{' within the limit' * bool(limit)}: {style.result_at_share(best)}",
        (best.share, best.incremental_profit),
        free_above,
    )
    style.percent_axis(ax.xaxis)
    style.money_axis(ax.yaxis)

    title = f"No cutoff{' within the limit' * bool(limit)} causes a profit"
    if best.targeted:
        whom = "everyone" if best.share == 1 else f"the {best.end} {display.percent(best.share)}"
        title = f"Treating {whom}{whose} causes {display.money(best.incremental_profit)} in sample"
    return finish(ax, title, style.SHARE_TARGETED, "Caused profit, in sample", entries)


def plot_qini(curve: UpliftCurve, ax: Axes | None, label: str | None) -> Axes:
    ladder = curve.trial.ladder
    cuts = outline(ladder)
    x, y = ladder.targeted(cuts) / ladder.population, qini(curve.trial, cuts)
    ax, models = style.add_model(
        ax, "Qini", x, y, curve.qini_coefficient, curve.names.score.name if label is None else label
    )
    heights = np.concatenate([np.asarray(model.get_ydata()) for model in models])
    margin = 0.05 * float(np.ptp(heights)) or 1.0
    ax.set(xlim=(0, 1), ylim=(heights.min() - margin, heights.max() + margin))
    style.percent_axis(ax.xaxis)
    style.money_axis(ax.yaxis)

    entries: list[tuple[Artist, str]] = [
        (model, f"{model.name}: Qini {display.figure(model.facts)}") for model in models
    ]
    lead = max(models, key=lambda model: np.nan_to_num(model.facts))
    entries.append((style.guide(ax, [0, 1], [0, np.asarray(lead.get_ydata())[-1]]), "Random"))
    side = "above" if lead.facts > 0 else "not above"
    name = lead.name if len(models) > 1 else "The curve"
    title = f"{name} is {side} random targeting in sample: Qini {display.figure(lead.facts)}"
    return finish(ax, title, style.SHARE_TARGETED, "Extra outcome in the treated arm", entries)


def plot_bins(curve: UpliftCurve, ax: Axes | None, bins: int, confidence: float) -> Axes:
    table = by_bin(curve.trial, bins, confidence)
    x, uplift, overall = np.arange(1, bins + 1), table["bin_uplift"], table["uplift"][-1]
    ax, line = style.add_only(ax, "uplift by bin", [0.4, bins + 0.6], [overall] * 2)
    line.set(color=style.GREY, linestyle="--", linewidth=1.3)
    bars = ax.bar(x, np.nan_to_num(uplift), 0.7, color=style.COLOURS[0], zorder=2)
    spans = ax.vlines(x, table["bin_low"], table["bin_high"], color=style.INK, linewidth=1.2, zorder=4)
    for place in x[np.isnan(uplift)] if bins <= 20 else ():
        ax.text(place, 0, " one arm only", rotation=90, ha="center", va="bottom", color=style.GREY)
    style.level(ax, 0, "-", linewidth=0.8)
    ax.set_xlim(0.4, bins + 0.6)
    ax.xaxis.get_major_locator().set_params(integer=True, nbins=min(bins + 2, 12))  # type: ignore[call-arg]
    yes_or_no = curve.trial.treated.rows.outcome.dtype == bool
    (style.percent_axis if yes_or_no else style.money_axis)(ax.yaxis)

    show = display.points if yes_or_no else display.figure
    unit = "decile" if bins == 10 else "bin"
    top = "unknown" if np.isnan(uplift[0]) else show(uplift[0])
    key = style.guide(ax, [], [], "none", color=spans.get_color()[0], marker="|", markersize=12)
    entries: list[tuple[Artist, str]] = [
        (bars[0], "Treated less control"),
        (key, f"{100 * confidence:g}% interval"),
        (line, "Everyone"),
    ]
    finish(
        ax,
        f"The uplift is {top} in the top {unit}, and {show(overall)} for everyone",
        f"{unit.capitalize()}, best scores first",
        "Uplift in the outcome",
        entries,
    )
    ax.grid(visible=False, axis="x")
    return ax
