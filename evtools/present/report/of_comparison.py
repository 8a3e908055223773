"""The report on one model or several."""

import math
from collections.abc import Iterator
from typing import Any

from evtools.core import display
from evtools.metrics.reliability import calibration_of
from evtools.present.report.drawing import draw, draw_and_locate
from evtools.present.report.of_slices import section_of
from evtools.present.report.opening import Setting, closing_facts, opening, term_words
from evtools.present.report.page import Page, Section, Table
from evtools.present.report.slider import MOST_MODELS, models_of
from evtools.profit.curve import ProfitCurve
from evtools.profit.limits import Limits, check_limits
from evtools.profit.pricing import money_by_outcome
from evtools.uncertainty.assumptions import best_place
from evtools.uncertainty.comparison import Comparison

_MOST_LISTED = 50
_FROM_SUMS = "This report was made from sums by score bucket, which are not enough to {}."
_TERMS = {
    "tp": "A positive, targeted",
    "fp": "A negative, targeted",
    "fn": "A positive, left alone",
    "tn": "A negative, left alone",
    "prior": "Share of positives",
}


def page_of(comparison: Comparison, slices: list[Any]) -> Page:
    name, given, forecast = comparison.winner, comparison.limits, comparison.forecast
    curve, best = comparison.curves[name], forecast.cutoff
    limits = check_limits(curve.ledger, *given)
    verb = "decline" if curve.cost_benefit.kind == "credit" else "contact"
    unclear = None if comparison.clear or not best.targeted else comparison.verdict
    start = opening(forecast, Setting(name, verb, limits, curve.best(), curve.at(share=1), unclear))

    drawn = comparison.leading(MOST_MODELS)
    chart, locate = draw_and_locate("profit", drawn.plot)
    sentence = "At no share within the limits does the curve rise above doing nothing."
    if best.targeted:
        near = " to ".join(map(display.percent, curve.near_best(*given)))
        gain, share = display.money(best.incremental_profit), display.percent(best.share)
        sentence = (
            f"In sample, {display.printable(name)} earns {gain} more than doing nothing at {share}, and "
            f"any share from {near} comes within 5% of that."
        )
    sections = [
        _models(comparison, limits),
        _lift(curve, drawn),
        _confusion(curve, comparison, verb),
        *_assumptions(comparison),
        _calibration(comparison),
        *(section_of(each, best) for each in slices),
    ]
    terms = [
        (_TERMS.get(each, each.replace("_", " ").capitalize()), term_words(term))
        for each, term in curve.cost_benefit.terms.items()
    ]
    origin = curve.ranking.origin
    facts = [
        ("Data", curve.ranking.describe_sample()),
        ("Positive", display.printable(f"{origin.label or 'The outcome'} is {origin.positive}")),
        (_TERMS["prior"], "Stated" if origin.has_prior else "As in the data"),
        (
            "Assumed money",
            {"profits": "Profit of each outcome", "from_costs": "Cost of each outcome"}.get(
                curve.cost_benefit.kind, curve.cost_benefit.kind.capitalize()
            ),
        ),
        *terms,
        *closing_facts(limits, origin.weight, comparison.confidence),
    ]
    return Page(
        *start,
        Section("Profit", sentence, chart),
        models_of(drawn.curves, given, limits, locate),
        sections,
        facts,
    )


def _models(comparison: Comparison, limits: Limits) -> Section:
    models = dict(list(comparison.ranked().items())[:_MOST_LISTED])
    rows, totals, chances = models | comparison.baselines, comparison.totals(), comparison.p_best
    columns = {
        "Model or baseline": [
            display.printable(name) + "\N{NO-BREAK SPACE}*" * (not limits.allow(each))
            for name, each in rows.items()
        ],
        "Share": [display.percent(each.share) for each in rows.values()],
    }
    figures = [each.total_profit for each in rows.values()]
    figures += [getattr(totals.get(name), key, math.nan) for key in ("value", "low", "high") for name in rows]
    amounts = iter(display.amounts(figures))
    columns |= {
        heading: [next(amounts) for _ in rows] for heading in ("In sample", "Forecast", "Low", "High")
    }
    if len(models) > 1:
        columns["Chance of best"] = [f"{chances[name]:.0%}" if name in chances else "" for name in rows]
    notes = [
        "All are total profits, and low to high is the forecast's interval. Majority treats everyone as "
        "the commoner class, and perfect knows every outcome."
    ]
    notes += ["The forecast at the top also allows for luck in picking the model."] * (len(models) > 1)
    notes += ["* goes over the limits."] * (not all(map(limits.allow, rows.values())))
    notes += [f"Only the best {len(models)} of {len(chances):,} models are listed."] * (
        len(chances) > len(models)
    )
    sentence = (
        comparison.verdict
        if len(models) > 1 and comparison.cutoffs[comparison.winner].targeted
        else "The best cutoff within the limits, beside the ways to decide without a model."
    )
    return Section("Models and baselines", sentence, tables=[Table.of(columns)], notes=notes)


