"""Which options were given, and the refusal of those that would have no effect."""

from collections.abc import Collection, Container

import click
from click.core import ParameterSource

from evtools.cli.dialect import option
from evtools.errors import InputError, listing


def given_options(context: click.Context) -> list[str]:
    return [
        name for name in context.params if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    ]


def refuse_idle(given: Collection[str], taken: Container[str], beside: str) -> None:
    if idle := [option(name) for name in given if name not in taken]:
        raise InputError(f"{listing(idle, most=5)} cannot be used with {beside}.")
