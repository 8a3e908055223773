"""The decision in plain words, with which every report opens."""

import math
from typing import Any, NamedTuple

from evtools.core import display
from evtools.profit.decision import Decision
from evtools.profit.limits import Limits
from evtools.uncertainty.estimate import Estimate
from evtools.uncertainty.forecast import Forecast


class Opening(NamedTuple):
    headline: str
    doubtful: bool
    decision: list[str]
    tiles: list[tuple[str, str, str]]


class Setting(NamedTuple):
    """What the wording of a decision depends on, besides its forecast."""

    model: str
    #: "contact", "treat" or "decline".
    verb: str
    limits: Limits
    unlimited: Decision
    everyone: Decision
    #: Why no model is clearly the best, if that is so.
    unclear: str | None = None


def opening(forecast: Forecast[Any], setting: Setting) -> Opening:
    best, gain, verb = forecast.cutoff, forecast.incremental_profit, setting.verb
    doubts = [f"{line}." for line in forecast.notes]
    doubts += ["Doing nothing means approving every loan."] * (verb == "decline")
    stated = [words[0].lower() + words[1:] for words in _stated(setting.limits)]
    within = f" within the {' and the '.join(stated)}" if stated else ""
    everyone = (f"Gain over {_doing(verb)} everyone", *_tile(forecast.over_everyone))
    headline, doubtful = _headline(forecast, setting)
    if not best.targeted:
        line = f"No cutoff{within} is shown to earn more than doing nothing."
        unlimited = setting.unlimited
        if unlimited.targeted:
            line += (
                f" Without limits, the {unlimited.end} {display.percent(unlimited.share)} would, in sample."
            )
        return Opening(headline, doubtful, [line, *doubts], [everyone])

    rule = best.rule(display.printable(setting.model)).replace("Target", verb.capitalize(), 1)
    expected = gain.words(forecast.confidence, " more than doing nothing")
    decision = [f"{rule}."] * (best.share < 1)
    decision.append(f"That is the best cutoff{within}. On new customers, expect {expected}.")
    tiles = [(f"Customers to {verb}", display.count(best.targeted), f"{display.percent(best.share)} of all")]
    tiles += [] if best.spend is None else [("Spend", display.money(best.spend), "")]
    tiles.append(("Gain over doing nothing", *_tile(gain)))
    if best.share < 1:
        tiles += [everyone, ("Gain over as many at random", *_tile(forecast.over_random))]
    return Opening(headline, doubtful, [*decision, *filter(None, [setting.unclear]), *doubts], tiles)


def _headline(forecast: Forecast[Any], setting: Setting) -> tuple[str, bool]:
    """The gravest doubt if there is one, and else the decision."""
    best, verb, model = forecast.cutoff, setting.verb, display.printable(setting.model)
    action, plan = _doing(verb).capitalize(), "declining loans" if verb == "decline" else "a campaign"
    if not best.targeted:
        if setting.unlimited.targeted:
            return f"Nothing is shown to pay within the limits: {verb} nobody", True
        finding = "No cutoff is shown to pay" if forecast.doubts or verb == "decline" else "No campaign pays"
        return f"{finding}: {verb} nobody", True
    if not forecast.profitable:
        return f"It is not clear that {plan} pays", True
    if best.share == 1 or (setting.limits.allow(setting.everyone) and forecast.over_everyone.value <= 0):
        return f"{action} pays, but no model is forecast to beat {_doing(verb)} everyone", True
    if forecast.over_random.low <= 0:
        return f"{action} pays, but it is not clear that {model} beats a random draw", True
    if setting.unclear:
        return f"{action} pays, but no model is clearly the best: {model} leads", True
    return f"{verb.capitalize()} the {best.end} {display.percent(best.share)}, ranked by {model}", False


def _doing(verb: str) -> str:
    return f"{verb.removesuffix('e')}ing"


def _tile(gain: Estimate) -> tuple[str, str]:
    value, low, high = display.amounts([gain.value, gain.low, gain.high])
    return value, f"{low} to {high}"


def _stated(limits: Limits) -> list[str]:
    return [limits.describe(name) for name, limit in limits._asdict().items() if limit < math.inf]


def closing_facts(limits: Limits, weight: str | None, confidence: float) -> list[tuple[str, str]]:
    weights = [] if weight is None else [("Weights", term_words(weight))]
    return [
        ("Limits", "; ".join(_stated(limits)) or "None"),
        *weights,
        ("Intervals", f"{100 * confidence:g}%"),
    ]


def term_words(term: object) -> str:
    if isinstance(term, float):
        return f"{term:,}".removesuffix(".0")
    return f"the column {display.printable(term)}" if isinstance(term, str) else "one value for each row"
