"""What any command puts out besides text: JSON, charts and tables."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from evtools.core.progress import working
from evtools.files.output import replacing

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def to_json(result: Mapping[str, Any]) -> str:
    """Strict JSON, in which null stands for an infinite or undefined number."""
    return json.dumps(_finite(result), indent=2, allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    return list(map(_finite, value)) if isinstance(value, (list, tuple)) else value


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A table of arrays, row by row."""
    lists = [each if isinstance(each, list) else each.tolist() for each in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def save_chart(draw: Callable[[Any], Any], path: Path) -> None:
    with working(f"Drawing {path}"), replacing(path) as draft:
        from evtools.present.plots.style import save

        save(draw, draft, path.suffix[1:].lower())


def save_columns(columns: Mapping[str, Any], path: Path) -> None:
    from evtools.files.export import write_columns

    write_columns(list(columns.items()), path)


def announce(outputs: Mapping[str, tuple[Path | None, Any]], as_json: bool) -> None:
    """Say which files were saved, but never inside JSON."""
    for what, (path, _) in outputs.items():
        if path is not None:
            click.echo(f"Saved the {what} as {path}", err=as_json)
