"""Tell customers apart, and give each a lot that depends on nothing but its identifier and the seed."""

import re
from decimal import Decimal
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evtools.core.arrays import CHUNK, Integers, Mask, Texts
from evtools.core.cells import as_text, is_text_series, may_be_rounded, numbers_or_text
from evtools.core.errors import InputError, quoted, say
from evtools.files.grid import gaps_of
from evtools.files.notation import MISSING
from evtools.sample.columns import Column, where

_ODD = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=np.uint64)

#: So many bytes of an identifier enter its key, which bounds what one very long cell can cost.
_KEYED = 128

#: What exports write for a missing identifier, in the letter cases that they use.
_NO_IDENTIFIER = frozenset(
    {"NaN", "NaT", *(case(word) for word in MISSING for case in (str.lower, str.upper, str.capitalize))}
)
#: Among words, these may be a country's code or a name.
_ALSO_NAMES = frozenset({"NA", "Na", "Nan", "Null"})
#: How a float, or a spreadsheet that saves a CSV file, writes a long number.
_ROUNDED = re.compile(r"-?\d([.,]\d+)?[eE]\+\d\d")


class Identifiers(NamedTuple):
    """Whole numbers or stripped texts, so that 7, 7.0 and " 7" are one."""

    #: An array of NumPy's or of pandas'.
    values: Any
    missing: Mask | None

    def texts(self, rows: Integers | slice = slice(None)) -> list[str]:
        """The identifiers of some rows, as they are written on a list."""
        values = np.asarray(self.values[rows])
        return list(values.tolist() if values.dtype == object else map(str, values.tolist()))

    def lots(self, rows: Integers, key: bytes) -> NDArray[np.uint64]:
        """A random 64-bit number for each of some rows."""
        seeded, digests = blake2b(key, digest_size=8).copy, bytearray()
        for start in range(0, len(rows), CHUNK):
            for text in self.texts(rows[start : start + CHUNK]):
                hashed = seeded()
                hashed.update(text.encode("utf-8", "surrogatepass"))
                digests += hashed.digest()
        return np.frombuffer(digests, dtype="<u8")


def read_identifiers(column: Column) -> Identifiers:
    """A column's identifiers. It is refused if two rows have the same, or one has lost digits."""
    identifiers = read_names(column)
    _refuse_duplicates(column, *identifiers)
    return identifiers


def read_households(column: Column) -> Integers:
    """A number for each row's identifier, in the identifiers' order; -1 for a row that has none."""
    import pandas as pd

    values, missing = read_names(column)
    codes: Integers = pd.factorize(values, sort=True)[0]
    return codes if missing is None else np.where(missing, -1, codes)


def read_names(column: Column) -> Identifiers:
    """A column of identifiers that may repeat. It is refused if one has lost digits."""
    values, missing = _stripped(column), None
    if values.dtype.kind not in "iu":
        gaps = _gaps(values)
        missing = gaps if gaps.any() else None
        _refuse_rounded_texts(column, values)
    return Identifiers(values, missing)


def among_identifiers(identifiers: Identifiers, listed: list[str]) -> tuple[Mask, int]:
    """The rows whose identifier is on a list, and how many of the list's are found.

    One that matches no row exactly may have lost its leading zeros, or its case, in a spreadsheet.
    """

    def loose(text: str) -> str:
        return text.casefold().removesuffix(".0").lstrip("0")

    texts, wanted = identifiers.texts(), set(listed)
    marked = np.fromiter(map(wanted.__contains__, texts), bool, len(texts))
    found = wanted.intersection(texts)
    if others := set(map(loose, wanted - found)):
        keys = list(map(loose, texts))
        marked |= np.fromiter(map(others.__contains__, keys), bool, len(keys))
        others.intersection_update(keys)
    return marked if identifiers.missing is None else marked & ~identifiers.missing, len(found) + len(others)


def _stripped(column: Column) -> Any:
    """The column as an array of whole numbers, or of texts without the spaces around them."""
    if is_text_series(column.values):
        return column.values.fillna("").str.strip().array
    values = numbers_or_text(column.values)
    if values.dtype.kind in "iu" or isinstance(column.values, Texts):
        return values
    if values.dtype.kind == "f":
        _refuse_inexact(column, values)
    texts = map(str.strip if values.dtype == object else as_text, values.tolist())
    return np.fromiter(texts, object, len(values))


