"""The one reader: named columns of any supported file, refusing whatever could be misread."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtools.core.arrays import Coded, Floats, Mask, Texts
from evtools.core.errors import InputError, LabelsError, listing, quoted, say
from evtools.core.names import find_name
from evtools.files.amounts import LoadedAmounts
from evtools.files.convert import Numbers, as_labels, gaps_of
from evtools.files.grid import AS_WRITTEN, Cells, Grid, HiddenRows, Kind
from evtools.files.notation import MARKS, Notation, UnreadableError
from evtools.files.paths import reading
from evtools.files.source import Readable, Source
from evtools.files.totals import refuse_totals

_ROUNDED = (
    "is stored as a number too long for a float, so its last digits may be lost. Export the column again, "
    "as text"
)


@contextmanager
def open_table(
    given: Readable,
    wanted: Sequence[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    hidden_rows: HiddenRows | None = None,
    allow_totals: bool = False,
) -> Iterator["Table"]:
    """Open a file at the first line that holds the ``wanted`` column names."""
    if decimal is not None and decimal not in tuple(MARKS):
        raise InputError(f"{say().argument('decimal')} must be '.' or ',', not {quoted(decimal)}.")
    if sheet is not None and not isinstance(sheet, str):
        raise InputError(f"{say().argument('sheet')} must be a sheet's name, not {quoted(sheet)}.")
    if hidden_rows not in (None, "skip", "read"):
        raise InputError(
            f"{say().argument('hidden_rows')} must be 'skip' or 'read', not {quoted(hidden_rows)}."
        )
    with ExitStack() as stack:
        with reading(given):
            source = Source(given, stack)
        try:
            with reading(given):
                grid = _open_grid(source, wanted, sheet, encoding, hidden_rows)
            yield Table(grid, decimal, allow_totals)
        except InputError as error:
            raise source.placed(error) from None


def _open_grid(
    source: Source,
    wanted: Sequence[str],
    sheet: str | None,
    encoding: str | None,
    hidden_rows: HiddenRows | None,
) -> Grid:
    form = source.format
    for name, value, needs in (("sheet", sheet, "workbook"), ("encoding", encoding, "text")):
        if value is not None and form != needs:
            raise InputError(
                f"{say().argument(name)} is for a {needs} file, but {source.title} is a {form} file."
            )
    if form == "workbook":
        from evtools.files.workbook import SheetGrid

        return SheetGrid(source, wanted, sheet, hidden_rows)
    if form == "parquet":
        from evtools.files.parquet import ParquetGrid

        return ParquetGrid(source)
    from evtools.files.text import TextGrid

    return TextGrid(source, wanted, encoding)


class NamedColumns(dict[str, Any]):
    """A file's columns by name, each converted for its use."""

    #: The text of those that are converted, and are also to be copied to an output.
    as_written: dict[str, Texts]


