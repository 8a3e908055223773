"""What every cutoff has, whether its profit comes from a holdout or from a trial."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, TypeVar

import numpy as np

from evtools.core import display
from evtools.core.arrays import ROUNDING, Mask, in_precision_of, ratio
from evtools.core.errors import InputError
from evtools.economics.expected_value import ExpectedValue, value_name
from evtools.ranking.ladder import Depth, Ladder
from evtools.sample.columns import ScoreLike, find_column
from evtools.sample.numbers import SCORE, SHARE, THRESHOLD, Seed, check_complete, check_number, check_rng
from evtools.sample.score import Direction, comparison_sign, oriented, require_direction

_FIGURES = ("threshold", "tie_share", "share", "targeted", "profit", "total_profit", "incremental_profit")


@dataclass(frozen=True, kw_only=True, repr=False)
class Decision(ABC):
    """Whom to target, and what that earns. `Cutoff` describes the fields."""

    threshold: float
    tie_share: float
    share: float
    targeted: float
    profit: float
    total_profit: float
    incremental_profit: float
    spend: float | None
    direction: Direction = "high"
    #: The first `oriented` score in the sample that is left out, which bounds how far the threshold may be
    #: shortened.
    next_score: float = field(default=math.inf, compare=False)
    #: For a threshold on an expected value, whether that is per unit of spend. None for a plain score.
    per_spend: bool | None = field(default=None, compare=False)

    @property
    def level(self) -> float:
        """The threshold among `oriented` scores: those at or above it are targeted, and inf is nobody."""
        return float(oriented(self.threshold, self.direction))

    @property
    def end(self) -> str:
        """Where on the score's own scale the targeted customers lie: "top" or "bottom"."""
        return "bottom" if self.direction == "low" else "top"

    @property
    def roi(self) -> float | None:
        """Incremental profit / spend: None where the spend is unknown, NaN where it is zero."""
        return None if self.spend is None else float(ratio(self.incremental_profit, self.spend))

    def select(self, y_score: ScoreLike | ExpectedValue, rng: Seed = 0, *, data: Any = None) -> Mask:
        """Mark the customers to target, one per row.

        Of the rows exactly at the threshold, ``tie_share`` (rounded down) are drawn at random. A cutoff on
        an `ExpectedValue` takes one.

        Examples
        --------
        >>> import evtools as ev
        >>> best = ev.profit_curve([1, 0, 0], [0.8, 0.5, 0.1], ev.CostBenefit(tp=3, fp=-2)).best()
        >>> best.select([0.95, 0.2, 0.8]).tolist()
        [True, False, True]
        """
        if math.isnan(self.threshold):
            raise InputError(
                "The perfect baseline knows the outcomes, so it cannot select customers by score."
            )
        generator = check_rng(rng)
        if isinstance(y_score, ExpectedValue) != (self.per_spend is not None):
            kind = "a plain score" if self.per_spend is None else "an ExpectedValue"
            raise InputError(f"This threshold is on {kind}. Give one.")
        if isinstance(y_score, ExpectedValue):
            y_score = replace(y_score, per_spend=self.per_spend).scores(data)
        column = check_complete(find_column("y_score", y_score, data), SCORE)
        require_direction(column.stated, self.direction)
        scores = oriented(column.values, self.direction)
        threshold = in_precision_of(scores, self.level)
        chosen: Mask = scores >= threshold
        if self.tie_share < 1:
            block = np.flatnonzero(chosen if self.level == -math.inf else scores == threshold)
            chosen[generator.choice(block, len(block) - self.taken_of(len(block)), replace=False)] = False
        return chosen

    def taken_of(self, tied: int) -> int:
        """How many to target of so many customers exactly at the threshold."""
        return math.floor(self.tie_share * tied + 1e-6)

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON allows them: None stands for an infinite or undefined number."""

    def _finite(self, *others: str) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in (*_FIGURES, "spend", "roi", *others)}
        finite: dict[str, Any] = {
            name: value if value is not None and math.isfinite(value) else None
            for name, value in figures.items()
        }
        if self.direction == "low":
            finite["direction"] = self.direction
        return finite

    @property
    def printed_threshold(self) -> str:
        """The threshold in six digits, or as many more as it takes to select the same rows of the sample."""
        return short_threshold(
            self.level, math.inf if self.tie_share < 1 else self.next_score, self.direction
        )

    def rule(self, score: str | None = None) -> str:
        """Whom to target, in a sentence."""
        if score is None:
            score = "score" if self.per_spend is None else value_name(None, self.per_spend)
        who = f"{display.percent(self.share)} ({display.customers(self.targeted)})"
        if math.isnan(self.threshold):
            return f"Target exactly the {who} for whom it pays"
        if not self.targeted:
            return "Target nobody"
        if self.level == -math.inf:
            everyone = f"Target everyone ({display.customers(self.targeted)})"
            return everyone if self.tie_share == 1 else f"Target a random {who}"
        rule = (
            f"Target the {self.end} {who}: {score} {comparison_sign(self.direction)} {self.printed_threshold}"
        )
        if self.tie_share < 1:
            rule += f", but only a random {display.percent(self.tie_share)} of those at exactly that score"
        return rule

    @abstractmethod
    def outcome(self) -> str:
        """What it costs and earns, in a sentence."""

    def _earnings(self) -> str:
        gain = self.incremental_profit
        earn = f"earn {display.money(abs(gain))} {'less' if gain < 0 else 'more'} than doing nothing"
        text = earn.capitalize() if self.spend is None else f"Spend {display.money(self.spend)}, {earn}"
        return f"{text} (ROI {display.multiple(self.roi or 0.0)})" if self.spend else text

    def __repr__(self) -> str:
        return f"{self.rule()}\n{self.outcome()}"


Chosen = TypeVar("Chosen", bound=Decision)


def cutoff_at(
    ladder: Ladder, price: Callable[[Depth], Chosen], threshold: float | None, share: float | None
) -> Chosen:
    """The cutoff at a threshold, or at a share of the population."""
    if (threshold is None) == (share is None):
        raise InputError("Give either threshold= or share=, and not both.")
    if share is not None and (share := check_number("share", share, SHARE)):
        depth = ladder.depth(np.array([share]))
        return price(Depth(depth.before.one(0), depth.after.one(0), depth.part[0]))
    if threshold is None:
        threshold = float(ladder.thresholds(ladder.nobody))
    threshold = check_number("threshold", threshold, THRESHOLD)
    cut = ladder.cuts(ladder.level(threshold)).one(0)
    return replace(price(Depth.at(cut)), threshold=threshold, next_score=math.inf)


def head_count(customers: float) -> float:
    """29 customers, not 28.999999999999996."""
    return (
        float(round(customers)) if math.isclose(customers, round(customers), rel_tol=ROUNDING) else customers
    )


def short_threshold(level: float, next_score: float, direction: Direction) -> str:
    """A threshold in six digits, or as many more as it takes to leave out the next score.

    Both are given among `oriented` scores, and the result is on the user's own scale.
    """
    short = level
    if math.isfinite(level):
        with np.errstate(over="ignore"):
            # Scores that came in single precision are compared in it, so the short form must work there too.
            precision = np.float32 if float(np.float32(next_score)) == next_score else np.float64
            exact = Decimal(repr(level))
            shorter = (float(Context(digits, ROUND_FLOOR).plus(exact)) for digits in range(6, 17))
            short = next((each for each in shorter if precision(each) > next_score), level)
    # Rounding a long whole number would make it no shorter.
    return min((repr(oriented(each, direction)) for each in (level, short)), key=len).removesuffix(".0")
