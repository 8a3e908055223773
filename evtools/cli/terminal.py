"""An answer laid out for people."""

import click

from evtools.cli.answer import Answer
from evtools.cli.layout import table
from evtools.core import display
from evtools.profit.cutoff import Cutoff
from evtools.uncertainty.leaders import Leaders


def show(answer: Answer) -> None:
    comparison, best = answer.comparison, answer.best
    first, *doubts = answer.forecast.outlook()
    click.secho(first, bold=True)
    for line in doubts:
        click.echo(line)
    click.secho(best.rule(display.printable(comparison.winner)), bold=True)
    if best.targeted:
        start, end = map(display.percent, answer.near_best)
        click.echo(f"In sample: {best.outcome()}")
        click.echo(f"Any share from {start} to {end} comes within 5% of that.")
    unlimited = answer.curve.best() if any(limit is not None for limit in comparison.limits) else best
    if not answer.limits.allow(unlimited):
        click.echo(
            f"Without limits, the best is the {unlimited.end} {display.percent(unlimited.share)}, "
            f"for a total profit of {display.money(unlimited.total_profit)} in sample."
        )
    if answer.leaders is not None:
        click.echo(f"\n{comparison.verdict}")

    click.echo(_comparison(answer))
    if answer.leaders is not None:
        click.echo(_leaders(answer.leaders))
    if answer.gains is not None:
        click.echo(_gains(answer))
    for extra in (answer.data_value, answer.sensitivity):
        if extra is not None:
            click.echo(f"{extra}\n")
    click.secho(f"From {answer.curve.ranking.describe_sample()}.", dim=True)


def _comparison(answer: Answer) -> str:
    comparison = answer.comparison
    models, totals = comparison.ranked(), comparison.totals()
    rows, blanks = models | comparison.baselines, [""] * len(answer.baselines)
    cutoffs = list(rows.values())
    over = ["" if answer.limits.allow(cutoff) else " *" for cutoff in cutoffs]
    columns = {
        "Threshold": [*map(_threshold, models.values()), *blanks],
        "Share": [display.percent(cutoff.share) for cutoff in cutoffs],
        "Customers": [display.count(cutoff.targeted) for cutoff in cutoffs],
    }
    if answer.best.spend is not None:
        columns["Spend"] = display.amounts([cutoff.spend or 0.0 for cutoff in cutoffs])
    columns["In sample"] = display.amounts([cutoff.total_profit for cutoff in cutoffs])
    columns["Forecast"] = [*display.amounts([totals[name].value for name in models]), *blanks]
    if len(models) > 1:
        chances = comparison.p_best
        columns["P(best)"] = [*(f"{chances[name]:.0%}" for name in models), *blanks]
    names = [display.printable(name) + mark for name, mark in zip(rows, over, strict=True)]
    notes = ["In sample and Forecast are total profits."]
    notes += ["The forecast at the top also allows for luck in picking the model."] * (len(models) > 1)
    notes += ["* goes over the limits"] * any(over)
    return table("", names, columns, len(models)) + "\n".join(["", *notes, ""])


def _leaders(leaders: Leaders) -> str:
    show = display.money if leaders.limit == "budget" else display.count
    lines = [
        f"  {show(first)}{f' to {show(last)}' * (last > first)}: {display.printable(name or 'none pays')}"
        for name, first, last in leaders.stretches()
    ]
    heading = f"The leader in sample, by {leaders.limit}, checked at {len(leaders.levels)} levels only:"
    return "\n".join([heading, *lines, ""])


def _threshold(cutoff: Cutoff) -> str:
    if cutoff.tie_share < 1:
        return f"{cutoff.printed_threshold} (in part)"
    return cutoff.printed_threshold if cutoff.targeted else ""


def _gains(answer: Answer) -> str:
    gains = answer.gains
    assert gains is not None
    columns = {
        "Response": list(map(display.percent, gains["bin_response_rate"])),
        "Lift": list(map(display.multiple, gains["bin_lift"])),
        "Adds": display.amounts(list(gains["bin_profit"])),
        "Lift so far": list(map(display.multiple, gains["lift"])),
        "Captured": list(map(display.percent, gains["capture"])),
        "Total profit": display.amounts(list(gains["total_profit"])),
    }
    return table("Decile", list(map(str, gains.index)), columns)
