"""Resamples of rows that stay in an engine, from their sums and sums of products.

A resample's total over many rows is normal, and those sums give its mean and its covariance with any other
total. One more pass for each pair of models gives the covariance between theirs.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import cast

import numpy as np

from evtools.core.arrays import Floats
from evtools.engines.buckets import Buckets
from evtools.engines.cells import Segments, crossed
from evtools.engines.curve import BucketCurve
from evtools.engines.sums import RESAMPLED
from evtools.profit.curve import ProfitCurve
from evtools.ranking.ladder import Cuts, Depth, Measure
from evtools.uncertainty.estimate import Resampling
from evtools.uncertainty.resampling import BATCH, Sums, running
from evtools.uncertainty.zone import zone

#: Cuts where the optimum can fall: for one model, and for each of several, where they cost time in a pass.
_ALONE, _PAIRED = 128, 64


def buckets_of(curve: ProfitCurve) -> Buckets:
    return cast("BucketCurve", curve).summed


def resample_near_best(
    curves: Sequence[ProfitCurve],
    bests: Sequence[Depth],
    stops: Sequence[Depth | None],
    with_spend: bool,
    plan: Resampling,
) -> tuple[list[Cuts], Iterator[list[Sums]]]:
    """Each model's cuts, and batches of resamples at them."""
    count = _ALONE if len(curves) == 1 else _PAIRED
    models = [_near_best(*each, count) for each in zip(map(buckets_of, curves), bests, stops, strict=True)]
    return [model.buckets.cuts.pick(model.edges) for model in models], _resample(models, with_spend, plan)


def resample_at(curve: ProfitCurve, cuts: Cuts, plan: Resampling) -> Iterator[list[Sums]]:
    buckets = buckets_of(curve)
    return _resample([Segments(buckets, buckets.edges.edge_at(cuts.thresholds))], False, plan)


def _near_best(buckets: Buckets, best: Depth, stop: Depth | None, count: int) -> Segments:
    """Cut at both ends and around the best cutoff, and so many times more, evenly in rows, in its `zone`."""
    edges, rows = buckets.edges, buckets.edges.rows

    def measure(sums: Floats) -> Measure:
        return lambda cuts: sums[edges.edge_at(cuts.thresholds)]

    variance = measure(buckets.running(2, "gain", "gain"))
    top, bottom = zone(buckets.cuts, buckets.ledger.gain, variance, measure(rows), best, stop)
    spread = rows.searchsorted(np.linspace(rows[top], rows[bottom], count))
    after = int(edges.edge_at(best.after.thresholds))
    return Segments(buckets, np.array(sorted({0, max(0, after - 1), after, len(rows) - 1, *spread.tolist()})))


def _resample(models: Sequence[Segments], with_spend: bool, plan: Resampling) -> Iterator[list[Sums]]:
    totals = _Totals(models, RESAMPLED[: 2 + with_spend])
    means, squares = totals.means.sum(0), totals.squares.sum(0)
    strata = zip(totals.means, totals.squares, strict=True) if models[0].buckets.prior else [(means, squares)]
    root = _root(np.sum([_at_fixed_size(*each) for each in strata], axis=0), squares.diagonal())

    for start in range(0, plan.resamples, BATCH):
        drawn = means + plan.rng.standard_normal((min(BATCH, plan.resamples - start), len(root))) @ root
        sums = {key: running(drawn[:, places]) for key, places in totals.places.items()}
        # A normal draw for a few rows can be negative, which no head count or spend is.
        sums |= {
            key: np.maximum.accumulate(each, axis=1)
            for key, each in sums.items()
            if key[1] in ("customer", "spend")
        }
        left = sums[len(models), "left"][:, 1]
        yield [
            Sums(sums[at, "customer"], sums[at, "gain"], sums.get((at, "spend")), left)
            for at in range(len(models))
        ]


class _Totals:
    """Some amounts in each model's segments; then, over all rows, the profit if left and the customers.

    For each class, ``means`` has their totals, and ``squares`` the sums of products between any two.
    """

    def __init__(self, models: Sequence[Segments], amounts: Sequence[str]) -> None:
        self._buckets, whole = models[0].buckets, len(models)
        self._amounts = [amounts] * whole + [("left", "customer")]
        sums = [model.sums for model in models]
        sums.append(sums[0].sum(-1, keepdims=True))
        self.places: dict[tuple[int, str], slice] = {}
        size = 0
        for model, each in enumerate(sums):
            for amount in self._amounts[model]:
                self.places[model, amount] = slice(size, size := size + each.shape[-1])

        self.means, self.squares = np.zeros((2, size)), np.zeros((2, size, size))
        for side, ((model, amount), places) in product((0, 1), self.places.items()):
            self.means[side, places] = self._buckets.scaled(sums[model][side], side, 1, amount)
        for model, each in enumerate(sums):
            self._multiply(model, model, each[..., None] * np.eye(each.shape[-1]))
            self._multiply(model, whole, each[..., None])
        for one, other in combinations(range(whole), 2):
            self._multiply(one, other, crossed(models[one], models[other]))

    def _multiply(self, one: int, other: int, cells: Floats) -> None:
        for side, first, second in product((0, 1), self._amounts[one], self._amounts[other]):
            rows, columns = self.places[one, first], self.places[other, second]
            table = self._buckets.scaled(cells[side], side, 2, first, second)
            self.squares[side, rows, columns], self.squares[side, columns, rows] = table, table.T


def _at_fixed_size(means: Floats, squares: Floats) -> Floats:
    """The covariance of totals that are scaled back to as many customers as there are: the last total."""
    shares = means / means[-1]
    rest = squares - np.outer(shares, squares[-1])
    return np.asarray(rest - np.outer(rest[:, -1], shares))


def _root(covariance: Floats, squares: Floats) -> Floats:
    """The symmetric square root, which a change in the last digits does not turn around as it does others."""
    # A total that cannot vary keeps some rounding of its sum of squares.
    spread = np.sqrt(np.where(covariance.diagonal() > 1e-10 * np.abs(squares), covariance.diagonal(), 0))
    scale = np.where(spread > 0, spread, np.inf)
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    # What is left of a zero would set two equal models apart.
    values = np.where(values > 1e-10 * values[-1], values, 0)
    root: Floats = (vectors * np.sqrt(values)) @ vectors.T * spread
    return root
