"""What any command puts out besides text: JSON, charts and tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from evtools.core import findings

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def to_json(result: Mapping[str, Any]) -> str:
    return findings.render_json(result)


def save_columns(columns: Mapping[str, Any], path: Path) -> None:
    from evtools.files.export import write_columns

    write_columns(list(columns.items()), path)


def announce(outputs: Mapping[str, tuple[Path | None, Any]], as_json: bool) -> None:
    """Say which files were saved, but never inside JSON."""
    for what, (path, _) in outputs.items():
        if path is not None:
            click.echo(f"Saved the {what} as {path}", err=as_json)
