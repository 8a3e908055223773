"""The options that all commands share, as metrics, segment and allocate take them."""

from pathlib import Path

import pytest
import xlsxwriter

from tests.cli.running import as_json, run

HEADER = ["id", "bought", "guess", "p", "gift", "age"]
ROWS = [
    [f"c{row}", int(row % 5 < 2), int(row % 5 < 1), (5 - row % 5) / 8, 10 + row % 7, 20 + row % 10]
    for row in range(60)
]
SHARED = """
label = "bought"
score = "p"
revenue = 40
cost = 8
id = "id"
keep = "age"
ranges = 3
seed = 4
plot_money = "money.png"
"""
COMMANDS = {
    "metrics": "--label bought --score p",
    "segment": "--label bought --attribute age",
    "allocate": "--offer gift 1",
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("all.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS]))
    Path("list.csv").write_text("id\n" + "".join(f"{row[0]}\n" for row in ROWS if row[-1] < 23))
    Path("shared.toml").write_text(SHARED)


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        ("metrics all.csv", "--label bought --score p --revenue 40 --cost 8"),
        ("metrics all.csv --predicted guess", "--label bought"),
        ("metrics all.csv --regression", "--label bought --score p"),
        ("segment all.csv --attribute age", "--label bought --score p --revenue 40 --cost 8 --seed 4"),
        ("segment all.csv --attribute age --list list.csv", "--id id"),
        ("allocate all.csv --offer gift 1", ""),
        ("allocate all.csv --offer gift 1 -o offers.csv", "--id id --keep age"),
    ],
)
def test_a_command_takes_the_shared_settings_that_it_can_use_and_ignores_the_others(command, taken):
    assert as_json(f"{command} --config shared.toml") == as_json(f"{command} {taken}")
    assert "money.png" not in run(f"{command} --config shared.toml").output


def test_a_shared_value_of_a_customer_is_not_that_of_an_offer():
    Path("value.toml").write_text("value = 200")
    found = as_json("allocate all.csv --offer gift 1 --config value.toml")
    assert found["total_profit"] == sum(row[4] for row in ROWS)


def test_an_idle_setting_under_a_commands_own_heading_is_refused():
    Path("own.toml").write_text("[metrics]\nranges = 3")
    result = run("metrics all.csv --label bought --score p --config own.toml")
    assert result.exit_code == 2
    assert "--ranges needs --by." in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("choice", "rows"), [("skip", 59), ("read", 60)])
def test_hidden_rows_are_skipped_or_read_as_asked(command, choice, rows):
    with xlsxwriter.Workbook("all.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([HEADER, *ROWS]):
            sheet.write_row(place, 0, row)
        sheet.set_row(7, options={"hidden": True})
    Path("rows.toml").write_text(f"hidden_rows = '{choice}'")
    for option in (f"--hidden-rows {choice}", "--config rows.toml"):
        assert as_json(f"{command} all.xlsx {COMMANDS[command]} {option}")["rows"] == rows


@pytest.mark.parametrize(
    "command",
    ["metrics sums.csv --label gift --score age --regression", "allocate sums.csv --offer gift 1"],
)
def test_a_row_of_totals_counts_only_if_allowed(command):
    totals = ["Total", *(sum(row[place] for row in ROWS) for place in range(1, 6))]
    Path("sums.csv").write_text(Path("all.csv").read_text() + ",".join(map(str, totals)) + "\n")
    assert "--allow-totals" in run(command).stderr
    assert as_json(f"{command} --allow-totals")["rows"] == 61
