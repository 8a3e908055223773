"""Every usual measure of a two-class model, beside those of having none."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools import display
from evtools.metrics.card import Card
from evtools.metrics.h_measure import h_measure
from evtools.metrics.losses import LEAST_CHANCE, certain_mistakes, mean_losses, row_losses
from evtools.metrics.scored import Scored, sort_scores
from evtools.profit.cutoff import Cutoff
from evtools.ranking.confusion import ConfusionMatrix
from evtools.ranking.steps import Steps, gini
from evtools.sample.columns import PerRow
from evtools.sample.numbers import POSITIVE, check_number

if TYPE_CHECKING:
    from evtools.metrics.series import Scorecard


def classification(
    y_true: PerRow,
    y_score: PerRow,
    threshold: float | Cutoff = 0.5,
    *,
    beta: float | Sequence[float] = (),
    severity_ratio: float | None = None,
    data: Any = None,
    pos_label: object = None,
    sample_weight: PerRow | None = None,
    prior: float | None = None,
    population: float | None = None,
    drop_missing: bool = False,
) -> "Scorecard":
    """The confusion matrix and its rates at a threshold, and the measures that need none.

    The result is a pandas Series, which prints beside its ``baseline``: calling everyone the commoner class.
    An undefined figure is NaN, as are ``log_loss`` and ``brier`` for scores that are not probabilities.

    Parameters
    ----------
    threshold
        Predict positive when score >= threshold. It may be a `Cutoff`, such as ``curve.best()``.
    beta
        One or more F-scores to add to F0.5, F1 and F2. A beta of 3 adds ``f3``.
    severity_ratio
        For the H measure, the likeliest cost of a false positive as a multiple of a false negative's. By
        default, positives / negatives.
    data, pos_label, sample_weight, prior, population, drop_missing
        As in `evtools.rank`.

    Examples
    --------
    >>> card = classification([1, 0, 0, 0, 1], [0.9, 0.6, 0.4, 0.2, 0.3])
    >>> float(card["accuracy"]), float(card.baseline["accuracy"])
    (0.6, 0.6)
    """
    from evtools.metrics.series import Scorecard

    (scored,) = sort_scores(
        y_true,
        [y_score],
        data=data,
        pos_label=pos_label,
        sample_weight=sample_weight,
        prior=prior,
        population=population,
        drop_missing=drop_missing,
    )
    return Scorecard.of(score_card(scored, threshold, beta, severity_ratio), scored.ranking.dropped)


def score_card(scored: Scored, threshold: float | Cutoff, beta: Any, severity_ratio: float | None) -> Card:
    if severity_ratio is not None:
        severity_ratio = check_number("severity_ratio", severity_ratio, POSITIVE)
    ladder = scored.ladder
    confusion = ConfusionMatrix(**vars(ladder.counts(scored.depth(threshold))))
    losses, notes = {"log_loss": math.nan, "brier": math.nan}, []
    if not scored.ladder.has_probabilities:
        notes.append("The scores are not probabilities, so they have no log loss or Brier score.")
        notes += ["A threshold of 0.5 may mean nothing on their scale."] * (threshold == 0.5)
    else:
        losses = {
            name: float(each[0])
            for name, each in mean_losses(ladder, scored.classes, ladder.population).items()
        }
        if mistakes := certain_mistakes(ladder):
            notes.append(
                f"In {display.rows(mistakes)} the outcome was given no chance. The log loss counts "
                f"{-math.log(LEAST_CHANCE):.2f} for each such row, not infinity."
            )
    ranked = {name: float(value) for name, value in ranking_figures(scored.steps).items()}
    figures = {
        **confusion.figures(beta),
        **ranked,
        **losses,
        "h_measure": h_measure(scored.steps, severity_ratio),
    }
    return Card(figures, _majority(confusion, beta), "majority", notes)


def ranking_figures(steps: Steps) -> dict[str, Any]:
    auc = steps.roc_auc
    return {"roc_auc": auc, "gini": gini(auc), "average_precision": steps.average_precision, "ks": steps.ks}


def _majority(confusion: ConfusionMatrix, beta: Any) -> dict[str, float]:
    """Its decision is the commoner class, and its score for everyone is the prior."""
    prior = confusion.prior
    hit, missed = (np.concatenate(row_losses(np.array([prior]), positive)) for positive in (True, False))
    log_loss, brier = (prior * hit + (1 - prior) * missed).tolist()
    ranked = {"roc_auc": 0.5, "gini": 0.0, "average_precision": prior, "ks": 0.0}
    return {
        **confusion.majority.figures(beta),
        **ranked,
        "log_loss": log_loss,
        "brier": brier,
        "h_measure": 0.0,
    }