def _gaps(values: Any) -> Mask:
    """Where an array of texts is empty, or has a spreadsheet's error or a word such as NULL."""
    # Only what sorts before "$" can be one of the first two, and only that has to become a Python string.
    gaps = np.array(values < "$", dtype=bool)
    gaps[gaps] = gaps_of(np.asarray(values[gaps], dtype=object))
    others = [text for text in np.asarray(values[:100]) if text and text not in _NO_IDENTIFIER]
    are_words = all(text[0].isupper() and text.isalpha() for text in others)
    words = _NO_IDENTIFIER - _ALSO_NAMES if are_words else _NO_IDENTIFIER
    if not isinstance(values, np.ndarray):
        gaps |= np.asarray(values.isin(list(words)), dtype=bool)
    elif not words.isdisjoint(values):
        gaps |= np.fromiter(map(words.__contains__, values), bool, len(values))
    return gaps


def _refuse_inexact(column: Column, values: NDArray[Any]) -> None:
    """Floats do as identifiers only while they are whole, and short enough to be exact."""
    if (rounded := may_be_rounded(values)).any():
        raise InputError(
            f"{column} has a number too long for a float in {where(rounded)}. Read the column as text."
        )
    fractions = values > np.floor(values)
    # A decimal's zeros belong to its column's type, and not to the identifier.
    if fractions.any() and not isinstance(np.asarray(column.values)[fractions.argmax()], Decimal):
        raise InputError(
            f"{column} has {as_text(values[fractions.argmax()])} in {where(fractions)}, and as a number it "
            f"may have lost a zero at its end. Read the column as text, such as with "
            f"read_table(..., text=[{quoted(column.name)}])."
        )


def _refuse_rounded_texts(column: Column, values: Any) -> None:
    if isinstance(values, np.ndarray):
        parts = (values[start : start + CHUNK].tolist() for start in range(0, len(values), CHUNK))
        has_plus = any("+" in "".join(part) for part in parts)
    else:
        import pandas as pd

        has_plus = bool(pd.Series(values, copy=False).str.contains("+", regex=False).any())
    if not has_plus:
        return
    rounded = np.fromiter(map(_ROUNDED.fullmatch, np.asarray(values)), bool, len(values))
    if rounded.any():
        raise InputError(
            f"{column} has {quoted(values[rounded.argmax()])} in {where(rounded)}: a long number that has "
            f"lost its last digits, as happens in a spreadsheet. Export the identifiers again, as text."
        )


def _refuse_duplicates(column: Column, values: Any, missing: Mask | None) -> None:
    """Name the first identifier that comes twice."""
    # Sorting numbers is far quicker than a set of texts, so only rows that share a key are compared.
    keys = _keys(values)
    ordered = np.sort(keys if missing is None else keys[~missing])
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return
    suspects = np.flatnonzero(np.isin(keys, repeated, kind="sort"))  # NumPy 2.0's table overflows
    first: dict[object, int] = {}
    for row, identifier in zip(suspects.tolist(), values[suspects].tolist(), strict=True):
        if first.setdefault(identifier, row) != row:
            raise InputError(
                f"{column} has a duplicate: {quoted(identifier)} is in "
                f"{say().rows([first[identifier], row], 2)}. Keep one row for each customer."
            )


def _keys(values: Any) -> NDArray[Any]:
    """Numbers that are equal for equal identifiers, and seldom for others."""
    if values.dtype.kind in "iu":
        return np.asarray(values)
    if getattr(values.dtype, "storage", None) != "pyarrow":
        return np.fromiter(map(hash, np.asarray(values)), np.int64, len(values))
    # Hashing Arrow's buffers here takes a third of the time that pandas or DuckDB would.
    texts = values.__arrow_array__().cast("large_string").combine_chunks()
    _, offsets, letters = texts.buffers()
    edges = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    parts = (edges[start : start + CHUNK + 1] for start in range(0, len(texts), CHUNK))
    return np.concatenate([_mixed(letters[part[0] : part[-1]], part - part[0]) for part in parts])


def _mixed(letters: Any, edges: Integers) -> NDArray[np.uint64]:
    """A hash of the bytes between each two edges, taken eight at a time."""
    words = np.ndarray(len(letters) + 1, "<u8", bytes(letters) + bytes(8), strides=1)
    starts, sizes = edges[:-1], np.diff(edges)
    keys = np.zeros(len(sizes), dtype=np.uint64)
    for done in range(0, min(int(sizes.max()), _KEYED), 8):
        word = words[np.minimum(starts + done, edges[1:])] & _FIRST_BYTES[(sizes - done).clip(0, 8)]
        # A word of zeros adds nothing, so a key does not depend on the length of its neighbours.
        word *= _ODD + np.uint64(2 * done)
        keys += (word ^ (word >> 32)) * _ODD
    return keys
