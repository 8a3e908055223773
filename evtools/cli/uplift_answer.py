"""What ``evtools uplift`` found, for people and as JSON."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from evtools.cli.layout import table
from evtools.core import display
from evtools.core.arrays import at_once
from evtools.core.findings import records
from evtools.uplift.bins import by_bin, in_words
from evtools.uplift.curve import UpliftCurve

if TYPE_CHECKING:
    from evtools.targeting.policy import Policy


class UpliftAnswer:
    def __init__(
        self, curve: UpliftCurve, limits: dict[str, Any], confidence: float, resamples: int, seed: int
    ) -> None:
        self.curve, self.limits, self.confidence = curve, limits, confidence
        self.qini, self.forecast = at_once(
            curve.rows,
            lambda: curve.qini_coefficient,
            lambda: curve.forecast(**limits, confidence=confidence, n_resamples=resamples, rng=seed),
        )
        self.everyone, self.effect = curve.at(share=1), curve.everyone(confidence)
        self.deciles = {"bin": np.arange(1, 11), **by_bin(curve.trial, 10, confidence)}

    def policy(self, source: str | None) -> "Policy":
        from evtools.targeting.policy import Policy

        return Policy.from_curve(self.curve, **self.limits, source=source)

    def charts(self) -> dict[str, Callable[[Any], Any]]:
        """By the option that saves each."""
        return {
            "plot": partial(self.curve.plot, **self.limits, confidence=self.confidence),
            "plot_qini": self.curve.plot_qini,
            "plot_deciles": partial(self.curve.plot_bins, confidence=self.confidence),
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            **{
                name: getattr(self.curve, name)
                for name in ("rows", "dropped", "population", "looks_random", "qini_coefficient")
            },
            "treated": self.curve.names.arms,
            "best": self.forecast.cutoff.to_dict(),
            "forecast": self.forecast.to_dict(),
            "everyone": self.everyone.to_dict() | {"interval": self.effect.to_dict()},
            "deciles": records(self.deciles),
        }

    def lines(self) -> list[str]:
        curve, best, deciles = self.curve, self.forecast.cutoff, self.deciles
        qini = display.figure(self.qini)
        first, *doubts = self.forecast.outlook()
        lines = [click.style(first, bold=True), *doubts]
        lines.append(click.style(best.rule(display.printable(curve.names.score.name or "score")), bold=True))
        lines += [f"In sample: {best.outcome()}"] * bool(best.targeted)
        lines.append(f"Treating everyone: {self.effect.words(self.confidence)}")
        lines.append(table("Decile", list(map(str, deciles["bin"])), in_words(deciles)))
        lines.append(f"Treated and Control are mean outcomes. Qini coefficient {qini}.")
        return [*lines, click.style(f"From {curve.describe_sample()}.", dim=True)]
