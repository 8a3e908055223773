"""What a policy takes from the curve that it is made of."""

from collections.abc import Mapping
from typing import NamedTuple

from evtools.core.cells import as_text
from evtools.core.errors import InputError
from evtools.profit.curve import ProfitCurve
from evtools.profit.limits import Spending
from evtools.sample.score import ScoreSource
from evtools.targeting.terms import Holdout, Money, RankBy
from evtools.uncertainty.direction import require_fit_for_advice
from evtools.uplift.curve import UpliftCurve, refuse_backwards_effect


class Basis(NamedTuple):
    score: ScoreSource
    spending: Spending
    money: Money
    rank_by: RankBy | None
    measured_on: Holdout


def basis_of_holdout(curve: ProfitCurve) -> Basis:
    ranking, origin, rule = curve.ranking, curve.ranking.origin, curve.rank_by
    require_fit_for_advice(curve)
    rank_by = None
    if rule is not None:
        rank_by = RankBy(Money.of(rule.cost_benefit), bool(rule.per_spend))
        require_named(
            dict(rank_by.money.terms), "To rank by expected value, a policy must know new customers' amounts"
        )
    holdout = Holdout(
        source=None,
        label=origin.label,
        positive=as_text(origin.positive),
        weight=origin.weight,
        rows=ranking.rows,
        dropped=ranking.dropped,
        population=ranking.population,
        prior=ranking.prior,
        roc_auc=None if ranking.error_bounds["roc_auc"] else ranking.roc_auc,
    )
    return Basis(ranking.source, curve.ledger, Money.of(curve.cost_benefit), rank_by, holdout)


def basis_of_trial(curve: UpliftCurve) -> Basis:
    refuse_backwards_effect(curve)
    names = curve.names
    holdout = Holdout(
        None, names.outcome, None, names.weight, curve.rows, curve.dropped, curve.population, None, None
    )
    return Basis(names.score, curve.trial, Money("campaign", curve.terms), None, holdout)


def require_named(terms: Mapping[str, float | str | None], need: str) -> None:
    for name in (name for name, term in terms.items() if term is None):
        raise InputError(
            f"{need}, but {name} was given as values. Give it as the name of a column of data, such as "
            f"{name}={name!r}."
        )
