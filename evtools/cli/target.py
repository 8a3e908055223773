"""``evtools target``: from a policy and a file of new customers to the list."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from evtools.cli.output import to_json
from evtools.cli.progress import showing_progress
from evtools.cli.reading import PATH, file_options, reading
from evtools.files.output import TABLE_ENDINGS, check_target
from evtools.progress import working

if TYPE_CHECKING:
    from evtools.files.grid import Kind


@click.command(short_help="List the new customers that a saved policy targets.")
@click.option(
    "--policy", "saved", required=True, type=PATH, metavar="FILE", help="From evtools cutoff --save-policy."
)
@click.option("--id", "identifier", required=True, metavar="COL", help="Column that identifies customers.")
@click.option("-o", "--output", required=True, type=PATH, metavar="FILE", help="The list, as .csv or .xlsx.")
@click.option("--keep", multiple=True, metavar="COL", help="A further column for the list; repeat for more.")
@click.option("--score", metavar="COL", help="Column of scores, if not named as in the policy.")
@click.option(
    "--control",
    type=float,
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
@file_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def target(
    file: Path,
    saved: Path,
    identifier: str,
    output: Path,
    keep: tuple[str, ...],
    score: str | None,
    control: float,
    seed: int,
    sheet: str | None,
    encoding: str | None,
    decimal: str | None,
    drop_missing: bool,
    as_json: bool,
) -> None:
    """List whom to target, best first, never beyond the policy's budget or capacity.

    FILE has one row per customer, scored by the policy's model. It is CSV, TSV, Excel or Parquet, or - for
    standard input.

    \b
    For example:
      evtools target march.csv --policy policy.json --id customer -o list.xlsx --control 0.1
    """
    from evtools.files.convert import numbers_if_plain
    from evtools.files.export import write_columns
    from evtools.targeting.policy import Policy

    check_target(output, TABLE_ENDINGS, inputs=[file, saved])
    policy = Policy.load(saved)
    columns: list[tuple[str, str, Kind]] = [("id", identifier, "text")]
    columns += [("score", policy.score if score is None else score, "number")]
    columns += [(term, name, "number") for term, name in policy.money.columns.items()]

    wanted = [*(name for _, name, _ in columns), *keep]
    with showing_progress(), reading(file, wanted, sheet, encoding, decimal) as table:
        data = table.read_named(columns, drop_missing, beside=[("keep", name, "text") for name in keep])
        with working("Choosing the customers"):
            chosen = policy.target(
                data,
                id=identifier,
                keep=keep,
                score=score,
                control=control,
                rng=seed,
                drop_missing=drop_missing,
            )
        # Kept columns are copied as written, but a sheet should be able to add up plain numbers.
        typed = set(keep) - {identifier} if output.suffix.lower() == ".xlsx" else set()
        listed = chosen.columns.items()
        write_columns(
            [(name, numbers_if_plain(each) if name in typed else each) for name, each in listed], output
        )

    click.echo(to_json(chosen.to_dict()) if as_json else chosen)
    click.echo(f"Saved the list as {output}", err=as_json)
