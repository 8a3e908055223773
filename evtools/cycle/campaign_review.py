"""The review of a campaign that was run: its list, joined to the outcomes."""

from __future__ import annotations

import math
import os
import re
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from evtools.core import display
from evtools.core.arrays import Floats, Integers, Mask
from evtools.core.errors import InputError, listing, quoted, say
from evtools.core.names import loosely
from evtools.cycle.expectation import Expectation, Expected, luck_of, total_departs
from evtools.cycle.judging import (
    ReviewRequest,
    account_of,
    against_forecast,
    earning,
    members,
    notes_on_policy,
    periods_of,
    scaled_forecast,
    slices_of,
    words_of,
)
from evtools.cycle.outcomes import Caused, Outcomes, Takings, share_saved
from evtools.cycle.review import PERIOD_COLUMNS, SLICE_COLUMNS, Review, ReviewAccount, Sentence, as_columns
from evtools.decision.estimate import Estimate, normal_reach
from evtools.decision.rules import Rules
from evtools.economics.formulas import FORMULAS
from evtools.files.export import CONTROL, TARGET
from evtools.files.table import read_table
from evtools.planning.audience import read_audience
from evtools.sample.columns import Column, column_names, find_column, require_same_rows
from evtools.sample.groups import Groups, by_value
from evtools.sample.identifiers import Identifiers, read_identifiers
from evtools.sample.numbers import SCORE, check_complete, check_numbers
from evtools.sample.rows import incomplete_rows
from evtools.sample.score import oriented
from evtools.targeting.policy import Policy
from evtools.targeting.power import MEASURED, PREVENTS, PROMPTS
from evtools.targeting.profile import ScoreShift
from evtools.targeting.promise import forecast_of_list
from evtools.targeting.prospects import refuse_other_scales, score_columns
from evtools.targeting.target_list import TargetList


def _named(table: Any, pattern: str) -> list[str]:
    return [
        name for name in column_names(table) if isinstance(name, str) and re.fullmatch(pattern, loosely(name))
    ]


def has_column(table: Any, name: str) -> bool:
    return bool(_named(table, re.escape(loosely(name))))


class SentList(NamedTuple):
    """A list as it went out."""

    table: Any
    id: str
    identifiers: Identifiers
    held_out: Mask
    #: The `TargetList` itself, which knows more than its file.
    made: TargetList | None

    @classmethod
    def of(cls, listed: Any, id: str | None) -> Self:
        """From a `TargetList`, a table or a file."""
        if isinstance(listed, cls):
            return listed
        table: Any
        made = listed if isinstance(listed, TargetList) else None
        if made is not None:
            own = next(iter(made.columns))
            table, id, name = made.columns, id or own, id if id and has_column(made.columns, id) else own
        elif not isinstance(id, str):
            raise InputError(
                f"A list needs {say().argument('id')}, the column by which to find its outcomes."
            )
        else:
            table, name = listed, id
            if isinstance(listed, (str, os.PathLike)):
                # A filter that somebody left on must not hide a part of the list.
                table = read_table(listed, text=[id], hidden_rows="read")
        column = find_column("listed", name, table)
        if not len(column):
            raise InputError("The list has nobody on it, so there is no campaign to review.")
        identifiers = read_identifiers(column)
        incomplete_rows([(column, identifiers.missing)], drop_missing=False)
        return cls(table, id, identifiers, _control_group(table, len(column)), made)

    def has(self, name: str) -> bool:
        return has_column(self.table, name)

    def values(self, policy: Policy, score: str) -> Floats | None:
        """What the policy took each customer to be worth, if the list shows that."""
        if policy.promise is None or (policy.fitted is None and not policy.promise.bands):
            return None
        by_value = policy.fitted is not None or policy.rank_by is not None
        names = _named(self.table, "(list)*expectedvalue" if by_value else re.escape(loosely(score)))
        if not names or (policy.rank_by is not None and policy.rank_by.per_spend):
            return None
        values: Floats = check_complete(find_column("listed", names[0], self.table), SCORE).values
        if policy.fitted is not None:
            return values
        with np.errstate(over="ignore"):
            values = values.astype(np.float32 if policy.single_precision else float)
        direction, gains = policy.cutoff.direction, np.empty(len(values))
        order = oriented(values, direction).argsort()[::-1]
        gains[order] = policy.promise.by_band(oriented(values[order], direction), direction)[0]
        return gains


