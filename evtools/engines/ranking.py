"""A `Ranking` whose rows stay in an engine."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from evtools.core.arrays import Floats
from evtools.core.errors import beyond_sums
from evtools.economics.cost_benefit import CostBenefit
from evtools.engines import bounds
from evtools.engines.buckets import Buckets
from evtools.engines.doubts import hold_shares, too_coarse
from evtools.engines.sums import Summer
from evtools.engines.survey import survey
from evtools.ranking.ladder import Ladder
from evtools.ranking.ranking import Ranking

#: A pass finds the places of some 60 shares.
MOST_SHARES = 1000


def rank_in_engine(y_true: Any, y_score: Any, data: Any, **options: Any) -> Ranking:
    no_money = CostBenefit()
    sample = survey(y_true, [y_score], no_money, data, **options)
    buckets = Buckets.of(sample, Summer(sample, no_money), sample.scales[0], no_money).settled(too_coarse)
    return BucketRanking(buckets.ladder, sample.scales[0].source, sample.origin, buckets)


def exact_at(buckets: Buckets, shares: Floats) -> Buckets:
    if len(shares) > MOST_SHARES and buckets.edges.mixed.any():
        raise beyond_sums(f"Finding over {MOST_SHARES:,} shares or bins at once")
    return buckets.settled(partial(hold_shares, shares=shares))


@dataclass(frozen=True, eq=False, repr=False)
class BucketRanking(Ranking):
    summed: Buckets

    @property
    def rows(self) -> int:
        return int(self.summed.edges.rows[-1])

    @property
    def buckets(self) -> int:
        return len(self.summed.edges.lows)

    @cached_property
    def _bounds(self) -> dict[str, float]:
        return bounds.of_ranking(self.summed)

    @property
    def error_bounds(self) -> dict[str, float]:
        return dict(self._bounds)

    def _ladder_at(self, shares: Floats) -> Ladder:
        return exact_at(self.summed, shares).ladder
