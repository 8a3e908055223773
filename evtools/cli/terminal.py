"""An answer laid out for people."""

import unicodedata
from collections.abc import Sequence

import click

from evtools import display
from evtools.cli.answer import Answer
from evtools.profit.cutoff import Cutoff


def show(answer: Answer) -> None:
    best, name = answer.best, display.printable(answer.winner)
    several = len(answer.cutoffs) > 1
    if several and best.targeted:
        click.secho(f"{name} earns the most of the {len(answer.cutoffs)} models.")
    click.secho(best.rule(name), bold=True)
    click.secho(best.outcome())

    limited = any(limit is not None for limit in answer.given_limits.values())
    unlimited = answer.curve.best() if limited else best
    if not answer.limits.allow(unlimited):
        click.secho(
            f"Without limits, the best is the top {display.percent(unlimited.share)}, "
            f"for a total profit of {display.money(unlimited.total_profit)}."
        )
    elif not best.targeted:
        click.secho("No cutoff earns more than doing nothing.")

    click.secho(_comparison(answer))
    if answer.gains is not None:
        click.secho(_gains(answer))
    click.secho(f"From {answer.curve.ranking.describe_sample()}.", dim=True)
    if best.targeted:
        click.secho("These rows chose the cutoff too, so expect somewhat less on new customers.", dim=True)


def _comparison(answer: Answer) -> str:
    models = sorted(
        answer.cutoffs, key=lambda name: (name != answer.winner, -answer.cutoffs[name].total_profit)
    )
    names = [*map(display.printable, models), *answer.baselines]
    cutoffs = [*(answer.cutoffs[name] for name in models), *answer.baselines.values()]
    over = ["" if answer.limits.allow(cutoff) else " *" for cutoff in cutoffs]
    columns = {
        "Threshold": [_threshold(answer.cutoffs[name]) for name in models] + [""] * len(answer.baselines),
        "Share": [display.percent(cutoff.share) for cutoff in cutoffs],
        "Customers": [display.count(cutoff.targeted) for cutoff in cutoffs],
    }
    if answer.best.spend is not None:
        columns["Spend"] = _amounts([cutoff.spend or 0.0 for cutoff in cutoffs])
    columns["Total profit"] = _amounts([cutoff.total_profit for cutoff in cutoffs])
    table = _table("", [name + mark for name, mark in zip(names, over, strict=True)], columns, len(models))
    return table + "\n* goes over the limits\n" * any(over)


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
        "  ".join([f" {name}{' ' * (first - _width(name))}", *map(str.rjust, figures, widths)])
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
