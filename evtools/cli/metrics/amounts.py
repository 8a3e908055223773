"""``evtools metrics --regression``."""

from typing import TYPE_CHECKING

import click

from evtools.cli.metrics.request import Findings, Request
from evtools.cli.metrics.shared import cards_table, named, slices_table, stacked
from evtools.cli.sample import weight_column
from evtools.core import display
from evtools.core.findings import records
from evtools.metrics.ranges import slice_rows
from evtools.metrics.residuals import check_amounts
from evtools.sample.columns import find_column, require_distinct

if TYPE_CHECKING:
    from evtools.files.grid import Kind

_SHOWN = {
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R2",
    "baseline_mae": "Mean's MAE",
    "baseline_rmse": "Mean's RMSE",
}


def answer(request: Request) -> Findings:
    models = [*request.scores, *request.predicted]
    with request.reading(models, y_pred="score" if request.scores else "predicted") as file:
        require_distinct("y_pred", models)
        columns: list[tuple[str, str, Kind]] = [("y_true", request.label, "number")]
        columns += [("y_pred", name, "number") for name in models]
        data = file.read_named(
            columns + weight_column(request.weight), request.drop_missing, request.slice_columns
        )
        amounts = check_amounts(request.label, models, [], data, request.weight, request.drop_missing)
        kept = amounts.kept
        groups = {
            by: slice_rows(find_column("by", by, data), request.ranges, kept.rows, kept.weight)
            for by in request.by
        }
    cards = {name: amounts.card(place, request.features) for place, name in enumerate(models)}
    slices = {
        name: {
            by: named(each, amounts.by_slice(place, each, request.features)) for by, each in groups.items()
        }
        for place, name in enumerate(models)
    }
    lead = min(cards, key=lambda name: cards[name].figures["mse"])

    def text() -> list[str]:
        errors = (display.figure(each["rmse"]) for each in (cards[lead].figures, cards[lead].baseline))
        headline = "{} has a root mean squared error of {}, against {} for predicting the mean."
        lines = [
            click.style(headline.format(display.printable(lead), *errors), bold=True),
            *cards_table(cards),
        ]
        for name, tables in slices.items():
            for by, each in tables.items():
                shown = {
                    heading: list(map(display.figure, each[key].tolist())) for key, heading in _SHOWN.items()
                }
                lines += [f"{display.printable(name)}, by slice:", slices_table(by, groups[by], each, shown)]
        sample = ", ".join([display.rows(len(amounts.actual)), *display.dropped_rows(kept.dropped)])
        return [*lines, click.style(f"From {sample}.", dim=True)]

    result = {
        "rows": len(amounts.actual),
        "dropped": kept.dropped,
        "models": {
            name: {**card.figures, "slices": {by: records(each) for by, each in slices[name].items()}}
            for name, card in cards.items()
        },
        "baseline": cards[lead].baseline,
    }
    parts = [
        ({"model": name, "by": by}, each) for name, tables in slices.items() for by, each in tables.items()
    ]
    return Findings(result, text, tables={"save_slices": lambda: stacked(parts)})
