"""The entry point, which turns bad input into a short message and exit status 2."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import click

from evtools import __version__
from evtools.cli.allocate import allocate
from evtools.cli.cutoff import cutoff
from evtools.cli.decide import decide
from evtools.cli.demo import demo
from evtools.cli.dialect import CommandLine
from evtools.cli.metrics import metrics
from evtools.cli.review import review
from evtools.cli.segment import segment
from evtools.cli.target import target
from evtools.cli.uplift import uplift
from evtools.core.errors import InputError, listing, quoted, speaking


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def main(self, *args: Any, **settings: Any) -> Any:
        # On Windows, click would expand ~, %NAME% and * in every argument: in a column's name or a title too.
        return super().main(*args, **{"windows_expand_args": False, **settings})

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            refuse_repeats(command, arguments, ctx)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with speaking(CommandLine()):
                return super().invoke(ctx)
        except InputError as error:
            raise _Refusal(str(error)) from None


@click.group(
    "evtools",
    cls=_Commands,
    commands=[decide, cutoff, target, review, metrics, uplift, allocate, segment, demo],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="evtools")
def main() -> None:
    """From a model's scores to a money decision. Start with: evtools demo"""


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
