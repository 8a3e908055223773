"""Errors in the command line's words: options and lines, not arguments and rows."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from evtools.errors import Dialect, listing
from evtools.files.table import CsvFile

_OPTIONS = {"y_true": "label", "y_score": "score", "pos_label": "positive", "sample_weight": "weight"}


def option(name: str) -> str:
    """The option that sets a Python argument."""
    return "--" + _OPTIONS.get(name, name).replace("_", "-")


@dataclass(frozen=True)
class CommandLine(Dialect):
    file: CsvFile

    def argument(self, name: str) -> str:
        return option(name)

    def setting(self, name: str, value: object) -> str:
        return option(name) if value is True else f"{option(name)} {shlex.quote(str(value))}"

    def rows(self, first: Sequence[int], total: int) -> str:
        lines = listing(self.file.lines(first), len(first), total)
        return f"line{'s' * (total > 1)} {lines} of {self.file.path}"
