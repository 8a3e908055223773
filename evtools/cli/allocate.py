"""``evtools allocate``: several offers under one budget."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from evtools.cli.campaign import save_chart
from evtools.cli.lists import check_list, list_columns_to_read, list_options, save_list
from evtools.cli.money import named_columns, read_amount
from evtools.cli.numbers import TOTAL
from evtools.cli.output import announce, json_option, save_columns, to_json
from evtools.cli.progress import showing_progress
from evtools.cli.reading import PATH, file_options, reading
from evtools.core.errors import InputError
from evtools.core.progress import working
from evtools.files.output import CHART_ENDINGS, TABLE_ENDINGS, check_targets

if TYPE_CHECKING:
    from evtools.files.grid import Kind


@click.command(short_help="Give each customer at most one of several offers, within one budget.")
@click.option(
    "--offer",
    "offers",
    type=(str, str),
    required=True,
    multiple=True,
    metavar="COL SPEND",
    help="An offer's column of net profit, and its spend as a number or a column; repeat for each.",
)
@click.option("--budget", type=TOTAL, metavar="X", help="The most that may be spent on all offers together.")
@click.option(
    "--without",
    metavar="P|COL",
    help="The chance of the outcome with no offer. Each offer's column then holds its chance.",
)
@click.option("--value", metavar="X|COL", help="With --without: what that outcome is worth.")
@file_options
@json_option
@click.option("--plot", type=PATH, metavar="FILE", help="Save profit against budget as .png, .svg or .pdf.")
@click.option("--save-curve", type=PATH, metavar="FILE", help="Save profit against budget as .csv or .xlsx.")
@list_options
def allocate(
    file: Path,
    offers: tuple[tuple[str, str], ...],
    budget: float | None,
    without: str | None,
    value: str | None,
    sheet: str | None,
    encoding: str | None,
    decimal: str | None,
    drop_missing: bool,
    as_json: bool,
    plot: Path | None,
    save_curve: Path | None,
    output: Path | None,
    identifier: str | None,
    keep: tuple[str, ...],
) -> None:
    """Say who gets which offer, for the most expected profit within the budget.

    FILE has a row for each customer and a column for each offer: its expected profit, net of its spend. With
    --without, that is worked out as (the chance with the offer - the chance without) x value - spend.

    \b
    For example:
      evtools allocate march.csv --offer mail 1 --offer call 8 --budget 5000 --id customer -o list.csv
    """
    from evtools.allocation.allocation import allocate as solve
    from evtools.cli import allocation_answer as answer
    from evtools.sample.columns import require_distinct

    outputs = {
        "list": (output, TABLE_ENDINGS),
        "curve": (save_curve, TABLE_ENDINGS),
        "chart": (plot, CHART_ENDINGS),
    }
    check_targets(outputs.values(), inputs=[file])
    if (without is None) != (value is None):
        raise InputError("--without and --value go together.")
    require_distinct("offer", [name for name, _ in offers])
    texts = {} if without is None or value is None else {"without": without, "value": value}
    check_list(output, identifier, keep, [*dict(offers), *dict(offers).values(), *texts.values()])
    wanted = [
        *dict(offers),
        *named_columns(dict(offers)),
        *named_columns(texts),
        *filter(None, [identifier]),
        *keep,
    ]

    renamed = dict.fromkeys(("values", "spend", "with_incentive"), "offer")
    with showing_progress(), reading(file, wanted, sheet, encoding, decimal, **renamed) as table:
        spend = {name: read_amount("offer", text, table.names) for name, text in offers}
        terms = {name: read_amount(name, text, table.names) for name, text in texts.items()}
        named = [*(("offer", each) for each in (*spend, *spend.values())), *terms.items()]
        columns: list[tuple[str, str, Kind]] = [
            (argument, name, "number") for argument, name in named if isinstance(name, str)
        ]
        data = table.read_named(
            columns + list_columns_to_read(identifier, ()), drop_missing, list_columns_to_read(None, keep)
        )
        with working("Allocating the offers"):
            allocation = solve(
                *answer.offers_in(data, spend, terms, identifier), budget, drop_missing=drop_missing
            )
        if output is not None and identifier is not None:
            save_list(answer.listed(allocation, data, identifier, keep), keep, identifier, output)
        if save_curve is not None:
            save_columns(allocation.budget_columns(), save_curve)
        if plot is not None:
            save_chart(allocation.plot, plot)

    click.echo(to_json(answer.to_dict(allocation)) if as_json else "\n".join(answer.lines(allocation)))
    announce(outputs, as_json)
