"""Whether probabilities mean what they say."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from evtools.core import display
from evtools.core.arrays import Columns, Floats, Integers, Values, per_run, ratio
from evtools.core.errors import InputError, quoted, say
from evtools.core.findings import FigureTable, records
from evtools.economics.cost_benefit import CostBenefit
from evtools.metrics.losses import class_sums
from evtools.metrics.ranges import even_ends
from evtools.metrics.recalibration import fit_isotonic, shift_odds
from evtools.metrics.scored import Scored, sort_scores
from evtools.metrics.tables import as_frame, percents
from evtools.metrics.trust import Trust, trust
from evtools.profit.curve import ProfitCurve
from evtools.ranking.build import Classes
from evtools.ranking.ladder import Ladder
from evtools.ranking.ranking import Ranking
from evtools.sample.checked import SampleSpec
from evtools.sample.columns import PerRow, ScoreLike
from evtools.sample.numbers import PROBABILITY, check_count
from evtools.uncertainty.estimate import normal_reach

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MOST_BINS = 1000


def calibration(
    y_true: PerRow,
    y_score: ScoreLike,
    cost_benefit: CostBenefit | None = None,
    *,
    bins: int = 10,
    strategy: Literal["uniform", "quantile"] = "uniform",
    confidence: float = 0.95,
    data: Any = None,
    pos_label: object = None,
    sample_weight: PerRow | None = None,
    prior: float | None = None,
    population: float | None = None,
    drop_missing: bool = False,
) -> "Calibration":
    """Set predicted probabilities against observed rates. A break-even probability needs the two to agree.

    Parameters
    ----------
    cost_benefit
        Adds what is lost by trusting the probabilities as they are.
    bins, strategy
        "uniform" bins are equally wide; "quantile" bins hold about as many customers each, which suits a rare
        class. A bin includes its upper edge, equal scores stay together, and empty bins are left out.
    confidence
        Of the interval around each observed rate.
    data, pos_label, sample_weight, prior, population, drop_missing
        As in `evtools.rank`.

    Examples
    --------
    >>> round(calibration([0, 0, 1, 1], [0.1, 0.3, 0.6, 1.0], bins=2).error, 2)
    0.2
    """
    spec = SampleSpec(y_true, data, pos_label, sample_weight, prior, population, drop_missing)
    (scored,) = sort_scores(spec, [y_score], cost_benefit, scale=PROBABILITY)
    return calibrate(scored, scored.money, bins, strategy, confidence)


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Predicted against observed, as made by `calibration`."""

    _bins: Columns
    #: What following the probabilities earns, if the money was given.
    trust: Trust | None
    confidence: float
    name: str | None
    dropped: int

    @property
    def columns(self) -> Columns:
        """The columns of `to_frame`, as arrays."""
        return {name: values.copy() for name, values in self._bins.items()}

    @property
    def _gaps(self) -> Any:
        return np.abs(self._bins["predicted"] - self._bins["observed"])

    @property
    def error(self) -> float:
        """The expected calibration error: the gap between predicted and observed, averaged over customers."""
        return float(self._gaps @ self._bins["share"])

    @property
    def max_error(self) -> float:
        """The widest gap in any bin."""
        return float(self._gaps.max())

    @property
    def predicted(self) -> float:
        """The mean probability."""
        return float(self._bins["predicted"] @ self._bins["share"])

    @property
    def observed(self) -> float:
        """The positive rate."""
        return float(self._bins["observed"] @ self._bins["share"])

    def to_frame(self) -> "pd.DataFrame":
        """The reliability table, from the lowest bin.

        ``above`` and ``up_to`` are a bin's edges, and ``rows`` and ``share`` its size. ``predicted`` is its
        mean probability, and ``observed`` its positive rate, with Wilson's interval ``low`` to ``high``.
        """
        return as_frame(self._bins, self.dropped)

    def plot(self, ax: "Axes | None" = None, *, label: str | None = None) -> "Axes":
        """Draw observed against predicted. Pass the returned axes to another model's to add it."""
        from evtools.present.plots.reliability import plot_reliability

        return plot_reliability(self, ax, label)

    def summary(self) -> list[str]:
        """The findings, a sentence or two to a line."""
        bins, predicted, observed = len(self._gaps), *map(display.percent, (self.predicted, self.observed))
        summary = (
            f"Calibration error {display.points(self.error)} over {bins} bin{'s' * (bins > 1)}. "
            f"The mean probability is {predicted}, and {observed} are positive."
        )
        return [summary, *([] if self.trust is None else str(self.trust).splitlines())]

    def bins_table(self) -> FigureTable:
        """The reliability table in words."""
        bins = self._bins
        names = [f"{low:.4g} to {high:.4g}" for low, high in zip(bins["above"], bins["up_to"], strict=True)]
        columns = {"Rows": [f"{rows:,}" for rows in bins["rows"]]}
        columns |= percents(bins, predicted="Predicted", observed="Observed", low="Low", high="High")
        return FigureTable("Probability", names, columns)

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("error", "max_error", "predicted", "observed")},
            "bins": records(self._bins),
            "trust": None if self.trust is None else asdict(self.trust),
        }

    def __repr__(self) -> str:
        return "\n".join(self.summary() + display.dropped_rows(self.dropped))

    def _repr_html_(self) -> str:
        lines = [
            (
                f"Predicted {display.percent(predicted)}",
                f"observed {display.percent(observed)} in {display.rows(rows)}",
            )
            for predicted, observed, rows in zip(
                *(self._bins[name] for name in ("predicted", "observed", "rows")), strict=True
            )
        ]
        return display.html_table(" ".join(self.summary() + display.dropped_rows(self.dropped)), lines)


