"""Seeded input for the parsers: nearly right, so that it gets past the first check."""

import json
import random
from pathlib import Path

ODD = [
    *"\0\x01\x0b\x0c\x1a\x1c\x7f\x85\xa0\xb2\xbd\u0130\u0131\u017f\u0301\u0663\u2028\u202e\u212a\ufeff\uff11",
    *"\U0001d7d7\U0001f600\ud800\udcff\\'\"{}[]*?^",
]
PIECES = [
    *"0019.,.,-+()%$€eE #_'\u2212\u202f\n",
    *[
        "000",
        "1.200",
        "1,5",
        "12,34,567",
        "1e308",
        "e-400",
        "e999",
        "9007199254740993",
        "inf",
        "Infinity",
        "nan",
        "NA",
        "#N/A",
        "#REF!",
        "CHF",
        "kr.",
        "R$",
    ],
]
NUMBERS = [
    "1",
    "0",
    "0.5",
    "0,5",
    "1.200",
    "1,234.5",
    "(95 €)",
    "12%",
    "$ -",
    "-inf",
    "1e5",
    "007",
    "95,-",
    "",
]
NAMES = ["id", "y", "p", "Y ", "Total", "2024", "", "a b"]
POLICIES = [path.read_text() for path in sorted(Path(__file__).parents[1].glob("targeting/policy_v*.json"))]
VALUES = [
    *[
        "null",
        "true",
        "0",
        "-0.0",
        "1",
        "2",
        "-1",
        "0.5",
        "1e-320",
        "5e-324",
        "1e-50",
        "1e50",
        "1e300",
        "1.7976931348623157e308",
        "-1e308",
        "1e999",
        "NaN",
    ],
    *[
        "[]",
        "{}",
        "[[]]",
        '""',
        '"p"',
        '"id"',
        '"post"',
        '"\\u0000"',
        '"\\ud800"',
        '"churn"',
        '"credit"',
        '"profits"',
        '"from_costs"',
    ],
    "9" * 400,
    "9" * 5000,
]
TERMS = {
    "profits": "tp fp fn tn spend",
    "from_costs": "tp fp fn tn",
    "campaign": "revenue cost",
    "churn": "value incentive acceptance contact",
    "credit": "amount margin loss_given_default",
}


def damaged(rng: random.Random, text: str, pieces: list[str]) -> str:
    """The text with a few places cut out, overwritten or added to."""
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        place = rng.randint(0, len(text))
        piece = rng.choice(ODD if rng.random() < 0.3 else pieces) * rng.choice([0, 1, 1, 1, 1, 1, 2, 400])
        text = text[:place] + piece + text[place + rng.choice([0, 0, 1, 3]) :]
    return text


def number(rng: random.Random) -> str:
    return damaged(rng, rng.choice(NUMBERS), PIECES)


def column(rng: random.Random) -> list[str]:
    return [rng.choice([number(rng), rng.choice(NUMBERS)]) for _ in range(rng.randint(0, 3))]


def options(rng: random.Random) -> dict[str, str]:
    names = rng.choice(list(TERMS.values())).split()
    return {name: number(rng) if rng.random() < 0.3 else rng.choice(["0", "1", "p"]) for name in names}


def table(rng: random.Random) -> tuple[bytes, list[str] | None]:
    """A text file, and the columns to ask for."""
    between, width = rng.choice(",,;;\t|"), rng.randint(1, 4)
    usual, names = rng.choices([*NUMBERS, "a", '"a\nb"'], k=width), rng.sample(NAMES, width)
    rows = [[rng.choice([each] * 6 + [number(rng)]) for each in usual] for _ in range(rng.randint(0, 5))]
    above = rng.choice([[]] * 4 + [["Title"], [f"sep={between}"], ["", between * width]])
    if rng.random() < 0.1:
        between = rng.choice([*ODD, *" .-#:"])
        above = [f"sep={between}"]
    text = rng.choice(["\n", "\n", "\r\n", "\r"]).join([*above, *map(between.join, [names, *rows]), ""])
    text = damaged(rng, text, [between, '"', '""', "\n", "\r", " ", '  "', "Total"])
    encoding = rng.choice(["utf-8"] * 5 + ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
    content = text.encode(encoding, "replace" if encoding == "cp1252" else "surrogatepass")
    return content, rng.choice([None, None, names[:1], names, ["y", number(rng)]])


def policy(rng: random.Random) -> bytes:
    """A saved policy with other money, other values, or damaged text."""
    content = json.loads(rng.choice(POLICIES))
    for holder in (content, content.get("rank_by")):
        if holder and rng.random() < 0.4:
            kind = rng.choice(list(TERMS))
            terms = {name: rng.choice([0, 0.5, 1, "post", "p"]) for name in TERMS[kind].split()}
            holder["money"] = {"kind": kind, "terms": terms}
    places, holders = [], [content]
    for holder in holders:
        places += [(holder, key) for key in holder]
        holders += [value for value in holder.values() if isinstance(value, dict)]
    for holder, key in rng.sample(places, rng.randint(0, 3)):
        holder[key] = f"@{rng.randrange(len(VALUES))}"
    text = json.dumps(content)
    for place, value in enumerate(VALUES):
        text = text.replace(f'"@{place}"', value)
    if rng.random() < 0.1:
        text = damaged(rng, text, [*VALUES, *'[{":,'])
    return text.encode(rng.choice(["utf-8"] * 9 + ["utf-16"]), "surrogatepass")


SETTINGS = [
    "budget = 5000",
    "keep = ['a', 'b']",
    "drop-missing = true",
    "seed = 3",
    "exclude = 'out'",
    "min_roi = 1.125",
    "[allocate]",
    "fixed-cost = '2,000'",
    "cap = [['region', 30], {spend = 40, offer = 'call'}, {by = 'shop', customers = {a = 1, b = 2}}]",
]
TOML_VALUES = [
    *["true", "-1", "0.5", "1e400", "inf", "nan", "9" * 5000, "2027-01-04", "07:32:00", "''", "'a b'", "'{'"],
    *["[]", "[[]]", "[1, 2]", "['a', '{\"spend\": []}']", "{}", "{by = 1}", "{customers = {}}", "[" * 2000],
    *['"\\u0000"', '"\\u001b"', "{spend = 1, offer = [1]}", "{customers = 2027-01-04}", "['r', 'no.csv']"],
]


def settings(rng: random.Random) -> bytes:
    lines = ["file = 'a.csv'", "offer = ['call', 8]", *(line for line in SETTINGS if rng.random() < 0.7)]
    place = rng.randrange(len(lines))
    if rng.random() < 0.6:
        lines[place] = f"{lines[place].partition(' =')[0]} = {rng.choice(TOML_VALUES)}"
    elif rng.random() < 0.7:
        lines[place] = damaged(rng, lines[place], [*ODD, *PIECES])
    return "\n".join(lines).encode("utf-8", "surrogatepass")
