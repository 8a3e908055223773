"""A decision made on a holdout, kept for new customers."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from evtools.core import display
from evtools.core.errors import InputError, quoted
from evtools.economics.expected_value import value_name
from evtools.profit.curve import ProfitCurve
from evtools.profit.cutoff import Cutoff
from evtools.profit.limits import Limits, check_limits
from evtools.sample.numbers import Seed
from evtools.sample.score import Direction, Score, require_direction
from evtools.targeting import policy_file
from evtools.targeting.basis import basis_of_holdout, basis_of_trial, require_named
from evtools.targeting.by_policy import list_by_policy
from evtools.targeting.scale import ScoreScale
from evtools.targeting.selection import Wishes
from evtools.targeting.target_list import TargetList
from evtools.targeting.terms import Holdout, Money, RankBy
from evtools.uplift.curve import UpliftCurve
from evtools.uplift.cutoff import UpliftCutoff


@dataclass(frozen=True, kw_only=True, repr=False)
class Policy:
    """Whom to target, within which limits, and what that earned on the holdout.

    Attributes
    ----------
    score
        The name of the column of scores.
    single_precision
        Whether the holdout's scores were float32, in which new ones are then compared with the threshold.
    scale
        The range of the holdout's scores, by which new ones on another scale are refused; None to take any.
    cutoff
        The threshold, its direction and the tie share, with the figures that the holdout leads one to expect.
    rank_by, money, limits, measured_on
        As the policy file shows them.

    Examples
    --------
    >>> import evtools as ev
    >>> holdout = {"bought": [1, 0, 1, 0, 0], "p": [0.9, 0.7, 0.6, 0.3, 0.1]}
    >>> curve = ev.profit_curve("bought", "p", ev.CostBenefit.campaign(revenue=10, cost=2), data=holdout)
    >>> policy = Policy.from_curve(curve, budget=6)
    >>> new = {"id": ["a", "b", "c", "d", "e"], "p": [0.65, 0.8, 0.2, 0.95, 0.7]}
    >>> policy.target(new, id="id").to_frame()
      id     p  rank
    0  d  0.95     1
    1  b  0.80     2
    2  e  0.70     3
    """

    score: str
    single_precision: bool
    scale: ScoreScale | None = field(compare=False)
    cutoff: Cutoff | UpliftCutoff
    rank_by: RankBy | None
    money: Money
    limits: Limits
    measured_on: Holdout

    @classmethod
    def from_curve(
        cls,
        curve: ProfitCurve | UpliftCurve,
        *,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
        score: str | Score | None = None,
        source: str | None = None,
    ) -> Self:
        """The curve's best cutoff within the limits, which will hold for new customers too.

        Parameters
        ----------
        score
            The column that will hold new customers' scores. By default, the column of ``data`` that the curve
            was made from.
        source
            A note on where the holdout came from, such as its file's name.
        """
        if not isinstance(curve, (ProfitCurve, UpliftCurve)):
            raise InputError(
                f"curve must come from profit_curve or uplift_curve, but is a {type(curve).__name__}."
            )
        if source is not None and not isinstance(source, str):
            raise InputError(f"source must be a text, not {quoted(source)}.")
        if isinstance(curve, UpliftCurve):
            basis = basis_of_trial(curve)
        else:
            basis = basis_of_holdout(curve.exact_within((budget, capacity, max_share)))
        if score is None and basis.score.column is None:
            raise InputError(
                "The curve's scores were given as values, and nothing shows that they are a column as it "
                "stands: one that is computed, such as 1 - p, keeps the name p. With score=, name the column "
                "that will hold new customers' scores on this very scale. Or make the curve from a column of "
                "data=, as ev.Score(column, positive='low') if its low values mean positive."
            )
        ladder = basis.spending.ladder
        column = _column_name(basis.score.column if score is None else score, ladder.direction)
        limits = check_limits(basis.spending, budget, capacity, max_share)
        if budget is not None:
            require_named(basis.money.paid, "To hold a budget, a policy must know what new customers cost")
        return cls(
            score=column,
            single_precision=ladder.positives.scores.itemsize == 4,
            # An expected value is worked out anew from probabilities, which have only one scale.
            scale=ScoreScale.of(ladder) if basis.rank_by is None else None,
            cutoff=replace(curve.best(budget, capacity, max_share), next_score=float("inf")),
            rank_by=basis.rank_by,
            money=basis.money,
            limits=limits,
            measured_on=basis.measured_on._replace(source=source),
        )

    @property
    def columns(self) -> list[tuple[str, str]]:
        """The amounts that new customers must bring, each with the name of its column."""
        ranked = () if self.rank_by is None else self.rank_by.money.terms
        return [
            *self.money.columns.items(),
            *((term, name) for term, name in ranked if isinstance(name, str)),
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy as readable JSON, whole or not at all. It holds no customer's data."""
        policy_file.write(Path(path), **vars(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved policy. A damaged file, or one in a newer format, is refused."""
        return cls(**policy_file.read(Path(path)))

    def target(
        self,
        data: Any,
        *,
        id: str,
        keep: str | Iterable[str] = (),
        score: str | Score | None = None,
        control: float = 0.0,
        rng: Seed = 0,
        drop_missing: bool = False,
    ) -> TargetList:
        """List the new customers to target, best first, stopping at the threshold or the first limit.

        Parameters
        ----------
        data
            A table with one row per customer. It needs the scores, and the policy's `columns`.
        id
            The column that identifies customers. No two may be the same.
        keep
            Further columns to put on the list.
        score
            The column of scores, if it has another name here.
        control
            The share of the list to mark as a random control group, which is not to be contacted.
        rng
            The seed for ties and the control group. Draws go by identifier, so row order does not matter.
        drop_missing
            Leave out incomplete rows instead of refusing them. The list's ``dropped`` counts them.
        """
        wishes = Wishes(id, keep, control, rng, drop_missing)
        column = _column_name(self.score if score is None else score, self.cutoff.direction)
        return list_by_policy(self, data, column, wishes)

    @property
    def _ranked(self) -> str:
        return self.score if self.rank_by is None else value_name(self.score, self.rank_by.per_spend)

    def _facts(self) -> list[str]:
        limits = [
            self.limits.describe(name)
            for name, limit in self.limits._asdict().items()
            if limit < float("inf")
        ]
        holdout = self.measured_on
        source = f" of {display.printable(holdout.source)}" if holdout.source else ""
        return [self.cutoff.outcome(), *limits, f"Measured on {holdout.rows:,} rows{source}"]

    def __repr__(self) -> str:
        return "\n".join([self.cutoff.rule(display.printable(self._ranked)), *self._facts()])

    def _repr_html_(self) -> str:
        return display.html_table(self.cutoff.rule(self._ranked), [("", fact) for fact in self._facts()])


def _column_name(score: object, direction: Direction) -> str:
    """The name of a column of new scores, whose direction must be the threshold's if it is stated."""
    if isinstance(score, Score):
        require_direction(score.positive, direction)
        score = score.values
    if not isinstance(score, str) or not score:
        raise InputError(
            f"score must be the name of the column of new customers' scores, not {quoted(score)}."
        )
    return score
