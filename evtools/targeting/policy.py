"""A decision made on a holdout, kept for new customers."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from evtools import display
from evtools.errors import InputError, quoted
from evtools.files.cells import as_text
from evtools.profit.curve import ProfitCurve
from evtools.profit.cutoff import Cutoff
from evtools.profit.limits import Limits, check_limits
from evtools.sample.numbers import Seed
from evtools.targeting import policy_file
from evtools.targeting.selection import choose
from evtools.targeting.target_list import TargetList
from evtools.targeting.terms import Holdout, Money


@dataclass(frozen=True, kw_only=True, repr=False)
class Policy:
    """Whom to target, within which limits, and what that earned on the holdout.

    Attributes
    ----------
    score
        The name of the column of scores.
    single_precision
        Whether the holdout's scores were float32, in which new ones are then compared with the threshold.
    cutoff
        The threshold and tie share, with the figures that the holdout leads one to expect.
    money, limits, measured_on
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
    cutoff: Cutoff
    money: Money
    limits: Limits
    measured_on: Holdout

    @classmethod
    def from_curve(
        cls,
        curve: ProfitCurve,
        *,
        budget: float | None = None,
        capacity: float | None = None,
        max_share: float | None = None,
        score: str | None = None,
        source: str | None = None,
    ) -> Self:
        """The curve's best cutoff within the limits, which will hold for new customers too.

        Parameters
        ----------
        score
            The column that will hold new customers' scores. By default, the one that the curve was made from.
        source
            A note on where the holdout came from, such as its file's name.
        """
        if not isinstance(curve, ProfitCurve):
            raise InputError(f"curve must come from profit_curve, but is a {type(curve).__name__}.")
        ranking, money = curve.ranking, Money.of(curve.cost_benefit)
        score = ranking.name if score is None else score
        if not isinstance(score, str):
            raise InputError("Name the column that will hold new customers' scores, such as score='p'.")
        if source is not None and not isinstance(source, str):
            raise InputError(f"source must be a text, not {quoted(source)}.")
        limits = check_limits(curve.ledger, budget, capacity, max_share)
        if budget is not None and not money.knows_spend:
            unnamed = next(name for name, term in money.paid.items() if term is None)
            raise InputError(
                f"To hold a budget, a policy must know what new customers cost, but {unnamed} was given as "
                f"values. Give it as the name of a column of data, such as {unnamed}={unnamed!r}."
            )
        origin = ranking.origin
        return cls(
            score=score,
            single_precision=ranking.ladder.positives.scores.itemsize == 4,
            cutoff=replace(curve.best(budget, capacity, max_share), next_score=float("inf")),
            money=money,
            limits=limits,
            measured_on=Holdout(
                source=source,
                label=origin.label,
                positive=as_text(origin.positive),
                weight=origin.weight,
                rows=ranking.rows,
                dropped=ranking.dropped,
                population=ranking.population,
                prior=ranking.prior,
                roc_auc=ranking.roc_auc,
            ),
        )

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
        score: str | None = None,
        control: float = 0.0,
        rng: Seed = 0,
        drop_missing: bool = False,
    ) -> TargetList:
        """List the new customers to target, best first, stopping at the threshold or the first limit.

        Parameters
        ----------
        data
            A table with one row per customer. It needs the scores, and any column that the spend depends on.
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
        return choose(
            self, data, id, self.score if score is None else score, keep, control, rng, drop_missing
        )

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
        return "\n".join([self.cutoff.rule(display.printable(self.score)), *self._facts()])

    def _repr_html_(self) -> str:
        return display.html_table(self.cutoff.rule(self.score), [("", fact) for fact in self._facts()])
