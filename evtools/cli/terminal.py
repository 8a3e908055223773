"""An answer laid out for people."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from evtools import display
from evtools.cli.answer import Answer
from evtools.profit.cutoff import Cutoff


def show(answer: Answer) -> None:
    # Wide enough never to cut a figure short; a table takes only the room that it needs.
    console = Console(markup=False, emoji=False, highlight=False, width=10_000)
    best, name = answer.best, display.printable(answer.winner)
    several = len(answer.cutoffs) > 1
    if several and best.targeted:
        console.print(f"{name} earns the most of the {len(answer.cutoffs)} models.")
    console.print(best.rule(name), style="bold")
    console.print(best.outcome())

    unlimited = answer.curve.best()
    if not answer.limits.allow(unlimited):
        console.print(
            f"Without limits, the best is the top {display.percent(unlimited.share)}, "
            f"for a total profit of {display.money(unlimited.total_profit)}."
        )
    elif not best.targeted:
        console.print("No cutoff earns more than doing nothing.")

    console.print(_comparison(answer))
    if answer.gains is not None:
        console.print(_gains(answer))
    console.print(f"From {answer.curve.ranking.describe_sample()}.", style="dim")
    if best.targeted:
        console.print(
            "These rows chose the cutoff too, so expect somewhat less on new customers.", style="dim"
        )


def _comparison(answer: Answer) -> Table:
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
    table = _table("", [name + mark for name, mark in zip(names, over, strict=True)], columns)
    table.rows[len(models) - 1].end_section = True
    table.caption = "* goes over the limits\n" if any(over) else None
    return table


def _threshold(cutoff: Cutoff) -> str:
    if cutoff.tie_share < 1:
        return f"{cutoff.printed_threshold} (in part)"
    return cutoff.printed_threshold if cutoff.targeted else ""


def _gains(answer: Answer) -> Table:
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


def _table(corner: str, names: Sequence[str], columns: dict[str, list[str]]) -> Table:
    table = Table(corner, box=box.SIMPLE_HEAD, caption_justify="left", pad_edge=False, collapse_padding=True)
    for heading in columns:
        table.add_column(heading, justify="right")
    for row in zip(names, *columns.values(), strict=True):
        table.add_row(*row)
    return table


def _amounts(values: Sequence[float]) -> list[str]:
    return [display.money(value, beside=values) for value in values]
