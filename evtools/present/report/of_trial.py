"""The report on a randomized campaign."""

from functools import partial

from evtools.core import display
from evtools.present.report.drawing import draw, draw_and_locate
from evtools.present.report.opening import Setting, closing_facts, opening, term_words
from evtools.present.report.page import Page, Section, Table
from evtools.present.report.slider import models_of
from evtools.profit.limits import Given, check_limits
from evtools.uncertainty.forecast import Forecast
from evtools.uplift.bins import by_bin, in_words
from evtools.uplift.curve import UpliftCurve
from evtools.uplift.cutoff import UpliftCutoff
from evtools.uplift.forecast import gain_of_everyone

_FEWEST_ROWS = 200


def page_of(curve: UpliftCurve, given: Given, forecast: Forecast[UpliftCutoff]) -> Page:
    name, limits, best, confidence = (
        curve.names.score.name or "the score",
        check_limits(curve.trial, *given),
        forecast.cutoff,
        forecast.confidence,
    )
    # As on the chart, a lone top of one arm is left out.
    everyone = gain_of_everyone(curve.trial, confidence)
    start = opening(forecast, Setting(name, "treat", limits, curve.best(), curve.at(share=1)))
    budget, capacity, max_share = given
    plot = partial(
        curve.plot, label=name, budget=budget, capacity=capacity, max_share=max_share, confidence=confidence
    )
    chart, locate = draw_and_locate("profit", plot)
    sentence = (
        f"In sample, the best cutoff causes {display.money(best.incremental_profit)}, and treating "
        f"everyone {everyone.words(confidence)}."
    )

    side = "above" if curve.qini_coefficient > 0 else "no higher than"
    qini = (
        f"On the whole, the curve lies {side} the line of random targeting: its Qini coefficient is "
        f"{display.figure(curve.qini_coefficient)}."
    )
    sections = [
        _deciles(curve, confidence),
        Section("Qini curve", qini, draw("qini", partial(curve.plot_qini, label=name))),
    ]
    if best.targeted:
        sections.append(_margins(best))
    (_, value), (_, cost) = curve.terms
    facts = [
        ("Data", curve.describe_sample()),
        ("Outcome", display.printable(curve.names.outcome or "As given")),
        ("Assumed value", term_words(value)),
        ("Assumed cost", term_words(cost)),
        (
            "Chance of treatment",
            "The same for all" if curve.trial.treated.propensity is None else "Given for each row",
        ),
        *closing_facts(limits, curve.names.weight, confidence),
    ]
    return Page(
        *start,
        Section("Caused profit", sentence, chart),
        models_of({name: curve}, given, limits, locate),
        sections,
        facts,
    )


def _deciles(curve: UpliftCurve, confidence: float) -> Section:
    if curve.rows < _FEWEST_ROWS:
        return Section(
            "Uplift by decile",
            f"With {curve.rows} rows, a decile's means would be those of single customers.",
        )
    columns = {
        "Decile": [str(number) for number in range(1, 11)],
        **in_words(by_bin(curve.trial, 10, confidence)),
    }
    top, bottom = (columns["Uplift"][place].replace("n/a", "an unknown amount") for place in (0, -1))
    sentence = (
        f"Treatment changes the mean outcome by {top} in the top tenth, and by {bottom} in the bottom one."
    )
    chart = draw("deciles", partial(curve.plot_bins, confidence=confidence))
    return Section(
        "Uplift by decile",
        sentence,
        chart,
        [Table.of(columns)],
        ["Treated and control are each arm's mean outcome."],
    )


def _margins(best: UpliftCutoff) -> Section:
    sentence = "Treatment is assumed to cost nothing, so any positive value makes this cutoff pay."
    if best.spend:
        cost, value = map(display.setting, best.break_even_multiples)
        sentence = (
            f"In sample, this cutoff stops paying at {cost} times the assumed cost, or at {value} times "
            "the assumed value."
        )
    means = list(map(display.figure, (best.treated_mean, best.control_mean, best.uplift)))
    return Section(
        "Where the decision flips",
        sentence,
        tables=[Table(["Mean outcome", "Treated", "Control", "Uplift"], [["Above the cutoff", *means]])],
    )
