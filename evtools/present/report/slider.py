"""Every position of the slider, worked out here so that the page only looks them up."""

import math
from collections.abc import Mapping

import numpy as np

from evtools.core import display
from evtools.present.plots.style import COLOURS
from evtools.present.report.drawing import Locate
from evtools.present.report.page import Model, Stop
from evtools.profit.curve import ProfitCurve
from evtools.profit.decision import Decision
from evtools.profit.limits import Given, Limits
from evtools.uplift.curve import UpliftCurve

#: As many as a chart has colours.
MOST_MODELS = len(COLOURS)


def models_of(
    curves: Mapping[str, ProfitCurve | UpliftCurve], given: Given, limits: Limits, locate: Locate
) -> list[Model]:
    models = []
    for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
        best = curve.best(*given)
        # Whole percents, and finer steps around a best cutoff that is small.
        shares = {
            *(np.arange(101) / 100).tolist(),
            *(best.share * np.arange(1, 40) / 20 if best.share < 0.1 else ()),
        }
        if isinstance(curve, ProfitCurve):
            curve = curve.exact_at(np.array(list(shares)))
        cutoffs = [curve.at(share=float(share)) for share in shares if not math.isclose(share, best.share)]
        cutoffs = sorted([best, *cutoffs], key=lambda cutoff: cutoff.share)
        places = locate(*np.array([[cutoff.share, cutoff.total_profit] for cutoff in cutoffs]).T)
        stops = [
            _stop(cutoff, cutoff is best, limits, place)
            for cutoff, place in zip(cutoffs, places, strict=True)
        ]
        models.append(
            Model(
                display.printable(name),
                colour,
                stops,
                next(place for place, cutoff in enumerate(cutoffs) if cutoff is best),
            )
        )
    return models


def _stop(cutoff: Decision, best: bool, limits: Limits, places: list[list[float]]) -> Stop:
    score = (
        cutoff.printed_threshold
        if best
        else f"about {display.figure(cutoff.threshold)}"
        if cutoff.targeted
        else ""
    )
    way = "Up" if cutoff.direction == "low" else "Down"
    note = f"{way} to a score of {score}." if cutoff.targeted else "Nobody."
    note += (
        " This is the best cutoff." if best else "" if limits.allow(cutoff) else " This goes over the limits."
    )
    spend = "unknown" if cutoff.spend is None else display.money(cutoff.spend)
    return Stop(
        display.percent(cutoff.share),
        display.count(cutoff.targeted),
        spend,
        display.money(cutoff.total_profit),
        note,
        places,
    )