def calibrate(
    scored: Scored, money: CostBenefit | None, bins: int, strategy: str, confidence: float
) -> Calibration:
    found = _binned(scored.ranking, scored.classes, bins, strategy, confidence)
    if money is None:
        return found
    return replace(found, trust=trust(scored, money, fit_isotonic(scored.steps, 0).probability(scored.score)))


def calibration_of(curve: ProfitCurve, confidence: float) -> Calibration | None:
    """By deciles, which suit any prior. None unless the curve's scores are probabilities."""
    if curve.rank_by is not None or not curve.ledger.ladder.has_probabilities:
        return None
    return _binned(
        curve.ranking, [(None, book.weight) for book in curve.ledger.books], 10, "quantile", confidence
    )


def _binned(ranking: Ranking, classes: Classes, bins: int, strategy: str, confidence: float) -> Calibration:
    table = _reliability(
        ranking.ladder, classes, _edges(ranking.ladder, bins, strategy), normal_reach(confidence)
    )
    return Calibration(table, None, float(confidence), ranking.name, ranking.dropped)


def _edges(ladder: Ladder, bins: int, strategy: str) -> Floats:
    """The edges between bins, from the highest."""
    bins = check_count("bins", bins, 1, MOST_BINS)
    if strategy == "uniform":
        return np.arange(bins - 1, 0, -1) / bins
    if strategy != "quantile":
        raise InputError(
            f"{say().argument('strategy')} must be 'uniform' or 'quantile', not {quoted(strategy)}."
        )
    cuts = ladder.table()
    # An edge is the highest score of the bin below it.
    edges: Floats = ladder.thresholds(cuts)[2 + even_ends(ladder.targeted(cuts)[1:], bins)]
    return edges


def _reliability(ladder: Ladder, classes: Classes, edges: Floats, reach: float) -> Columns:
    inner = ladder.cuts(np.nextafter(edges.astype(ladder.positives.scores.dtype), np.inf))
    ends = np.zeros((2, len(edges) + 2), dtype=np.intp)
    ends[:, 1:-1], ends[:, -1] = inner[1:], ladder.everyone[1:]
    sizes = ends[:, 1:] - ends[:, :-1]
    (positives, by_positive), (negatives, by_negative) = (
        _customers(ladder, classes, index, ends[index]) for index in (0, 1)
    )
    promised = sum(
        class_sums(ladder, classes, index, side.scores[::-1].astype(float, copy=False), ends[index])
        for index, side in enumerate(ladder.sides)
    )
    customers, rows = positives + negatives, sizes[0] + sizes[1]
    # The interval is that of the rows, and is then shifted as their weights shift the rate.
    low, high = _wilson(positives / by_positive, negatives / by_negative, reach)
    bounds, filled = np.concatenate([[1.0], edges, [0.0]]), rows.nonzero()[0][::-1]
    columns = {
        "above": bounds[1:],
        "up_to": bounds[:-1],
        "rows": rows,
        "share": customers / ladder.population,
        "predicted": ratio(promised, customers),
        "observed": ratio(positives, customers),
        "low": shift_odds(low, by_positive / by_negative),
        "high": shift_odds(high, by_positive / by_negative),
    }
    return {name: values[filled] for name, values in columns.items()}


def _customers(ladder: Ladder, classes: Classes, index: int, ends: Integers) -> tuple[Floats, Values]:
    """A class's customers in each bin, and how many of them make one observation."""
    factor, weight = ladder.sides[index].customers.factor, classes[index][1]
    if weight is None:
        return factor * (ends[1:] - ends[:-1]), factor
    sums, squares = (per_run(np.add, each, ends) for each in (weight, weight * weight))
    return factor * sums, factor * np.where(sums > 0, ratio(squares, sums), squares.sum() / sums.sum())


def _wilson(positives: Floats, negatives: Floats, z: float) -> tuple[Floats, Floats]:
    rows = positives + negatives
    centre, half = positives + z * z / 2, z * np.sqrt(ratio(positives * negatives, rows) + z * z / 4)
    low, high = (centre - half) / (rows + z * z), (centre + half) / (rows + z * z)
    return np.where(positives > 0, low, 0.0), np.where(negatives > 0, high, 1.0)
