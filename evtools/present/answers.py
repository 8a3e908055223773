"""The full answer on a holdout or a trial, as the commands print it. The report shows the same tables."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from evtools.analysis.comparison import Comparison
from evtools.analysis.holdout import ProfitCurve
from evtools.analysis.uplift import UpliftCurve
from evtools.core import display
from evtools.core.arrays import Columns, at_once
from evtools.core.findings import Answer, Aside, FigureTable, Findings, records
from evtools.decision.cutoff import BaseCutoff
from evtools.decision.rules import Rules
from evtools.gains.trial.tables import uplift_by_bin, uplift_by_threshold
from evtools.ranking.tables import bin_ends, numbered_bins

if TYPE_CHECKING:
    from evtools.cycle.decide import Decision
    from evtools.targeting.policy import Policy

_TEN = [str(number) for number in range(1, 11)]


def models_table(
    comparison: Comparison, most: int | None = None, with_intervals: bool = False
) -> FigureTable:
    """The best models and then the baselines, with a star on each that goes over the limits.

    A page has the forecasts' intervals in place of the details of each cutoff.
    """
    models = dict(list(comparison.ranked().items())[:most])
    rows, totals, chances = models | comparison.baselines, comparison.totals(), comparison.p_best
    cutoffs, blanks = list(rows.values()), [""] * (len(rows) - len(models))
    columns = {"Share": [display.percent(each.share) for each in cutoffs]}
    in_sample = [each.total_profit for each in cutoffs]
    if with_intervals:
        ends = [getattr(totals.get(name), end, math.nan) for end in ("value", "low", "high") for name in rows]
        amounts = iter(display.amounts(in_sample + ends))
        columns |= {name: [next(amounts) for _ in rows] for name in ("In sample", "Forecast", "Low", "High")}
    else:
        columns = {"Threshold": [*map(_threshold, models.values()), *blanks], **columns}
        columns["Customers"] = [display.count(each.targeted) for each in cutoffs]
        if cutoffs[0].spend is not None:
            columns["Spend"] = display.amounts([each.spend for each in cutoffs])
        columns["In sample"] = display.amounts(in_sample)
        columns["Forecast"] = [*display.amounts([totals[name].value for name in models]), *blanks]
    if len(models) > 1:
        heading = "Chance of best" if with_intervals else "P(best)"
        columns[heading] = [*(f"{chances[name]:.0%}" for name in models), *blanks]
    names = [
        display.printable(name) if comparison.limits.allow(each) else f"{display.printable(name)} *"
        for name, each in rows.items()
    ]
    return FigureTable("", names, columns, gap_after=len(models))


def models_notes(comparison: Comparison) -> list[str]:
    notes = []
    if len(comparison.models) > 1:
        notes.append("The forecast at the top also allows for luck in picking the model.")
    if not all(map(comparison.limits.allow, comparison.baselines.values())):
        notes.append("* goes over the limits")
    return notes


def _threshold(cutoff: BaseCutoff) -> str:
    if cutoff.tie_share < 1:
        return f"{cutoff.printed_threshold} (in part)"
    return cutoff.printed_threshold if cutoff.targeted else ""


def deciles_table(gains: Columns) -> FigureTable:
    columns = {
        "Response": list(map(display.percent, gains["bin_response_rate"])),
        "Lift": list(map(display.multiple, gains["bin_lift"])),
        "Adds": display.amounts(list(gains["bin_profit"])),
        "Lift so far": list(map(display.multiple, gains["lift"])),
        "Captured": list(map(display.percent, gains["capture"])),
        "Total profit": display.amounts(list(gains["total_profit"])),
    }
    return FigureTable("Decile", _TEN, columns)


def uplift_table(bins: Columns) -> FigureTable:
    keys = {
        "Treated": "bin_treated_mean",
        "Control": "bin_control_mean",
        "Uplift": "bin_uplift",
        "Low": "bin_low",
        "High": "bin_high",
    }
    columns = {heading: list(map(display.figure, bins[key].tolist())) for heading, key in keys.items()}
    columns["Profit so far"] = display.amounts(bins["incremental_profit"].tolist())
    return FigureTable("Decile", _TEN, columns)


class ComparisonAnswer(Answer):
    """A comparison of one model or more, with what else was asked for.

    All that may need further sums from an engine is worked out at once, while the engine is at hand.
    """

    def __init__(
        self, comparison: Comparison, with_sensitivity: bool, priced: tuple[str, str, float] | None
    ) -> None:
        self.comparison, self.solution = comparison, comparison.solution
        self.curve = comparison.curves[comparison.winner]
        self.near_best = self.solution.near_best(0.05)
        self.unlimited = self.curve.best(rules=Rules(fixed_cost=comparison.limits.rules.fixed_cost))
        self.leaders = comparison.leaders() if len(comparison.models) > 1 else None
        self.sensitivity = comparison.sensitivity() if with_sensitivity else None
        self.data_value = None
        if priced is not None:
            self.data_value = comparison.value_of_data(
                with_data=priced[0], without=priced[1], price=priced[2]
            )

    @property
    def result(self) -> Any:
        """What a report is written on."""
        return self.comparison

    def policy(self, source: str | None) -> Policy:
        from evtools.targeting.policy import Policy

        return Policy.of_solution(self.solution, str(self.solution.gains.source.column), source)

    @abstractmethod
    def deciles(self) -> Columns:
        """The winner's table of deciles."""

    @abstractmethod
    def by_threshold(self) -> Columns:
        """The winner's curve, with a row for each threshold."""

    @abstractmethod
    def _tables(self) -> Findings:
        """What this kind of sample shows between the decision and the further analyses."""

    @abstractmethod
    def _measures(self, curve: Any) -> dict[str, Any]:
        """How well a model ranks, apart from money."""

    def findings(self) -> Findings:
        comparison, best, unlimited = self.comparison, self.solution.cutoff, self.unlimited
        parts = list(comparison.forecast.findings(display.printable(comparison.winner)))
        if best.targeted:
            start, end = map(display.percent, self.near_best)
            parts.append(f"Any share from {start} to {end} comes within 5% of that.")
        if not comparison.limits.allow(unlimited):
            parts.append(
                f"Without limits, the best is the {unlimited.end} {display.percent(unlimited.share)}, "
                f"for a total profit of {display.money(unlimited.total_profit)} in sample."
            )
        return [*parts, *self._tables(), *self._closing()]

    def _closing(self) -> Findings:
        parts: list[Any] = []
        for extra in (self.data_value, self.sensitivity):
            if extra is not None:
                parts += [*extra.findings(), ""]
        return [*parts, Aside(f"From {self.solution.gains.describe_sample()}.")]

    def _models(self) -> Findings:
        comparison = self.comparison
        table = models_table(comparison)
        parts: Findings = [table, "In sample and Forecast are total profits.", *models_notes(comparison), ""]
        if self.leaders is None:
            return parts
        return ["", comparison.verdict, *parts, *self.leaders.findings(), ""]

    def to_dict(self) -> dict[str, Any]:
        comparison = self.comparison
        forecasts, chances = comparison.forecasts, comparison.p_best
        figures: dict[str, Any] = {
            "winner": comparison.winner,
            "clear": comparison.clear,
            "verdict": comparison.verdict,
            "forecast": comparison.forecast.to_dict(),
            "near_best": self.near_best,
            "models": {},
            "baselines": {},
        }
        for name, model in comparison.models.items():
            figures["models"][name] = {
                **model.solution.cutoff.to_dict(),
                **self._measures(model.curve),
                "forecast": forecasts[name].to_dict(),
                "p_best": chances[name],
                "behind_winner": comparison.total_difference(comparison.winner, name).to_dict(),
            }
        for name, cutoff in self.solution.gains.baselines(self.solution.cutoff.share).items():
            of_a_score = ("threshold", "tie_share", "direction")
            own = {key: value for key, value in cutoff.to_dict().items() if key not in of_a_score}
            figures["baselines"][name] = own | {"within_limits": comparison.limits.allow(cutoff)}
        if self.leaders is not None:
            pairs = zip(self.leaders.levels, self.leaders.winners, strict=True)
            figures["leaders"] = [{self.leaders.limit: level, "winner": name} for level, name in pairs]
        if self.sensitivity is not None:
            figures["sensitivity"] = self.sensitivity.to_dict()
        if self.data_value is not None:
            figures["data_value"] = asdict(self.data_value)
        return figures


