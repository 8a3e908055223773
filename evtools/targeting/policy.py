"""A decision made on a holdout, kept for new customers."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from evtools.analysis.curve import Curve
from evtools.core import display
from evtools.core.arrays import Floats, Integers, Values, in_precision_of
from evtools.core.errors import InputError, quoted
from evtools.core.findings import Findings, Headline, Result
from evtools.decision.cutoff import Cutoff, UpliftCutoff
from evtools.decision.gains import MeasuredOn
from evtools.decision.limits import Limits
from evtools.economics.cost_benefit import MoneyTerms
from evtools.economics.expected_value import RankBy, value_name
from evtools.economics.formulas import FORMULAS
from evtools.sample.columns import find_column
from evtools.sample.numbers import PROBABILITY, SCORE, Seed, check_numbers
from evtools.sample.score import Direction, Score, oriented, require_direction
from evtools.targeting import policy_file
from evtools.targeting.scale import ScoreScale
from evtools.targeting.selection import ListOptions, NewCustomers, Prospects
from evtools.targeting.target_list import TargetList


@dataclass(frozen=True, kw_only=True, repr=False)
class Policy(Result):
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
    money: MoneyTerms
    limits: Limits
    measured_on: MeasuredOn

    @classmethod
    def from_curve(
        cls,
        curve: Curve[Any],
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
        if not isinstance(curve, Curve):
            raise InputError(
                f"curve must come from profit_curve or uplift_curve, but is a {type(curve).__name__}."
            )
        if source is not None and not isinstance(source, str):
            raise InputError(f"source must be a text, not {quoted(source)}.")
        solution = curve.gains.solve(Limits.of(budget, capacity, max_share))
        gains = solution.gains
        gains.require_fit_for_advice()
        if gains.rank_by is not None:
            need = "To rank by expected value, a policy must know new customers' amounts"
            _require_named(dict(gains.rank_by.money.terms), need)
        if score is None and gains.source.column is None:
            raise InputError(
                "The curve's scores were given as values, and nothing shows that they are a column as it "
                "stands: one that is computed, such as 1 - p, keeps the name p. With score=, name the column "
                "that will hold new customers' scores on this very scale. Or make the curve from a column of "
                "data=, as ev.Score(column, positive='low') if its low values mean positive."
            )
        ladder = gains.ladder
        column = _column_name(gains.source.column if score is None else score, ladder.direction)
        if solution.limits.has_budget:
            _require_named(
                gains.money_terms.paid, "To hold a budget, a policy must know what new customers cost"
            )
        return cls(
            score=column,
            single_precision=ladder.positives.scores.itemsize == 4,
            # An expected value is worked out anew from probabilities, which have only one scale.
            scale=ScoreScale.of(ladder) if gains.rank_by is None else None,
            cutoff=replace(solution.cutoff, next_score=math.inf),
            rank_by=gains.rank_by,
            money=gains.money_terms,
            limits=solution.limits,
            measured_on=gains.measured_on()._replace(source=source),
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
        options = ListOptions(id, keep, control, rng, drop_missing)
        column = _column_name(self.score if score is None else score, self.cutoff.direction)
        return _list_by_policy(self, data, column, options)

    def findings(self) -> Findings:
        ranked = self.score if self.rank_by is None else value_name(self.score, self.rank_by.per_spend)
        measured = f"Measured on {self.measured_on.rows:,} rows"
        if self.measured_on.source:
            measured += f" of {display.printable(self.measured_on.source)}"
        rule = Headline(self.cutoff.rule(display.printable(ranked)))
        return [rule, self.cutoff.outcome(), *self.limits.describe_all(), measured]


def _require_named(terms: Mapping[str, float | str | None], need: str) -> None:
    if unnamed := [name for name, term in terms.items() if term is None]:
        raise InputError(
            f"{need}, but {unnamed[0]} was given as values. Give it as the name of a column of data, such as "
            f"{unnamed[0]}={unnamed[0]!r}."
        )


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


def _list_by_policy(policy: Policy, data: Any, score: str, options: ListOptions) -> TargetList:
    if not isinstance(options.id, str):
        raise InputError("id must be the name of a column of data.")
    rule = policy.rank_by and policy.rank_by.rule(score)
    scale = find_column("score", score, data), SCORE if rule is None else PROBABILITY
    ranges = FORMULAS[policy.money.kind].terms
    paid = {
        term: check_numbers(find_column(term, name, data), ranges[term])[0]
        for term, name in policy.money.columns.items()
    }
    known = {} if rule is None else rule.cost_benefit.columns(data)
    customers = NewCustomers(data, scale, [*paid.values(), *known.values()], options)

    if policy.scale is not None and policy.cutoff.level < math.inf:
        policy.scale.refuse_other(customers.score, policy.measured_on.rows)
    scores, value = oriented(customers.score.values, policy.cutoff.direction), None
    if rule is not None:
        value, _, scores = rule.worth(scores, {name: column.values for name, column in known.items()})
    rows = _qualified(policy, customers, scores)
    spend, most = _spends(
        policy,
        {term: column.values[rows] for term, column in paid.items()},
        len(rows),
        None if rule is None else customers.score.values[rows],
    )
    prospects = Prospects(rows, spend, most, None if value is None else value[rows])
    return customers.listed(prospects, policy.limits, policy.cutoff.share)


def _qualified(policy: Policy, customers: NewCustomers, scores: Floats) -> Integers:
    """The rows that the threshold and the tie share admit, best first. The scores are `oriented`."""
    with np.errstate(over="ignore"):
        compared = scores.astype(np.float32, copy=False) if policy.single_precision else scores
    threshold = in_precision_of(compared, policy.cutoff.level)
    rows = customers.lowest_first(scores, (compared >= threshold) & (policy.cutoff.level < math.inf))
    at_threshold = int(np.count_nonzero(compared[rows] == threshold))
    return rows[at_threshold - policy.cutoff.taken_of(at_threshold) :][::-1]


def _spends(
    policy: Policy, per_row: dict[str, Values], size: int, chances: Floats | None
) -> tuple[Floats | None, Floats | None]:
    """Each customer's expected spend, if it is known; and the most that it can be, if that is more."""
    if not policy.money.knows_spend:
        return None, None
    positive, negative = (np.broadcast_to(policy.money.spend(each, per_row), size) for each in (True, False))
    if np.array_equal(positive, negative):
        return positive, None
    # Without probabilities, the chosen are taken to be positive as often as the holdout's were.
    cutoff = policy.cutoff
    rate = cutoff.confusion.precision if isinstance(cutoff, Cutoff) and cutoff.confusion.targeted else 0.0
    return negative + (rate if chances is None else chances) * (positive - negative), np.maximum(
        positive, negative
    )
