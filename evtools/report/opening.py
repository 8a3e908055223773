"""The decision in plain words, with which every report opens."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evtools import display
from evtools.profit.limits import Limits
from evtools.uncertainty.estimate import Estimate
from evtools.uncertainty.forecast import Forecast, few_rows


class Opening(NamedTuple):
    headline: str
    doubtful: bool
    decision: list[str]
    tiles: list[tuple[str, str, str]]


def opening(
    model: str,
    verb: str,
    forecast: Forecast[Any],
    limits: Limits,
    gains: Mapping[str, Estimate | float],
    unclear: str | None,
) -> Opening:
    """``gains`` are over everyone and a random draw; ``unclear`` says why no model is clearly the best."""
    best, gain, model = forecast.cutoff, forecast.incremental_profit, display.printable(model)
    doubts = [f"{line}." for line in (*few_rows(forecast.carrying_rows), *forecast.doubts)]
    stated = [
        _lower(limits.describe(name)) for name, limit in limits._asdict().items() if limit < float("inf")
    ]
    within = f" within the {' and the '.join(stated)}" if stated else ""
    everyone = (f"Gain over {verb.removesuffix('e')}ing everyone", *_tile(gains["everyone"]))
    if not best.targeted:
        return Opening(
            f"No campaign pays: {verb} nobody",
            True,
            [f"No cutoff{within} earns more than doing nothing.", *doubts],
            [everyone],
        )

    whom = "everyone" if best.share == 1 else f"the top {display.percent(best.share)}"
    headline = f"{verb.capitalize()} {whom}, ranked by {model}"
    if not forecast.profitable:
        headline = "It is not clear that a campaign pays"
    elif unclear:
        headline = f"The campaign pays, but no model is clearly the best: {model} leads"
    rule = best.rule(model).replace("Target", verb.capitalize(), 1)
    decision = [
        f"{rule}.",
        f"That is the best cutoff{within}. On new customers, expect "
        f"{gain.words(forecast.confidence, ' more than doing nothing')}.",
    ]
    tiles = [
        (f"Customers to {verb}", display.count(best.targeted), f"{display.percent(best.share)} of all"),
        ("Spend", "unknown" if best.spend is None else display.money(best.spend), ""),
        ("Gain over doing nothing", *_tile(gain)),
        everyone,
        ("Gain over as many at random", *_tile(gains["random"])),
    ]
    return Opening(
        headline,
        not forecast.profitable or bool(unclear),
        [*decision, *filter(None, [unclear]), *doubts],
        tiles,
    )


def _tile(gain: Estimate | float) -> tuple[str, str]:
    if not isinstance(gain, Estimate):
        return display.money(gain), ""
    value, low, high = display.amounts([gain.value, gain.low, gain.high])
    return value, f"{low} to {high}"


def limit_facts(limits: Limits) -> list[tuple[str, str]]:
    stated = [limits.describe(name) for name, limit in limits._asdict().items() if limit < float("inf")]
    return [("Limits", "; ".join(stated) or "None")]


def term_words(term: object) -> str:
    if isinstance(term, float):
        return display.exact(term)
    return f"the column {display.printable(term)}" if isinstance(term, str) else "one value for each row"


def _lower(words: str) -> str:
    return words[0].lower() + words[1:]
