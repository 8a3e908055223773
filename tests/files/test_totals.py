"""A row that sums up others is refused, loaded or in an engine, and a customer is not."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evtools as ev
from tests.cli.running import as_json, run

ASK = "--label y --score p --revenue 9 --cost 1"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def customers(size, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": [f"C{row}" for row in range(size)],
            "y": np.arange(size) % 2,
            "p": rng.uniform(0.05, 0.95, size).round(2),
            "bill": rng.lognormal(5, 1, size).round(2),
            "year": 2024,
        }
    )


def summary(name, rows, score="mean"):
    """With a label and a year that fit in, so that only its name and its numbers give it away."""
    p = round(rows["p"].agg(score), 2)
    return pd.DataFrame([{"id": name, "y": 1, "p": p, "bill": round(rows["bill"].sum(), 2), "year": 2024}])


def with_subtotals(rows, names, above=False):
    parts = [rows.iloc[each] for each in np.array_split(np.arange(len(rows)), len(names))]
    pairs = [[part, summary(name, part)] for name, part in zip(names, parts, strict=True)]
    return pd.concat([each for pair in pairs for each in (pair[::-1] if above else pair)])


TOTALS = {
    "subtotals": lambda rows: with_subtotals(rows, ["Total North", "Total South"]),
    "subtotals above": lambda rows: with_subtotals(rows, ["North total", "South total"], above=True),
    "one name for all": lambda rows: with_subtotals(rows, ["Subtotal"] * 4),
    "means only": lambda rows: with_subtotals(rows, ["Total A", "Total B"]).drop(columns="bill")[:1000],
    "subtotals at the end": lambda rows: pd.concat(
        [rows, summary("Total odd", rows[1::2]), summary("Total even", rows[::2])]
    ),
    "a column not in use": lambda rows: pd.concat([rows, summary("Total", rows)]),
    "an unknown word": lambda rows: pd.concat([rows, summary("Kabuuan", rows, "sum")]).drop(columns="bill"),
    "an unknown word, not in use": lambda rows: pd.concat([summary("Kabuuan", rows), rows]),
    "in the middle": lambda rows: pd.concat([rows[:-4], summary("Toplam", rows, "sum"), rows[-4:]]),
}


@pytest.mark.parametrize("way", ["--in-memory", "--in-engine"])
@pytest.mark.parametrize(("size", "ending"), [(12, "csv"), (5000, "csv"), (5000, "parquet")])
@pytest.mark.parametrize("kind", TOTALS)
def test_totals_are_refused_unless_they_are_allowed(kind, size, ending, way):
    table = TOTALS[kind](customers(min(size, 90) if kind == "means only" else size))
    getattr(table, f"to_{ending}")("in", index=False)
    result = run(f"cutoff in {ASK} {way}")
    assert (result.exit_code, "looks like a totals row" in result.stderr) == (2, True)
    assert "--allow-totals" in result.stderr


@pytest.mark.parametrize("way", ["--in-memory", "--in-engine"])
@pytest.mark.parametrize("seed", range(4))
def test_customers_called_total_are_customers(seed, way):
    rows = customers(40, seed)
    rows.loc[[2, 20, 39], "id"] = ["Total Wine", "Total Energies", "Sum Ting"]
    rows.loc[20, "bill"] = 99_999
    rows.to_csv("in.csv", index=False)
    assert as_json(f"cutoff in.csv {ASK} {way}")["rows"] == 40


def test_among_names_a_small_coincidence_is_no_total():
    content = b"name,p,gift\nAnna,0.1,10\nBob,0.5,20\nCleo,0.3,30\nDan,0.4,60\n"
    assert len(ev.read_table(io.BytesIO(content))) == 4


@pytest.mark.parametrize(
    "rows",
    [
        "Anna,0.3,100\nBob,0.2,200\nCleo,0.4,300\nGuztira,0.9,600",
        "Anna,0.3,10.25\nBob,0.2,20.10\nCleo,0.4,30\nGuztira,0.3,60.35",
    ],
    ids=["two sums", "to the cent"],
)
def test_among_names_a_sum_beyond_chance_is_a_total(rows):
    with pytest.raises(ev.InputError, match="'Guztira' starts what looks like a totals row"):
        ev.read_table(io.BytesIO(f"name,p,gift\n{rows}\n".encode()), ["name", "p"])


def test_an_innocent_row_can_be_let_in_everywhere():
    Path("in.csv").write_text("id,y,p,gift\nA1,0,0.1,10\nA2,1,0.2,20\nA3,0,0.3,30\nA4,1,0.6,60\n")
    with pytest.raises(ev.InputError, match="allow_totals=True"):
        ev.read_table("in.csv", ["p", "gift"])
    assert len(ev.read_table("in.csv", ["p", "gift"], allow_totals=True)) == 4
    for command in (
        "cutoff in.csv --label y --score p --revenue gift --cost 1 --in-engine",
        "cutoff in.csv --label y --score p --revenue gift --cost 1 --report report.html",
        "metrics in.csv --label y --score p --weight gift",
        "target in.csv --score p --revenue gift --cost 1 --id id -o list.csv",
        "allocate in.csv --offer gift p",
    ):
        assert "--allow-totals" in run(command).stderr
        assert run(f"{command} --allow-totals").exit_code == 0
    assert "--allow-totals --report" in " ".join(Path("report.html").read_text(encoding="utf-8").split())