def _control_group(table: Any, size: int) -> Mask:
    """From the column that marks it: group or, where the customers have a group of their own, list_group."""
    for name in sorted(_named(table, "(list)*group"), key=len, reverse=True):
        groups = by_value(find_column("listed", name, table))
        marks = [loosely(str(each)) for each in groups.names]
        if set(marks) <= {TARGET, CONTROL}:
            return np.asarray(np.array(marks)[groups.codes] == CONTROL)
        if not {TARGET, CONTROL, "holdout", "treated", "treatment"}.isdisjoint(marks):
            other = next(
                each for each, mark in zip(groups.shown, marks, strict=True) if mark not in (TARGET, CONTROL)
            )
            raise InputError(
                f"The list's column {quoted(name)} has {quoted(other)}. To tell who was contacted, every row "
                f"must say {TARGET!r} or {CONTROL!r}."
            )
    return np.zeros(size, dtype=bool)


class Joined:
    """The outcomes, row by row of a list."""

    def __init__(self, request: ReviewRequest, sent: SentList) -> None:
        import pandas as pd

        self._request, self._sent = request, sent
        column = find_column("id", sent.id, request.data)
        require_same_rows([request.label, column])
        theirs, ours = read_identifiers(column), sent.identifiers
        nameless = incomplete_rows([(column, theirs.missing)], request.drop_missing)
        named = np.arange(len(column)) if nameless is None else np.flatnonzero(~nameless)
        keys: Any = theirs.values[named], ours.values
        if theirs.values.dtype.kind != "i" or ours.values.dtype.kind != "i":
            keys = theirs.texts(named), ours.texts()
        places = pd.Index(keys[0]).get_indexer(pd.Index(keys[1]))
        self.found: Mask = places >= 0
        #: Each listed customer's row in the data, where there is one; and the data's other rows.
        self.rows: Integers = named[places]
        self.others: Integers = np.delete(named, places[self.found])
        self.nameless = len(column) - len(named)
        if not self.found.any() and request.money.kind != "credit":
            raise InputError(
                f"None of the list's identifiers is in {column}: the list has "
                f"{quoted(ours.texts(slice(1))[0])}, "
                f"and the column has {quoted(theirs.texts(slice(1))[0])}. Check that they belong together."
            )

    def _source(self, name: Any) -> Any:
        """The table that has a column: the data or, failing that, the list."""
        data, table = self._request.data, self._sent.table
        on_list = isinstance(name, str) and not has_column(data, name) and has_column(table, name)
        return table if on_list else data

    def outcomes(self) -> Outcomes:
        request, amounts = self._request, {}
        for term, given in request.money.terms.items():
            if not isinstance(given, float):
                source = self._source(given)
                column = check_numbers(
                    find_column(term, given, source), FORMULAS[request.money.kind].terms[term]
                )[0]
                amounts[term] = (
                    column.values
                    if source is not request.data
                    else self._of_listed(column, column.values, np.nan)
                )
        results = self._of_listed(request.label, request.results, np.nan)
        return Outcomes.of(request.policy, results, request.money, amounts)

    def _of_listed(self, column: Column, values: Any, absent: Any) -> Any:
        require_same_rows([self._request.label, column])
        return np.where(self.found, values[self.rows], absent)

    def groups(self, argument: str, name: Any) -> Groups:
        source = self._source(name)
        column = find_column(argument, name, source)
        groups = periods_of(column).groups if argument == "period" else slices_of(column)
        if source is not self._request.data:
            return groups
        names = groups.names if groups.missing is not None else [*groups.names, None]
        return Groups(self._of_listed(column, groups.codes, len(names) - 1), names)

    def always(self) -> Mask:
        """Those whom a rule put on the list, and who therefore could not be held out."""
        made = self._sent.made
        name = (self._request.policy if made is None else made.limits).rules.always
        if name is None or not self._sent.held_out.any():
            return np.zeros(len(self.found), dtype=bool)
        source = self._source(name)
        if not has_column(source, name):
            raise InputError(
                f"Those marked in {quoted(name)} are never held out, so the control group does not speak for "
                f"them. Add that column to the outcomes or to the list."
            )
        marked = np.asarray(read_audience(Rules(always=name), source).always)
        return marked if source is not self._request.data else self.found & marked[self.rows]

    def refuse(self, lacking: Mask, what: str) -> None:
        if lacking.any() and not self._request.drop_missing:
            rows = np.flatnonzero(lacking)
            some = listing([quoted(each) for each in self._sent.identifiers.texts(rows[:3])], 3, len(rows))
            raise InputError(
                f"The list has {display.customers(len(rows))} with {what}: {some}. Nothing is guessed. Add "
                f"what is missing, also for those who did nothing, or leave them out with "
                f"{say().setting('drop_missing', True)}."
            )


