"""``evtools metrics`` for scores of two classes."""

from collections.abc import Callable
from dataclasses import asdict
from functools import reduce
from typing import Any

from evtools.cli.metrics.model import Model
from evtools.cli.metrics.request import Findings, Request
from evtools.cli.metrics.shared import stacked
from evtools.cli.metrics.two_class_text import describe
from evtools.cli.money import named_columns, optional_money
from evtools.cli.sample import sample_columns
from evtools.core.arrays import Columns
from evtools.core.errors import InputError, LabelsError
from evtools.core.findings import records
from evtools.core.progress import working
from evtools.metrics.delong import auc_difference
from evtools.metrics.ranges import slice_rows
from evtools.metrics.recalibration import fit_isotonic, with_corrected_prior
from evtools.metrics.scored import sort_sample
from evtools.sample.checked import SampleSpec, check_sample
from evtools.sample.columns import find_column
from evtools.sample.numbers import PROBABILITY, SCORE


def answer(request: Request) -> Findings:
    try:
        models = _models(request)
    except LabelsError as error:
        raise InputError(f"{error} For more classes, give --predicted; for amounts, --regression.") from None
    lead = max(models, key=lambda model: model.card.figures["roc_auc"])
    gaps = {
        model.name: auc_difference(lead.scored, model.scored, request.confidence)
        for model in models
        if model is not lead and model.auc is not None
    }
    ranking = lead.scored.ranking
    result = {
        **{name: getattr(ranking, name) for name in ("rows", "dropped", "population", "prior")},
        "threshold": lead.threshold,
        "models": {model.name: _to_dict(model) for model in models},
        "baseline": lead.card.baseline,
        "roc_auc_differences": [
            {"first": lead.name, "second": name, **gap.to_dict()} for name, gap in gaps.items()
        ],
    }

    def together(draw: Callable[[Any, Model], Any]) -> Callable[[Any], Any]:
        return lambda ax: reduce(draw, models, ax)

    def of_each(table: Callable[[Model], Columns]) -> Callable[[], Columns]:
        return lambda: stacked([({"model": model.name}, table(model)) for model in models])

    parts = [({"model": model.name, "by": by}, each) for model in models for by, each in model.slices.items()]
    return Findings(
        result,
        lambda: describe(models, lead, gaps, request),
        charts={"plot_calibration": together(_reliability), "plot_net_benefit": together(_decision_curve)},
        tables={
            "save_slices": lambda: stacked(parts),
            "save_rates": of_each(lambda model: model.scored.ladder.rates(request.beta)),
            "save_isotonic": of_each(lambda model: fit_isotonic(model.scored.steps, 0).points),
        },
    )


def _models(request: Request) -> list[Model]:
    as_probabilities = request.calibration or request.net_benefit or request.trained_prior is not None
    with request.reading([*request.scores, *named_columns(request.money)]) as file:
        money = optional_money(request.money, file.names)
        columns = sample_columns(request.label, request.scores, request.weight, money)
        data = file.read_named(columns, request.drop_missing, request.slice_columns)
        with working("Scoring the models"):
            sample = check_sample(
                SampleSpec(
                    request.label,
                    data=data,
                    pos_label=request.positive,
                    sample_weight=request.weight,
                    prior=request.prior,
                    population=request.population,
                    drop_missing=request.drop_missing,
                ),
                list(request.scores.values()),
                amounts=None if money is None else money.columns(data),
                scale=PROBABILITY if as_probabilities else SCORE,
                one_class_will_do=money is None and _only_scorecards(request),
            )
            if request.trained_prior is not None:
                sample = with_corrected_prior(sample, request.trained_prior)
            groups = {
                by: slice_rows(find_column("by", by, data), request.ranges, sample.kept, sample.reweighted)
                for by in request.by
            }
            sorted_once = sort_sample(sample, money, with_rows=bool(groups) or len(request.scores) > 1)
            return [
                Model(name, scored, groups, request)
                for name, scored in zip(request.scores, sorted_once, strict=True)
            ]


def _only_scorecards(request: Request) -> bool:
    """Whether nothing was asked for that needs both classes."""
    switches = (request.calibration, request.net_benefit, request.by, request.outputs)
    numbers = (request.min_precision, request.min_recall, request.trained_prior)
    return not any(switches) and all(each is None for each in numbers)


def _to_dict(model: Model) -> dict[str, Any]:
    result: dict[str, Any] = {
        **model.card.figures,
        "threshold": model.threshold,
        "notes": model.card.notes,
        "roc_auc_interval": None if model.auc is None else model.auc.to_dict(),
        "rules": dict(zip(model.rule_names, records(model.rules), strict=True)),
        "calibration": None,
        "slices": {by: records(each) for by, each in model.slices.items()},
    }
    if (found := model.calibration) is not None:
        result["calibration"] = {
            **{name: getattr(found, name) for name in ("error", "max_error", "predicted", "observed")},
            "bins": records(found.columns),
            "trust": found.trust and asdict(found.trust),
        }
    return result | ({} if model.net_benefit is None else {"net_benefit": records(model.net_benefit)})


def _reliability(ax: Any, model: Model) -> Any:
    assert model.calibration is not None
    return model.calibration.plot(ax)


def _decision_curve(ax: Any, model: Model) -> Any:
    from evtools.present.plots.net_benefit import plot_decision_curve

    assert model.net_benefit is not None
    return plot_decision_curve(model.net_benefit, ax, model.name)
