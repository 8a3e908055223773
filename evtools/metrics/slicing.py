"""Metrics and money for each slice of the customers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core.arrays import Columns, Integers, per_run
from evtools.economics.cost_benefit import CostBenefit
from evtools.metrics.losses import mean_losses
from evtools.metrics.ranges import slice_rows
from evtools.metrics.scorecard import ranking_figures
from evtools.metrics.scored import Scored, sort_sample, sort_scores
from evtools.metrics.tables import as_frame
from evtools.profit.cutoff import Cutoff
from evtools.profit.ledger import Ledger, enter, needs_rows
from evtools.profit.pricing import best, earnings
from evtools.profit.scores import Rankable, check_scores
from evtools.ranking.ladder import Cuts, Depth
from evtools.ranking.sliced import Sliced, regroup
from evtools.ranking.steps import Steps
from evtools.sample.checked import SampleSpec
from evtools.sample.columns import Column, PerRow, ScoreLike, find_column
from evtools.sample.groups import Groups
from evtools.uncertainty.comparison import Comparison

if TYPE_CHECKING:
    import pandas as pd

#: With fewer rows than these, in all or of one class, a slice's figures are mostly luck.
FEW_ROWS, FEW_OF_A_CLASS = 30, 5


def slices(
    y_true: PerRow,
    y_score: ScoreLike,
    cost_benefit: CostBenefit | None = None,
    *,
    by: PerRow,
    ranges: int | None = None,
    threshold: float | Cutoff | None = None,
    beta: "float | Sequence[float]" = (),
    data: Any = None,
    pos_label: object = None,
    sample_weight: PerRow | None = None,
    prior: float | None = None,
    population: float | None = None,
    drop_missing: bool = False,
) -> "pd.DataFrame":
    """A row for each value of a column: its size, its metrics, the share targeted and the profit.

    Rows without a value are a slice too. ``note`` marks a slice with one class or few rows.

    Parameters
    ----------
    cost_benefit
        Adds the money at the common cutoff and, in the columns that start with ``own_``, the figures at each
        slice's own most profitable cutoff.
    by, ranges
        Each row's slice. ``ranges`` cuts a number into so many slices of about equal size.
    threshold
        The common cutoff: a number or a `Cutoff`. By default the most profitable one or, without money, as
        in `classification`.
    beta
        As in `classification`.
    data, pos_label, sample_weight, prior, population, drop_missing
        As in `evtools.rank`. They apply to the whole sample, so the slices add up to it.

    Examples
    --------
    >>> offer = CostBenefit.campaign(revenue=10, cost=6)
    >>> table = slices([1, 0, 0, 1], [0.9, 0.7, 0.6, 0.3], offer, by=["a", "a", "a", "b"])
    >>> table[["rows", "note", "total_profit", "own_threshold", "own_total_profit"]]
           rows          note  total_profit  own_threshold  own_total_profit
    slice
    a         3      few rows           4.0            0.9               4.0
    b         1  no negatives           0.0            0.3               4.0
    """
    column = find_column("by", by, data)
    spec = SampleSpec(y_true, data, pos_label, sample_weight, prior, population, drop_missing)
    (scored,) = sort_scores(spec, [y_score], cost_benefit, with_rows=True, beside=[column])
    return _frame(scored, column, ranges, threshold, beta)


def slices_of_winner(
    comparison: Comparison,
    spec: SampleSpec,
    scores: Mapping[str, Rankable],
    by: Sequence[str],
    ranges: int | None,
) -> "list[pd.DataFrame]":
    """For each of some columns, its `slices` at the winner's cutoff, on the rows that were compared."""
    if not by:
        return []
    money, place = comparison.curves[comparison.winner].cost_benefit, list(scores).index(comparison.winner)
    sample = check_scores(spec, list(scores.values()), money)
    (scored,) = sort_sample(
        sample._replace(scores=[sample.scores[place]], sources=[sample.sources[place]]), money, with_rows=True
    )
    cutoff = replace(comparison.cutoffs[comparison.winner], per_spend=None)
    return [_frame(scored, find_column("by", name, spec.data), ranges, cutoff, ()) for name in by]