class _Measured(NamedTuple):
    """What some rows of a list show. The takings are None where the gain cannot be seen."""

    takings: Takings | None
    caused: Caused | None


class CampaignReview:
    """Works out the `Review` of a list."""

    def __init__(self, request: ReviewRequest, sent: SentList, population: float | None) -> None:
        self.request, self.policy, self.sent = request, request.policy, sent
        self.joined = joined = Joined(request, sent)
        self.outcomes = outcomes = joined.outcomes()
        contacted, control, results = ~sent.held_out, sent.held_out, outcomes.results
        self.notes: list[str] = []

        # A declined loan that is recorded as not having defaulted has no outcome either.
        was_lent = not np.isnan(results[contacted]).any() and results[contacted].any()
        self.is_declined = outcomes.kind == "credit" and not was_lent
        #: Whether the gain can be seen only through the control group.
        self.needs_control = self.is_declined or outcomes.works_by in (PREVENTS, MEASURED)
        if control.any() and np.isnan(results[control]).all():
            self.notes.append("The control group has no outcomes, so what was caused cannot be told")
            control = np.zeros_like(control)
        if_contacted, if_left, costs = outcomes.arms()
        unpriced = np.isnan(if_contacted + costs) if self.needs_control else np.isnan(outcomes.gains)
        needed = control if self.is_declined else contacted | control
        joined.refuse(needed & ~joined.found, "no row among the outcomes")
        joined.refuse(needed & np.isnan(results), f"a gap in {request.label}")
        lacking = (contacted & unpriced) | (control & np.isnan(if_left))
        joined.refuse(lacking, "a gap in an amount of the money")
        self.missing = int(np.count_nonzero(lacking))
        self.contacted, self.control = contacted & ~lacking, control & ~lacking
        if not self.contacted.any():
            raise InputError("The list has nobody who was contacted and has an outcome.")

        self.drawn = ~joined.always()
        if forced := int(np.count_nonzero(self.contacted & ~self.drawn)):
            self.notes.append(
                f"What was caused leaves out the {display.customers(forced)} who had to be on the list, and "
                f"have no controls"
            )
        self.judged = self.contacted & self.drawn if self.needs_control else self.contacted
        seen = self.control if self.is_declined else self.judged
        self.expectation = Expectation.of_targeted(self.policy, outcomes.among(seen))
        self.customers = self._customers(population)
        self.values = sent.values(self.policy, request.score)

    def _customers(self, population: float | None) -> float:
        """How many customers the list was chosen from."""
        listed, others, share = len(self.contacted), len(self.joined.others), self.expectation.share
        if population is not None and population < listed:
            raise InputError(
                f"{say().argument('population')} is less than the {listed:,} customers on the list."
            )
        if population is not None:
            return population
        if self.sent.made is not None:
            return self.sent.made.rows
        if not share or others >= listed * min(0.25, (1 / share - 1) / 2):
            return listed + others
        self.notes.append(
            f"The outcomes cover little but the list, so it is taken to be {display.percent(share)} of the "
            f"customers, as forecast. To say how many there were, give {say().argument('population')}"
        )
        return listed / share

    def _measure(self, rows: Integers | slice) -> _Measured:
        outcomes, expectation = self.outcomes.among(rows), self.expectation
        usual = expectation.value if outcomes.works_by in (PROMPTS, MEASURED) else -expectation.value
        if outcomes.kind == "credit" and usual:
            usual += expectation.moments.positive_sd**2 / usual
        drawn = (self.contacted & self.drawn)[rows]
        caused = Caused.of(outcomes, drawn, self.control[rows], usual, expectation.confidence)
        if self.needs_control:
            return _Measured(None if caused is None else caused.takings, caused)
        return _Measured(outcomes.among(self.contacted[rows]).takings(), caused)

    def _own_forecast(self, rows: Integers | slice) -> Expected:
        """The forecast for those very customers who were contacted."""
        judged, gain = self.judged[rows], None
        if self.values is not None and self.policy.promise is not None:
            gain = self.policy.promise.of_values(self.values[rows][judged])
        return self.expectation.of(int(np.count_nonzero(judged)), len(self.judged) / self.customers, gain)

    def _departure(self, own: Expected, measured: _Measured) -> float:
        assert measured.takings is not None
        earned, luck = measured.takings.gain - own.fixed_cost, luck_of(measured.takings, self.customers)
        if self.needs_control and measured.caused is not None:
            profit = measured.caused.profit
            end = profit.low if earned > own.value else profit.high
            luck, own = (
                abs(end - profit.value) / normal_reach(self.expectation.confidence),
                own._replace(luck=0.0),
            )
        return own.departure(earned, luck)

    def review(self) -> Review:
        policy, expectation, everyone = self.policy, self.expectation, slice(None)
        confidence, fixed_cost = expectation.confidence, policy.rules.fixed_cost
        if self.sent.made is not None:
            fixed_cost = self.sent.made.limits.rules.fixed_cost
        expected = expectation.of(self.customers * expectation.share)
        shown = scaled_forecast(policy, expected, confidence)
        takings, caused = measured = self._measure(everyone)
        own = self._own_forecast(everyone)._replace(fixed_cost=fixed_cost)

        account, drifted = None, None
        details: list[Sentence] = []
        if takings is None:
            verdict: Sentence = (self._cannot_tell(),)
        else:
            account = account_of(expectation, expected, shown, takings, fixed_cost)
            drifted, verdict = self._verdict(account.earned, own, measured)
            if not math.isclose(own.value, shown.value, rel_tol=0.005):
                whole = f"The policy's forecast for all {display.customers(self.customers)} is "
                details.append((whole, partial(shown.words, confidence)))
        profit = anyway = acceptance = None
        if caused is not None:
            profit = Estimate(*(each - fixed_cost for each in vars(caused.profit).values()))
            if not self.needs_control and self.outcomes.works_by == PROMPTS:
                anyway = self.outcomes.among(self.contacted & self.drawn).takings().gain - caused.profit.value
            if self.outcomes.works_by == PREVENTS:
                sizes = int(np.count_nonzero(self.judged)), int(np.count_nonzero(self.control))
                acceptance = share_saved(caused.rates, sizes, confidence)
            details += self._control_sentences(caused, profit, anyway, acceptance)
        elif self.outcomes.works_by == PROMPTS:
            details.append(
                ("Without a control group, evtools cannot tell how much of it would have come anyway",)
            )

        words, response = words_of(policy)
        return Review(
            expected=shown,
            finding=verdict,
            drifted=drifted,
            customers=self.customers,
            targeted=int(np.count_nonzero(self.contacted)),
            control=int(np.count_nonzero(self.control)),
            missing=self.missing + self.joined.nameless,
            unlisted=len(self.joined.others),
            caused=profit,
            anyway=anyway,
            acceptance=acceptance,
            account=account,
            is_backtest=False,
            words=words,
            response=response,
            confidence=confidence,
            period_columns=as_columns(PERIOD_COLUMNS, self._periods(account, shown)),
            slice_columns=as_columns(SLICE_COLUMNS, self._slices()),
            shift=self._shift(),
            details=details,
            notes=[self._counts(), *self.notes, *notes_on_policy(policy)],
        )

    def _departs_from_policy(self, own: Expected, measured: _Measured) -> bool:
        """Whether those contacted did otherwise than the holdout's, beyond what the list's length explains.

        At most, a shorter list keeps all of the forecast's gain; and at least, a longer one adds nothing.
        """
        expectation, share = self.expectation, len(self.judged) / self.customers
        gains = sorted(own.customers * expectation.gain * each for each in (1.0, expectation.share / share))
        below, above = (
            self._departure(
                expectation.of(own.customers, share, gain)._replace(fixed_cost=own.fixed_cost), measured
            )
            for gain in gains
        )
        return total_departs(min(below, 0.0)) or total_departs(max(above, 0.0))

    def _verdict(self, earned: float, own: Expected, measured: _Measured) -> tuple[bool, Sentence]:
        """Whether the result departs from the list's own forecast or from the policy's, and that in words."""
        policy, made, confidence = self.policy, self.sent.made, self.expectation.confidence
        subject = "By its control group, the campaign" if self.needs_control else "The campaign"
        start = subject, *earning(earned, self.needs_control)
        if not self.expectation.customers:
            return False, (*start, ", where the policy was forecast to target nobody")
        departs, from_policy = (
            total_departs(self._departure(own, measured)),
            self._departs_from_policy(own, measured),
        )
        whom, forecast = f" for those {words_of(policy)[0].done}", own.estimate(confidence)
        if self.values is None:
            if departs and not from_policy:
                return False, (*start, ", but the policy has no forecast for a list of this length")
            return departs, (*start, ": ", *against_forecast(earned, forecast, departs, confidence, whom))

        share, spend = (
            len(self.judged) / self.customers,
            None if made is None else made.most_spend or made.spend,
        )
        forecast = (
            forecast_of_list(policy, self.values[self.judged], share, own.fixed_cost, spend) or forecast
        )
        verdict = (*start, ": ", *against_forecast(earned, forecast, departs, confidence, whom))
        # Rules that the forecast did not know of change who is on the list, whatever the scores do.
        has_other_rules = (made is not None and made.limits.rules != policy.rules) or bool(
            policy.promise and policy.promise.leaves_out
        )
        if departs or not from_policy or has_other_rules:
            return departs, verdict
        return True, (*verdict, ", but clearly unlike the policy's own, which was for other customers")

    def _cannot_tell(self) -> str:
        if self.outcomes.works_by == PREVENTS:
            why = "a churner who was saved looks like one who would have stayed"
        elif self.is_declined:
            why = "declined loans have no outcome"
        else:
            why = "nothing shows what these customers would have done untreated"
        return f"Without a control group, evtools cannot tell what the campaign earned: {why}"

    def _control_sentences(
        self, caused: Caused, profit: Estimate, anyway: float | None, acceptance: Estimate | None
    ) -> list[Sentence]:
        first: Sentence = "It caused ", partial(profit.words, self.expectation.confidence)
        if anyway is not None:
            first += "; about ", partial(display.roughly, anyway), " would have come anyway"
        lines = []
        if profit.low <= 0:
            lines.append(
                "The campaign lost money" if profit.high < 0 else "It is not clear that the campaign paid"
            )
        if not self.is_declined:
            are_rates = bool(np.isin(self.outcomes.results[self.contacted | self.control], (0, 1)).all())
            mine, theirs = map(display.percent if are_rates else display.figure, caused.rates)
            what = "Churn" if self.outcomes.works_by == PREVENTS else "The rate" if are_rates else "The mean"
            done = words_of(self.policy)[0].done
            lines.append(f"{what} was {mine} among those {done}, and {theirs} in the control group")
        if acceptance is not None:
            value, low, high = (f"{each:z.0%}" for each in vars(acceptance).values())
            lines.append(f"So the offer kept about {value} of the churners ({low} to {high})")
            if isinstance(assumed := dict(self.policy.money.terms)["acceptance"], float):
                lines[-1] += f", where {display.percent(assumed)} was assumed"
        return [first, *((line,) for line in lines)]

    def _counts(self) -> str:
        contacted, control = (int(np.count_nonzero(each)) for each in (self.contacted, self.control))
        line = f"Of {display.customers(self.customers)}, {contacted:,} were {words_of(self.policy)[0].done}"
        if control:
            line += f" and {control:,} held out"
        if self.missing:
            line += f"; {self.missing:,} more on the list are left out for lack of an outcome or an amount"
        if len(self.joined.others):
            line += f"; the outcomes have {display.rows(len(self.joined.others))} not on the list"
        if self.joined.nameless:
            line += f"; {display.rows(self.joined.nameless)} without an identifier left out"
        return line

    def _periods(self, account: ReviewAccount | None, shown: Estimate) -> list[tuple[Any, ...]]:
        """The campaign's waves. A fixed cost belongs to none of them."""
        if self.request.period is None:
            earned = math.nan if account is None else account.earned
            return [
                (
                    "all",
                    int(np.count_nonzero(self.contacted)),
                    earned,
                    *vars(shown).values(),
                    math.nan,
                    math.nan,
                )
            ]
        found = []
        for name, rows in members(
            self.joined.groups("period", self.request.period), self.contacted | self.control
        ):
            takings, own = self._measure(rows).takings, self._own_forecast(rows)._replace(fixed_cost=0.0)
            forecast = vars(own.estimate(self.expectation.confidence)).values()
            earned = math.nan if takings is None else takings.gain
            found.append(
                (name, int(np.count_nonzero(self.contacted[rows])), earned, *forecast, math.nan, math.nan)
            )
        return found

    def _slices(self) -> list[tuple[Any, ...]]:
        found = []
        for by in self.request.by:
            for name, rows in members(self.joined.groups("by", by), self.contacted | self.control):
                takings, caused = self._measure(rows)
                results = self.outcomes.results[rows[self.contacted[rows]]]
                rate = float(results.mean()) if len(results) and not self.is_declined else math.nan
                profit = [math.nan] * 3 if caused is None else vars(caused.profit).values()
                found.append(
                    (by, name, len(results), rate, math.nan if takings is None else takings.gain, *profit)
                )
        return found

    def _shift(self) -> ScoreShift | None:
        """The list's own or, where the outcomes come with all the customers' scores, theirs."""
        policy, data, made = self.policy, self.request.data, self.sent.made
        if made is not None or policy.profile is None or policy.rank_by is not None:
            return None if made is None else made.shift
        names = [self.request.score, *(each.name for each in policy.profile.scores[1:])]
        if len(self.request.label) < self.customers or not all(has_column(data, name) for name in names):
            return None
        scores = [check_numbers(each, SCORE) for each in score_columns(policy, data, self.request.score)]
        if any(missing is not None for _, missing in scores):
            return None
        refuse_other_scales(policy, [each for each, _ in scores])
        return policy.profile.shift([each.values for each, _ in scores], 0, None)
