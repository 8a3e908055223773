"""The options of ``evtools metrics``, and which of them go together."""

from collections.abc import Collection
from dataclasses import fields
from importlib import import_module
from typing import Any

import click

from evtools.cli.campaign import save_chart
from evtools.cli.decision import confidence_option
from evtools.cli.dialect import option
from evtools.cli.given import given_options, refuse_idle
from evtools.cli.metrics.request import Findings, Request
from evtools.cli.money import MONEY_TERMS, money_options
from evtools.cli.numbers import ANY_SCALE, PLAIN, SHARE
from evtools.cli.output import json_option, save_columns, to_json
from evtools.cli.progress import showing_progress
from evtools.cli.reading import PATH, file_options
from evtools.cli.sample import sample_options, score_options
from evtools.core.errors import InputError
from evtools.files.output import CHART_ENDINGS, TABLE_ENDINGS, check_targets

_ANY = {"file", "label", "weight", "sheet", "encoding", "decimal", "drop_missing", "as_json"}
_SCORES = {"score", "low_score", "high_score"}
_SLICES = {"by", "ranges", "save_slices"}

#: For each kind of outcome: its module, its name in a message, and the options that it takes.
_KINDS = {
    "two_classes": (
        "scores of two classes",
        {*_SCORES, "positive", "prior", "trained_prior", "population", "threshold", "beta", "severity_ratio"}
        | {"min_precision", "min_recall", "confidence", "calibration", "bins", "strategy", "net_benefit"}
        | {"plot_calibration", "plot_net_benefit", "save_rates", "save_isotonic", *MONEY_TERMS, *_SLICES},
    ),
    "many_classes": (
        "predicted classes or actions",
        {"predicted", "payoffs", "class_prior", "population", "beta", "keep", "probability"}
        | {"plot_counts", "plot_money", "save_actions"},
    ),
    "amounts": ("a regression", {"regression", "score", "predicted", "features", *_SLICES}),
}
_NEEDS = {
    "ranges": "by",
    "save_slices": "by",
    "plot_money": "payoffs",
    "save_actions": "payoffs",
    "probability": "payoffs",
    "keep": "save_actions",
}


