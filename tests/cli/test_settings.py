"""A settings file fills the same request as the options do."""

import html
import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from tests.cli.running import as_json, run

SETTINGS = """
label = "bought"
score = "p"
revenue = 10
cost = 1.125
id = "customer"
title = "Spring"

[cutoff]
file = "holdout.csv"
max_share = "50%"
save-policy = "policy.json"
in-engine = false

[target]
policy = "policy.json"
output = "list.csv"
keep = ["bought"]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spring").mkdir()
    rows = {"customer": list("abcdef"), "bought": [1, 1, 0, 1, 0, 0], "p": [0.9, 0.8, 0.7, 0.6, 0.2, 0.1]}
    pd.DataFrame(rows).to_csv("spring/holdout.csv", index=False)
    Path("spring/c.toml").write_text(SETTINGS, encoding="utf-8-sig")


def test_one_file_serves_the_whole_cycle_with_paths_relative_to_itself():
    assert as_json("cutoff --config spring/c.toml")["models"]["p"]["total_profit"] == 2 * (10 - 1.125)
    assert as_json("target spring/holdout.csv --config spring/c.toml")["chosen"] == 3
    assert pd.read_csv("spring/list.csv")["customer"].tolist() == ["a", "b", "c"]


def test_the_command_line_wins_and_the_reports_command_needs_no_file():
    found = as_json("cutoff --config spring/c.toml --max-share 1 --report r.html")
    assert found["models"]["p"]["total_profit"] == 3 * 10 - 4 * 1.125
    page = Path("r.html").read_text(encoding="utf-8")
    command = html.unescape(re.search("<code>evtools (.*)</code>", page)[1])
    assert "--config" not in command
    assert as_json(command.removesuffix(" --json")) == found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgte = 5", "'budgte' is no option. The nearest is 'budget'"),
        ("[target]\nsave_policy = 'p.json'", "'save_policy' is no option of target"),
        ("[cutof]\nbudget = 5", "'cutof' is no command. The nearest is 'cutoff'"),
        ("budget = [5, 6]", "budget takes one value"),
        ("max-share = 0.1\nmax_share = 0.2", "is set twice"),
        ("gains = 'no'", "gains must be true or false"),
        ("data_value = ['p', 5]", "needs a list of WITH WITHOUT PRICE"),
        ("score = p", "is not valid TOML"),
        ("[cutoff]\ntitle = 'Spring'", "--title is for the report"),
    ],
)
def test_a_slip_in_the_file_is_named(text, message):
    Path("bad.toml").write_text(text, encoding="utf-8")
    result = run("cutoff spring/holdout.csv --label bought --score p --tp 1 --config bad.toml")
    assert result.exit_code == 2
    assert message in result.stderr


def test_saved_settings_repeat_the_run_from_anywhere_and_keep_the_rest_of_the_file(monkeypatch):
    asked = "cutoff spring/holdout.csv --label bought --score p --revenue 10 --cost 1.125 --budget 2,000"
    first = as_json(f"{asked} --save-policy p.json --save-config spring/next.toml")
    saved = Path("spring/next.toml")
    saved.write_text("# Ask Dana first\n" + saved.read_text())
    run(
        "target spring/holdout.csv --policy p.json --id customer -o l.csv --overwrite "
        "--save-config spring/next.toml"
    )
    assert tomllib.loads(saved.read_text())["target"] == {
        "file": "holdout.csv",
        "policy": "../p.json",
        "id": "customer",
        "output": "../l.csv",
    }
    assert saved.read_text().startswith("# Ask Dana first")
    monkeypatch.chdir("spring")
    assert as_json("cutoff --config next.toml") == first
    assert as_json("target --config next.toml")["chosen"] == 4


def test_saving_over_the_settings_leaves_the_shared_ones_where_they_are():
    run("cutoff --config spring/c.toml --max-share 1 --save-config spring/c.toml")
    saved = tomllib.loads(Path("spring/c.toml").read_text())
    assert (saved["revenue"], saved["cutoff"]["max-share"], "revenue" in saved["cutoff"]) == (10, 1, False)
    run("cutoff --config spring/c.toml --save-config copy.toml")
    assert as_json("cutoff --config copy.toml") == as_json("cutoff --config spring/c.toml")
