"""``evtools metrics`` for predicted classes, and for actions with a table of payoffs."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from evtools.cli.layout import table
from evtools.cli.metrics.payoffs import read_payoffs
from evtools.cli.metrics.request import Findings, Request
from evtools.cli.metrics.shared import cards_table
from evtools.cli.sample import weight_column
from evtools.core import display
from evtools.core.arrays import Coded, Columns, Texts
from evtools.core.cells import numbers_or_text
from evtools.core.errors import InputError, quoted
from evtools.core.findings import records
from evtools.files.notation import is_error, means_missing
from evtools.metrics.card import Card
from evtools.multiclass.confusion_table import AVERAGES, ConfusionTable
from evtools.multiclass.labelled import Labelled, look_up, match, places_of
from evtools.multiclass.payoff_table import PayoffTable
from evtools.multiclass.probabilities import add_up_to_one
from evtools.ranking.counts import f_name
from evtools.sample.columns import find_column
from evtools.sample.labels import meaning_of
from evtools.sample.numbers import SHARE, check_numbers

if TYPE_CHECKING:
    from evtools.files.grid import Kind

_SHOWN = {"precision": "Precision", "recall": "Recall", "specificity": "Specificity"}


def answer(request: Request) -> Findings:
    if len(request.predicted) > 1:
        raise InputError("--predicted takes one column of classes at a time.")
    if request.predicted and ("save_actions" in request.outputs or request.probability):
        raise InputError("--probability and --save-actions are for choosing actions. Leave out --predicted.")
    places_of("--class-prior", [label for label, _ in request.class_prior])
    payoffs = None if request.payoffs is None else read_payoffs(request.payoffs, request.decimal)
    outcomes = [] if request.predicted or payoffs is None else _probability_columns(request, payoffs)
    chosen: Columns = {}
    with request.reading(
        [*request.predicted, *outcomes, *request.keep], prior="class_prior", probabilities="probability"
    ) as file:
        columns: list[tuple[str, str, Kind]] = [("y_true", request.label, "text")]
        columns += [("y_pred", name, "text") for name in request.predicted]
        columns += [("probabilities", name, "number") for name in outcomes]
        data = file.read_named(
            columns + weight_column(request.weight),
            request.drop_missing,
            [("keep", name, "text") for name in request.keep],
        )
        if payoffs is not None and outcomes:
            predicted, chosen = _best_actions(payoffs, outcomes, data)
            chosen = _with_kept(chosen, {name: data[name] for name in request.keep})
        else:
            predicted = request.predicted[0]
        notes = _mark_gaps(data, [request.label, *request.predicted], payoffs)
        confusion = ConfusionTable.from_labels(
            request.label,
            predicted,
            actions=bool(outcomes)
            and payoffs is not None
            and None in match(payoffs.actions, payoffs.outcomes),
            data=data,
            sample_weight=request.weight,
            prior=dict(request.class_prior) or None,
            population=request.population,
            drop_missing=request.drop_missing,
        )

    result: dict[str, Any] = {
        "dropped": confusion.dropped,
        "population": confusion.total,
        "counts": confusion.counts.to_dict(),
    }
    lines = [
        click.style(f"{confusion.summary()}.", bold=True),
        *notes,
        *confusion.notes(),
        _grid(confusion.counts, confusion.has_classes, display.count),
    ]
    findings = Findings(
        result,
        lambda: lines,
        {"plot_counts": confusion.plot},
        {"save_actions": lambda: chosen},
    )
    if confusion.has_classes or payoffs is None or request.beta:
        lines += _rates(confusion, request.beta, result)
    if payoffs is not None:
        lines += _money(confusion, payoffs, result)
        findings.charts["plot_money"] = lambda ax: payoffs.plot(ax, confusion=confusion)
    return findings


def _probability_columns(request: Request, payoffs: PayoffTable) -> list[str]:
    columns, named = list(payoffs.outcomes), [outcome for outcome, _ in request.probability]
    places_of("--probability", named)
    for place, (_, name) in zip(
        look_up("The payoffs' list of outcomes", columns, named), request.probability, strict=True
    ):
        columns[place] = name
    return columns


def _best_actions(payoffs: PayoffTable, columns: list[str], data: dict[str, Any]) -> tuple[Any, Columns]:
    """Each row's action, as labels and as a table. A row that lacks a probability has none."""
    chances = np.array(
        [check_numbers(find_column("probabilities", name, data), SHARE)[0].values for name in columns]
    )
    values, best = payoffs.decide(add_up_to_one(chances, payoffs.outcomes))
    profit = values.max(axis=0)
    best[np.isnan(profit)] = len(payoffs.actions)
    names = [*payoffs.actions, ""]
    return Coded(best, names), {"action": np.array(names, dtype=object)[best], "expected_profit": profit}


