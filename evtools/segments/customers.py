"""The checked rows of a table with a target column."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from evtools.arrays import Floats, are_whole
from evtools.errors import InputError, quoted, say
from evtools.sample.checked import Sample, check_sample
from evtools.sample.columns import Column, PerRow, column_names, library
from evtools.segments.attributes import Attribute, Kind, read_attribute


class Customers(NamedTuple):
    sample: Sample
    attributes: list[Attribute]
    #: The weights as head counts; None if all are 1.
    weight: Floats | None
    #: How many of those customers make one observation.
    unit: float


def check_customers(data: Any, target: PerRow, attributes: Iterable[Any] | None, **options: Any) -> Customers:
    if attributes is None:
        used = [
            name for given in (target, options["sample_weight"]) if isinstance(name := _name_of(given), str)
        ]
        names = [name for name in column_names(data) if name not in used]
    else:
        names = list(dict.fromkeys([attributes] if isinstance(attributes, str) else attributes))
        if _name_of(target) in names:
            raise InputError(f"{quoted(_name_of(target))} is the target, and cannot be an attribute too.")
    if not names:
        raise InputError("There is no column to describe the customers by, besides the target.")
    columns = columns_of(data, names)
    sample = check_sample(target, beside=columns, data=data, **options)
    read = [
        read_attribute(name, column.values).among(sample.kept)
        for name, column in zip(names, columns, strict=True)
    ]
    weight = sample.weight
    if weight is None:
        return Customers(sample, read, None, 1.0)
    # Weights that average under 1 cannot be head counts.
    weight = weight / min(1.0, float(weight.mean()))
    return Customers(
        sample, read, weight, float(weight.min() if are_whole(weight) else weight @ weight / weight.sum())
    )


def _name_of(given: Any) -> object:
    return given if isinstance(given, str) else getattr(given, "name", None)


def columns_of(data: Any, names: Iterable[Any]) -> list[Column]:
    """Columns by names of any type, with their values as they are."""
    there, columns = column_names(data), []
    for name in names:
        if there.count(name) != 1:
            fault = "there is no such column" if name not in there else "two columns have that name"
            raise InputError(f"{say().setting('attribute', name)}: {fault}.")
        values = data[name]
        if not hasattr(values, "__len__") or isinstance(values, str) or np.ndim(values[:1]) != 1:
            raise InputError(f"The column {quoted(name)} needs one value per row.")
        columns.append(
            Column("attribute", values, str(name), values.index if library(values) == "pandas" else None)
        )
    return columns


def read_like(data: Any, kinds: dict[Any, Kind]) -> dict[Any, Attribute]:
    """New rows of the attributes that a tree asks about."""
    read = {}
    for (name, kind), column in zip(kinds.items(), columns_of(data, kinds), strict=True):
        attribute = read_attribute(name, column.values, kind)
        if attribute.missing.all() and Attribute(name, kind, attribute.values, []).ordered:
            attribute = Attribute(name, kind, np.full(len(column), np.nan), [])
        if _FAMILIES.get(attribute.kind, attribute.kind) != _FAMILIES.get(kind, kind):
            raise InputError(
                f"The column {quoted(name)} was of the kind {kind} in the tree, but is {attribute.kind} here."
            )
        read[name] = attribute
    return read


_FAMILIES = {"float32": "number"}
