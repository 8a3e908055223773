"""``evtools cutoff``: from a file of scored customers to the most profitable cutoff."""

import os
from pathlib import Path

import click

from evtools.cli.money import money_options, named_columns, read_money
from evtools.cli.output import save_chart
from evtools.cli.progress import showing_progress
from evtools.cli.reading import PATH, file_options, reading
from evtools.cli.sample import sample_columns, sample_options
from evtools.files.output import CHART_ENDINGS, POLICY_ENDINGS, TABLE_ENDINGS, check_targets
from evtools.progress import working


@click.command(short_help="Find the most profitable cutoff for a file of scored customers.")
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
@sample_options
@click.option("--budget", type=float, metavar="X", help="The most that may be spent.")
@click.option("--capacity", type=float, metavar="N", help="The most customers that may be targeted.")
@click.option(
    "--max-share", type=float, metavar="P", help="The largest share that may be targeted, from 0 to 1."
)
@file_options
@click.option("--gains", is_flag=True, help="Add the best model's table of deciles.")
@click.option("--sensitivity", is_flag=True, help="Add how each assumption moves the profit and the winner.")
@click.option(
    "--data-value",
    type=(str, str, float),
    metavar="WITH WITHOUT PRICE",
    help="Is the data behind one of the scores worth its price, against another that lacks it?",
)
@click.option(
    "--confidence", type=float, default=0.95, metavar="P", help="Of the intervals; 0.95 by default."
)
@click.option("--resamples", type=int, default=1000, metavar="N", help="For the forecast; 1000 by default.")
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="The seed for the resamples."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--plot", type=PATH, metavar="FILE", help="Save the profit chart as .png, .svg or .pdf.")
@click.option(
    "--plot-budgets", type=PATH, metavar="FILE", help="Save the chart of who leads at which budget."
)
@click.option(
    "--plot-sensitivity", type=PATH, metavar="FILE", help="Save the tornado chart; implies --sensitivity."
)
@click.option(
    "--save-policy", type=PATH, metavar="FILE", help="Save the decision as .json, for evtools target."
)
@click.option("--save-curve", type=PATH, metavar="FILE", help="Save the best model's curve as .csv or .xlsx.")
@click.option("--save-gains", type=PATH, metavar="FILE", help="Save its table of deciles as .csv or .xlsx.")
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
    sheet: str | None,
    encoding: str | None,
    decimal: str | None,
    drop_missing: bool,
    gains: bool,
    sensitivity: bool,
    data_value: tuple[str, str, float] | None,
    confidence: float,
    resamples: int,
    seed: int,
    as_json: bool,
    plot: Path | None,
    plot_budgets: Path | None,
    plot_sensitivity: Path | None,
    save_policy: Path | None,
    save_curve: Path | None,
    save_gains: Path | None,
    **money: str | None,
) -> None:
    """Say whom to target, what it costs, what it will earn, and how that compares with having no model.

    FILE holds customers whose outcome is known, scored by models that were not trained on them. It is CSV,
    TSV, Excel or Parquet, or - for standard input.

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
    from evtools.cli.answer import Answer
    from evtools.uncertainty.comparison import compare

    outputs = {
        "chart": (plot, CHART_ENDINGS),
        "budget chart": (plot_budgets, CHART_ENDINGS),
        "tornado chart": (plot_sensitivity, CHART_ENDINGS),
        "curve": (save_curve, TABLE_ENDINGS),
        "gains table": (save_gains, TABLE_ENDINGS),
        "policy": (save_policy, POLICY_ENDINGS),
    }
    check_targets(outputs.values(), inputs=[file])

    wanted = [label, *scores, *named_columns(money), *filter(None, [weight])]
    with showing_progress(), reading(file, wanted, sheet, encoding, decimal) as table:
        cost_benefit = read_money(money, table.names)
        data = table.read_named(sample_columns(label, scores, weight, cost_benefit), drop_missing)
        with working("Finding the best cutoff"):
            comparison = compare(
                label,
                scores,
                cost_benefit,
                data=data,
                pos_label=positive,
                sample_weight=weight,
                prior=prior,
                population=population,
                drop_missing=drop_missing,
                budget=budget,
                capacity=capacity,
                max_share=max_share,
                confidence=confidence,
                n_resamples=resamples,
                rng=seed,
            )
            answer = Answer(comparison, gains, sensitivity or plot_sensitivity is not None, data_value)
        # The curve comes first: if it is refused for its length, nothing should have changed.
        if save_curve is not None:
            answer.save_table(save_curve, gains=False)
        if save_gains is not None:
            answer.save_table(save_gains, gains=True)
        if plot is not None:
            save_chart(comparison.plot, plot)
        if plot_budgets is not None:
            save_chart(comparison.plot_budgets, plot_budgets)
        if plot_sensitivity is not None and answer.sensitivity is not None:
            save_chart(answer.sensitivity.plot, plot_sensitivity)
        if save_policy is not None:
            # A policy gets passed around, and should not tell the folders of this machine.
            answer.save_policy(save_policy, source=table.title.removeprefix(f"{file.parent}{os.sep}"))

    if as_json:
        click.echo(answer.to_json())
    else:
        from evtools.cli.terminal import show

        show(answer)
    for what, (path, _) in outputs.items():
        if path is not None:
            click.echo(f"Saved the {what} as {path}", err=as_json)
