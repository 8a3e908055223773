"""From the cells that a format left as text to a whole column of numbers, labels or text."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtools.core.arrays import Coded, Floats, Mask
from evtools.core.cells import as_text
from evtools.core.errors import quoted, say
from evtools.core.names import loosely
from evtools.files.grid import Cells
from evtools.files.notation import HUNDREDTHS, Notation, UnreadableError, is_error, means_missing

#: Far more than two labels in all their spellings: a column with more is not an outcome.
MOST_SPELLINGS = 100

_MARK_NAMES = {".": "point", ",": "comma"}


class Numbers:
    """A column of numbers whose decimal mark may still be open. Its errors point at rows."""

    def __init__(self, cells: Cells, finite: bool = True) -> None:
        self._cells = cells
        with self._by_row():
            # A column of text is usually plain to see from its start.
            Notation([*cells.known, *cells.texts[:100]], finite)
            self.notation = Notation([*cells.known, *cells.texts.tolist()], finite)

    @contextmanager
    def _by_row(self) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            raise UnreadableError(
                self._cells.row(error.place - len(self._cells.known)), error.reason
            ) from None

    @property
    def are_quantities(self) -> bool:
        """Whether nothing is lost by reading them as numbers, and there is at least one."""
        shapes = self.notation.shapes
        some = len(self._cells.texts) < len(self._cells) or not all(
            math.isnan(shape.sign) for shape in shapes
        )
        return some and not any(shape.identifier for shape in shapes)

    def values(self, stated: str | None, proven: set[str], usual: str | None) -> Floats:
        """The numbers, given the marks that the user states, other columns prove and the format suggests."""
        cells = self._cells
        with self._by_row():
            read = self.notation.values(self._mark(stated, proven, usual))[len(cells.known) :]
        if cells.values is None:
            return read
        values: Floats = cells.values if cells.values.flags.writeable else cells.values.copy()
        values[cells.rows] = read
        return values

    def _mark(self, stated: str | None, proven: set[str], usual: str | None) -> str:
        own, place = self.notation.mark, self.notation.ambiguous
        if place is None:
            return own or "."
        if own and stated not in (None, own):
            raise UnreadableError(
                place,
                f"cannot be read with {say().setting('decimal', stated)}, because "
                f"{quoted(self.notation.proof)} in the same column has a decimal {_MARK_NAMES[own]}",
            )
        if mark := own or stated:
            return mark
        if len(proven) == 1 and usual in (None, *proven):
            (mark,) = proven
        # Between commas, 1.200 is as plain as a number gets; but either convention may write "1,200".
        elif not proven and usual == "." and not any("," in text for text in self.notation.texts):
            mark = "."
        if mark and not self._may_group_thousands(mark):
            return mark
        point, comma = (Notation([self.notation.texts[place]]).values(mark)[0] for mark in ".,")
        raise UnreadableError(
            place,
            f"is ambiguous: it is {point:g} with {say().setting('decimal', '.')} and {comma:g} with "
            f"{say().setting('decimal', ',')}. Say which",
        )

    def _may_group_thousands(self, mark: str) -> bool:
        """Whether the column itself speaks against taking a mark, always before three digits, as decimal.

        Money seldom has three decimals, and whoever pads 1.2 to 1.200 does not write 950 beside it.
        """
        notation = self.notation
        marked = [text[slice(*shape.span)] for text, shape in notation.cells() if shape.ambiguous]
        marked = [digits for digits in marked if mark in digits]
        if notation.unit and notation.unit not in HUNDREDTHS:
            return bool(marked)
        return any(digits.endswith("0") for digits in marked) and any(
            not shape.ambiguous and text[slice(*shape.span)].strip("0") for text, shape in notation.cells()
        )


def as_labels(cells: Cells) -> Coded:
    codes = {text: code for code, text in enumerate(dict.fromkeys(cells.texts), len(cells.known))}
    if len(codes) > MOST_SPELLINGS:
        place = int((cells.texts == list(codes)[MOST_SPELLINGS]).argmax())
        raise UnreadableError(
            cells.row(place),
            f"is one of over {MOST_SPELLINGS} different values, but an outcome has two labels",
        )
    left = np.fromiter(map(codes.__getitem__, cells.texts), np.uint8, len(cells.texts))
    places = left if cells.values is None else cells.values.astype(np.uint8)
    if cells.values is not None:
        places[cells.rows] = left

    texts = ["" if is_error(text) else text for text in (*cells.known, *codes)]
    if any(text and means_missing(text) for text in texts):
        # "NA" may be one of the two classes; beside two others, it is a gap.
        present = {texts[code] for code in np.flatnonzero(np.bincount(places))}
        if len({loosely(text) for text in present if not means_missing(text)}) > 1:
            texts = ["" if means_missing(text) else text for text in texts]
    return Coded(places, texts)


def gaps_of(column: Coded | NDArray[Any]) -> Mask:
    """Where a converted column is empty, or has a spreadsheet's error."""
    if isinstance(column, Coded):
        empty = [code for code, text in enumerate(column.texts) if not text]
        return np.isin(column.codes, empty) if empty else np.zeros(len(column), dtype=bool)
    if column.dtype != object:
        return np.asarray(np.isnan(column))
    # Both kinds of cell sort before "$", and few others do.
    gaps: Mask = column < "$"
    gaps[gaps] = [not text or is_error(text) for text in column[gaps]]
    return gaps


def numbers_if_plain(column: NDArray[Any]) -> NDArray[Any]:
    """A column of text as numbers, if that needs no guess and they would be written just so again."""
    if column.dtype != object:
        return column
    try:
        numbers = Numbers(Cells(None, None, column))
        values = numbers.values(None, set(), None)
    except UnreadableError:
        return column
    return (
        values
        if numbers.are_quantities and list(map(as_text, values.tolist())) == column.tolist()
        else column
    )
