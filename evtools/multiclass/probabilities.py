"""Rows of probabilities, one for each outcome."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from evtools.core.arrays import Floats
from evtools.core.errors import InputError, quoted
from evtools.multiclass.labelled import look_up, names_of
from evtools.sample.columns import Column, column_names, find_column, library, require_same_rows, where
from evtools.sample.labels import meaning_of
from evtools.sample.numbers import SHARE, check_complete, is_number


def check_probabilities(
    given: Any, classes: Sequence[Any] | None, outcomes: Sequence[Any]
) -> tuple[Floats, Any]:
    """A row for each outcome and a column for each customer, and the pandas index if there is one."""
    table = _by_name(given, classes)
    wanted = set(map(meaning_of, outcomes))
    names = [name for name in column_names(table) if meaning_of(name) in wanted] or column_names(table)
    columns = [_column(table, names[place]) for place in look_up("probabilities", names, outcomes)]
    require_same_rows(columns)
    chances = np.array([check_complete(column, SHARE).values for column in columns])
    return add_up_to_one(chances, outcomes), next(
        (each.index for each in columns if each.index is not None), None
    )


def add_up_to_one(chances: Floats, outcomes: Sequence[Any]) -> Floats:
    """Take out what rounding to three decimals, or to two, makes rows miss 1 by; refuse any more."""
    sums = chances.sum(axis=0)
    off = np.abs(sums - 1) > 0.00051 * len(outcomes)
    cents = chances[:, off] * 100
    off[off] = (np.abs(cents - cents.round()) > 1e-4).any(axis=0) | (
        np.abs(sums[off] - 1) > 0.0051 * len(outcomes)
    )
    if off.any():
        raise InputError(
            f"The probabilities of {names_of(outcomes)} must add up to 1, but do not in {where(off)}: they "
            f"add up to {sums[off.argmax()]:g}. Check that the payoffs have every outcome."
        )
    chances /= sums
    return chances


def _by_name(given: Any, classes: Sequence[Any] | None) -> Any:
    if classes is None:
        if not (library(given) or isinstance(given, Mapping)):
            raise InputError(
                "probabilities needs a named column for each outcome. Name those of a bare array with "
                "classes=, such as a model's classes_."
            )
        return given.to_dict() if library(given) == "pandas" and given.ndim == 1 else given
    if library(given) or hasattr(given, "keys"):
        raise InputError(
            "classes names the columns of a bare array, but these probabilities have names already."
        )
    array = np.array(given, dtype=None if isinstance(given, np.ndarray) else object, ndmin=2, copy=None)
    names = list(classes) if isinstance(classes, Iterable) else [classes]
    look_up("classes", names, ())
    if array.shape[1:] != (len(names),):
        raise InputError(
            f"classes has {len(names)} names, but the probabilities have the shape {array.shape}."
        )
    return dict(zip(names, array.T, strict=True))


def _column(table: Any, name: Any) -> Column:
    values = table[name]
    if isinstance(values, str):
        raise InputError(f"The probability of {quoted(name)} must be a number, not {quoted(values)}.")
    column = find_column("probabilities", [values] if is_number(values) else values)
    column.name = str(name)
    return column
