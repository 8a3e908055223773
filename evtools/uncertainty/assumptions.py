"""A curve's money or prior at other values, on the same sort."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evtools.core.errors import InputError, beyond_sums, listing, quoted
from evtools.economics.formulas import FORMULAS, refuse_sign_slip
from evtools.profit import pricing
from evtools.profit.curve import ProfitCurve
from evtools.profit.cutoff import Cutoff
from evtools.profit.ledger import Book, Ledger, post
from evtools.profit.limits import Given, check_limits, stop_at
from evtools.profit.search import most_profitable
from evtools.ranking.build import weigh
from evtools.ranking.ladder import Depth
from evtools.sample.numbers import AMOUNT, PRIOR, Range, check_number, some_numbers

if TYPE_CHECKING:
    import pandas as pd


class Assumption(NamedTuple):
    name: str
    #: Today's value; for a term that differs by row, the rows' average.
    value: float
    allowed: Range
    per_row: bool


def assumptions(curve: ProfitCurve) -> dict[str, Assumption]:
    if curve.ranking.buckets and curve.cost_benefit.per_row:
        raise beyond_sums("With amounts that differ by row, vary or sensitivity")
    found = {}
    for name, term in curve.cost_benefit.terms.items():
        allowed = FORMULAS[curve.cost_benefit.kind].terms[name]
        if isinstance(term, float):
            found[name] = Assumption(name, term, allowed, per_row=False)
        elif average := curve.averages[name]:
            # Scaling must leave the largest row of a share within its range too.
            rows = (float(np.max(book.terms.get(name, 0.0))) for book in curve.ledger.books)
            if allowed.high == 1 and (largest := max(rows)):
                allowed = Range(
                    0, average / largest, f"must be at most {average / largest:g}, where its largest row is 1"
                )
            found[name] = Assumption(name, average, allowed, per_row=True)
    return found | {"prior": Assumption("prior", curve.ranking.prior, PRIOR, per_row=False)}


def find_assumption(curve: ProfitCurve, name: object) -> Assumption:
    known = assumptions(curve)
    if not isinstance(name, str) or name not in known:
        if isinstance(name, str) and name in curve.averages:
            raise InputError(
                f"{name} averages zero over the rows, so it cannot be scaled to another average."
            )
        raise InputError(
            f"There is no assumption {quoted(name)}. Choose among {listing(list(known), most=9)}."
        )
    return known[name]


def check_value(curve: ProfitCurve, assumption: Assumption, given: Any) -> float:
    """A value that a `CostBenefit` would take too."""
    value, money = check_number(assumption.name, given, assumption.allowed), curve.cost_benefit
    if assumption.name in money.numbers:
        refuse_sign_slip(money.kind, money.numbers | {assumption.name: value})
    return value


def with_terms(ledger: Ledger, terms: Mapping[str, float]) -> Ledger:
    """The ledger with other numbers for some terms."""
    first, second = (book._replace(terms={**book.terms, **terms}) for book in ledger.books)
    return post(ledger.ladder, (first, second))


def at_value(ledger: Ledger, assumption: Assumption, value: float) -> Ledger:
    name = assumption.name
    if name == "prior":
        ladder = ledger.ladder
        return post(weigh(ladder.sides, value, ladder.population, ladder.direction), ledger.books)
    if not assumption.per_row:
        return with_terms(ledger, {name: value})

    def scaled(book: Book) -> Book:
        changed = {name: book.terms[name] * (value / assumption.value)} if name in book.terms else {}
        return book._replace(terms={**book.terms, **changed})

    return post(ledger.ladder, (scaled(ledger.books[0]), scaled(ledger.books[1])))


def best_at(curve: ProfitCurve, assumption: Assumption, value: float, given: Given) -> Cutoff:
    return pricing.best(
        curve.exact_repriced(lambda ledger: at_value(ledger, assumption, value), given), *given
    )


def best_place(ledger: Ledger, given: Given) -> Depth:
    return most_profitable(ledger, stop_at(ledger, check_limits(ledger, *given)))


def vary(curve: ProfitCurve, name: str, values: Any, given: Given) -> "pd.DataFrame":
    import pandas as pd

    curve = curve.exact_within(given)
    assumption, today = find_assumption(curve, name), best_place(curve.ledger, given)
    values = [check_value(curve, assumption, value) for value in some_numbers(name, values, AMOUNT)]
    keys = ["threshold", "tie_share", "share", "profit", "total_profit", "incremental_profit"]
    keys += ["spend"] * curve.ledger.knows_spend
    rows = []
    for value in values:
        ledger = at_value(curve.ledger, assumption, value)
        # Today's place is one among today's buckets, which an engine's best may have to split.
        best = (
            best_at(curve, assumption, value, given)
            if curve.ranking.buckets
            else pricing.best(ledger, *given)
        )
        unchanged = pricing.price(ledger, today)
        fits = check_limits(ledger, *given).allow(unchanged)
        rows.append([*(getattr(best, key) for key in keys), unchanged.total_profit if fits else math.nan])
    return pd.DataFrame(rows, pd.Index(values, name=name), [*keys, "unchanged_profit"])


def break_even(curve: ProfitCurve, assumption: Assumption, place: Depth) -> float:
    """The value at which one cutoff gains nothing; NaN if there is none. Gain is linear in each."""
    gain = place.read(curve.ledger.gain)
    other = assumption.value / 2 or 1.0
    moved = at_value(curve.ledger, assumption, other)
    change = place.read(moved.gain) - gain
    if abs(change) <= place.read(moved.noise) + place.read(curve.ledger.noise):
        return math.nan
    value = float(assumption.value - gain * (other - assumption.value) / change)
    value *= abs(value) > 1e-12 * abs(assumption.value)
    return value + 0.0 if assumption.allowed.low <= value <= assumption.allowed.high else math.nan
