"""A settings file, which gives the commands their options so that nobody has to type them again."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from evtools.core.errors import InputError, quoted

_LARGEST_FILE = 1_000_000


def shared_settings(context: click.Context) -> set[str]:
    """The options that the file gives to all commands, so that this one need not have a use for them."""
    return set(context.meta.get(__name__, ()))


def _apply(context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path | None:
    if path is None:
        return None
    root = context.find_root().command
    commands = root.commands if isinstance(root, click.Group) else {str(root.name): root}
    shared, sections = {}, {}
    for key, value in _read(path).items():
        if isinstance(value, dict):
            _require_known(path, key, list(commands), "command")
            sections[key] = value
        else:
            shared[key] = value

    # The whole file is checked, so that a slip shows at once and not when next month's command runs.
    every_key = [key for command in commands.values() for key in _keys(command)]
    for key in shared:
        _require_known(path, key, every_key, "option")
    for name, section in sections.items():
        for key in section:
            _require_known(path, key, list(_keys(commands[name])), f"option of {name}")

    command = context.command
    common, own = (_values(path, command, each) for each in (shared, sections.get(str(command.name), {})))
    context.default_map = common | own
    context.meta[__name__] = common.keys() - own.keys()
    return path


def _read(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise InputError(f"{path} is no settings file: it has over {_LARGEST_FILE:,} bytes.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8, as a TOML file must be. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write a setting as in budget = 5000 or score = 'p', with "
            f"single quotes around a path that has backslashes."
        ) from None


def _keys(command: click.Command) -> dict[str, click.Parameter]:
    """Each way to name one of a command's options in the file."""
    return {
        name.removeprefix("--"): each
        for each in command.params
        for name in (*each.opts, *each.secondary_opts)
        if not re.fullmatch("-.|--config", name)
    }


def _require_known(path: Path, key: str, known: list[str], kind: str) -> None:
    from difflib import get_close_matches

    if key.replace("_", "-") not in known:
        nearest = get_close_matches(key.lower().replace("_", "-"), known, n=1, cutoff=0)
        raise InputError(f"In {path}, {quoted(key)} is no {kind}. The nearest is {quoted(nearest[0])}.")


def _values(path: Path, command: click.Command, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of some settings that a command has, by the names of its parameters."""
    keys = _keys(command)
    values: dict[str, Any] = {}
    for key, value in settings.items():
        spelled = key.replace("_", "-")
        if (parameter := keys.get(spelled)) is None:
            continue
        name, where = str(parameter.name), f"In {path}, {key}"
        if name in values:
            raise InputError(f"{where} is set twice, under two spellings. Keep one.")
        if isinstance(parameter, click.Option) and parameter.is_flag:
            if not isinstance(value, bool):
                raise InputError(f"{where} must be true or false, not {quoted(value)}.")
            values[name] = not value if f"--{spelled}" in parameter.secondary_opts else value
        elif parameter.multiple or parameter.nargs == -1:
            is_one = not isinstance(value, list) or (
                parameter.nargs > 1 and not any(isinstance(each, list) for each in value)
            )
            values[name] = [
                _as_typed(each, parameter, path, where) for each in ([value] if is_one else value)
            ]
        else:
            values[name] = _as_typed(value, parameter, path, where)
    return values


def _as_typed(value: Any, parameter: click.Parameter, path: Path, where: str) -> Any:
    """One value as a user would type it, so that it is read and checked in the same way."""
    if parameter.nargs > 1:
        if not isinstance(value, list) or len(value) != parameter.nargs:
            raise InputError(f"{where} needs a list of {parameter.metavar}, not {quoted(value)}.")
        return [_text(each, where) for each in value]
    text = _text(value, where)
    if isinstance(parameter.type, click.Path) and text != "-":
        return str(path.parent / text)
    return text


def _text(value: Any, where: str) -> str:
    if isinstance(value, (list, dict)):
        raise InputError(f"{where} takes one value, not {quoted(value)}.")
    # A number in TOML has no thousands in it, so a last zero keeps 1.125 from being taken for 1,125.
    if isinstance(value, float) and re.fullmatch(r"-?\d+\.\d{3}", repr(value)):
        return f"{value}0"
    return str(value)


config_option = click.option(
    "--config",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    is_eager=True,
    callback=_apply,
    help="Take options from a .toml file. Those on the command line win.",
)
