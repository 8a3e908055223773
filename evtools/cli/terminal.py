"""An answer laid out for people."""

import unicodedata
from collections.abc import Sequence

import click

from evtools import display
from evtools.cli.answer import Answer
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
            f"Without limits, the best is the top {display.percent(unlimited.share)}, "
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
        columns["Spend"] = _amounts([cutoff.spend or 0.0 for cutoff in cutoffs])
    columns["In sample"] = _amounts([cutoff.total_profit for cutoff in cutoffs])
    columns["Forecast"] = [*_amounts([totals[name].value for name in models]), *blanks]
    if len(models) > 1:
        chances = comparison.p_best
        columns["P(best)"] = [*(f"{chances[name]:.0%}" for name in models), *blanks]
    names = [display.printable(name) + mark for name, mark in zip(rows, over, strict=True)]
    notes = ["In sample and Forecast are total profits."]
    notes += ["The forecast at the top also allows for luck in picking the model."] * (len(models) > 1)
    notes += ["* goes over the limits"] * any(over)
    return _table("", names, columns, len(models)) + "\n".join(["", *notes, ""])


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
        "Adds": _amounts(list(gains["bin_profit"])),
        "Lift so far": list(map(display.multiple, gains["lift"])),
        "Captured": list(map(display.percent, gains["capture"])),
        "Total profit": _amounts(list(gains["total_profit"])),
    }
    return _table("Decile", list(map(str, gains.index)), columns)


def _table(corner: str, names: Sequence[str], columns: dict[str, list[str]], gap_after: int = 0) -> str:
    """Names to the left and figures to the right, as wide as it takes never to cut one short."""
    rows = [(corner, *columns), *zip(names, *columns.values(), strict=True)]
    first, *widths = (max(map(_width, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([f" {name}{' ' * (first - _width(name))}", *map(str.rjust, figures, widths)]).rstrip()
        for name, *figures in rows
    ]
    if gap_after:
        lines.insert(1 + gap_after, "")
    rule = " " + "-" * (first + sum(widths) + 2 * len(widths))
    return "\n".join(["", click.style(lines[0], bold=True), rule, *lines[1:], ""])


def _width(text: str) -> int:
    return sum(
        1 + (unicodedata.east_asian_width(each) in "WF") - bool(unicodedata.combining(each)) for each in text
    )


def _amounts(values: Sequence[float]) -> list[str]:
    return [display.money(value, beside=values) for value in values]
