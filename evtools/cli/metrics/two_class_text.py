"""The metrics of scores, laid out for people."""

import math
from collections.abc import Iterator, Mapping, Sequence

import click

from evtools.cli.layout import table
from evtools.cli.metrics.model import Model
from evtools.cli.metrics.request import Request
from evtools.cli.metrics.shared import cards_table, slices_table
from evtools.core import display
from evtools.core.arrays import Columns, Floats
from evtools.metrics.decision_curve import useful_range
from evtools.metrics.delong import AucDifference
from evtools.metrics.reliability import Calibration
from evtools.profit.cutoff import Cutoff
from evtools.profit.decision import short_threshold
from evtools.sample.score import comparison_sign, oriented


def describe(
    models: Sequence[Model], lead: Model, gaps: Mapping[str, AucDifference], request: Request
) -> list[str]:
    name = display.printable(lead.name)
    lines = [click.style(_headline(lead), bold=True)]
    if request.trained_prior is not None:
        old, new = map(display.percent, (request.trained_prior, lead.scored.ranking.prior))
        lines.append(f"All scores and thresholds are probabilities corrected from a prior of {old} to {new}.")
    ladder, hidden = lead.scored.ladder, []
    if all(model.threshold is None for model in models):
        hidden = list(ladder.counts(ladder.nobody).figures(request.beta))
    lines += cards_table({model.name: model.card for model in models}, hidden)
    for model in models:
        if model.auc is None:
            continue
        lines += [click.style(display.printable(model.name), bold=True), f"ROC AUC {model.auc.words()}"]
        if model.name in gaps:
            lines.append(f"Behind {name} by {gaps[model.name].words()}")
        lines += _sections(model, request)
    return [*lines, click.style(f"From {lead.scored.ranking.describe_sample()}.", dim=True)]


def _headline(lead: Model) -> str:
    name = display.printable(lead.name)
    if lead.threshold is None:
        return f"{name} has a ROC AUC of {'n/a' if lead.auc is None else lead.auc.words()}."
    right, guessed = (display.percent(each["accuracy"]) for each in (lead.card.figures, lead.card.baseline))
    rule = f"score {comparison_sign(lead.scored.ladder.direction)} {display.exact(lead.threshold)}"
    return f"At {rule}, {name} is right about {right}, against {guessed} by always naming the commoner class."


def _sections(model: Model, request: Request) -> Iterator[str]:
    if model.calibration is not None:
        yield from model.calibration.summary()
        if request.calibration:
            yield _reliability(model.calibration).removesuffix("\n")
    yield _rules(model)
    if model.net_benefit is not None:
        yield from _net_benefit(model.net_benefit)
    for by, slices in model.slices.items():
        if model.common is None:
            yield "By slice:"
        elif isinstance(model.common, Cutoff):
            (threshold,) = _thresholds(model, slices["threshold"][:1])
            yield f"By slice, at the most profitable common threshold ({threshold}):"
        else:
            yield f"By slice, at the common threshold ({display.exact(model.common)}):"
        yield _slices(model, by, slices)


def _percents(columns: Columns, **headings: str) -> dict[str, list[str]]:
    return {heading: list(map(display.percent, columns[key].tolist())) for key, heading in headings.items()}


def _thresholds(model: Model, thresholds: Floats) -> list[str]:
    ladder = model.scored.ladder
    levels = oriented(thresholds, ladder.direction)
    below = ladder.score_below(ladder.cuts(levels.astype(model.scored.score.dtype)))

    def in_words(level: float, next_score: float) -> str:
        if math.isnan(level):
            return "out of reach"
        return "nobody" if level == math.inf else short_threshold(level, next_score, ladder.direction)

    return list(map(in_words, levels.tolist(), below.tolist()))


def _rules(model: Model) -> str:
    rules = model.rules
    columns = {"Threshold": _thresholds(model, rules["threshold"])}
    columns |= _percents(rules, share="Share", accuracy="Accuracy", precision="Precision", recall="Recall")
    if "lost" not in rules:
        return table("Rule", model.rule_names, columns)
    columns |= {
        "Total profit": display.amounts(rules["total_profit"]),
        "Lost": display.amounts(rules["lost"]),
    }
    return table("Rule", model.rule_names, columns) + "Profits are in sample.\n"


def _reliability(calibration: Calibration) -> str:
    bins = calibration.columns
    names = [f"{low:.4g} to {high:.4g}" for low, high in zip(bins["above"], bins["up_to"], strict=True)]
    columns = {"Rows": [f"{rows:,}" for rows in bins["rows"]]}
    columns |= _percents(bins, predicted="Predicted", observed="Observed", low="Low", high="High")
    return table("Probability", names, columns)


def _net_benefit(curve: Columns) -> Iterator[str]:
    ends = useful_range(curve)
    span = f"at break-evens of {display.span(*ends)}" if ends else "at none of the break-evens tried"
    yield f"Net benefit: the model beats targeting everyone or nobody {span}."
    round_ones = [
        f"{level:.2e}"[:4] in ("1.00", "2.00", "3.00", "5.00", "7.00") for level in curve["threshold"]
    ]
    shown = {key: values[round_ones].tolist() for key, values in curve.items()}
    columns = {key.capitalize(): list(map(display.figure, shown[key])) for key in ("model", "everyone")}
    yield table("Break-even", [f"{100 * each:g}%" for each in shown["threshold"]], columns)


def _slices(model: Model, by: str, slices: Columns) -> str:
    shown = _percents(slices, prior="Positive", share="Share", precision="Precision", recall="Recall")
    shown["AUC"] = ["n/a" if math.isnan(auc) else f"{auc:.3f}" for auc in slices["roc_auc"].tolist()]
    if "total_profit" not in slices:
        return slices_table(by, model.groups[by], slices, shown | _percents(slices, accuracy="Accuracy"))
    shown["Profit"] = display.amounts(slices["total_profit"].tolist())
    shown["Own cutoff"] = _thresholds(model, slices["own_threshold"])
    shown |= _percents(slices, own_share="Own share")
    shown["Own profit"] = display.amounts(slices["own_total_profit"].tolist())
    note = "A slice's own cutoff is chosen on its own rows, which flatters it, a small one most.\n"
    return slices_table(by, model.groups[by], slices, shown) + note
