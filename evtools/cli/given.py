"""Which options were given, and the refusal of those that would have no effect."""

from collections.abc import Collection, Container, Sequence
from copy import copy

import click
from click.core import ParameterSource

from evtools.cli.dialect import option
from evtools.core.errors import InputError, listing, quoted


def given_options(context: click.Context) -> list[str]:
    return [
        name for name in context.params if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    ]


def refuse_idle(given: Collection[str], taken: Container[str], beside: str) -> None:
    if idle := [option(name) for name in given if name not in taken]:
        raise InputError(f"{listing(idle, most=5)} cannot be used with {beside}.")


def refuse_repeats(command: click.Command, arguments: Sequence[str], context: click.Context) -> None:
    """Refuse an option of one value that is given two, of which click would keep the last in silence."""
    single = [each for each in command.params if isinstance(each, click.Option) and not each.multiple]
    collecting = [copy(each) for each in command.params]
    for each in collecting:
        if isinstance(each, click.Option):
            each.multiple = True
    lenient = click.Command(command.name, params=collecting)
    found, _, _ = lenient.make_parser(click.Context(lenient, context, resilient_parsing=True)).parse_args(
        list(arguments)
    )
    for each in single:
        values = found.get(str(each.name))
        if isinstance(values, list) and len(set(values)) > 1:
            if each.secondary_opts:
                raise InputError(f"{each.opts[0]} and {each.secondary_opts[0]} cannot both be given.")
            given = listing([quoted(value) for value in dict.fromkeys(values)], most=4)
            raise InputError(f"{max(each.opts, key=len)} takes one value, but was given {given}. Keep one.")
