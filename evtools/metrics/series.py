"""A model's metrics as a pandas Series. It stands apart so that commands need not wait for pandas."""

from html import escape
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from evtools.core import display
from evtools.metrics.tables import ModelFigures

if TYPE_CHECKING:
    _Series = pd.Series[float]
else:
    _Series = pd.Series


class Scorecard(_Series):
    """A Series of metrics that prints beside its baseline. Whatever is made from it is a plain Series."""

    _metadata: ClassVar[list[str]] = ["_name", "_card"]
    _card: ModelFigures

    @property
    def _constructor(self) -> Any:
        return pd.Series

    @property
    def baseline(self) -> _Series:
        """The same figures without a model."""
        return pd.Series(self._card.baseline, name=self._card.baseline_name)

    def beside_baseline(self) -> pd.DataFrame:
        """The model and the baseline as two columns."""
        return pd.concat([self, self.baseline], axis=1)

    def __deepcopy__(self, memo: object = None) -> "Scorecard":
        figures = {str(name): value for name, value in self.items()}
        return as_scorecard(self._card._replace(figures=figures), self.attrs["dropped"])

    __copy__ = __deepcopy__

    @property
    def _notes(self) -> list[str]:
        return self._card.notes + display.dropped_rows(self.attrs.get("dropped", 0))

    def _shown(self) -> pd.DataFrame:
        return self.beside_baseline().map(display.figure)

    def __repr__(self) -> str:
        return "\n".join([self._shown().to_string(), *self._notes])

    def _repr_html_(self) -> str:
        return "".join([self._shown().to_html(), *(f"<p>{escape(note)}</p>" for note in self._notes)])


def as_scorecard(card: ModelFigures, dropped: int) -> Scorecard:
    series = Scorecard(np.array(list(card.figures.values())), index=list(card.figures), name="model")
    series._card = card
    series.attrs["dropped"] = dropped
    return series
