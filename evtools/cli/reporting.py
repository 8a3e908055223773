"""The options of a report, and the command that it names."""

import shlex
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from evtools.cli.reading import PATH, Command, with_options
from evtools.core.errors import InputError
from evtools.files.source import SeveralFiles

_OPTIONS = (
    click.option(
        "--report", type=PATH, metavar="FILE", help="Save a report for a manager as one .html file."
    ),
    click.option("--title", metavar="TEXT", help="The report's title."),
    click.option("--currency", metavar="SIGN", help="The report's currency, such as $ or EUR."),
)


def report_options(command: Command) -> Command:
    return with_options(command, _OPTIONS)


def check_report(report: Path | None, **others: object) -> None:
    for name in (name for name, given in others.items() if given and report is None):
        raise InputError(f"--{name} is for the report. Give --report FILE.html.")


def save_report(result: Any, path: Path, title: str | None, currency: str | None, **options: Any) -> None:
    from evtools.present.report.writing import write_report

    write_report(result, path, title=title, currency=currency or "", command=_command(), **options)


def _command() -> str:
    """As it was given. A report gets passed around, so a full path keeps only its file's name."""
    context = click.get_current_context()
    words = ["evtools", str(context.command.name)]
    for each in sorted(context.command.params, key=lambda each: isinstance(each, click.Option)):
        given = context.params.get(str(each.name))
        if context.get_parameter_source(str(each.name)) is not ParameterSource.COMMANDLINE:
            continue
        for value in given if each.multiple and given else [given]:
            value = tuple(value.paths) if isinstance(value, SeveralFiles) else value
            parts = value if isinstance(value, tuple) else [] if value is True else [value]
            if value is False:
                words += each.secondary_opts
            else:
                words += [max(each.opts, key=len)] * isinstance(each, click.Option) + list(map(_word, parts))
    return shlex.join(words)


def _word(value: object) -> str:
    if isinstance(value, Path):
        return value.name if value.is_absolute() else str(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
