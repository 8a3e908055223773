"""One score's buckets as a ladder and a ledger, on which all searches and formulas work as on rows.

A bucket stands in the ladder as a block of equal scores at its lowest one. So every figure is exact at an
edge, and a straight line inside a bucket, until that is split.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evtools.core.arrays import Floats, Integers, Mask
from evtools.core.errors import InputError, beyond_sums
from evtools.economics.cost_benefit import CostBenefit
from evtools.engines.edges import Edges
from evtools.engines.splitting import first_pass, split
from evtools.engines.sums import Layout, Summer
from evtools.engines.survey import Scale, Surveyed
from evtools.profit.ledger import Account, Book, Ledger, Oracle
from evtools.ranking.build import weigh
from evtools.ranking.ladder import Cuts, Ladder, Side
from evtools.ranking.tally import Tally
from evtools.sample.score import Direction

#: Only a profit that is level to within a few rows' worth, over millions of distinct scores, needs so many.
MOST_BUCKETS = 4_000_000


@dataclass(frozen=True, eq=False)
class Buckets:
    edges: Edges
    layout: Layout
    money: CostBenefit
    prior: float | None
    population: float | None
    single_precision: bool
    direction: Direction
    #: The way back to the engine, which a pickle leaves behind, and the score's column there.
    summer: Summer | None
    score: str

    @classmethod
    def of(cls, sample: Surveyed, summer: Summer, scale: Scale, money: CostBenefit) -> Self:
        return cls(
            edges=first_pass(summer, sample.rows, scale),
            layout=summer.layout,
            money=money,
            prior=sample.prior,
            population=sample.population,
            single_precision=scale.single_precision,
            direction=scale.source.direction,
            summer=summer,
            score=scale.column,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {"summer": None}

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    @property
    def engine(self) -> Summer:
        if self.summer is None:
            raise InputError(
                "That needs further sums, but a pickled result has left its engine behind. Make it again."
            )
        return self.summer

    def settled(self, doubts: Callable[["Buckets"], Mask]) -> "Buckets":
        """Split buckets until none that holds several scores is in doubt."""
        buckets = self
        while len(chosen := np.flatnonzero(doubts(buckets) & buckets.edges.mixed)):
            if len(buckets.edges.above) > MOST_BUCKETS:
                raise beyond_sums(f"Telling over {MOST_BUCKETS:,} cutoffs of nearly equal profit apart")
            buckets = replace(buckets, edges=split(buckets.engine, self.score, buckets.edges, chosen))
        return buckets

    @cached_property
    def _ends(self) -> list[Integers]:
        """For each class, nobody's edge and those below the buckets that hold any of it."""
        return [np.append(0, np.flatnonzero(np.diff(sums[0])) + 1) for sums in self.edges.sums]

    def _tally(self, side: int, name: str) -> Tally:
        factor, place = self.layout.locate(side, 1, name)
        ends = self._ends[side]
        return Tally(factor, len(ends) - 1, self.edges.sums[side, place, ends])

    @cached_property
    def ladder(self) -> Ladder:
        scores: Any = self.edges.above.astype(np.float32 if self.single_precision else np.float64)
        sides = [Side(scores[self._ends[side][:0:-1]], self._tally(side, "customer")) for side in (0, 1)]
        return weigh(sides, self.prior, self.population, self.direction)

    @cached_property
    def cuts(self) -> Cuts:
        """The edges, as the ladder counts them."""
        positives, negatives = (np.append(0, (np.diff(sums[0]) > 0).cumsum()) for sums in self.edges.sums)
        return Cuts(self.edges.above.astype(self.ladder.positives.scores.dtype), positives, negatives)

    @cached_property
    def ledger(self) -> Ledger:
        def account(side: int) -> Account:
            names = ("targeted", "left", "spend", "upside", "pays", "paid")
            scale = self.ladder.sides[side].customers.factor
            targeted, left, spend, upside, *oracle = (self._tally(side, name).times(scale) for name in names)
            return Account(targeted, left, spend, upside, Oracle(*(each.total for each in oracle)))

        first, second = (Book(self.money.kind, each, self.money.numbers, None) for each in (True, False))
        return Ledger(self.ladder, account(0), account(1), self.money.knows_spend, (first, second))

    def scaled(self, sums: Floats, side: int, power: int, *names: str) -> Floats:
        """Out of a class's sums, that of (customers of the population)^power x some amounts."""
        factor, place = self.layout.locate(side, power, *names)
        scaled: Floats = factor * self.ladder.sides[side].customers.factor ** power * sums[place]
        return scaled

    def running(self, power: int, *names: str) -> Floats:
        """Such a sum over both classes, above each edge."""
        first, second = (self.scaled(sums, side, power, *names) for side, sums in enumerate(self.edges.sums))
        return first + second
