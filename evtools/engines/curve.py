"""A `ProfitCurve` whose rows stay in an engine. It goes back for the sums that make an answer exact."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from evtools.core.arrays import Floats, Mask
from evtools.core.errors import beyond_sums
from evtools.economics.cost_benefit import CostBenefit
from evtools.engines import bounds
from evtools.engines.buckets import Buckets
from evtools.engines.doubts import hold_threshold, may_hold_best, too_coarse
from evtools.engines.ranking import BucketRanking, exact_at
from evtools.engines.sums import Summer
from evtools.engines.survey import survey
from evtools.profit.curve import ProfitCurve
from evtools.profit.cutoff import Cutoff
from evtools.profit.ledger import Ledger
from evtools.profit.limits import NO_LIMITS, Given, Limits, check_limits, read_limits

#: The limits whose buckets a curve keeps, so that a forecast, a chart and a policy need them only once.
_REMEMBERED = 4
#: Each pair of models takes a pass.
_MOST_MODELS = 16


def curves_in_engine(
    y_true: Any, scores: Sequence[Any], money: CostBenefit, given: Given, data: Any, **options: Any
) -> list[ProfitCurve]:
    """Curves that know their best cutoff, without limits and within the given ones."""
    if len(scores) > _MOST_MODELS:
        raise beyond_sums(f"Comparing over {_MOST_MODELS} models at once")
    limits = [read_limits(money.knows_spend, *each) for each in dict.fromkeys([NO_LIMITS, given])]
    sample = survey(y_true, scores, money, data, **options)
    summer = Summer(sample, money)

    def doubts(buckets: Buckets) -> Mask:
        return too_coarse(buckets) | may_hold_best(buckets, buckets.ledger, limits)

    curves: list[ProfitCurve] = []
    for scale in sample.scales:
        buckets = Buckets.of(sample, summer, scale, money).settled(doubts)
        ranking = BucketRanking(buckets.ladder, scale.source, sample.origin, buckets)
        curves.append(BucketCurve(ranking, money, buckets.ledger, {}, None, buckets))
    return curves


@dataclass(frozen=True, eq=False, repr=False)
class BucketCurve(ProfitCurve):
    summed: Buckets
    _known: dict[tuple[Limits, ...], Buckets] = field(default_factory=dict, init=False)

    @property
    def error_bound(self) -> float:
        return bounds.of_profit(self.summed)

    def _with(self, buckets: Buckets) -> ProfitCurve:
        return self if buckets is self.summed else replace(self, ledger=buckets.ledger, summed=buckets)

    def exact_within(self, *given: Given) -> ProfitCurve:
        limits = tuple(check_limits(self.ledger, *each) for each in given)
        if (buckets := self._known.get(limits)) is None:
            buckets = self.summed.settled(lambda each: may_hold_best(each, each.ledger, limits))
            if len(self._known) == _REMEMBERED:
                self._known.clear()
            self._known[limits] = buckets
        return self._with(buckets)

    def exact_repriced(self, reprice: Callable[[Ledger], Ledger], given: Given) -> Ledger:
        limits = [check_limits(self.ledger, *given)]
        return reprice(
            self.summed.settled(lambda each: may_hold_best(each, reprice(each.ledger), limits)).ledger
        )

    def exact_at(self, shares: Floats) -> ProfitCurve:
        return self._with(exact_at(self.summed, shares))

    def at(self, *, threshold: float | None = None, share: float | None = None) -> Cutoff:
        rough = super().at(threshold=threshold, share=share)
        if share is None:
            compared = float(self.ledger.ladder.level(rough.threshold)[0])
            curve = self._with(self.summed.settled(partial(hold_threshold, threshold=compared)))
        else:
            curve = self.exact_at(np.array([share], dtype=float))
        return rough if curve is self else ProfitCurve.at(curve, threshold=threshold, share=share)

    def _marked(self, cutoff: Cutoff) -> Cutoff:
        """The ladder knows only the lowest score of the next bucket."""
        edges = self.summed.edges
        return replace(
            cutoff, next_score=max(cutoff.next_score, float(edges.below[edges.edge_at(cutoff.level)]))
        )