@click.command(short_help="Score models by the usual metrics, beside a baseline and in money.")
@click.option("--label", required=True, metavar="COL", help="Column of outcomes.")
@score_options("Column of scores; repeat to compare models.", required=False)
@click.option("--predicted", multiple=True, metavar="COL", help="Column of predicted classes, or of actions.")
@click.option(
    "--payoffs", type=PATH, metavar="FILE", help="A table with a column 'action' and one for each outcome."
)
@click.option(
    "--probability",
    type=(str, str),
    multiple=True,
    metavar="LABEL COL",
    help="An outcome's column, if named otherwise.",
)
@click.option("--regression", is_flag=True, help="The outcomes are amounts, which --score predicts.")
@sample_options
@click.option(
    "--threshold",
    type=ANY_SCALE,
    metavar="X",
    help="Predict positive from this score; 0.5 for scores from 0 to 1.",
)
@click.option("--beta", type=PLAIN, multiple=True, metavar="B", help="Add this F-score; repeat for more.")
@click.option(
    "--severity-ratio",
    type=PLAIN,
    metavar="X",
    help="For H: a false positive's cost over a false negative's.",
)
@click.option("--min-precision", type=SHARE, metavar="P", help="Add the cutoff for this floor on precision.")
@click.option("--min-recall", type=SHARE, metavar="P", help="Add the cutoff for this floor on recall.")
@confidence_option
@money_options
@click.option(
    "--calibration", is_flag=True, help="Add the reliability table, and what trusting the scores loses."
)
@click.option("--bins", type=int, default=10, metavar="N", help="For calibration; 10 by default.")
@click.option(
    "--strategy",
    type=click.Choice(["uniform", "quantile"]),
    default="uniform",
    help="Bins of equal width (the default), or of equal size.",
)
@click.option(
    "--trained-prior",
    type=SHARE,
    metavar="P",
    help="First correct probabilities learnt at this positive rate.",
)
@click.option("--net-benefit", is_flag=True, help="Add the decision curve.")
@click.option(
    "--by", multiple=True, metavar="COL", help="Add a row for each value of a column; repeat for more."
)
@click.option("--ranges", type=int, metavar="N", help="Cut the numbers of --by into so many ranges.")
@click.option(
    "--class-prior",
    type=(str, SHARE),
    multiple=True,
    metavar="LABEL P",
    help="An outcome's share; repeat for each.",
)
@click.option("--features", type=int, metavar="N", help="A regression's inputs, for adjusted R2.")
@file_options
@json_option
@click.option(
    "--plot-calibration", type=PATH, metavar="FILE", help="Save the reliability chart as .png, .svg or .pdf."
)
@click.option("--plot-net-benefit", type=PATH, metavar="FILE", help="Save the chart of decision curves.")
@click.option("--plot-counts", type=PATH, metavar="FILE", help="Save the heat map of customers.")
@click.option("--plot-money", type=PATH, metavar="FILE", help="Save the heat map of profit.")
@click.option(
    "--save-slices", type=PATH, metavar="FILE", help="Save all figures of all slices as .csv or .xlsx."
)
@click.option("--save-rates", type=PATH, metavar="FILE", help="Save every rate at every threshold.")
@click.option("--save-isotonic", type=PATH, metavar="FILE", help="Save the map from scores to probabilities.")
@click.option("--save-actions", type=PATH, metavar="FILE", help="Save each row's best action.")
@click.option(
    "--keep", multiple=True, metavar="COL", help="A column to save with the actions; repeat for more."
)
@click.pass_context
def metrics(context: click.Context, /, **options: Any) -> None:
    """Set a model's metrics beside those of having no model, and say what the usual cutoffs cost.

    FILE holds customers whose outcome is known. It is CSV, TSV, Excel or Parquet; a folder or a pattern of
    parts; or - for standard input.

    \b
      two classes   --score COL, with the money if you know it (see evtools cutoff --help)
      more classes  --predicted COL, --payoffs FILE or both; alone, --payoffs picks each
                    row's best action from columns of probabilities named as the outcomes
      amounts       --score COL --regression

    \b
    For example:
      evtools metrics holdout.csv --label bought --score p --revenue 80 --cost 5 --by region
    """
    given = given_options(context)
    kind = _kind(given)
    outputs = {name: options[name] for name in given if name.startswith(("save_", "plot_"))}
    check_targets(
        [
            (path, CHART_ENDINGS if name.startswith("plot_") else TABLE_ENDINGS)
            for name, path in outputs.items()
        ],
        inputs=list(filter(None, [options["file"], options["payoffs"]])),
    )
    options["calibration"] |= not {"bins", "strategy", "plot_calibration"}.isdisjoint(given)
    options["net_benefit"] |= "plot_net_benefit" in given
    options |= {"money": {name: options[name] for name in MONEY_TERMS}, "outputs": outputs}
    request = Request(**{each.name: options[each.name] for each in fields(Request)})

    with showing_progress():
        findings: Findings = import_module(f"evtools.cli.metrics.{kind}").answer(request)
        # Tables come first: if one is refused for its length, no chart should have changed.
        for name in filter(findings.tables.__contains__, outputs):
            save_columns(findings.tables[name](), outputs[name])
        for name in filter(findings.charts.__contains__, outputs):
            save_chart(findings.charts[name], outputs[name])
    click.echo(to_json(findings.json) if options["as_json"] else "\n".join(findings.text()))
    for path in outputs.values():
        click.echo(f"Saved {path}", err=options["as_json"])


def _kind(given: Collection[str]) -> str:
    """The kind of outcome that the options are for. One that would have no effect is refused."""
    if {*_SCORES, "predicted", "payoffs"}.isdisjoint(given):
        raise InputError(
            "Name the model's column: --score for scores or amounts, or --predicted for classes."
        )
    if "regression" in given:
        kind = "amounts"
    elif _SCORES.intersection(given):
        kind = "two_classes"
    else:
        kind = "many_classes"
    words, taken = _KINDS[kind]
    refuse_idle(given, taken | _ANY, f"{words}. See evtools metrics --help")
    for name, needed in _NEEDS.items():
        if name in given and needed not in given:
            raise InputError(f"{option(name)} needs {option(needed)}.")
    return kind
