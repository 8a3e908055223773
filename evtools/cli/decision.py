"""The options of every command that chooses a cutoff."""

import os
from pathlib import Path

import click

from evtools.cli.numbers import COUNT, SHARE, TOTAL, WHOLE
from evtools.cli.reading import Command, with_options
from evtools.files.source import parts_of

_LIMITS = (
    click.option("--budget", type=TOTAL, metavar="X", help="The most that may be spent."),
    click.option("--capacity", type=COUNT, metavar="N", help="The most customers that may be targeted."),
    click.option(
        "--max-share", type=SHARE, metavar="P", help="The largest share that may be targeted, from 0 to 1."
    ),
)

confidence_option = click.option(
    "--confidence", type=SHARE, default=0.95, metavar="P", help="Of the intervals; 0.95 by default."
)

_FORECAST = (
    confidence_option,
    click.option(
        "--resamples", type=WHOLE, default=1000, metavar="N", help="For the forecast; 1000 by default."
    ),
    click.option(
        "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="The seed for the resamples."
    ),
)


def limit_options(command: Command) -> Command:
    return with_options(command, _LIMITS)


def forecast_options(command: Command) -> Command:
    return with_options(command, _FORECAST)


def source_of(file: Path, title: str) -> str:
    """A policy gets passed around, and should not tell the folders of this machine."""
    first = (parts_of(file) or [file])[0]
    folders = (f"{folder}{os.sep}" for folder in first.parents)
    return title.removeprefix(next((folder for folder in folders if title.startswith(folder)), ""))