def _frame(
    scored: Scored, column: Column, ranges: int | None, threshold: float | Cutoff | None, beta: Any
) -> "pd.DataFrame":
    groups = slice_rows(column, ranges, scored.sample.kept, scored.sample.reweighted)
    columns = by_slice(scored, groups, common_cutoff(scored, threshold), beta)
    table = as_frame(columns, scored.ranking.dropped, (column.name or "slice", groups.shown))
    table.attrs["ranges"] = ranges
    return table


def common_cutoff(scored: Scored, threshold: float | Cutoff | None) -> float | Cutoff | None:
    if threshold is not None:
        return threshold
    return scored.customary_threshold if scored.ledger is None else best(scored.ledger, None, None, None)


def by_slice(scored: Scored, groups: Groups, threshold: float | Cutoff | None, beta: Any) -> Columns:
    """The scored sample must know its rows. Without a threshold, the figures that need one are NaN."""
    with_rows = [False, False] if scored.money is None else needs_rows(scored.sample, scored.money)
    sliced = regroup(scored.ladder, scored.classes, groups, with_rows)
    steps = sliced.steps()
    ledger = (
        None if scored.money is None else enter(sliced.ladder, sliced.classes, scored.sample, scored.money)
    )
    whole = sliced.ladder.counts(steps.everyone)
    positives, negatives = map(np.diff, sliced.edges)

    def at(depth: Depth) -> Columns:
        counts = sliced.ladder.counts(depth)
        columns: Columns = {"threshold": sliced.ladder.thresholds(depth.after), "share": counts.share}
        if ledger is not None:
            total, gain = (np.broadcast_to(each, sliced.size) for each in earnings(ledger, depth))
            columns |= {"profit": total / whole.total, "total_profit": total, "incremental_profit": gain}
            columns |= {"spend": depth.read(ledger.spend)} if ledger.knows_spend else {}
        return columns | counts.figures(beta)

    common = at(scored.depth(np.inf if threshold is None else threshold, sliced.at))
    if threshold is None:
        common = {name: np.full(sliced.size, np.nan) for name in common}
    columns = {"rows": positives + negatives, "customers": whole.total, "prior": whole.prior}
    columns |= {
        "note": _notes(positives, negatives),
        **common,
        **ranking_figures(steps),
    }
    if scored.ladder.has_probabilities:
        columns |= mean_losses(sliced.ladder, sliced.classes, whole.total, sliced.edges)
    else:
        columns |= dict.fromkeys(("log_loss", "brier"), np.full(sliced.size, np.nan))
    if ledger is not None:
        own = at(Depth.at(sliced.at(_own_thresholds(sliced, ledger, steps))))
        columns |= {f"own_{name}": values for name, values in own.items()}
    return columns


def _notes(positives: Integers, negatives: Integers) -> Any:
    notes = {
        "no positives": positives == 0,
        "no negatives": negatives == 0,
        "few rows": positives + negatives < FEW_ROWS,
        "few positives": positives < FEW_OF_A_CLASS,
        "few negatives": negatives < FEW_OF_A_CLASS,
    }
    return np.select(list(notes.values()), list(notes), "").astype(object)


def _own_thresholds(sliced: Sliced, ledger: Ledger, steps: Steps) -> Any:
    """In each slice, the threshold of the fewest customers among those that earn the most."""
    cuts, edges = steps.after, steps.edges
    if ledger.negatives.upside.factor or edges is None:
        cuts, edges = sliced.spread(Cuts(*(each[1:] for each in sliced.ladder.table())))
    gains = ledger.gain(cuts) + np.zeros(edges[-1])
    noise = ledger.noise(cuts)
    floor = per_run(np.maximum, gains - noise, edges)
    places = np.where(gains >= np.repeat(floor, np.diff(edges)), np.arange(len(gains)), len(gains))
    first = per_run(np.minimum, places, edges).astype(np.intp)
    return np.where(floor > 0, cuts.thresholds.take(first, mode="clip"), np.inf)
