"""Whether a file's rows are loaded, or summed where they are."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from evtools.core.errors import BeyondSumsError

if TYPE_CHECKING:
    from evtools.files.grid import Kind
    from evtools.files.table import InputTable

#: Up to here, loading is at least as quick as summing, and takes well under 1 GB.
LARGE = 10_000_000

engine_option = click.option(
    "--in-memory/--in-engine",
    default=None,
    help=f"Load the rows, or only sum them by score. By default, over {LARGE:,} rows are summed.",
)

T = TypeVar("T")


def on_rows_or_sums(
    work: Callable[[Any], T],
    table: "InputTable",
    columns: "Sequence[tuple[str, str, Kind]]",
    load: Callable[[], Any],
    in_memory: bool | None,
) -> T:
    """Do some work on the table as ``data``. Left to choose, what sums cannot do is done in memory."""
    if in_memory is False or (in_memory is None and getattr(table.grid, "size", 0) > LARGE):
        from evtools.files.table import as_relation

        try:
            with as_relation(table, columns) as relation:
                return work(relation)
        except BeyondSumsError:
            if in_memory is False:
                raise
    return work(load())
