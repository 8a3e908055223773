"""Races of the scorecard, slices, calibration, many classes and regression."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from race import Race, simulate
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression

import evtools as ev

OFFER = ev.CostBenefit.campaign(revenue=10, cost=1)


def scorecard_of_scikit_learn(y: Any, p: Any, weight: Any = None) -> list[Any]:
    called = p >= 0.5
    hard = [
        sk.confusion_matrix,
        sk.accuracy_score,
        sk.balanced_accuracy_score,
        sk.precision_recall_fscore_support,
    ]
    hard += [partial(sk.fbeta_score, beta=0.5), partial(sk.fbeta_score, beta=2), sk.jaccard_score]
    hard += [sk.cohen_kappa_score, sk.matthews_corrcoef]
    soft = [sk.roc_auc_score, sk.average_precision_score, sk.roc_curve, sk.log_loss, sk.brier_score_loss]
    return [each(y, called, sample_weight=weight) for each in hard] + [
        each(y, p, sample_weight=weight) for each in soft
    ]


def scorecard(y: Any, p: Any, weight: Any = None) -> Race:
    ours = partial(ev.metrics.classification, y, p, sample_weight=weight)
    peer = partial(scorecard_of_scikit_learn, y, p, weight)
    np.testing.assert_allclose(ours()["brier"], peer()[-1])
    return Race(ours, "14 scikit-learn calls", peer, (p, y, np.asarray(weight)))


def slices(y: Any, p: Any, by: Any, money: Any = None) -> Race:
    ours = partial(ev.metrics.slices, y, p, money, by=by)
    return Race(ours, "evtools' scorecard, no slices", partial(ev.metrics.classification, y, p), (p, y, by))


def many_classes(rng: np.random.Generator, rows: int) -> Race:
    y = rng.integers(5, size=rows)
    predicted = np.where(rng.random(rows) < 0.7, y, np.roll(y, 1))

    def ours() -> Any:
        table = ev.ConfusionTable.from_labels(y, predicted)
        return table.rates(), table.averages(), table.overall

    calls = (sk.confusion_matrix, sk.classification_report, sk.cohen_kappa_score, sk.matthews_corrcoef)
    return Race(ours, "4 scikit-learn calls", lambda: [each(y, predicted) for each in calls])


def regression(actual: Any, predicted: Any) -> Race:
    calls = (sk.mean_absolute_error, sk.mean_squared_error, sk.root_mean_squared_error, sk.r2_score)
    ours = partial(ev.metrics.regression, actual, predicted)
    return Race(
        ours, "4 scikit-learn calls", lambda: [each(actual, predicted) for each in calls], (predicted, actual)
    )


def calibration(y: Any, p: Any) -> Race:
    peer = partial(calibration_curve, y, p, n_bins=10)
    return Race(partial(ev.metrics.calibration, y, p), "scikit-learn `calibration_curve`", peer, (p, y))


def isotonic(y: Any, p: Any) -> Race:
    peer = partial(IsotonicRegression().fit, p, y)
    return Race(partial(ev.metrics.isotonic, y, p), "scikit-learn `IsotonicRegression`", peer, (p, y))


def delong(y: Any, p: Any) -> Race:
    peer = partial(sk.roc_auc_score, y, p)
    return Race(partial(ev.metrics.roc_auc, y, p), "scikit-learn `roc_auc_score`, no interval", peer, (p, y))


def net_benefit(y: Any, p: Any) -> Race:
    def peer() -> Any:
        _, fp, _, tp, scores = sk.confusion_matrix_at_thresholds(y, p)
        levels = np.arange(100) / 100
        at = np.searchsorted(-scores, -levels, "right") - 1
        return pd.DataFrame(
            {"threshold": levels, "model": (tp[at] - fp[at] * levels / (1 - levels)) / len(y)}
        )

    return Race(
        partial(ev.metrics.net_benefit, y, p), "scikit-learn `confusion_matrix_at_thresholds`", peer, (p, y)
    )


def metric_races(rng: np.random.Generator) -> Iterator[tuple[str, Callable[[], Race]]]:
    draw, million = partial(simulate, rng), 10**6
    for name, rows in {"1k": 1000, "1M": million}.items():
        for work, race in {
            "scorecard": scorecard,
            "DeLong's interval": delong,
            "calibration table": calibration,
            "isotonic fit": isotonic,
            "net benefit": net_benefit,
        }.items():
            yield f"{work}, {name} rows", lambda race=race, rows=rows: race(*draw(rows))
        yield f"five classes, {name} rows", partial(many_classes, rng, rows)
        yield f"regression, {name} rows", lambda rows=rows: regression(*rng.normal(size=(2, rows)))
    yield (
        "scorecard, 1M rows, balanced, weights",
        lambda: scorecard(*draw(million, 0.5), rng.uniform(0.5, 2, million)),
    )
    yield "1,000 slices, 1M rows", lambda: slices(*draw(million), rng.integers(1000, size=million))
    yield (
        "1,000 slices, 1M rows, with money",
        lambda: slices(*draw(million), rng.integers(1000, size=million), OFFER),
    )