class HoldoutAnswer(ComparisonAnswer):
    def __init__(
        self,
        comparison: Comparison,
        with_sensitivity: bool,
        priced: tuple[str, str, float] | None,
        with_gains: bool,
    ) -> None:
        super().__init__(comparison, with_sensitivity, priced)
        self._deciles = self.deciles() if with_gains else None

    def deciles(self) -> Columns:
        return numbered_bins(self.curve.gains.by_bin(bin_ends(10)))

    def by_threshold(self) -> Columns:
        columns: Columns = self.curve.gains.by_threshold(self.curve.gains.ladder.table())
        return columns

    def _tables(self) -> Findings:
        return self._models() if self._deciles is None else [*self._models(), deciles_table(self._deciles)]

    def _measures(self, curve: ProfitCurve) -> dict[str, Any]:
        return {
            "roc_auc": curve.ranking.roc_auc,
            "roc_auc_error_bound": curve.ranking.error_bounds["roc_auc"],
        }

    def to_dict(self) -> dict[str, Any]:
        sample = ("rows", "dropped", "population", "prior", "buckets")
        figures = {name: getattr(self.curve.ranking, name) for name in sample} | super().to_dict()
        if self._deciles is not None:
            figures["gains"] = records(self._deciles)
        return figures


class DecisionAnswer(HoldoutAnswer):
    def __init__(
        self,
        decision: Decision,
        with_sensitivity: bool,
        priced: tuple[str, str, float] | None,
        with_gains: bool,
    ) -> None:
        super().__init__(decision.outcome, with_sensitivity, None, with_gains)
        self._decision = decision
        if priced is not None:
            self.data_value = decision.singles.value_of_data(
                with_data=priced[0], without=priced[1], price=priced[2]
            )

    @property
    def result(self) -> Decision:
        return self._decision

    def policy(self, source: str | None) -> Policy:
        policy = self._decision.policy
        return replace(policy, measured_on=policy.measured_on._replace(source=source))

    def findings(self) -> Findings:
        deciles = "" if self._deciles is None else deciles_table(self._deciles)
        return [*self._decision.findings(), deciles, *self._closing()]

    def to_dict(self) -> dict[str, Any]:
        of_several = ("winner", "clear", "verdict", "models")
        figures = {key: each for key, each in super().to_dict().items() if key not in of_several}
        return self._decision.to_dict() | figures


