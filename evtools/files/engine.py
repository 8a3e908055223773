"""A DuckDB connection that stays on this machine, and tells how far it has got."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from evtools.core.progress import is_watched, working

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class EngineError(Exception):
    """DuckDB's first line on why it stopped."""


def literal(text: str) -> str:
    """Text as SQL."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """A path as SQL, in a form that DuckDB cannot take for a pattern or an address."""
    return literal(glob.escape(str(path.absolute())))


def connect() -> "DuckDBPyConnection":
    import duckdb

    engine = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    engine.execute(f"SET enable_progress_bar={is_watched()}; SET enable_progress_bar_print=false")
    return engine


@contextmanager
def running(engine: "DuckDBPyConnection", what: str) -> Iterator[None]:
    """Announce the queries in the block, and turn their failure into an `EngineError`."""
    import duckdb

    def done() -> float:
        with suppress(duckdb.Error):  # closed in the meantime
            return engine.query_progress() / 100
        return -1.0

    try:
        with working(what, done):
            yield
    except duckdb.Error as error:
        raise EngineError(str(error).partition("\n")[0][:200]) from None
    except RuntimeError as error:
        # That is how DuckDB reports Ctrl-C.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
