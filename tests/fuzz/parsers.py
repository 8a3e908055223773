"""Each parser as its callers use it. Any exception but an `InputError` is a fault."""

import contextlib
import io
import json
import math
import tempfile
from pathlib import Path

import click

import evtools as ev
from evtools.cli.campaign import Campaign
from evtools.cli.main import main
from evtools.cli.money import MONEY_TERMS, read_money
from evtools.cli.rules import read_rules
from evtools.cli.settings import save_settings
from evtools.core.errors import quoted
from evtools.files.notation import Notation, UnreadableError, is_number

CUSTOMERS = {
    "id": ["a", "b", "c", "d"],
    "out": [0, 0, 1, 0],
    "shop": ["x", "x", "y", "y"],
    "p": [0.9, 0.6, 0.6, 0.0],
    **dict.fromkeys(["post", "gift", "usual", "cost"], (1.0, 0.0, 0.5, 1.0)),
}


def numbers(cells: list[str]) -> None:
    cells = [cell.strip() for cell in cells]
    try:
        notation = Notation(cells, finite=False)
        values = notation.values(notation.mark or ".")
    except UnreadableError as error:
        raise ev.InputError(f"{quoted(cells[error.place])} {error.reason}") from None
    assert [is_number(cell) for cell in cells] == [math.isfinite(value) for value in values]
    assert set(notation.examples) <= set(cells)


def money(options: dict[str, str]) -> None:
    repr(read_money(dict.fromkeys(MONEY_TERMS) | options, ["p", "1.200"]))


def table(given: tuple[bytes, list[str] | None]) -> None:
    content, columns = given
    frame = ev.read_table(io.BytesIO(content), columns)
    assert 0 < len(frame) <= content.count(b"\n") + content.count(b"\r")


def settings(content: bytes) -> None:
    """A command either runs on a settings file and saves one that asks the same, or refuses it."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("in.toml").write_bytes(content)
        with _request("--config", "in.toml") as context:
            campaign = Campaign(context, dict(context.params))
            rules = read_rules(campaign, ["call"])
            save_settings(context, Path("out.toml"))
        with _request("--config", "out.toml") as again:
            assert read_rules(Campaign(again, dict(again.params)), ["call"]) == rules
            for name in ("budget", "offers", "keep", "drop_missing", "seed"):
                assert repr(again.params[name]) == repr(context.params[name])


def _request(*arguments: str) -> click.Context:
    try:
        return main.commands["allocate"].make_context("allocate", list(arguments), click.Context(main))
    except click.ClickException as error:
        raise ev.InputError(error.format_message()[:2000]) from None


def policy(content: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "policy.json")
        path.write_bytes(content)
        loaded = ev.Policy.load(path)
        repr(loaded).encode()
        loaded._repr_html_()
        loaded.save(path)
        assert repr(ev.Policy.load(path)) == repr(loaded)
    chosen = loaded.target(CUSTOMERS, id="id", score="p", control=0.3)
    repr(chosen).encode()
    json.dumps(chosen.to_dict(), allow_nan=False)
    assert len(chosen) <= min(4, loaded.limits.capacity + 1e-9)
