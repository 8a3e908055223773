"""What ``evtools metrics`` was asked, and the form in which each kind of outcome answers."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evtools.cli.reading import reading
from evtools.cli.sample import Scores, slice_columns

if TYPE_CHECKING:
    from evtools.files.grid import Kind
    from evtools.files.table import InputTable


@dataclass(frozen=True, kw_only=True)
class Request:
    file: Path
    label: str
    scores: Scores
    predicted: tuple[str, ...]
    payoffs: Path | None
    money: dict[str, str | None]
    positive: str | None
    weight: str | None
    prior: float | None
    trained_prior: float | None
    class_prior: tuple[tuple[str, float], ...]
    population: float | None
    threshold: float | None
    beta: tuple[float, ...]
    severity_ratio: float | None
    min_precision: float | None
    min_recall: float | None
    confidence: float
    calibration: bool
    bins: int
    strategy: str
    net_benefit: bool
    by: tuple[str, ...]
    ranges: int | None
    features: int | None
    probability: tuple[tuple[str, str], ...]
    keep: tuple[str, ...]
    sheet: str | None
    encoding: str | None
    decimal: str | None
    drop_missing: bool
    #: The options that name a file to write.
    outputs: dict[str, Path]

    def reading(self, wanted: Sequence[str], **renamed: str) -> AbstractContextManager["InputTable"]:
        names = [self.label, *wanted, *self.by, *filter(None, [self.weight])]
        return reading(self.file, names, self.sheet, self.encoding, self.decimal, **renamed)

    @property
    def slice_columns(self) -> "list[tuple[str, str, Kind]]":
        return slice_columns(self.by, self.ranges)


@dataclass
class Findings:
    """One answer in all its forms."""

    json: dict[str, Any]
    text: Callable[[], Sequence[str]]
    #: By the option that saves them: how to draw each chart on given axes, and how to make each table.
    charts: dict[str, Callable[[Any], Any]] = field(default_factory=dict)
    tables: dict[str, Callable[[], dict[str, Any]]] = field(default_factory=dict)