class TrialAnswer(ComparisonAnswer):
    def deciles(self) -> Columns:
        return numbered_bins(uplift_by_bin(self.curve.gains.totals, 10, self.comparison.confidence))

    def by_threshold(self) -> Columns:
        return uplift_by_threshold(self.curve.gains.totals)

    def _tables(self) -> Findings:
        confidence = self.comparison.confidence
        deciles, qini = at_once(self.curve.rows, self.deciles, lambda: self.curve.qini_coefficient)
        return [
            f"Treating everyone: {self.curve.everyone(confidence).words(confidence)}",
            *([] if self.leaders is None else self._models()),
            uplift_table(deciles),
            f"Treated and Control are mean outcomes. Qini coefficient {display.figure(qini)}.",
        ]

    def _measures(self, curve: UpliftCurve) -> dict[str, Any]:
        return {"qini_coefficient": curve.qini_coefficient}

    def to_dict(self) -> dict[str, Any]:
        curve, sample = self.curve, ("rows", "dropped", "population", "looks_random", "qini_coefficient")
        interval = curve.everyone(self.comparison.confidence).to_dict()
        return {
            **{name: getattr(curve, name) for name in sample},
            "treated": curve.gains.origin.arms,
            "best": self.solution.cutoff.to_dict(),
            **super().to_dict(),
            "everyone": curve.at(share=1).to_dict() | {"interval": interval},
            "deciles": records(self.deciles()),
        }