def _with_kept(chosen: Columns, kept: Columns) -> Columns:
    for name in kept.keys() & chosen.keys():
        raise InputError(f"--keep {quoted(name)}: the saved table has a column of that name already.")
    return {name: numbers_or_text(values) for name, values in kept.items()} | chosen


def _mark_gaps(data: dict[str, Any], names: list[str], payoffs: PayoffTable | None) -> list[str]:
    """Empty the cells such as NA, unless that is a class: one that is predicted too, or has payoffs."""
    found = [set(filter(means_missing, set(data[name].values))) - {""} for name in names]
    priced = set() if payoffs is None else set(map(meaning_of, (*payoffs.actions, *payoffs.outcomes)))
    shared = found[0] & found[-1] if len(found) > 1 else set()
    for name, texts in zip(names, found, strict=True):
        gaps = [text for text in texts - shared if meaning_of(text) not in priced]
        if gaps:
            data[name] = Texts(np.where(np.isin(data[name].values, gaps), "", data[name].values))
    return [
        f"{quoted(text)} counts as a class. If it marks a gap, empty those cells."
        for text in sorted(shared)
        if meaning_of(text) not in priced and not is_error(text)
    ]


def _names(labels: Iterable[object]) -> list[str]:
    return [display.printable(str(label)) for label in labels]


def _grid(cells: Labelled, predicted: bool, show: Callable[[float], str]) -> str:
    columns = {
        name: list(map(show, values))
        for name, values in zip(_names(cells.columns), cells.values.T.tolist(), strict=True)
    }
    return table(f"{'Predicted' if predicted else 'Action'} \\ outcome", _names(cells.rows), columns)


def _rates(confusion: ConfusionTable, beta: Sequence[float], result: dict[str, Any]) -> list[str]:
    classes, averages = confusion.by_class(beta), confusion.by_average(beta)
    cards = {"model": Card(confusion.overall, confusion.majority.overall, "majority", [])}
    result |= {
        **cards["model"].figures,
        "baseline": cards["model"].baseline,
        "classes": dict(zip(confusion.counts.rows, records(classes), strict=True)),
        "averages": dict(zip(AVERAGES, records(averages), strict=True)),
    }
    shown = _SHOWN | {name: name.upper() for name in ("f1", *map(f_name, beta))}
    columns = {"Customers": [*map(display.count, classes["customers"]), *[""] * len(AVERAGES)]}
    columns |= {
        heading: list(map(display.figure, [*classes[key], *averages[key]])) for key, heading in shown.items()
    }
    names = _names(confusion.counts.rows)
    by_class = table("Class", [*names, *(f"{each} average" for each in AVERAGES)], columns, len(names))
    return [by_class.removeprefix("\n").removesuffix("\n"), *cards_table(cards)]


def _money(confusion: ConfusionTable, payoffs: PayoffTable, result: dict[str, Any]) -> list[str]:
    money, blanket = payoffs.money(confusion), payoffs.baselines(confusion)
    total, each = payoffs.total_profit(confusion), payoffs.expected_profit(confusion)
    result |= {"profit": each, "total_profit": total, "profits": money.to_dict(), "one_action": blanket}
    headline = f"Total profit {display.money(total)}, or {display.money(each)} per customer."
    others = table("For everyone", _names(blanket), {"Total profit": display.amounts(list(blanket.values()))})
    return [click.style(headline, bold=True), _grid(money, False, display.money).removesuffix("\n"), others]
