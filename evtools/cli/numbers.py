"""Numbers in options, which read as they do in a file: 50,000, $5, 0,3 and 10%."""

import math
import re
from typing import Any

import click

from evtools.core.errors import InputError, quoted


def stated_decimal() -> str | None:
    """The mark that ``--decimal`` gives to the command under way."""
    context = click.get_current_context(silent=True)
    return None if context is None else context.params.get("decimal")


class Number(click.ParamType[float]):
    """An option's number, with the units that make sense for it."""

    name = "number"

    def __init__(self, *, percent: bool = False, currency: bool = False, large: bool = False) -> None:
        self._percent, self._currency = percent, currency
        #: Whether values in the thousands are usual, so that 50.000 may well mean 50,000.
        self._large = large

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not isinstance(value, str):
            return float(value)
        try:
            number = self.read(value, stated_decimal())
        except InputError as error:
            self.fail(str(error), param, ctx)
        if number is None:
            self.fail(f"{quoted(value)} is not a number.", param, ctx)
        return number

    def read(self, text: str, decimal: str | None) -> float | None:
        """The number, or None if the text is none. ``decimal`` is the mark that ``--decimal`` states."""
        text = text.strip()
        point_may_group = re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", text) is not None
        if not (point_may_group and (self._large or decimal == ",")):
            try:
                return float(text)
            except ValueError:
                pass

        from evtools.files.notation import Notation, UnreadableError

        try:
            notation = Notation([text])
            as_point, as_comma = (float(notation.values(notation.mark or mark)[0]) for mark in ".,")
        except UnreadableError:
            return None
        if math.isnan(as_point):
            return None
        self._check_unit(text, notation.unit)
        if notation.ambiguous is None or decimal == "." or (decimal is None and "," in text):
            return as_point
        # Beside a file with decimal commas, a price of 1.250 may still have been typed with a point.
        if decimal == "," and (self._large or not point_may_group):
            return as_comma
        raise InputError(f"{quoted(text)} could be {as_point:g} or {as_comma:g}. Write it as one of those.")

    def _check_unit(self, text: str, unit: str) -> None:
        if unit == "%" and not self._percent:
            raise InputError(f"{quoted(text)} is a percentage, but this is no share. Give the number itself.")
        if unit not in ("", "%") and not self._currency:
            raise InputError(f"{quoted(text)} is money, but this is no amount. Give a plain number.")


class Whole(click.IntRange):
    """A whole number, which may have separators between its thousands."""

    name = "integer"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and not value.strip().lstrip("+-").isdigit():
            number = COUNT.convert(value, param, ctx)
            value = int(number) if number.is_integer() else value
        return super().convert(value, param, ctx)


PLAIN = Number()
SHARE = Number(percent=True)
PRICE = Number(currency=True)
TOTAL = Number(currency=True, large=True)
COUNT = Number(large=True)
#: A threshold is on the scores' own scale, whatever that is.
ANY_SCALE = Number(percent=True, currency=True)
WHOLE = Whole()
