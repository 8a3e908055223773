"""``evtools uplift``: from the results of a randomized campaign to whom it pays to treat."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evtools.cli.campaign import save_chart
from evtools.cli.decision import forecast_options, limit_options, source_of
from evtools.cli.lists import check_list, list_columns_to_read, list_options, save_list
from evtools.cli.money import named_columns, read_amount
from evtools.cli.numbers import COUNT
from evtools.cli.output import announce, json_option, save_columns, to_json
from evtools.cli.progress import showing_progress
from evtools.cli.reading import PATH, file_options, reading
from evtools.cli.reporting import check_report, report_options, save_report
from evtools.cli.sample import Scores, score_options, weight_column, weight_option
from evtools.core.errors import InputError, LabelsError, listing, quoted
from evtools.core.names import loosely
from evtools.core.progress import working
from evtools.files.output import CHART_ENDINGS, POLICY_ENDINGS, REPORT_ENDINGS, TABLE_ENDINGS, check_targets

if TYPE_CHECKING:
    from evtools.files.grid import Kind
    from evtools.files.table import InputTable


@click.command(short_help="Find the profit that targeting causes, from a randomized campaign.")
@click.option(
    "--outcome", "--label", required=True, metavar="COL", help="Column of outcomes: yes or no, or an amount."
)
@click.option(
    "--treated", metavar="COL", help="Column of arms; by default that of a list from evtools target."
)
@score_options("Column of scores; higher is treated first.", required=True, several=False)
@click.option("--value", default="1", metavar="X|COL", help="What a yes, or a unit of the amount, is worth.")
@click.option("--cost", default="0", metavar="X|COL", help="What treating one customer costs.")
@click.option("--propensity", metavar="P|COL", help="Each row's chance of being treated, if that differed.")
@click.option("--positive", metavar="LABEL", help="The outcome that counts, unless it is 1, yes or true.")
@click.option(
    "--treated-label", metavar="LABEL", help="The treated arm, unless the other is 0, no or control."
)
@click.option("--control-label", metavar="LABEL", help="The control arm, if there are more than two arms.")
@weight_option
@click.option("--population", type=COUNT, metavar="N", help="The customers that totals and limits refer to.")
@limit_options
@file_options
@forecast_options
@json_option
@click.option(
    "--plot", type=PATH, metavar="FILE", help="Save the chart of caused profit as .png, .svg or .pdf."
)
@click.option("--plot-qini", type=PATH, metavar="FILE", help="Save the Qini curve.")
@click.option("--plot-deciles", type=PATH, metavar="FILE", help="Save the chart of uplift by decile.")
@click.option(
    "--save-policy", type=PATH, metavar="FILE", help="Save the decision as .json, for evtools target."
)
@click.option("--save-curve", type=PATH, metavar="FILE", help="Save the curve as .csv or .xlsx.")
@click.option("--save-gains", type=PATH, metavar="FILE", help="Save the table of deciles as .csv or .xlsx.")
@report_options
@list_options
def uplift(
    file: Path,
    outcome: str,
    treated: str | None,
    scores: Scores,
    weight: str | None,
    identifier: str | None,
    keep: tuple[str, ...],
    drop_missing: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Say whom to treat, and what profit that causes: not what the treated earn, but what they earn more.

    FILE holds the customers of a campaign in which chance decided who was treated, such as a list from
    evtools target --control with the outcomes added. It is CSV, TSV, Excel or Parquet.

    \b
    For example:
      evtools uplift results.csv --outcome stayed --treated group --score p --value 400 --cost 20
    """
    from evtools.cli.uplift_answer import UpliftAnswer
    from evtools.uplift.curve import uplift_curve

    outputs = {
        "curve": (options["save_curve"], TABLE_ENDINGS),
        "gains table": (options["save_gains"], TABLE_ENDINGS),
        "list": (options["output"], TABLE_ENDINGS),
        "chart": (options["plot"], CHART_ENDINGS),
        "Qini chart": (options["plot_qini"], CHART_ENDINGS),
        "decile chart": (options["plot_deciles"], CHART_ENDINGS),
        "policy": (options["save_policy"], POLICY_ENDINGS),
        "report": (options["report"], REPORT_ENDINGS),
    }
    check_report(options["report"], title=options["title"], currency=options["currency"])
    check_targets(outputs.values(), inputs=[file])
    texts = {name: options[name] for name in ("value", "cost", "propensity") if options[name] is not None}
    limits = {name: options[name] for name in ("budget", "capacity", "max_share")}
    labels = {name: options[name] for name in ("treated_label", "control_label")}
    (score,) = scores
    named = [outcome, *filter(None, [treated]), score]
    check_list(options["output"], identifier, keep, [*named, *texts.values()])
    wanted = [*named, *named_columns(texts), *filter(None, [weight, identifier]), *keep]

    with (
        showing_progress(),
        reading(
            file, wanted, options["sheet"], options["encoding"], options["decimal"], revenue="value"
        ) as table,
    ):
        terms = {name: read_amount(name, text, table.names) for name, text in texts.items()}
        kind: Kind = "any" if options["positive"] is None else "label"
        columns: list[tuple[str, str, Kind]] = [
            ("outcome", outcome, kind),
            ("y_score", score, "number"),
        ]
        columns += [(name, term, "number") for name, term in terms.items() if isinstance(term, str)]
        treated = _find_arms(table, **labels) if treated is None else treated
        beside = [*list_columns_to_read(identifier, keep), ("treated", treated, "label")]
        data = table.read_named(columns + weight_column(weight), drop_missing, beside)
        data[treated] = _with_gaps_as_written(table, treated, data[treated])
        try:
            curve = uplift_curve(
                outcome,
                treated,
                scores[score],
                **terms,
                data=data,
                pos_label=options["positive"],
                **labels,
                sample_weight=weight,
                population=options["population"],
                drop_missing=drop_missing,
            )
        except LabelsError:
            # A column of amounts with one bad cell was read as text. Reading it as numbers names that cell.
            if (
                kind == "any"
                and data[outcome].dtype == object
                and any(cell[:1].isdigit() for cell in data[outcome][:100])
            ):
                table.read_named([("outcome", outcome, "number")], drop_missing)
            raise
        with working("Forecasting"):
            answer = UpliftAnswer(curve, limits, options["confidence"], options["resamples"], options["seed"])
        if options["save_curve"] is not None:
            save_columns(curve.columns, options["save_curve"])
        if options["save_gains"] is not None:
            save_columns(answer.deciles, options["save_gains"])
        if options["output"] is not None and identifier is not None:
            chosen = answer.policy(None).target(
                data, id=identifier, keep=keep, rng=options["seed"], drop_missing=drop_missing
            )
            save_list(chosen.columns, keep, identifier, options["output"])
        for option, draw in answer.charts().items():
            if options[option] is not None:
                save_chart(draw, options[option])
        if options["report"] is not None:
            resampling = {
                "confidence": options["confidence"],
                "n_resamples": options["resamples"],
                "rng": options["seed"],
            }
            save_report(
                curve, options["report"], options["title"], options["currency"], **limits, **resampling
            )
        if options["save_policy"] is not None:
            answer.policy(source_of(file, table.title)).save(options["save_policy"])

    click.echo(to_json(answer.to_dict()) if as_json else "\n".join(answer.lines()))
    announce(outputs, as_json)