class Table:
    def __init__(self, grid: Grid, decimal: str | None, allow_totals: bool = False) -> None:
        self.grid, self.decimal, self.allow_totals = grid, decimal, allow_totals
        self.title, self.names = grid.title, grid.names

    def find(self, argument: str, name: str) -> int:
        """The place of the column that an argument names."""
        return find_name(f"{self.title}, {say().setting(argument, name)}", name, self.names)

    def where(self, rows: Sequence[int], total: int) -> str:
        """Rows as the file numbers them."""
        lines = listing([row.line for row in self.grid.rows(rows)], len(rows), total)
        return f"{self.grid.unit}{'s' * (total > 1)} {lines} of {self.title}"

    def read(
        self, kinds: Mapping[int, Kind], in_use: Collection[int], drop_missing: bool
    ) -> tuple[dict[int, Any], Mask | None]:
        """Columns by their places, and the rows with a gap in one that is in use.

        Numbers come as floats, labels `Coded`, and text as objects. Rows with a gap are refused unless the
        caller will drop them; they stay in place, so that later messages can still name lines.
        """
        with reading(self.title):
            columns = self._convert(kinds)
            gaps = {place: gap for place in in_use if (gap := gaps_of(columns[place])).any()}
            incomplete = reduce(np.logical_or, gaps.values()) if gaps else None
            if not self.allow_totals:
                self._refuse_totals(columns, kinds, incomplete if drop_missing else None)
            if incomplete is not None and not drop_missing:
                raise self._gap(gaps, incomplete)
        return columns, incomplete

    def read_named(
        self,
        columns: Sequence[tuple[str, str, Kind]],
        drop_missing: bool,
        beside: Sequence[tuple[str, str, Kind]] = (),
    ) -> NamedColumns:
        """`read` by name, each with its argument and kind: those in use, and others that may have gaps."""
        places = {name: self.find(argument, name) for argument, name, *_ in (*columns, *beside)}
        kinds = {places[name]: kind for _, name, kind in beside}
        in_use = {places[name]: kind for _, name, kind in columns}
        read, _ = self.read(kinds | in_use, in_use, drop_missing)
        read |= {place: Texts(read[place]) for place, kind in (kinds | in_use).items() if kind in AS_WRITTEN}
        named = NamedColumns({name: read[place] for name, place in places.items()})
        kept = [
            name for argument, name, _ in beside if argument == "keep" and not isinstance(named[name], Texts)
        ]
        texts = self.as_written([places[name] for name in kept])
        named.as_written = {name: Texts(texts[places[name]]) for name in kept}
        return named

    def as_written(self, places: Sequence[int], kind: Kind = "text") -> dict[int, NDArray[Any]]:
        """The text of columns that have been read already."""
        with reading(self.title):
            fetched = self._fetch(dict.fromkeys(places, kind))
        return {place: cells.texts for place, cells in fetched.items()}

    def _refuse_totals(
        self, columns: Mapping[int, Any], kinds: Mapping[int, Kind], dropped: Mask | None
    ) -> None:
        def load(place: int) -> Floats | None:
            with suppress(InputError):
                column: Floats = self._convert({place: "number"})[place]
                return column
            return None

        numbers = {
            place: column
            for place, column in columns.items()
            if not isinstance(column, Coded) and column.dtype != object
        }
        count = len(next(iter(columns.values())))
        identifier = next((place for place, kind in kinds.items() if kind == "id"), None)
        refuse_totals(self.grid, LoadedAmounts(count, numbers, load, dropped), identifier)

    def _fetch(self, kinds: Mapping[int, Kind]) -> dict[int, Cells]:
        return dict(zip(kinds, self.grid.fetch(list(kinds.items())), strict=True)) if kinds else {}

    def _convert(self, kinds: Mapping[int, Kind]) -> dict[int, Any]:
        fetched = self._fetch(kinds)
        if not len(next(iter(fetched.values()))):
            raise InputError(f"{self.title} has a header but no rows.")
        for place, cells in fetched.items():
            if cells.rounded is not None:
                raise self._unreadable(place, UnreadableError(cells.rounded, _ROUNDED))
        if self.decimal:
            # These were read by their first rows' mark, so cells that the stated one would change are unseen.
            marks = {
                place: Notation(each.known).mark for place, each in fetched.items() if kinds[place] != "label"
            }
            against = [place for place, mark in marks.items() if mark not in (None, self.decimal)]
            fetched |= self._fetch(dict.fromkeys(against, "text"))

        numbers: dict[int, Numbers] = {}
        for place, cells in fetched.items():
            if kinds[place] in ("number", "any"):
                try:
                    found = Numbers(cells, finite=kinds[place] == "number")
                    if kinds[place] == "number" or found.are_quantities:
                        numbers[place] = found
                except UnreadableError as error:
                    if kinds[place] == "number":
                        raise self._unreadable(place, error) from None

        columns: dict[int, Any] = {}
        proven = {found.notation.mark for found in numbers.values() if found.notation.mark}
        for place, found in numbers.items():
            try:
                columns[place] = found.values(self.decimal, proven, self.grid.usual_mark)
            except UnreadableError as error:
                raise self._unreadable(place, error) from None

        texts = [place for place, kind in kinds.items() if place not in numbers and kind != "label"]
        # These started out as numbers, and turned out not to be.
        fetched |= self._fetch({place: "text" for place in texts if fetched[place].values is not None})
        columns |= {place: fetched[place].texts for place in texts}
        columns |= {place: self._labels(place, fetched[place]) for place in kinds if kinds[place] == "label"}
        return {place: columns[place] for place in kinds}

    def _labels(self, place: int, cells: Cells) -> Coded:
        try:
            return as_labels(cells)
        except UnreadableError as error:
            raise LabelsError(str(self._unreadable(place, error))) from None

    def _cell(self, row: int, place: int) -> tuple[str, str]:
        """Where a cell is, and what it holds."""
        grid = self.grid
        line, cells = grid.rows([row])[0]
        return f"{grid.title}, {grid.unit} {line}, column {quoted(self.names[place])}", cells[place].strip()

    def _unreadable(self, place: int, error: UnreadableError) -> InputError:
        where, text = self._cell(error.place, place)
        return InputError(f"{where}: {quoted(text)} {error.reason}.")

    def _gap(self, gaps: Mapping[int, Mask], incomplete: Mask) -> InputError:
        row, total = int(incomplete.argmax()), int(np.count_nonzero(incomplete))
        where, text = self._cell(row, next(place for place, gap in gaps.items() if gap[row]))
        more = f", and {total - 1:,} more of the {len(incomplete):,} rows lack one" * (total > 1)
        return InputError(
            f"{where}: {f'it has {quoted(text)}' if text else 'the cell is empty'}, so a value is "
            f"missing{more}. Fill it in, or leave incomplete rows out with "
            f"{say().setting('drop_missing', True)}."
        )
