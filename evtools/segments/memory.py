"""What a tree remembers of its attributes, and new rows read in that light."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from evtools.core.arrays import EXACT_INTEGERS
from evtools.core.errors import InputError, quoted
from evtools.core.sql import GAP_SPELLINGS
from evtools.segments.attributes import ORDERED, Attribute, read_attribute
from evtools.segments.conditions import Form, Known
from evtools.segments.customers import columns_of

#: The spellings of true and of false, in lower case.
TRUTHS = {True: ("1", "1.0", "t", "true", "y", "yes"), False: ("0", "0.0", "f", "false", "n", "no")}

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_CLOCK = re.compile(r"(\d\d:\d\d)(:\d\d)?(\.000000)?", re.ASCII)


def remember(attribute: Attribute) -> Known:
    missing = attribute.missing
    span, texts = (0.0, 1.0), []
    if not attribute.ordered:
        sizes = np.bincount(attribute.values, minlength=len(attribute.texts))[: len(attribute.texts)]
        texts = [attribute.texts[code] for code in np.argsort(-sizes, kind="stable").tolist()]
    elif len(finite := attribute.values[np.isfinite(attribute.values)]):
        finite.sort()
        span = float(finite[len(finite) // 200]), float(finite[-1 - len(finite) // 200])
    return Known(attribute.name, attribute.kind, bool(missing.any()), span, tuple(texts), _form_of(texts))


def _form_of(texts: list[str]) -> Form:
    """The form in which every category has a meaning, and each another one."""
    forms: tuple[Form, ...] = ("number", "truth", "clock")
    for form in forms:
        all_fit = texts and all(meaning(text, form) is not None for text in texts)
        if all_fit and len({meaning(text, form) for text in texts}) == len(texts):
            return form
    return "text"


def meaning(text: str, form: Form) -> Hashable:
    """What is left of a category once a reader has typed its column; None if it is not of that form.

    >>> meaning("007", "number"), meaning("Yes", "truth"), meaning("09:30", "clock")
    (7.0, True, '09:30:00')
    """
    if form == "number":
        return float(text) if _NUMBER.fullmatch(text) and abs(float(text)) < EXACT_INTEGERS else None
    if form == "truth":
        return next((truth for truth, spellings in TRUTHS.items() if text.lower() in spellings), None)
    if form == "clock":
        found = _CLOCK.fullmatch(text)
        return found[1] + (found[2] or ":00") if found else None
    return text


def read_like(data: Any, known: Mapping[Any, Known]) -> dict[Any, Attribute]:
    """New rows of the attributes that a tree asks about."""
    return {
        name: _like(each, column.values)
        for (name, each), column in zip(known.items(), columns_of(data, known), strict=True)
    }


def _like(known: Known, values: Any) -> Attribute:
    found = read_attribute(known.name, values)
    if found.missing.all():
        nothing = (
            np.full(len(found.values), np.nan)
            if known.kind in ORDERED
            else np.zeros(len(found.values), dtype=np.intp)
        )
        return Attribute(known.name, known.kind, nothing, [])
    if known.kind in ORDERED:
        if found.kind == known.kind or {found.kind, known.kind} == {"number", "float32"}:
            return found
    else:
        read = _respelled(read_attribute(known.name, values, known.kind) if found.ordered else found, known)
        if found.kind == known.kind or not set(read.texts).isdisjoint(known.texts):
            return read
    raise InputError(
        f"The column {quoted(known.name)} was of the kind {known.kind} in the tree, but is {found.kind} here."
    )


def _respelled(read: Attribute, known: Known) -> Attribute:
    """Categories as the tree spells them: 7 for its '007'. An 'NA' that it has never seen is a gap."""
    gaps = set(GAP_SPELLINGS).difference(known.texts)
    is_gap = np.array([*(text in gaps for text in read.texts), True])
    values = np.where(is_gap[read.values], len(read.texts), read.values) if is_gap[:-1].any() else read.values
    texts = read.texts
    if known.form != "text":
        spelled = {meaning(text, known.form): text for text in known.texts}
        texts = [spelled.get(meaning(text, known.form), text) for text in texts]
    return read._replace(values=values, texts=texts)
