"""The `Cutoff` at a place in the ranking, and those of the ways to decide without a model."""

import math
from dataclasses import replace
from typing import Any

from evtools.core.arrays import ROUNDING, settled
from evtools.profit.cutoff import Cutoff
from evtools.profit.decision import head_count
from evtools.profit.ledger import Ledger
from evtools.profit.limits import check_limits, stop_at
from evtools.profit.search import most_profitable
from evtools.ranking.confusion import ConfusionMatrix
from evtools.ranking.ladder import Depth
from evtools.sample.score import oriented


def best(ledger: Ledger, budget: float | None, capacity: float | None, max_share: float | None) -> Cutoff:
    """The most profitable cutoff within the limits."""
    if budget is None and capacity is None and max_share is None:
        return price(ledger, most_profitable(ledger, None))
    limits = check_limits(ledger, budget, capacity, max_share)
    return limits.trim(price(ledger, most_profitable(ledger, stop_at(ledger, limits))))


def price(ledger: Ledger, depth: Depth) -> Cutoff:
    """The cutoff at one place."""
    counts = ledger.ladder.counts(depth)
    total, gain = earnings(ledger, depth)
    return _cutoff(
        ledger,
        threshold=oriented(float(depth.after.thresholds) + 0.0, ledger.ladder.direction),
        tie_share=float(depth.part),
        confusion=ConfusionMatrix(**vars(counts)),
        total=float(total),
        gain=float(gain),
        spend=float(depth.read(ledger.spend)),
        next_score=ledger.ladder.score_below(depth.after),
    )


def earnings(ledger: Ledger, depth: Depth) -> tuple[Any, Any]:
    """The total profit, and the gain over targeting nobody, at one place or many."""
    gross = depth.read(lambda cut: sum(map(abs, ledger.outcomes(cut))))
    return (
        settled(depth.read(ledger.profit), ROUNDING * gross),
        settled(depth.read(ledger.gain), depth.read(ledger.noise)),
    )


def money_by_outcome(ledger: Ledger, depth: Depth) -> list[float]:
    """The total profit on the true positives, false positives, false negatives and true negatives."""
    accounts = (ledger.positives, ledger.negatives)
    targeted = [depth.sum_of(account.targeted, side) for side, account in enumerate(accounts)]
    left = [
        depth.read(lambda cut: ledger.positives.left.rest(cut.positives)),
        depth.read(lambda cut: ledger.negatives.left.rest(cut.negatives)),
    ]
    return [float(each) + 0.0 for each in (*targeted, *left)]


def baselines(ledger: Ledger, share: float) -> dict[str, Cutoff]:
    """Nobody, everyone, the majority class, a random ``share`` of the population, and perfect knowledge."""
    ladder = ledger.ladder
    # Without a model, all customers are one block.
    start, end = ladder.nobody, ladder.everyone._replace(thresholds=-math.inf)
    nobody, everyone = (price(ledger, Depth.at(cut)) for cut in (start, end))
    return {
        "nobody": nobody,
        "everyone": everyone,
        "majority": everyone if nobody.confusion.mostly_positive else nobody,
        "random": price(ledger, Depth(start, end, share)) if share else nobody,
        "perfect": _perfect(ledger, nobody),
    }


def _perfect(ledger: Ledger, nobody: Cutoff) -> Cutoff:
    accounts = (ledger.positives, ledger.negatives)
    tp, fp = (account.oracle.customers for account in accounts)
    gain = sum(account.upside.total for account in accounts)
    missed, spared = max(0.0, nobody.confusion.fn - tp), max(0.0, nobody.confusion.tn - fp)
    return _cutoff(
        ledger,
        threshold=math.nan,
        tie_share=1.0,
        confusion=replace(nobody.confusion, tp=tp, fp=fp, fn=missed, tn=spared),
        total=sum(account.left.total + account.upside.total for account in accounts),
        gain=gain,
        spend=sum(account.oracle.spend for account in accounts),
        next_score=math.inf,
    )


def _cutoff(
    ledger: Ledger,
    *,
    threshold: float,
    tie_share: float,
    confusion: ConfusionMatrix,
    total: float,
    gain: float,
    spend: float,
    next_score: float,
) -> Cutoff:
    population = ledger.ladder.population
    targeted = head_count(confusion.targeted) if confusion.fn or confusion.tn else population
    return Cutoff(
        threshold=threshold,
        tie_share=tie_share,
        share=min(1.0, targeted / population),
        targeted=targeted,
        profit=total / population,
        total_profit=total,
        incremental_profit=gain,
        spend=spend if ledger.knows_spend else None,
        confusion=confusion,
        direction=ledger.ladder.direction,
        next_score=next_score,
    )
