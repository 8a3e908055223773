"""Turn an argument into numbers, or say why it holds none that can be used."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from evtools.core.arrays import CHUNK, EXACT_INTEGERS, Floats, Mask
from evtools.core.errors import InputError, quoted, say
from evtools.sample.columns import Column, find_column, library, where

#: The limit on amounts, weights and populations. Below it no product or sum of them can overflow.
LARGEST = 1e50

Seed: TypeAlias = "int | np.random.Generator | None"

_FLOAT_MAX = float(np.finfo(np.float64).max)
_POWERS_OF_TEN = np.array([float(10**power) for power in range(19)])


@dataclass(frozen=True)
class Range:
    """The values that an argument may take, ends included."""

    low: float
    high: float
    rule: str
    #: Whether the values are ranked, so that distinct ones must stay distinct.
    ranked: bool = False
    #: Whether people type the values, so that a float32 stands for its shortest decimal, as 0.1 does.
    typed: bool = True


SCORE = Range(-_FLOAT_MAX, _FLOAT_MAX, "must be finite", ranked=True, typed=False)
PROBABILITY = Range(0, 1, "must be a probability, from 0 to 1", ranked=True, typed=False)
THRESHOLD = Range(-math.inf, math.inf, "must be a number", typed=False)
AMOUNT = Range(-LARGEST, LARGEST, f"must be finite and no larger than {LARGEST:g}")
NOT_NEGATIVE = Range(0, LARGEST, f"must be zero or positive (up to {LARGEST:g})")
POSITIVE = Range(1 / LARGEST, LARGEST, f"must be positive (from {1 / LARGEST:g} to {LARGEST:g})")
LIMIT = Range(0, math.inf, "must be zero or positive")
SHARE = Range(0, 1, "must lie between 0 and 1 (write 30% as 0.3)")
PRIOR = Range(1 / LARGEST, math.nextafter(1, 0), "must lie strictly between 0 and 1 (write 3% as 0.03)")


def is_number(given: object) -> bool:
    """Whether an argument is one number, as opposed to one per row or a name."""
    return isinstance(given, (float, int, Real, Decimal)) or getattr(given, "shape", None) == ()


def check_number(argument: str, given: Any, allowed: Range) -> float:
    """One number within its range."""
    if type(given) is float and allowed.low <= given <= allowed.high:
        return given + 0.0
    value = given
    if isinstance(given, (np.generic, np.ndarray)) and is_number(given):
        value = float(str(given)) if allowed.typed and given.dtype.kind == "f" else given.item()
    if not is_number(value) or isinstance(value, bool):
        raise InputError(f"{say().argument(argument)} must be a number, not {quoted(value)}.")
    number = _to_float(value)
    if not allowed.low <= number <= allowed.high:
        raise InputError(f"{say().argument(argument)} {allowed.rule}, but is {quoted(value)}.")
    return number + 0.0


def check_count(argument: str, given: Any, low: int, high: int) -> int:
    if not isinstance(given, Integral) or isinstance(given, bool) or not low <= int(given) <= high:
        raise InputError(
            f"{say().argument(argument)} must be a whole number from {low:,} to {high:,}, "
            f"not {quoted(given)}."
        )
    return int(given)


def check_rng(rng: Any) -> "np.random.Generator":
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"{say().argument('rng')} must be a seed of 0 or more, or a Generator, not {quoted(rng)}."
        ) from None


def check_numbers(column: Column, allowed: Range) -> tuple[Column, Mask | None]:
    """The column as floats within their range, and its missing rows if it has any.

    Scores keep single precision, which sorts faster and is exact; everything else is summed, in double.
    """
    if column.stated == "low" and allowed.high == 1:
        raise InputError(
            f"{column} must be each row's chance of being positive, but its low values are said to mean "
            f"positive. If it is the chance of the other class, give 1 minus it."
        )
    values = _to_floats(column, allowed)
    missing = None
    if len(values) and not allowed.low <= float(values.min()) <= float(values.max()) <= allowed.high:
        bad = (values < np.float64(allowed.low)) | (values > np.float64(allowed.high))
        if bad.any():
            first = values[bad.argmax()]
            raise InputError(f"{column} {allowed.rule}, but is not in {where(bad)}: it has {first:g}.")
        missing = np.isnan(values)
    return column if values is column.values else replace(column, values=values), missing


def check_complete(column: Column, allowed: Range) -> Column:
    """As `check_numbers`, where every row needs an answer and none can be dropped."""
    column, missing = check_numbers(column, allowed)
    if missing is not None:
        raise InputError(f"{column} is missing in {where(missing)}. Fill those rows in or leave them out.")
    return column


def some_numbers(argument: str, given: Any, allowed: Range) -> list[float]:
    """One number or several, within their range."""
    if is_number(given) or isinstance(given, str):
        return [check_number(argument, given, allowed)]
    return list(check_complete(find_column(argument, given), allowed).values.tolist())


def _to_floats(column: Column, allowed: Range) -> Floats:
    given, exact = column.values, allowed.ranked
    values = np.asarray(given)
    kind = values.dtype.kind
    if kind == "f" and values.dtype.itemsize <= 8:
        # A nullable integer column with a gap arrives as floats, already rounded.
        if exact and values is not given and "int" in str(given.dtype).lower():
            _refuse_huge_integers(column, np.abs(values) >= EXACT_INTEGERS)
        if allowed.typed and values.itemsize < 8:
            return as_written(values)
        return values.astype(np.float32 if exact and values.itemsize == 4 else np.float64, copy=False)
    if kind in "biu":
        if exact and len(values) and max(int(values.max()), -int(values.min())) > EXACT_INTEGERS:
            _refuse_huge_integers(column, (values > EXACT_INTEGERS) | (values < -EXACT_INTEGERS))
        return values.astype(np.float64)
    if kind in "mMc":
        raise InputError(f"{column} must hold real numbers, not {values.dtype}. Convert it to numbers.")
    return _from_objects(column, values.tolist(), exact)


def as_written(values: Floats) -> Floats:
    """Narrow floats as the doubles that their shortest decimals are, which is what a CSV file would hold.

    Merely widened, a float32 0.1 is 0.10000000149, and three of those do not fit a budget of 0.3.

    >>> as_written(np.array([0.1, 19.99, 250], dtype=np.float32)).tolist()
    [0.1, 19.99, 250.0]
    """
    wide = values.astype(np.float64)
    for start in range(0, len(wide), CHUNK):
        chunk = wide[start : start + CHUNK]
        rows = np.flatnonzero(np.isfinite(chunk) & (chunk != 0))
        # Where a power of ten is exact, rounding is many times quicker than writing the digits out.
        exponents = np.floor(np.log10(np.abs(chunk[rows]))).astype(np.intp)
        usual = (exponents >= -13) & (exponents <= 5) & (values.itemsize == 4)
        chunk[rows[~usual]] = values[start + rows[~usual]].astype(str).astype(np.float64)
        rows, powers = rows[usual], _POWERS_OF_TEN[5 - exponents[usual]]
        for _digits in (6, 7, 8, 9):
            rounded = np.rint(chunk[rows] * powers) / powers
            same = rounded.astype(np.float32) == chunk[rows]
            chunk[rows[same]] = rounded[same]
            rows, powers = rows[~same], 10 * powers[~same]
    return wide


def _from_objects(column: Column, items: list[Any], exact: bool) -> Floats:
    kinds = set(map(type, items))
    gaps = {kind for kind in kinds if kind is type(None) or kind.__name__ == "NAType"}
    others = {kind for kind in kinds - gaps if not issubclass(kind, (Real, Decimal, np.bool_))}
    if others:
        bad = np.array([type(item) in others for item in items])
        hint = ", for example with pandas.to_numeric" if library(column.values) == "pandas" else ""
        raise InputError(
            f"{column} is not a number in {where(bad)}: it has {quoted(items[bad.argmax()])}. "
            f"Convert it to numbers{hint}."
        )
    values = np.array([math.nan if type(item) in gaps else _to_float(item) for item in items])
    if exact:
        huge = np.abs(values) >= EXACT_INTEGERS
        huge[huge] = [isinstance(items[row], Integral) for row in np.flatnonzero(huge)]
        _refuse_huge_integers(column, huge)
        known = np.flatnonzero(np.isfinite(values))
        refuse_merged(column, len({items[row] for row in known}), len(set(values[known].tolist())))
    return values


def refuse_merged(column: Column, distinct: int, distinct_floats: int) -> None:
    if distinct > distinct_floats:
        raise InputError(
            f"{column} has scores that differ only beyond the 16 digits of a float. Use their ranks."
        )


def _to_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _refuse_huge_integers(column: Column, huge: Mask) -> None:
    if huge.any():
        raise InputError(
            f"{column} has whole numbers beyond 2**53 in {where(huge)}, which a float cannot tell apart. "
            f"Subtract the smallest score, or use their ranks."
        )
