"""How sure a ROC AUC is, and whether two differ: DeLong, DeLong and Clarke-Pearson (1988)."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evtools.core import display
from evtools.core.arrays import ROUNDING, Floats, ratio, settled
from evtools.core.findings import Findings, Result
from evtools.decision.estimate import Estimate, normal_reach, two_sided_p
from evtools.metrics.scored import SortedSample, sort_scores
from evtools.sample.checked import SampleSpec
from evtools.sample.columns import PerRow, ScoreLike
from evtools.sample.grouping import design_effect


@dataclass(frozen=True, repr=False)
class AucEstimate(Result, Estimate):
    """A ROC AUC with DeLong's interval. That is NaN if a class has one row.

    Attributes
    ----------
    value, low, high
        The area, and the ends of its interval.
    standard_error
        DeLong's estimate, from which the interval follows.
    dropped
        How many incomplete rows were left out.
    """

    _internal = ("confidence", "spanning", "to_dict", "words")

    standard_error: float
    confidence: float
    dropped: int

    def to_dict(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "dropped"}

    def words(self, confidence: float | None = None, unit: str = "") -> str:
        if math.isnan(self.standard_error):
            return f"{self.value:z.4f} (too few rows for an interval)"
        return f"{self.value:z.4f} ({100 * self.confidence:g}% interval {self.low:z.4f} to {self.high:z.4f})"

    def findings(self) -> Findings:
        return [", ".join([self.words(), *display.dropped_rows(self.dropped)])]


@dataclass(frozen=True, repr=False)
class AucDifference(AucEstimate):
    """One ROC AUC minus another on the same rows, with the two-sided ``p_value`` of DeLong's test.

    Attributes
    ----------
    z, p_value
        The difference in standard errors, and the chance of one as large between equally good models.
    """

    z: float
    p_value: float

    def words(self, confidence: float | None = None, unit: str = "") -> str:
        return super().words() + ("" if math.isnan(self.p_value) else f", p = {self.p_value:.2g}")


def roc_auc(
    y_true: PerRow,
    y_score: ScoreLike,
    *,
    confidence: float = 0.95,
    data: Any = None,
    pos_label: object = None,
    sample_weight: PerRow | None = None,
    prior: float | None = None,
    population: float | None = None,
    drop_missing: bool = False,
    cluster: PerRow | None = None,
) -> AucEstimate:
    """The ROC AUC with DeLong's interval. A row is one observation, whatever its weight.

    Returns an `AucEstimate`, by the method of DeLong, DeLong and Clarke-Pearson (1988). The keywords are
    those of `evtools.rank`. No ROC AUC depends on the prior or the population. Rows with the same ``cluster``
    are one observation (Obuchowski, 1997).

    >>> roc_auc([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
    0.8889 (95% interval 0.5809 to 1.0000)
    """
    spec = SampleSpec(y_true, data, pos_label, sample_weight, prior, population, drop_missing, cluster)
    (scored,) = sort_scores(spec, [y_score])
    return auc_estimate(scored, confidence)


def roc_auc_difference(
    y_true: PerRow,
    y_score: ScoreLike,
    other_score: ScoreLike,
    *,
    confidence: float = 0.95,
    data: Any = None,
    pos_label: object = None,
    sample_weight: PerRow | None = None,
    prior: float | None = None,
    population: float | None = None,
    drop_missing: bool = False,
    cluster: PerRow | None = None,
) -> AucDifference:
    """The ROC AUC of ``y_score`` minus that of ``other_score``, with DeLong's paired test.

    Returns an `AucDifference`. The method and the keywords are those of `roc_auc`.

    >>> roc_auc_difference([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1], [6, 1, 4, 3, 2, 5])
    0.4444 (95% interval -0.1715 to 1.0000), p = 0.16
    """
    spec = SampleSpec(y_true, data, pos_label, sample_weight, prior, population, drop_missing, cluster)
    one, other = sort_scores(spec, [y_score, other_score], with_rows=True)
    return auc_difference(one, other, confidence)


def auc_estimate(scored: SortedSample, confidence: float) -> AucEstimate:
    auc, error = float(scored.steps.roc_auc), _standard_error(_placements(scored), scored)
    reach = normal_reach(confidence, scored.sample.origin.grouping.effective_clusters) * error
    low, high = np.clip([auc - reach, auc + reach], 0, 1).tolist()
    return AucEstimate(auc, low, high, error, float(confidence), scored.ranking.dropped)


def auc_difference(first: SortedSample, second: SortedSample, confidence: float) -> AucDifference:
    """Both samples must have been sorted ``with_rows``, so that their rows can be paired."""
    by_row = np.empty(len(first.score))
    for placements, (rows, _) in zip(_placements(second), second.classes, strict=True):
        by_row[rows] = placements
    gaps = (each - by_row[rows] for each, (rows, _) in zip(_placements(first), first.classes, strict=True))
    gap = float(settled(first.steps.roc_auc - second.steps.roc_auc, ROUNDING))
    error = _standard_error(gaps, first)
    clusters = first.sample.origin.grouping.effective_clusters
    reach = normal_reach(confidence, clusters) * error
    low, high = np.clip([gap - reach, gap + reach], -1, 1).tolist()
    # Without any spread, equal rankings do not differ, and of unequal ones the test can say nothing.
    z = ratio(gap, error) if gap or error else 0.0
    p_value = two_sided_p(z, clusters)
    return AucDifference(gap, low, high, error, float(confidence), first.ranking.dropped, z, p_value)


def _placements(scored: SortedSample) -> list[Floats]:
    """For each class, best first: the part of the other class that each row is ranked rightly against."""
    positives, negatives = (side.customers.unscaled for side in scored.ladder.sides)
    caught, wasted = scored.steps.corners
    below, above = negatives.rest(wasted) / negatives.total, positives.top(caught) / positives.total
    return [
        np.repeat((part[:-1] + part[1:]) / 2, np.diff(rows))
        for part, rows in ((below, caught), (above, wasted))
    ]


def _standard_error(placements: Iterable[Floats], scored: SortedSample) -> float:
    variance, errors = 0.0, []
    for values, (_, weight) in zip(placements, scored.classes, strict=True):
        values -= np.average(values, weights=weight)
        values *= 1 / len(values) if weight is None else weight / weight.sum()
        variance += float(ratio(len(values) * (values @ values), len(values) - 1))
        errors.append(values)
    if (clusters := scored.clusters) is not None:
        variance *= design_effect(np.concatenate(errors), np.concatenate(clusters))
    return float(settled(math.sqrt(variance), ROUNDING))
