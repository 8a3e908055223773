"""What the studies have in common: a page filled in from results, and a model that fits alike everywhere."""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from string import Formatter
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import evtools as ev

NOTICE = "<!-- Written by `python -m case_studies`. Edit template.md or run.py instead. -->"


def logistic() -> Pipeline:
    """A logistic regression, solved so closely that its scores do not depend on the platform."""
    return make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky", tol=1e-10))


def money(amount: float | ev.Estimate) -> str:
    """An amount to the nearest thousand, and an estimate with its interval in brackets."""
    if isinstance(amount, ev.Estimate):
        return f"{money(amount.value)} ({money(amount.low)} to {money(amount.high)})"
    return f"{round(amount / 1000) * 1000:,}"


def table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    """A Markdown table whose first column names the rows."""
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def forecast_table(comparison: ev.Comparison, action: str) -> str:
    """Each ranking's ROC AUC, the share that it targets, and its forecast gain over doing nothing."""
    rows = (
        [
            name,
            f"{comparison.curves[name].ranking.roc_auc:.3f}",
            f"{forecast.cutoff.share:.1%}",
            money(forecast.campaign),
        ]
        for name, forecast in comparison.forecasts.items()
    )
    return table(["ranked by", "ROC AUC", action, "forecast gain"], rows)


def decision_results(decision: ev.Decision) -> dict[str, Any]:
    """The rule in words, and what each step on the way to it is forecast to gain."""
    rows = (
        [
            f"**{step.Index}**" if step.used else step.Index,
            f"{step.share:.1%}",
            money(ev.Estimate(step.forecast, step.low, step.high)),
            "" if place == 0 else money(ev.Estimate(step.adds, step.adds_low, step.adds_high)),
        ]
        for place, step in enumerate(decision.steps.itertuples())
    )
    steps = table(["step", "share", "forecast gain", "above the best single cutoff"], rows)
    return {"decision": decision, "rule": decision.to_dict()["rule"], "step_table": steps}


class _Filler(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return money(value) if format_spec == "money" else format(value, format_spec)


@dataclass(frozen=True)
class Page:
    """A study's results, and the charts of them by file name.

    The ``template.md`` beside the script names results as ``str.format`` does, with ``:money`` as a further
    format.
    """

    script: str
    results: dict[str, Any]
    charts: dict[str, Callable[[], Axes]]

    @property
    def path(self) -> Path:
        return Path(self.script).with_name("README.md")

    def text(self) -> str:
        template = self.path.with_name("template.md").read_text(encoding="utf-8")
        blocks = _Filler().format(template, **self.results).strip().split("\n\n")
        return "\n\n".join([NOTICE, *map(_wrapped, blocks)]) + "\n"

    def save_charts(self, folder: Path) -> None:
        for name, draw in self.charts.items():
            figure = draw().figure
            figure.savefig(folder / name, dpi=100)
            plt.close(figure)

    def save(self) -> None:
        self.path.write_text(self.text(), encoding="utf-8", newline="\n")
        self.save_charts(self.path.parent)


def _wrapped(block: str) -> str:
    if block.startswith(("#", "|", "!", "- ", "```")):
        return block
    return textwrap.fill(block, 116, break_long_words=False, break_on_hyphens=False)
