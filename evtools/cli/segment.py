"""``evtools segment``: who they are, as rules."""

from pathlib import Path
from typing import Any

import click

from evtools.cli.given import given_options, refuse_idle
from evtools.cli.money import money_options
from evtools.cli.numbers import COUNT, SHARE
from evtools.cli.output import announce, json_option, to_json
from evtools.cli.progress import showing_progress
from evtools.cli.reading import PATH, file_options
from evtools.cli.sample import sample_options, score_options
from evtools.core.errors import InputError
from evtools.files.output import CHART_ENDINGS, TABLE_ENDINGS, check_targets

_FOR_LISTS = {"file", "listed", "identifier", "attribute", "ignore", "max_leaves", "as_json", "save_rules"}
_FOR_LISTS |= {"sheet", "encoding", "decimal"}


@click.command(short_help="Rank attributes, and find segments of customers as rules.")
@click.option("--label", metavar="COL", help="Column of outcomes.")
@click.option(
    "--list", "listed", type=PATH, metavar="FILE", help="In place of --label: describe who is on this list."
)
@click.option(
    "--id", "identifier", metavar="COL", help="With --list: the column of identifiers in both files."
)
@click.option(
    "--attribute",
    multiple=True,
    metavar="COL",
    help="Use only these columns, even one that would be left out; repeat for each.",
)
@click.option(
    "--ignore", multiple=True, metavar="COL", help="Leave out a column, such as one known only afterwards."
)
@sample_options
@click.option("--max-depth", type=int, metavar="N", help="The most questions in a rule; 5 by default.")
@click.option("--max-leaves", type=int, metavar="N", help="The most segments; 12 by default.")
@click.option("--min-leaf", type=COUNT, metavar="N", help="The fewest customers in a segment; 25 by default.")
@click.option(
    "--significance", type=SHARE, metavar="P", help="The highest p-value of a split, after its search."
)
@click.option(
    "--holdout", type=SHARE, default=0.3, metavar="SHARE", help="The rows to report on; 0.3 by default."
)
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="The seed for the holdout.")
@money_options
@score_options("A model to set against the tree and the stump.", required=False)
@click.option("--evidence", metavar="COL", help="Add this attribute's weights of evidence.")
@click.option("--ranges", type=int, metavar="N", help="Cut the numbers of --evidence into so many ranges.")
@file_options
@json_option
@click.option("--plot", type=PATH, metavar="FILE", help="Save the tree as .png, .svg or .pdf.")
@click.option(
    "--plot-regions", type=PATH, metavar="FILE", help="Save the segments over the first two attributes."
)
@click.option("--plot-attributes", type=PATH, metavar="FILE", help="Save the chart of information gains.")
@click.option(
    "--plot-entropy", type=PATH, metavar="FILE", help="Save the entropy chart of --evidence, or the best."
)
@click.option("--save-rules", type=PATH, metavar="FILE", help="Save the rules as .csv or .xlsx.")
@click.option("--save-sql", type=PATH, metavar="FILE", help="Save them as a CASE expression, in a .sql file.")
@click.option(
    "--dialect",
    metavar="NAME",
    help="The engine that will run the SQL: duckdb (the default), sqlite, spark, postgres, bigquery, ...",
)
@click.pass_context
def segment(context: click.Context, /, **options: Any) -> None:
    """Say which attributes tell the classes apart, and split the customers into a few segments.

    FILE is a raw table of numbers, texts and dates, with gaps or without. It is CSV, TSV, Excel or Parquet,
    or a folder or a pattern of parts.
    The tree is grown on some rows, and reported on the others. With the money (see evtools cutoff --help),
    each segment gets a value. Identifiers, row numbers and what seems to be a result of the outcome are
    left out, and named.

    \b
    For example:
      evtools segment customers.csv --label churned --ignore last_call --plot tree.png
    """
    from evtools.cli.segment_answer import describe_a_list, find_segments

    given = given_options(context)
    if options["listed"] is not None:
        refuse_idle(given, _FOR_LISTS, "--list")
    elif options["label"] is None:
        raise InputError("Give the outcomes as --label, or a list to describe as --list.")
    if (options["listed"] is None) != (options["identifier"] is None):
        raise InputError("--list and --id go together.")
    if "ranges" in given and "evidence" not in given:
        raise InputError("--ranges needs --evidence.")
    if "dialect" in given and options["save_sql"] is None and not options["as_json"]:
        raise InputError("--dialect needs --save-sql or --json.")
    charts = {
        "tree": "plot",
        "regions": "plot_regions",
        "attributes": "plot_attributes",
        "entropy chart": "plot_entropy",
    }
    outputs: dict[str, tuple[Path | None, list[str]]] = {
        what: (options[name], CHART_ENDINGS) for what, name in charts.items()
    }
    outputs |= {"rules": (options["save_rules"], TABLE_ENDINGS), "SQL": (options["save_sql"], [".sql"])}
    check_targets(outputs.values(), inputs=list(filter(None, [options["file"], options["listed"]])))

    with showing_progress():
        result, lines = (find_segments if options["listed"] is None else describe_a_list)(options)
    click.echo(to_json(result) if options["as_json"] else "\n".join(lines))
    announce(outputs, options["as_json"])
