"""``evtools cutoff``: from a file of scored customers to the most profitable cutoff."""

from pathlib import Path

import click

from evtools.cli.answer import Answer
from evtools.cli.dialect import CommandLine
from evtools.cli.money import money_options, read_money
from evtools.errors import InputError, say, speaking
from evtools.files.output import check_target
from evtools.files.table import CsvFile
from evtools.profit.curve import profit_curves
from evtools.sample.columns import require_column


@click.command(short_help="Find the most profitable cutoff for a file of scored customers.")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--label", required=True, metavar="COL", help="Column of outcomes.")
@click.option(
    "--score",
    "scores",
    required=True,
    multiple=True,
    metavar="COL",
    help="Column of scores; repeat to compare models.",
)
@money_options
@click.option(
    "--positive", metavar="LABEL", help="The label to target, unless they are 0/1, yes/no or true/false."
)
@click.option("--weight", metavar="COL", help="Column of how many customers each row stands for.")
@click.option(
    "--prior", type=float, metavar="P", help="The population's positive rate, if the file's differs."
)
@click.option("--population", type=float, metavar="N", help="The customers that totals and limits refer to.")
@click.option("--budget", type=float, metavar="X", help="The most that may be spent.")
@click.option("--capacity", type=float, metavar="N", help="The most customers that may be targeted.")
@click.option(
    "--max-share", type=float, metavar="P", help="The largest share that may be targeted, from 0 to 1."
)
@click.option("--drop-missing", is_flag=True, help="Leave out incomplete rows, and count them.")
@click.option("--gains", is_flag=True, help="Add the best model's table of deciles.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save the profit chart as .png, .svg or .pdf.",
)
def cutoff(
    file: Path,
    label: str,
    scores: tuple[str, ...],
    positive: str | None,
    weight: str | None,
    prior: float | None,
    population: float | None,
    budget: float | None,
    capacity: float | None,
    max_share: float | None,
    drop_missing: bool,
    gains: bool,
    as_json: bool,
    plot: Path | None,
    **money: str | None,
) -> None:
    """Say whom to target, what it costs, what it earns, and how that compares with having no model.

    FILE is a CSV of customers whose outcome is known, scored by models that were not trained on them.
    State the money in one of four ways; each option takes a number or a column:

    \b
      any matrix  --tp --fp --fn --tn [--spend]
      campaign    --revenue --cost
      churn       --value --incentive --acceptance [--contact]
      credit      --amount --margin --loss-given-default

    \b
    For example:
      evtools cutoff holdout.csv --label bought --score p --revenue 80 --cost 5 --budget 10000
    """
    table = CsvFile(file)
    with speaking(CommandLine(table)):
        if plot is not None:
            check_target(plot, [".png", ".svg", ".pdf"], inputs=[file])
        for name in scores:
            if scores.count(name) > 1:
                raise InputError(f"{say().setting('y_score', name)} is given twice. Name each model once.")
        cost_benefit = read_money(money, table.header)

        numbers = [("y_score", name) for name in scores]
        numbers += [(term, name) for term, name in cost_benefit.terms.items() if isinstance(name, str)]
        numbers += [] if weight is None else [("sample_weight", weight)]
        for argument, name in [("y_true", label), *numbers]:
            require_column(say().setting(argument, name), name, table.header)

        curves = profit_curves(
            label,
            scores,
            cost_benefit,
            data=table.read(label, [name for _, name in numbers]),
            pos_label=positive,
            sample_weight=weight,
            prior=prior,
            population=population,
            drop_missing=drop_missing,
        )
        limits = {"budget": budget, "capacity": capacity, "max_share": max_share}
        answer = Answer(dict(zip(scores, curves, strict=True)), limits, with_gains=gains)
        if plot is not None:
            answer.save_chart(plot)

    if as_json:
        click.echo(answer.to_json())
    else:
        from evtools.cli.terminal import show

        show(answer)
    if plot is not None:
        click.echo(f"Saved the chart as {plot}", err=as_json)
