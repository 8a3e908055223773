"""What every file format offers the reader: the rows below a header."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

from evtools.core.arrays import Integers
from evtools.core.errors import InputError

#: As many as a spreadsheet has.
MOST_COLUMNS = 16_384

#: The rows that are looked at before the rest. The header must be among them.
HEAD_ROWS = 1000

#: What is stripped from a cell. A row of nothing else is empty.
BLANKS = " \t\r\n\xa0\u202f\u3000\x1a"

#: How to read a column. "any" is numbers if all its cells are, and otherwise text. "id" is text in which
#: every digit counts.
Kind = Literal["number", "label", "text", "id", "any"]

#: The kinds that are never converted.
AS_WRITTEN = ("text", "id")


#: What to do with the rows that a sheet does not show.
HiddenRows = Literal["skip", "read"]


class SeveralSheetsError(InputError):
    """A workbook in which more than one sheet may be meant."""


class Row(NamedTuple):
    #: The line on which it starts, or its row in a sheet, counting from 1.
    line: int
    cells: list[str]

    @property
    def blank(self) -> bool:
        return not "".join(self.cells).strip(BLANKS)

    @property
    def breaks(self) -> int:
        """The line breaks inside its cells."""
        return "".join(self.cells).count("\n")


class Cells(NamedTuple):
    """A column as far as its format could read it, and the cells that are left as stripped text."""

    #: Numbers, or for labels their places in ``known``. None if every cell is left.
    values: NDArray[Any] | None
    #: The rows of ``texts``, unless that is all of them.
    rows: Integers | None
    texts: NDArray[Any]
    #: The labels in ``values``; for numbers, cells that show how they were written.
    known: Sequence[str] = ()
    #: The column's length, where ``texts`` has each text only once and ``rows`` the first that holds it.
    size: int | None = None
    #: The first row of a text column that is stored as a float, and too long for one to keep every digit.
    rounded: int | None = None

    def __len__(self) -> int:
        return len(self.texts if self.values is None else self.values) if self.size is None else self.size

    def row(self, place: int) -> int:
        return place if self.rows is None else int(self.rows[place])


class Grid(Protocol):
    """Rows are counted from 0, without the empty ones."""

    #: The file, and its sheet, as a message names them.
    title: str
    #: What the file's own numbering counts: "line" or "row".
    unit: str
    #: The decimal mark that the format leads one to expect, if any.
    usual_mark: str | None
    names: list[str]
    head: list[Row]

    def fetch(self, wanted: Sequence[tuple[int, Kind]]) -> list[Cells]:
        """Columns, by their places."""

    def rows(self, rows: Sequence[int]) -> list[Row]:
        """Some rows, in order, as they are written. It may have to go through the file again."""

    def last(self, count: int) -> list[str]:
        """The cells of the last of so many rows."""


def check_width(title: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{title} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
