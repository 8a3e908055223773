"""``evtools target``: from a file of new customers to the list."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evtools.cli.decision import limit_options
from evtools.cli.dialect import option
from evtools.cli.lists import list_columns_to_read, save_list
from evtools.cli.money import money_options, named_columns, read_money
from evtools.cli.numbers import SHARE
from evtools.cli.output import json_option, to_json
from evtools.cli.progress import showing_progress
from evtools.cli.reading import PATH, file_options, reading
from evtools.cli.sample import Scores, score_options
from evtools.core.errors import InputError
from evtools.core.progress import working
from evtools.files.output import TABLE_ENDINGS, check_target

if TYPE_CHECKING:
    from evtools.files.grid import Kind


@click.command(short_help="List the new customers to target, by a saved policy or by expected value.")
@click.option("--policy", "saved", type=PATH, metavar="FILE", help="From --save-policy of cutoff or uplift.")
@click.option("--id", "identifier", required=True, metavar="COL", help="Column that identifies customers.")
@click.option("-o", "--output", required=True, type=PATH, metavar="FILE", help="The list, as .csv or .xlsx.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier list even if its control group differs.")
@click.option("--keep", multiple=True, metavar="COL", help="A further column for the list; repeat for more.")
@score_options(
    "Column of scores, if not named as in the policy; without one, of probabilities.",
    required=False,
    several=False,
)
@click.option(
    "--control",
    type=SHARE,
    default=0.0,
    metavar="SHARE",
    help="Mark this share of the list as a control group.",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="The seed for ties and the control group.",
)
@money_options
@limit_options
@file_options
@json_option
def target(
    file: Path,
    saved: Path | None,
    identifier: str,
    output: Path,
    overwrite: bool,
    keep: tuple[str, ...],
    scores: Scores,
    control: float,
    seed: int,
    budget: float | None,
    capacity: float | None,
    max_share: float | None,
    sheet: str | None,
    encoding: str | None,
    decimal: str | None,
    drop_missing: bool,
    as_json: bool,
    **money: str | None,
) -> None:
    """List whom to target, best first, never beyond the budget or the capacity.

    FILE has one row per customer. It is CSV, TSV, Excel or Parquet; a folder or a pattern of parts;
    or - for standard input. Give a saved
    --policy; or probabilities as --score, with the money and any limits, to rank by expected value.

    \b
    For example:
      evtools target march.csv --policy policy.json --id customer -o list.xlsx --control 0.1
      evtools target march.csv --score p --revenue usual_gift --cost 2 --budget 900 --id donor -o list.csv
    """
    from evtools.economics.expected_value import ExpectedValue
    from evtools.targeting.policy import Policy

    check_target(output, TABLE_ENDINGS, inputs=[file, *filter(None, [saved])])
    limits = {"budget": budget, "capacity": capacity, "max_share": max_share}
    policy = None if saved is None else Policy.load(saved)
    if policy is not None:
        if stated := [name for name, given in (money | limits).items() if given is not None]:
            raise InputError(
                f"{option(stated[0])} cannot be used with --policy, which has its own money and limits."
            )
        scores = scores or {policy.score: policy.score}
    elif not scores:
        raise InputError("Give a --policy; or --score with probabilities, and the money.")

    ((score, stated_score),) = scores.items()
    amounts = named_columns(money) if policy is None else [name for _, name in policy.columns]
    with (
        showing_progress(),
        reading(
            file, [identifier, score, *amounts, *keep], sheet, encoding, decimal, probability="score"
        ) as table,
    ):
        rule = ExpectedValue(stated_score, read_money(money, table.names)) if policy is None else policy
        terms = rule.columns if isinstance(rule, Policy) else rule.cost_benefit.terms.items()
        columns: list[tuple[str, str, Kind]] = [("id", identifier, "id"), ("score", score, "number")]
        columns += [(term, name, "number") for term, name in terms if isinstance(name, str)]
        data = table.read_named(columns, drop_missing, list_columns_to_read(None, keep))
        own: dict[str, Any] = {"score": stated_score} if isinstance(rule, Policy) else limits
        with working("Choosing the customers"):
            chosen = rule.target(
                data, id=identifier, keep=keep, control=control, rng=seed, drop_missing=drop_missing, **own
            )
        save_list(chosen.columns, keep, identifier, output, overwrite)

    click.echo(to_json(chosen.to_dict()) if as_json else chosen)
    click.echo(f"Saved the list as {output}", err=as_json)
