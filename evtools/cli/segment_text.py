"""Attributes, rules and models laid out for people."""

from collections.abc import Mapping
from typing import Any

import click
import pandas as pd

from evtools.cli.layout import table
from evtools.core import display
from evtools.segments.screening import how_to_overrule

_SHOWN_ATTRIBUTES = 10


def figures_table(corner: str, frame: pd.DataFrame, **headings: str) -> str:
    columns = {heading: list(map(display.figure, frame[key].tolist())) for key, heading in headings.items()}
    if "p_value" in headings:
        columns[headings["p_value"]] = [f"{p:.4f}" if p >= 0.0001 else "< 0.0001" for p in frame["p_value"]]
    return table(corner, [display.printable(str(name)) for name in frame.index], columns)


def attribute_lines(gains: pd.DataFrame, left_out: Mapping[Any, str]) -> list[str]:
    judged = gains.dropna(subset="information_gain")
    shown = judged.head(_SHOWN_ATTRIBUTES)
    heading = (
        f"The most informative {len(shown)} of {len(judged)} attributes, each alone, on the training rows:"
    )
    figures = figures_table(
        "",
        shown,
        information_gain="Gain, bits",
        gain_ratio="Gain ratio",
        p_value="p-value",
        information_value="Information value",
    )
    noted = gains[(gains["note"] != "") & (gains.index.isin(shown.index) | gains["information_gain"].isna())]
    noted = noted[~noted.index.isin(list(left_out))]
    notes = [f"{display.printable(str(name))} is {note}." for name, note in noted["note"].items()]
    notes += left_out_lines(left_out)
    lines = [click.style(heading, bold=True), figures] if len(shown) else []
    return [*lines, *notes, ""] if notes else lines


def left_out_lines(left_out: Mapping[Any, str]) -> list[str]:
    if not left_out:
        return []
    reasons = [f"  {display.printable(str(name))} is {note}." for name, note in left_out.items()]
    cure = [f"{sentence}." for sentence in how_to_overrule(left_out, "--attribute")]
    return [click.style("Left out:", bold=True), *reasons, *cure]


def numbered(rules: list[str], columns: dict[str, list[str]]) -> list[str]:
    """Rules are too long for a column, so they stand above their figures."""
    numbers = [str(number) for number in range(1, len(rules) + 1)]
    return [
        *(f"{number:>3}. {rule}" for number, rule in zip(numbers, rules, strict=True)),
        table("", numbers, columns),
    ]


def rule_lines(rules: pd.DataFrame) -> list[str]:
    shares = {"probability": "Probability", "share": "Share", "rate": "Held-out rate"}
    columns = {heading: list(map(display.percent, rules[key])) for key, heading in shares.items()}
    columns["Lift"] = list(map(display.multiple, rules["lift"]))
    if "value" in rules:
        columns["Value each"] = display.amounts(rules["value"].tolist())
        columns["Target"] = ["yes" if pays else "no" for pays in rules["target"]]
        columns["Held-out profit"] = display.amounts(rules["profit"].tolist())
    return [
        click.style("Segments, the likeliest first:", bold=True),
        *numbered(rules["rule"].tolist(), columns),
    ]


def models_table(judged: pd.DataFrame) -> str:
    columns = {"Held-out ROC AUC": [f"{auc:.3f}" for auc in judged["roc_auc"]]}
    if "forecast" in judged:
        columns["Best share"] = list(map(display.percent, judged["share"]))
        columns |= {
            key.capitalize(): display.amounts(judged[key].tolist()) for key in ("forecast", "low", "high")
        }
    return table("", list(map(display.printable, judged.index)), columns).removeprefix("\n")
