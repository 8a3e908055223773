"""What a branch or a whole rule asks of one attribute: as a test, and in words."""

import math
import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from evtools.core import display
from evtools.core.arrays import Mask
from evtools.core.sql import time_text
from evtools.segments.attributes import ORDERED, Attribute, Kind, boundary

#: What all of an attribute's categories are, whichever way they are spelled. A clock is a time of day.
Form = Literal["text", "number", "truth", "clock"]

_MOST_NAMED = 30
#: Values that need quotes among the words of a rule.
_UNCLEAR = re.compile(r"^\s|\s$|,| (and|n?or) |^missing$|^not ")


class Known(NamedTuple):
    """What a tree remembers of an attribute."""

    name: Any
    kind: Kind
    has_gaps: bool
    #: A number's usual range; a category's values, commonest first.
    span: tuple[float, float]
    texts: tuple[str, ...]
    form: Form


class Condition(NamedTuple):
    """A number from ``low`` to below ``high``; or a category that is ``listed``, or one of the ``others``."""

    attribute: Known
    missing: bool
    low: float = -math.inf
    high: float = math.inf
    listed: frozenset[str] = frozenset()
    others: bool = False

    @property
    def _ordered(self) -> bool:
        return self.attribute.kind in ORDERED

    def holds(self, attribute: Attribute, rows: Any) -> Mask:
        values = attribute.values[rows]
        if self._ordered:
            kind = "float32" if attribute.kind == "float32" else self.attribute.kind
            low, high = boundary(self.low, kind), boundary(self.high, kind)
            inside = (values >= low) & ((values < high) | (high == math.inf)) & (self.low < self.high)
            return np.asarray(inside | (np.isnan(values) & self.missing))
        listed = np.fromiter(map(self.listed.__contains__, attribute.texts), bool, len(attribute.texts))
        return np.asarray(np.append(listed != self.others, self.missing)[values])

    def meet(self, other: "Condition") -> "Condition":
        """Both at once."""
        if self.others and other.others:
            listed = self.listed | other.listed
        elif self.others or other.others:
            listed = other.listed - self.listed if self.others else self.listed - other.listed
        else:
            listed = self.listed & other.listed
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(
            self.attribute, self.missing and other.missing, low, high, listed, self.others and other.others
        )

    @property
    def _no_value(self) -> bool:
        return self.low >= self.high if self._ordered else not self.listed and not self.others

    @property
    def _any_value(self) -> bool:
        return (
            (self.low, self.high) == (-math.inf, math.inf)
            if self._ordered
            else self.others and not self.listed
        )

    def words(self, alone: bool = True) -> str:
        """For people. It names only the values and the gaps that the tree has seen."""
        name, kind, has_gaps, _, texts, _ = self.attribute
        name, gaps = display.printable(str(name)), self.missing and has_gaps
        inside = (
            [] if self._ordered else sorted(text for text in texts if (text in self.listed) != self.others)
        )
        if self._no_value or not (self._ordered or inside):
            return f"{name} is missing"
        if self._any_value or (texts and len(inside) == len(texts)):
            return f"{name} is not missing"
        if self._ordered:
            words = range_words(name, kind, self.low, self.high)
        elif not self.others or len(inside) <= max(2, len(texts) - len(inside)):
            return f"{name} is {_either(inside, ['missing'] * gaps)}"
        else:
            outside = sorted(set(texts) - set(inside))
            return f"{name} is not {_either(outside, ['missing'] * (has_gaps and not gaps), 'nor')}"
        return words if not gaps else f"{words} or missing" if alone else f"({words} or missing)"


def simplified(path: Iterable[Condition]) -> list[Condition]:
    """One condition for each attribute, in the order in which they were first asked about."""
    merged: dict[Any, Condition] = {}
    for each in path:
        name = each.attribute.name
        merged[name] = merged[name].meet(each) if name in merged else each
    return list(merged.values())


def _either(texts: list[str], last: list[str], word: str = "or") -> str:
    names = [
        display.printable(text) if text and not _UNCLEAR.search(text) else repr(text)
        for text in texts[:_MOST_NAMED]
    ]
    more = [f"{len(texts) - len(names):,} more"] * (len(texts) > len(names))
    *first, final = [*names, *more, *last]
    return f"{', '.join(first)} {word} {final}" if first else final


def value_words(value: float, kind: Kind) -> str:
    if kind in ("date", "instant"):
        return time_text(value).removesuffix(" 00:00:00") + " UTC" * (kind == "instant")
    if kind != "duration":
        return display.exact(value)
    days, rest = divmod(abs(value), 86_400e6)
    parts = [f"{days:.0f} day{'s' * (days != 1)}"] * bool(days or not rest) + [time_text(rest)[11:]] * bool(
        rest
    )
    return "-" * (value < 0) + " ".join(parts)


def range_words(name: Any, kind: Kind, low: float, high: float) -> str:
    if low == -math.inf:
        return f"{name} is not missing" if high == math.inf else f"{name} < {value_words(high, kind)}"
    if high == math.inf:
        return f"{name} >= {value_words(low, kind)}"
    return f"{value_words(low, kind)} <= {name} < {value_words(high, kind)}"
