"""The cutoffs that the usual rules choose, and what each loses against the most profitable one."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core.arrays import ROUNDING, Columns, Floats, Mask, settled
from evtools.core.display import exact
from evtools.core.errors import InputError
from evtools.decision.cutoff import Cutoff
from evtools.economics.cost_benefit import CostBenefit
from evtools.gains.ledger import earnings, most_profitable
from evtools.metrics.scored import SortedSample, sort_scores
from evtools.metrics.tables import as_frame
from evtools.ranking.ladder import Cuts, Depth
from evtools.sample.checked import SampleSpec
from evtools.sample.columns import PerRow, ScoreLike
from evtools.sample.numbers import SHARE, THRESHOLD, check_number
from evtools.sample.score import comparison_sign, oriented

if TYPE_CHECKING:
    import pandas as pd


def cutoff_rules(
    y_true: PerRow,
    y_score: ScoreLike,
    cost_benefit: CostBenefit | None = None,
    *,
    threshold: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    data: Any = None,
    pos_label: object = None,
    sample_weight: PerRow | None = None,
    prior: float | None = None,
    population: float | None = None,
    drop_missing: bool = False,
) -> pd.DataFrame:
    """The cutoff of each usual rule: a fixed threshold, and the best accuracy, F1 and Youden's J.

    Every distinct score is a candidate, and so is nobody. Among equals, the fewest customers win.

    Parameters
    ----------
    cost_benefit
        Adds the most profitable cutoff, each rule's ``total_profit``, and what it has ``lost`` against that.
    threshold
        The fixed threshold. By default 0.5 for scores from 0 to 1, and none for others.
    min_precision, min_recall
        A floor on one adds the cutoff that is best by the other. If none reaches it, the row is NaN.
    data, pos_label, sample_weight, prior, population, drop_missing
        As in `evtools.rank`.

    Returns
    -------
    pandas.DataFrame
        A row for each rule, with its ``threshold``, ``share``, ``accuracy``, ``precision``, ``recall``,
        ``f1`` and ``youden``, which is TPR - FPR (Youden, 1950).

    Examples
    --------
    >>> offer = CostBenefit.campaign(revenue=10, cost=1)
    >>> cutoff_rules([1, 0, 0, 1, 0], [0.9, 0.6, 0.4, 0.3, 0.2], offer)[["threshold", "lost"]]
                     threshold  lost
    rule
    most profitable        0.3   0.0
    score >= 0.5           0.5   8.0
    best accuracy          0.9   7.0
    best F1                0.9   7.0
    best Youden's J        0.9   7.0
    """
    spec = SampleSpec(y_true, data, pos_label, sample_weight, prior, population, drop_missing)
    (scored,) = sort_scores(spec, [y_score], cost_benefit)
    names, columns = by_rule(scored, threshold, min_precision, min_recall)
    return as_frame(columns, scored.ranking.dropped, ("rule", names))


def by_rule(
    scored: SortedSample, threshold: float | None, min_precision: float | None, min_recall: float | None
) -> tuple[list[str], Columns]:
    ladder, ledger, steps = scored.ladder, scored.ledger, scored.steps
    counts, nobody = steps.counts[1], ladder.counts(ladder.nobody)

    # None of these measures rises on a negative, so each is best at nobody or at a positive's score.
    def best(merit: Floats, of_nobody: float = -math.inf, allowed: Mask | bool = True) -> Cuts | None:
        merit = np.where(allowed, merit, -math.inf)
        level = merit.max() - ROUNDING * abs(merit.max())
        if of_nobody >= level:
            return ladder.nobody if of_nobody > -math.inf else None
        return steps.after.one((merit >= level).argmax())

    if isinstance(threshold, Cutoff):
        raise InputError("threshold must be a number here, such as a cutoff's .threshold.")
    threshold = scored.customary_threshold if threshold is None else threshold
    chosen: dict[str, Cuts | None] = {}
    if ledger is not None:
        chosen["most profitable"] = most_profitable(ledger, None).after
    if threshold is not None:
        threshold = check_number("threshold", threshold, THRESHOLD)
        fixed = scored.depth(threshold).after._replace(thresholds=oriented(threshold, ladder.direction))
        chosen[f"score {comparison_sign(ladder.direction)} {exact(threshold)}"] = fixed
    chosen["best accuracy"] = best(counts.accuracy, nobody.accuracy)
    chosen["best F1"] = best(counts.f1)
    # It is 2 x balanced accuracy - 1, and that form does not lose digits near zero.
    chosen["best Youden's J"] = best(counts.balanced_accuracy, nobody.balanced_accuracy)
    for name, floor, other in (("precision", min_precision, "recall"), ("recall", min_recall, "precision")):
        if floor is not None:
            floor = check_number(f"min_{name}", floor, SHARE)
            enough = getattr(counts, name) >= floor * (1 - ROUNDING)
            chosen[f"{name} >= {exact(floor)}"] = best(getattr(counts, other), allowed=enough)

    cuts = Cuts(*map(np.array, zip(*(cut or ladder.nobody for cut in chosen.values()), strict=True)))
    counts = ladder.counts(cuts)
    columns: Columns = {"threshold": ladder.thresholds(cuts)}
    columns |= {
        name: getattr(counts, name) for name in ("share", "accuracy", "precision", "recall", "f1", "youden")
    }
    if ledger is not None:
        total, gain = earnings(ledger, Depth.at(cuts))
        noise = ledger.noise(cuts)
        columns |= {"total_profit": total, "lost": settled(gain[0] - gain, noise + noise[0])}
    reached = [cut is not None for cut in chosen.values()]
    return list(chosen), {name: np.where(reached, values, np.nan) for name, values in columns.items()}
