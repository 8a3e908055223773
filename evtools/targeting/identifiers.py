"""Tell customers apart, and give each a lot that depends on nothing but its identifier and the seed."""

from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtools.arrays import Integers, Mask, Texts
from evtools.errors import InputError, quoted, say
from evtools.files.cells import as_text, numbers_or_text
from evtools.files.convert import gaps_of
from evtools.sample.columns import Column, where


def read_identifiers(column: Column) -> tuple[NDArray[Any], Mask | None]:
    """Whole numbers or stripped texts, so that 7, 7.0 and " 7" are one; and the rows that lack one."""
    values = numbers_or_text(column.values)
    if values.dtype.kind in "iu":
        identifiers, keys, missing = values, values, None
    else:
        if values.dtype.kind == "f":
            _refuse_rounded(column, values)
        identifiers = values
        if not isinstance(column.values, Texts):
            texts = map(str.strip if values.dtype == object else as_text, values.tolist())
            identifiers = np.fromiter(texts, object, len(values))
        keys = np.fromiter(map(hash, identifiers), np.int64, len(values))
        missing = gaps_of(identifiers)
    _refuse_duplicates(column, identifiers, keys, missing)
    return identifiers, missing if missing is not None and missing.any() else None


def _refuse_rounded(column: Column, values: NDArray[Any]) -> None:
    rounded = np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1)
    if rounded.any():
        raise InputError(
            f"{column} has a number too long for a float in {where(rounded)}. Read the column as text."
        )


def _refuse_duplicates(
    column: Column, identifiers: NDArray[Any], keys: NDArray[Any], missing: Mask | None
) -> None:
    """Equal identifiers have equal keys, and sorting numbers is far quicker than a set of texts."""
    ordered = np.sort(keys if missing is None else keys[~missing])
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    first: dict[object, int] = {}
    for row in np.flatnonzero(np.isin(keys, repeated)).tolist() if len(repeated) else ():
        identifier = identifiers.item(row)
        if first.setdefault(identifier, row) != row:
            raise InputError(
                f"{column} has a duplicate: {quoted(identifier)} is in "
                f"{say().rows([first[identifier], row], 2)}. Keep one row for each customer."
            )


def lots(identifiers: NDArray[Any], rows: Integers, key: bytes) -> NDArray[np.uint64]:
    """A random 64-bit number for each of some rows."""
    seeded = blake2b(key, digest_size=8).copy

    def lot(identifier: object) -> bytes:
        hashed = seeded()
        hashed.update(str(identifier).encode(errors="surrogatepass"))
        return hashed.digest()

    return np.frombuffer(b"".join(map(lot, identifiers[rows].tolist())), dtype="<u8")
