"""Figures by name, beside those of a baseline."""

from typing import NamedTuple


class Card(NamedTuple):
    figures: dict[str, float]
    baseline: dict[str, float]
    baseline_name: str
    #: What a reader should know of the figures.
    notes: list[str]
