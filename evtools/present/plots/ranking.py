"""The charts of a ranking: lift, cumulative gains, ROC, precision-recall and KS."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from evtools.core import display
from evtools.decision.cutoff import Cutoff
from evtools.decision.gains import Solution
from evtools.gains.holdout import HoldoutGains
from evtools.present.plots import style
from evtools.present.plots.layout import finish
from evtools.ranking.counts import Counts
from evtools.ranking.ranking import Ranking
from evtools.ranking.tables import outline

_REACHED = "Share of positives reached"

_Entries = list[tuple[Artist, str]]


class _Marks(NamedTuple):
    #: The figure that the legend gives, and by which the title picks the leading model.
    merit: float
    prior: float
    #: What else to draw for this model, given its line. It returns its legend entries.
    extras: Callable[[Axes, "_Model"], _Entries] | None = None
    #: How far an engine's buckets can put each class's rate off.
    error_bound: float = 0.0


_Model = style.ModelLine[_Marks]


def plot_lift(ranking: Ranking, ax: Axes | None, label: str | None) -> Axes:
    # Above the first percent, lift is the luck of a few rows and would set the scale.
    shares = np.linspace(0.01, 1, 199)
    facts = _Marks(ranking.ladder.lift(np.array([0.1]))[0], ranking.prior)
    ax, models = _add(ranking, ax, label, "lift", shares, ranking.ladder.lift(shares), facts)
    ax.set_ylim(0, 1.08 * max(np.max(model.get_ydata()) for model in models))
    ax.yaxis.set_major_formatter("{x:,g}\N{MULTIPLICATION SIGN}")
    entries = _entries(ax, models, lambda lift: f"lift {display.multiple(lift)} in the top 10%")
    entries.append((style.level(ax, 1, "--"), "Random"))
    title = _title(models, lambda lift: f"the top 10% has {lift:,.1f} times the average rate of positives")
    return _finish(ax, models, title, style.SHARE_TARGETED, "Lift", entries)


def plot_gains(ranking: Ranking, ax: Axes | None, label: str | None) -> Axes:
    counts = _outline(ranking)
    top = ranking.ladder.counts(ranking.ladder.depth(np.array([0.2]))).tpr[0]
    ax, models = _add(ranking, ax, label, "gains", counts.share, counts.tpr, _Marks(top, ranking.prior))
    entries = _entries(ax, models, lambda reached: f"{display.percent(reached)} in the top 20%")
    entries.append((style.guide(ax, [0, 1], [0, 1]), "Random"))
    for prior, words in _priors(models, "Perfect model"):
        entries.append((style.guide(ax, [0, prior, 1], [0, 1, 1], ":", linewidth=1.8), words))
    title = _title(models, lambda reached: f"the top 20% holds {display.percent(reached)} of all positives")
    return _finish(ax, models, title, style.SHARE_TARGETED, _REACHED, entries)


def plot_roc(ranking: Ranking, ax: Axes | None, label: str | None) -> Axes:
    return _roc(ranking, _outline(ranking), _Marks(ranking.roc_auc, ranking.prior), ax, label)


def plot_roc_with_profit(solution: Solution[Cutoff], ax: Axes | None, label: str | None) -> Axes:
    gains, best = cast(HoldoutGains, solution.gains), solution.cutoff
    point = best.confusion.fpr, best.confusion.tpr
    ends = None if gains.money.per_row else gains.totals.iso_profit(*point)
    words = f"Best cutoff: profit {display.money(best.total_profit)}"
    if gains.money.per_row:
        words += " (per-row amounts: no iso-profit line)"

    ranking = gains.ranking
    facts = _Marks(ranking.roc_auc, ranking.prior, partial(_mark_best, point, ends, words))
    return _roc(ranking, _outline(ranking, best.level), facts, ax, label)


def _mark_best(point: tuple[float, float], ends: Any, words: str, ax: Axes, model: _Model) -> _Entries:
    entries: _Entries = [(style.dot(ax, *point, model.get_color()), words)]
    if ends is not None:
        line = style.guide(ax, ends[0], ends[1], "-.", color=model.get_color())
        entries.append((line, "Iso-profit line"))
    return entries


def _roc(ranking: Ranking, counts: Counts[Any], facts: _Marks, ax: Axes | None, label: str | None) -> Axes:
    ax, models = _add(ranking, ax, label, "ROC", counts.fpr, counts.tpr, facts)
    entries = _entries(ax, models, lambda auc: f"AUC {auc:.3f}")
    entries.append((style.guide(ax, [0, 1], [0, 1]), "Random"))
    title = _title(models, lambda auc: f"a positive outranks a negative {display.percent(auc)} of the time")
    return _finish(ax, models, title, "False positive rate", "True positive rate", entries)


def plot_precision_recall(ranking: Ranking, ax: Axes | None, label: str | None) -> Axes:
    counts = _outline(ranking)
    precision = counts.precision
    precision[0] = precision[1]  # nobody has no precision; the first step starts from the axis
    facts = _Marks(ranking.average_precision, ranking.prior)
    ax, models = _add(
        ranking, ax, label, "precision-recall", counts.tpr, precision, facts, drawstyle="steps-pre"
    )
    entries = _entries(ax, models, lambda average: f"average precision {display.percent(average)}")
    for prior, words in _priors(models, "Random"):
        entries.append((style.level(ax, prior, "--"), f"{words}: {display.percent(prior)}"))
    title = _title(
        models, lambda average: f"precision averages {display.percent(average)} over all positives"
    )
    return _finish(ax, models, title, f"Recall: {_REACHED.lower()}", "Precision", entries)


def plot_ks(ranking: Ranking, ax: Axes | None, label: str | None) -> Axes:
    counts = _outline(ranking)
    facts = _Marks(ranking.ks, ranking.prior, partial(_mark_gap, counts, ranking.widest_gap))
    ax, models = _add(ranking, ax, label, "KS", counts.share, counts.tpr, facts)
    entries = _entries(ax, models, lambda ks: f"KS {ks:.3f}")
    for dashes, words in (("-", "Positives"), ("--", "Negatives"), (":", "Widest gap")):
        entries.append((style.guide(ax, [], [], dashes, linewidth=1.8), words))
    title = _title(models, lambda ks: f"positives and negatives are up to {100 * ks:.1f} points apart")
    return _finish(ax, models, title, style.SHARE_TARGETED, "Share of the class reached", entries)


def _mark_gap(counts: Counts[Any], gap: Counts[float], ax: Axes, model: _Model) -> _Entries:
    colour = model.get_color()
    style.guide(ax, counts.share, counts.fpr, color=colour, linewidth=1.8)
    style.guide(ax, [gap.share] * 2, [gap.fpr, gap.tpr], ":", color=colour, linewidth=2)
    for reached in (gap.fpr, gap.tpr):
        style.dot(ax, gap.share, reached, colour)
    return []


def _outline(ranking: Ranking, *keep: float) -> Counts[Any]:
    return ranking.ladder.counts(outline(ranking.ladder, *keep))


def _add(
    ranking: Ranking,
    ax: Axes | None,
    label: str | None,
    chart: str,
    x: Any,
    y: Any,
    facts: _Marks,
    **look: Any,
) -> tuple[Axes, list[_Model]]:
    facts = facts._replace(error_bound=ranking.error_bounds["rates"])
    ax, models = style.add_model(ax, chart, x, y, facts, ranking.name if label is None else label, **look)
    ax.set_xlim(-0.005, 1.005)
    ax.set_ylim(-0.01, 1.02)
    style.percent_axis(ax.xaxis)
    style.percent_axis(ax.yaxis)
    return ax, models


def _entries(ax: Axes, models: list[_Model], merit: Callable[[float], str]) -> _Entries:
    entries: _Entries = []
    for model in models:
        entries.append((model, f"{model.name}: {merit(model.facts.merit)}"))
        entries += model.facts.extras(ax, model) if model.facts.extras else []
    return entries


def _finish(ax: Axes, models: list[_Model], title: str, xlabel: str, ylabel: str, entries: _Entries) -> Axes:
    if bound := max(model.facts.error_bound for model in models):
        entries.append(style.bucket_note(ax, f"{display.points(display.rounded_up(bound))} of each class"))
    return finish(ax, title, xlabel, ylabel, entries)


def _priors(models: list[_Model], words: str) -> list[tuple[float, str]]:
    """A baseline that depends on the prior is drawn once for each prior among the models."""
    first_with = {f"{model.facts.prior:.6g}": model for model in reversed(models)}
    return [
        (model.facts.prior, words if len(first_with) == 1 else f"{words} ({model.name})")
        for model in reversed(first_with.values())
    ]


def _title(models: list[_Model], finding: Callable[[float], str]) -> str:
    lead = max(models, key=lambda model: model.facts.merit)
    text = finding(lead.facts.merit)
    return f"With {lead.name}, {text}" if len(models) > 1 else text[0].upper() + text[1:]
