"""``evtools cutoff``: from a file of scored customers to the most profitable cutoff."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from evtools.cli.campaign import save_chart
from evtools.cli.decision import forecast_options, limit_options, source_of
from evtools.cli.engine import engine_option, on_rows_or_sums
from evtools.cli.money import money_options, money_to_rank_by, named_columns, read_money
from evtools.cli.numbers import TOTAL
from evtools.cli.output import announce, json_option
from evtools.cli.progress import showing_progress
from evtools.cli.reading import PATH, file_options, reading
from evtools.cli.reporting import check_report, report_options, save_report
from evtools.cli.sample import Scores, sample_columns, sample_options, score_options, slice_columns
from evtools.core.errors import InputError, beyond_sums
from evtools.core.progress import working
from evtools.files.output import CHART_ENDINGS, POLICY_ENDINGS, REPORT_ENDINGS, TABLE_ENDINGS, check_targets


@click.command(short_help="Find the most profitable cutoff for a file of scored customers.")
@click.option("--label", required=True, metavar="COL", help="Column of outcomes.")
@score_options("Column of scores; repeat to compare models.", required=True)
@money_options
@sample_options
@limit_options
@click.option(
    "--rank-value",
    metavar="X|COL",
    help="Also rank by expected value, with this value known or predicted beforehand.",
)
@file_options
@engine_option
@click.option("--gains", is_flag=True, help="Add the best model's table of deciles.")
@click.option("--sensitivity", is_flag=True, help="Add how each assumption moves the profit and the winner.")
@click.option(
    "--data-value",
    type=(str, str, TOTAL),
    metavar="WITH WITHOUT PRICE",
    help="Is the data behind one of the scores worth its price, against another that lacks it?",
)
@forecast_options
@json_option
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
@report_options
@click.option(
    "--by", multiple=True, metavar="COL", help="Add this column's slices to the report; repeat for more."
)
@click.option("--ranges", type=int, metavar="N", help="Cut the numbers of --by into so many ranges.")
def cutoff(
    file: Path,
    label: str,
    scores: Scores,
    positive: str | None,
    weight: str | None,
    prior: float | None,
    population: float | None,
    budget: float | None,
    capacity: float | None,
    max_share: float | None,
    rank_value: str | None,
    sheet: str | None,
    encoding: str | None,
    decimal: str | None,
    drop_missing: bool,
    in_memory: bool | None,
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
    report: Path | None,
    title: str | None,
    currency: str | None,
    by: tuple[str, ...],
    ranges: int | None,
    **money: str | None,
) -> None:
    """Say whom to target, what it costs, what it will earn, and how that compares with having no model.

    FILE holds customers whose outcome is known, scored by models that were not trained on them. It is CSV,
    TSV, Excel or Parquet; a folder or a pattern of parts; or - for standard input.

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
    from evtools.economics.expected_value import ExpectedValue, value_name
    from evtools.sample.columns import require_distinct
    from evtools.uncertainty.comparison import compare

    outputs = {
        "chart": (plot, CHART_ENDINGS),
        "budget chart": (plot_budgets, CHART_ENDINGS),
        "tornado chart": (plot_sensitivity, CHART_ENDINGS),
        "curve": (save_curve, TABLE_ENDINGS),
        "gains table": (save_gains, TABLE_ENDINGS),
        "policy": (save_policy, POLICY_ENDINGS),
        "report": (report, REPORT_ENDINGS),
    }
    check_report(report, title=title, currency=currency, by=by)
    if ranges is not None and not by:
        raise InputError("--ranges needs --by.")
    check_targets(outputs.values(), inputs=[file])
    sensitivity |= plot_sensitivity is not None
    if in_memory is False and (by or rank_value):
        raise beyond_sums("--by" if by else "--rank-value")
    if in_memory is None and any([by, rank_value, sensitivity, save_curve, report]):
        in_memory = True  # sums would give less of these

    wanted = [
        label,
        *scores,
        *named_columns(money | {"rank_value": rank_value}),
        *filter(None, [weight]),
        *by,
    ]
    with showing_progress(), reading(file, wanted, sheet, encoding, decimal) as table:
        cost_benefit = read_money(money, table.names)
        known = None if rank_value is None else money_to_rank_by(money, rank_value, table.names)
        columns = sample_columns(label, scores, weight, cost_benefit)
        columns += [] if known is None else sample_columns(label, (), None, known)
        by_value = {}
        if known is not None:
            for name, score in scores.items():
                rule = ExpectedValue(score, known).under(budget is not None)
                by_value[value_name(name, rule.per_spend)] = rule
        require_distinct("y_score", [*scores, *by_value])
        models: dict[str, Any] = scores | by_value
        sample: dict[str, Any] = {
            "pos_label": positive,
            "sample_weight": weight,
            "prior": prior,
            "population": population,
            "drop_missing": drop_missing,
        }

        def decide(data: Any) -> tuple[Answer, Any]:
            with working("Finding the best cutoff"):
                comparison = compare(
                    label,
                    models,
                    cost_benefit,
                    data=data,
                    **sample,
                    budget=budget,
                    capacity=capacity,
                    max_share=max_share,
                    confidence=confidence,
                    n_resamples=resamples,
                    rng=seed,
                )
                return Answer(comparison, gains, sensitivity, data_value), data

        load = partial(table.read_named, columns, drop_missing, slice_columns(by, ranges))
        answer, data = on_rows_or_sums(decide, table, columns, load, in_memory)
        comparison = answer.comparison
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
        if report is not None:
            from evtools.metrics.slicing import slices_of_winner
            from evtools.sample.checked import SampleSpec

            slices = slices_of_winner(comparison, SampleSpec(label, data, **sample), models, by, ranges)
            save_report(comparison, report, title, currency, slices=slices)
        if save_policy is not None:
            answer.save_policy(save_policy, source_of(file, table.title))

    if as_json:
        click.echo(answer.to_json())
    else:
        from evtools.cli.terminal import show

        show(answer)
    announce(outputs, as_json)
