"""Find a name as people type it: in any letter case, with any spacing."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from evtools.core.errors import InputError, listing, quoted

#: Normalising takes time that grows with the square of a run of accents, and any cell may be tried as a name.
_LONGEST_NORMALISED = 256


def loosely(name: str) -> str:
    """What is left of a name without its case and spacing.

    >>> loosely(" Customer  Value") == loosely("customer_value")
    True
    """
    if len(name) <= _LONGEST_NORMALISED:
        name = unicodedata.normalize("NFKC", name)
    return "".join(name.casefold().replace("_", "").split())


def find_name(asked: str, name: str, names: Sequence[Any], noun: str = "column", loose: bool = True) -> int:
    """The place of the one name that is spelled exactly so or, failing that, loosely so."""
    found = [place for place, other in enumerate(names) if isinstance(other, str) and other == name]
    if loose and not found:
        key = loosely(name)
        found = [place for place, other in enumerate(names) if loosely(other) == key]
    if not found:
        there = listing([quoted(other) for other in names], most=60) or "none"
        raise InputError(f"{asked}: there is no such {noun}. The {noun}s are {there}.")
    if len(found) > 1:
        raise InputError(f"{asked}: {len(found)} {noun}s have that name. Rename all but one.")
    return found[0]


def name_list(argument: str, given: str | Iterable[str]) -> list[str]:
    """One name or several, as a list."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{argument} must be names of columns, not {quoted(given)}.")
    return names
