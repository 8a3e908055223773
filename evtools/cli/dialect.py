"""Errors in the command line's words: options and lines, not arguments and rows."""

import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from evtools.core.errors import Dialect

if TYPE_CHECKING:
    from evtools.files.table import InputTable

_OPTIONS = {
    "y_true": "label",
    "y_score": "score",
    "y_pred": "predicted",
    "n_features": "features",
    "pos_label": "positive",
    "sample_weight": "weight",
    "n_resamples": "resamples",
    "price": "data-value",
}


def option(name: str) -> str:
    """The option that sets a Python argument."""
    return "--" + _OPTIONS.get(name, name).replace("_", "-")


class CommandLine(Dialect):
    to_memory = "Use --in-memory for it."

    def __init__(self, table: "InputTable | None" = None, renamed: Mapping[str, str] | None = None) -> None:
        self.table, self.renamed = table, renamed or {}

    def argument(self, name: str) -> str:
        return option(self.renamed.get(name, name))

    def setting(self, name: str, value: object) -> str:
        return self.argument(name) + ("" if value is True else f" {shlex.quote(str(value))}")

    def score(self, column: str | None, direction: str) -> str:
        return f"--{direction}-score {shlex.quote(column or 'COL')}"

    def stand_in(self, column: str) -> str:
        return f"--known {shlex.quote(column)} COL"

    def unplaced(self, total: int) -> str:
        return f"{super().unplaced(total)} (--in-memory says where)"

    def rows(self, first: Sequence[int], total: int) -> str:
        return self.table.where(first, total) if self.table else super().rows(first, total)
