"""``evtools demo``: the main job on a bundled holdout."""

from pathlib import Path

import click

from evtools.cli.decide import decide

HOLDOUT = Path(__file__).parent / "demo_data" / "telco_holdout.csv"

_OPTIONS = (
    "--label churned --score logistic --score tree --score boosting",
    "--value yearly_bill --incentive 50 --contact 5 --acceptance 0.3",
    "--population 100000 --budget 1000000",
)

_TITLE = "Keeping phone customers (Telco sample data from IBM, with assumed prices)"

_STORY = """\
A phone company has 100,000 customers and 1,000,000 to spend on keeping them.
A call costs 5 and the offer 50. It wins back 30% of those about to leave, and
each is worth a year's bills. Three models have scored them. Whom to call?
(IBM's Telco sample data, Apache-2.0. The company's size and prices are assumed.)
"""


@click.command(short_help="See it work on sample data.")
@click.option(
    "--plot", default="evtools-demo.png", show_default=True, metavar="FILE", help="Where to save the chart."
)
@click.option("--report", metavar="FILE", help="Where to save the report; by default beside the chart.")
@click.pass_context
def demo(context: click.Context, plot: str, report: str | None) -> None:
    """Decide whom to call in a churn campaign on sample data; save a chart and a report."""
    click.echo(_STORY)
    arguments = [str(HOLDOUT), *" ".join(_OPTIONS).split(), "--plot", plot]
    arguments += [
        "--report",
        report or f"{plot.rpartition('.')[0]}.html",
        "--title",
        _TITLE,
        "--currency",
        "$",
    ]
    with decide.make_context("decide", arguments, parent=context) as inner:
        decide.invoke(inner)
    click.echo("\nThe same for a file of your own:\n  evtools decide FILE.csv " + " \\\n    ".join(_OPTIONS))
