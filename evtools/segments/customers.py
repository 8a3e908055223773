"""The checked rows of a table with a target column."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evtools.core.arrays import Floats, Mask, are_whole
from evtools.core.errors import InputError, quoted, say
from evtools.sample.checked import Sample, SampleSpec, check_sample
from evtools.sample.columns import Column, column_names, library
from evtools.segments.attributes import Attribute, read_attribute


class Customers(NamedTuple):
    sample: Sample
    attributes: list[Attribute]
    #: The weights as head counts; None if all are 1.
    weight: Floats | None
    #: How many of those customers make one observation.
    unit: float
    #: Whether the rows are a table of counts.
    counted: bool
    #: The names of all columns in the table.
    column_names: tuple[str, ...]
    #: The attributes that are not to be used, each with the reason.
    left_out: Mapping[Any, str] = MappingProxyType({})

    @property
    def usable(self) -> list[Attribute]:
        return [each for each in self.attributes if each.name not in self.left_out]


def check_customers(spec: SampleSpec, attributes: Iterable[Any] | None) -> Customers:
    """Check a sample, and read its attributes: by default, all columns but the target and the weight."""
    data, target, there = spec.data, spec.y_true, column_names(spec.data)
    if attributes is None:
        used = [
            name for given in (target, spec.sample_weight) for name in there if _is_column(data, name, given)
        ]
        names = [name for name in there if name not in used]
    else:
        if isinstance(attributes, str) or not isinstance(attributes, Iterable):
            attributes = [attributes]
        names = list(dict.fromkeys(attributes))
        for name in names:
            if _is_column(data, name, target):
                raise InputError(f"{quoted(name)} is the target, and cannot be an attribute too.")
    if not names:
        raise InputError("There is no column to describe the customers by, besides the target.")
    columns = columns_of(data, names)
    if isinstance(target, int) and target in there:
        spec = replace(spec, y_true=data[target])
    sample = check_sample(spec, beside=columns)
    read = [
        read_attribute(name, column.values).among(sample.kept)
        for name, column in zip(names, columns, strict=True)
    ]
    return as_customers(sample, read, there)


def as_customers(sample: Sample, attributes: list[Attribute], columns: Iterable[Any]) -> Customers:
    """A sample and the attributes of its rows, with what its weights stand for."""
    weight, names = sample.weight, tuple(map(str, columns))
    if weight is None:
        return Customers(sample, attributes, None, 1.0, False, names)
    # Weights that average under 1 cannot be head counts.
    weight = weight / min(1.0, float(weight.mean()))
    if not are_whole(weight):
        return Customers(sample, attributes, weight, float(weight @ weight / weight.sum()), False, names)
    rows = pd.DataFrame(dict(enumerate(each.values for each in attributes)))
    counted = _is_table_of_counts(rows, sample.positive, weight)
    unit = 1.0 if counted else float(np.sort(weight)[len(weight) // 20])
    return Customers(sample, attributes, weight, unit, counted, names)


def _is_table_of_counts(rows: pd.DataFrame, positive: Mask, weight: Floats) -> bool:
    """Whether rows were grouped and counted: most weight is in pairs that differ only in their class."""
    alike = pd.util.hash_pandas_object(rows, index=False)
    if not are_whole(weight) or any(alike[member].duplicated().any() for member in (positive, ~positive)):
        return False
    return bool(weight[alike.duplicated(keep=False).to_numpy()].sum() > weight.sum() / 2)


def _is_column(data: Any, name: Any, given: Any) -> bool:
    """A series that was only computed from a column still has that column's name."""
    if isinstance(given, (str, int)):
        return bool(given == name)
    return bool(getattr(given, "name", None) == name) and pd.Series(np.asarray(given)).equals(
        pd.Series(np.asarray(data[name]))
    )


def columns_of(data: Any, names: Iterable[Any]) -> list[Column]:
    """Columns by names of any type, with their values as they are."""
    there, columns = column_names(data), []
    for name in names:
        if there.count(name) != 1:
            fault = "there is no such column" if name not in there else "two columns have that name"
            raise InputError(f"{say().setting('attribute', name)}: {fault}.")
        values = data[name]
        if not hasattr(values, "__len__") or isinstance(values, str) or _is_nested(values):
            raise InputError(f"The column {quoted(name)} needs one value per row.")
        columns.append(
            Column("attribute", values, str(name), values.index if library(values) == "pandas" else None)
        )
    return columns


def _is_nested(values: Any) -> bool:
    return (len(values.shape) if hasattr(values, "shape") else np.ndim(values[:1])) != 1
