"""Every usual measure of a two-class model, beside those of having none."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evtools.core import display
from evtools.core.errors import say
from evtools.metrics.h_measure import h_measure
from evtools.metrics.losses import LEAST_CHANCE, certain_mistakes, mean_losses, row_losses
from evtools.metrics.scored import Scored, sort_scores
from evtools.metrics.tables import ModelFigures
from evtools.profit.cutoff import Cutoff
from evtools.ranking.confusion import ConfusionMatrix
from evtools.ranking.steps import Steps, gini
from evtools.sample.checked import SampleSpec
from evtools.sample.columns import PerRow, ScoreLike
from evtools.sample.numbers import POSITIVE, check_number

if TYPE_CHECKING:
    from evtools.metrics.series import Scorecard

_OF_A_RANKING = ("roc_auc", "gini", "average_precision", "ks", "h_measure")


def classification(
    y_true: PerRow,
    y_score: ScoreLike,
    threshold: float | Cutoff | None = None,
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
    An undefined figure is NaN, as are ``log_loss`` and ``brier`` for scores that are not probabilities, and
    the measures of a ranking for a sample of one class.

    Parameters
    ----------
    threshold
        Predict positive when score >= threshold. It may be a `Cutoff`, such as ``curve.best()``. By default
        it is 0.5 for scores from 0 to 1. On any other scale there is none, and the rates are NaN.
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

    spec = SampleSpec(y_true, data, pos_label, sample_weight, prior, population, drop_missing)
    (scored,) = sort_scores(spec, [y_score], one_class_will_do=True)
    return Scorecard.of(score_card(scored, threshold, beta, severity_ratio), scored.ranking.dropped)


def score_card(
    scored: Scored, threshold: float | Cutoff | None, beta: Any, severity_ratio: float | None
) -> ModelFigures:
    if severity_ratio is not None:
        severity_ratio = check_number("severity_ratio", severity_ratio, POSITIVE)
    ladder, notes = scored.ladder, []
    nobody = ConfusionMatrix(**vars(ladder.counts(ladder.nobody)))
    baseline = _majority(nobody, beta)
    figures = dict.fromkeys(baseline, math.nan)

    threshold = scored.customary_threshold if threshold is None else threshold
    if threshold is None:
        low, high = ladder.score_range
        notes.append(
            f"The scores run from {low:g} to {high:g}, where no threshold is customary. For the rates, give "
            f"{say().argument('threshold')}."
        )
    else:
        figures |= ConfusionMatrix(**vars(ladder.counts(scored.depth(threshold)))).figures(beta)

    if scored.has_both_classes:
        figures |= {name: float(value) for name, value in ranking_figures(scored.steps).items()}
        figures["h_measure"] = h_measure(scored.steps, severity_ratio)
    else:
        notes.append("All outcomes are of one class, so there is no ranking to judge.")
        baseline |= dict.fromkeys(_OF_A_RANKING, math.nan)

    if ladder.has_probabilities:
        losses = mean_losses(ladder, scored.classes, ladder.population)
        figures |= {name: float(each[0]) for name, each in losses.items()}
        if mistakes := certain_mistakes(ladder):
            notes.append(
                f"In {display.rows(mistakes)} the outcome was given no chance. The log loss counts "
                f"{-math.log(LEAST_CHANCE):.2f} for each such row, not infinity."
            )
    else:
        notes.append("The scores are not probabilities, so they have no log loss or Brier score.")
    return ModelFigures(figures, baseline, "majority", notes)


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
