"""The apostrophe that keeps a spreadsheet from running a CSV file's cell as a formula.

Writing adds one and reading removes one, so that any text comes back as it was.
"""

import re

from evtools.files.engine import literal

# A spreadsheet runs a cell that starts so, unless it is just a signed number.
_FORMULA = "^'*(?:[\t\r\n]|\\s*[-+=@\uff0b\uff0d\uff1d\uff20])"
_SIGNED = r"[-+]\d[\d.,]*(?:[eE][-+]?\d+)?%?"


def may_hold_guards(block: bytes) -> bool:
    """A quick look at a part of a file, in any encoding. An apostrophe as in O'Brien is no guard."""
    return b"'" in block and re.search(rb"'(?![A-Za-z0-9])", block) is not None


def needs_guard_sql(text: str) -> str:
    return f"(regexp_matches({text}, {literal(_FORMULA)}) AND NOT regexp_full_match({text}, '{_SIGNED}'))"


def unguarded_sql(text: str) -> str:
    rest = f"{text}[2:]"
    return f"CASE WHEN starts_with({text}, '''') AND {needs_guard_sql(rest)} THEN {rest} ELSE {text} END"


def unguarded(text: str) -> str:
    """The text without its guard, if it has one.

    >>> unguarded("'+44 7700 900123"), unguarded("'t Hooft")
    ('+44 7700 900123', "'t Hooft")
    """
    rest = text[1:]
    is_guarded = text.startswith("'") and re.match(_FORMULA, rest) and not re.fullmatch(_SIGNED, rest)
    return rest if is_guarded else text


def describe_guards(count: int) -> str:
    cells = "1 cell starts" if count == 1 else f"{count:,} cells start"
    return (
        f"{cells} like a formula (with =, +, - or @) and got an apostrophe in front, so that no spreadsheet "
        f"runs it. evtools reads the list back without; for other programs, save it as .xlsx."
    )