def _lift(curve: ProfitCurve, drawn: Comparison) -> Section:
    gains, name = curve.gains_table(), display.printable(drawn.winner)
    chart = draw("lift", lambda ax: [each.ranking.plot_lift(ax) for each in drawn.curves.values()])
    sentence = (
        f"The {drawn.cutoffs[drawn.winner].end} tenth by {name} has "
        f"{display.multiple(gains['lift'].iloc[0])} times the average rate of positives, and holds "
        f"{display.percent(gains['capture'].iloc[0])} of them."
    )
    columns = {
        "Decile": list(map(str, gains.index)),
        "Positive": list(map(display.percent, gains["bin_response_rate"])),
        "Lift": list(map(display.multiple, gains["bin_lift"])),
        "Adds": display.amounts(gains["bin_profit"].tolist()),
        "Reached": list(map(display.percent, gains["capture"])),
        "Total profit": display.amounts(gains["total_profit"].tolist()),
    }
    return Section(
        "Lift",
        sentence,
        chart,
        [Table.of(columns)],
        ["Reached and total profit are down to and including each decile."],
    )


def _confusion(curve: ProfitCurve, comparison: Comparison, verb: str) -> Section:
    counts = comparison.cutoffs[comparison.winner].confusion
    money = display.amounts(money_by_outcome(curve.ledger, best_place(curve.ledger, comparison.limits)))
    people = list(map(display.count, (counts.tp, counts.fp, counts.fn, counts.tn)))
    done = f"{verb.removesuffix('e')}ed"
    sentence = f"Nobody is {done}, so all {people[2]} positives are left alone."
    if counts.targeted:
        sentence = (
            f"Of those {done}, {display.percent(counts.precision)} are positive; they are "
            f"{display.percent(counts.recall)} of all positives."
        )
    tables = [
        Table(
            [unit, "Positive", "Negative"],
            [
                [done.capitalize(), *cells[:2]],
                ["Approved" if verb == "decline" else "Left alone", *cells[2:]],
            ],
        )
        for unit, cells in (("Customers", people), ("Profit", money))
    ]
    return Section("In people and in money", sentence, tables=tables)


def _assumptions(comparison: Comparison) -> Iterator[Section]:
    curve = comparison.curves[comparison.winner]
    if curve.ranking.buckets and curve.cost_benefit.per_row:
        yield Section("Which assumptions matter", _FROM_SUMS.format("vary amounts that differ by customer"))
        return
    study = comparison.leading(1 if curve.ranking.buckets else MOST_MODELS).sensitivity()
    swings, first = study.swings, study.swings[0]
    low, high = display.amounts([first.profit_at_low, first.profit_at_high])
    sentence = (
        f"The {first.label} matters most: from {display.setting(first.low)} to "
        f"{display.setting(first.high)}, it moves the gain from {low} to {high}."
    )
    if first.profit_at_low == first.profit_at_high:
        sentence = "No assumption moves the gain within half its value."
    columns = {
        "Assumption": [_TERMS.get(each.label, each.label.capitalize()) for each in swings],
        "Assumed": [display.setting(each.value) for each in swings],
        "Stops paying at": [
            "never" if math.isnan(each.stops_paying) else display.setting(each.stops_paying)
            for each in swings
        ],
    }
    if not study.cutoff.targeted:
        del columns["Stops paying at"]
    if any(each.rival is not None for each in swings):
        columns["Another model leads at"] = [
            ""
            if each.rival is None
            else f"{display.setting(each.rival_wins)}: {display.printable(each.rival)}"
            for each in swings
        ]
    note = "Each moves alone, by up to half its value. Stops paying refers to today's cutoff."
    yield Section(
        "Which assumptions matter", sentence, draw("tornado", study.plot), [Table.of(columns)], [note]
    )


def _calibration(comparison: Comparison) -> Section:
    if comparison.curves[comparison.winner].ranking.buckets:
        return Section("Calibration", _FROM_SUMS.format("check the probabilities"))
    for name in comparison.ranked():
        found = calibration_of(comparison.curves[name], comparison.confidence)
        if found is not None:
            predicted, observed = map(display.percent, (found.predicted, found.observed))
            sentence = (
                f"The probabilities of {display.printable(name)} are off by {display.points(found.error)} "
                f"on average; they promise {predicted} positives, and there are {observed}."
            )
            note = "The cutoff above was chosen on outcomes, so it holds even if the probabilities are off."
            return Section("Calibration", sentence, draw("calibration", found.plot), notes=[note])
    return Section(
        "Calibration",
        "No model's scores are probabilities, so there is nothing to calibrate. The cutoff needs only "
        "their order.",
    )
