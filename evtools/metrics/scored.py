"""One model's scores, sorted once for every metric that is asked of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evtools.arrays import Floats, in_precision_of
from evtools.economics.cost_benefit import CostBenefit, require_cost_benefit
from evtools.errors import InputError
from evtools.profit.cutoff import Cutoff
from evtools.profit.ledger import Ledger, enter, needs_rows
from evtools.ranking.build import Classes, build_ladder
from evtools.ranking.ladder import Cuts, Depth, Ladder
from evtools.ranking.ranking import Ranking
from evtools.ranking.steps import Steps
from evtools.sample.checked import Sample, check_sample
from evtools.sample.columns import PerRow
from evtools.sample.numbers import THRESHOLD, check_number


@dataclass(frozen=True, eq=False)
class Scored:
    """It shares the caller's arrays, so no result may keep it."""

    sample: Sample
    score: Floats
    money: CostBenefit | None
    ranking: Ranking
    classes: Classes

    @property
    def ladder(self) -> Ladder:
        return self.ranking.ladder

    @cached_property
    def steps(self) -> Steps:
        return Steps.of(self.ladder)

    @cached_property
    def ledger(self) -> Ledger | None:
        return None if self.money is None else enter(self.ladder, self.classes, self.sample, self.money)

    def depth(self, threshold: float | Cutoff, cut: Callable[[Floats], Cuts] | None = None) -> Depth:
        """The place at a threshold, or that of a cutoff which may take only part of a block."""
        if isinstance(threshold, Cutoff) and threshold.per_spend is not None:
            raise InputError("That cutoff is on an expected value. Give its scores, and its .threshold.")
        cut = cut or (lambda at: self.ladder.cuts(at).one(0))
        level, part = (
            (threshold.threshold, threshold.tie_share) if isinstance(threshold, Cutoff) else (threshold, 1)
        )
        at = in_precision_of(self.score, check_number("threshold", level, THRESHOLD))
        if part == 1:
            return Depth.at(cut(at))
        # At -inf, scores are ignored and all customers are one block.
        return Depth(cut(-at if level == -np.inf else np.nextafter(at, np.inf)), cut(at), part)


def sort_scores(
    y_true: PerRow,
    scores: Sequence[PerRow],
    money: CostBenefit | None = None,
    *,
    with_rows: bool = False,
    data: Any,
    **options: Any,
) -> list[Scored]:
    """Check a sample, and sort it by each of its scores."""
    if money is not None:
        require_cost_benefit(money).require_certain()
    amounts = None if money is None else money.columns(data)
    return list(
        sort_sample(check_sample(y_true, scores, amounts=amounts, data=data, **options), money, with_rows)
    )


def sort_sample(sample: Sample, money: CostBenefit | None, with_rows: bool) -> Iterator[Scored]:
    wanted = [with_rows] * 2 if with_rows or money is None else needs_rows(sample, money)
    for score, name in zip(sample.scores, sample.names, strict=True):
        ladder, classes = build_ladder(sample, score, wanted)
        yield Scored(sample, score, money, Ranking(ladder, name, sample.origin), classes)
