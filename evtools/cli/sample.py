"""The options that describe a sample with known outcomes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from evtools.cli.reading import Command, with_options

if TYPE_CHECKING:
    from evtools.economics.cost_benefit import CostBenefit
    from evtools.files.grid import Kind

weight_option = click.option(
    "--weight", metavar="COL", help="Column of how many customers each row stands for."
)

_OPTIONS = (
    click.option(
        "--positive", metavar="LABEL", help="The label to target, unless they are 0/1, yes/no or true/false."
    ),
    weight_option,
    click.option(
        "--prior", type=float, metavar="P", help="The population's positive rate, if the file's differs."
    ),
    click.option(
        "--population", type=float, metavar="N", help="The customers that totals and limits refer to."
    ),
)


def sample_options(command: Command) -> Command:
    return with_options(command, _OPTIONS)


def weight_column(weight: str | None) -> "list[tuple[str, str, Kind]]":
    return [] if weight is None else [("sample_weight", weight, "number")]


def slice_columns(by: Sequence[str], ranges: int | None) -> "list[tuple[str, str, Kind]]":
    return [("by", name, "text" if ranges is None else "number") for name in by]


def sample_columns(
    label: str, scores: Sequence[str], weight: str | None, money: "CostBenefit | None"
) -> "list[tuple[str, str, Kind]]":
    """The columns of a two-class sample, each with its argument and the way to read it."""
    numbers = [*(("y_score", name) for name in scores), *(() if money is None else money.terms.items())]
    columns: list[tuple[str, str, Kind]] = [("y_true", label, "label")]
    columns += [(argument, name, "number") for argument, name in numbers if isinstance(name, str)]
    return columns + weight_column(weight)