def _find_arms(table: "InputTable", treated_label: str | None, control_label: str | None) -> str:
    """The column in which a list marks its control group: group or, where that name was taken, list_group."""
    from evtools.sample.columns import find_column
    from evtools.uplift.arms import read_arms

    def holds_arms(name: str) -> bool:
        cells = table.read_named([], False, [("treated", name, "text")])[name].values
        try:
            read_arms(find_column("treated", cells), treated_label, control_label)
        except InputError:
            return False
        return True

    names = [name for name in table.names if re.fullmatch("(list)*group", loosely(name))]
    fitting = names if len(names) < 2 else list(filter(holds_arms, names))
    if len(fitting) == 1:
        return fitting[0]
    if names:
        problem = f"{listing([quoted(name) for name in names], most=5)} could each hold the arms"
    else:
        problem = f"there is no column 'group' among {listing([quoted(name) for name in table.names], 60)}"
    raise InputError(f"In {table.title}, {problem}. Say which column holds the arms, with --treated COL.")


def _with_gaps_as_written(table: "InputTable", name: str, arms: Any) -> Any:
    """The reader takes a third label such as "none" for a gap, but among arms it may be the control's."""
    from evtools.files.grid import gaps_of

    if gaps_of(arms).any():
        return table.read_named([], False, [("treated", name, "text")])[name].values
    return arms
