"""``evtools segment``: who they are, as rules."""

import click

from evtools.cli.campaign import Campaign, chart_option, output_option, table_option, takes_campaign
from evtools.cli.money import money_options
from evtools.cli.numbers import COUNT, SHARE
from evtools.cli.reading import PATH, file_options
from evtools.cli.sample import grouping_options, sample_options, score_options
from evtools.core.errors import InputError
from evtools.core.findings import Answer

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
@grouping_options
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
@chart_option("--plot", "tree", "Save the tree as .png, .svg or .pdf.")
@chart_option("--plot-regions", "regions", "Save the segments over the first two attributes.")
@chart_option("--plot-attributes", "attributes", "Save the chart of information gains.")
@chart_option("--plot-entropy", "entropy chart", "Save the entropy chart of --evidence, or the best.")
@table_option("--save-rules", "rules", "Save the rules as .csv or .xlsx.")
@output_option(
    "--save-sql", what="SQL", endings=[".sql"], help="Save them as a CASE expression, in a .sql file."
)
@click.option(
    "--dialect",
    metavar="NAME",
    help="The engine that will run the SQL: duckdb (the default), sqlite, spark, postgres, bigquery, ...",
)
@takes_campaign
def segment(campaign: Campaign) -> Answer:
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

    if campaign["label"] is not None:
        campaign.ignore_shared("listed")
    if campaign["listed"] is not None:
        campaign.take_only(_FOR_LISTS, "--list")
    elif campaign["label"] is None:
        raise InputError("Give the outcomes as --label, or a list to describe as --list.")
    else:
        campaign.ignore_shared("identifier")
    if (campaign["listed"] is None) != (campaign["identifier"] is None):
        raise InputError("--list and --id go together.")
    campaign.refuse_without("ranges", "evidence")
    if not any(campaign.money.values()):
        if "period" in campaign.given:
            raise InputError("--period is for the forecast, which needs the money.")
        campaign.ignore_shared("period")
    if "dialect" in campaign.given and campaign["save_sql"] is None and not campaign["as_json"]:
        raise InputError("--dialect needs --save-sql or --json.")
    return find_segments(campaign) if campaign["listed"] is None else describe_a_list(campaign)
