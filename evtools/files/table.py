"""Read columns of a comma-separated UTF-8 file, refusing whatever could be misread."""

import csv
import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from evtools.arrays import EXACT_INTEGERS, Coded
from evtools.errors import InputError, quoted

#: Far more than two labels in all their spellings: a column with more is not an outcome.
MOST_SPELLINGS = 100

# Everything arrives as text in a stated dialect, because DuckDB's own guesses drop rows and round numbers.
# No cell counts as null, because DuckDB overlooks a surplus cell that does, and with it a shifted row.
_SOURCE = """read_csv($path, columns=$columns, auto_detect=false, header=true, strict_mode=true, delim=',',
    quote='"', escape='"', nullstr=chr(1), compression='none', hive_partitioning=false)"""

_WHOLE = r"\s*[-+]?\d+\s*"

# An empty cell becomes NaN. One that is no number, or a whole number that a float would round, becomes inf.
_NUMBER = f"""CASE
    WHEN abs(TRY_CAST({{cell}} AS DOUBLE)) < {EXACT_INTEGERS} THEN TRY_CAST({{cell}} AS DOUBLE)
    WHEN trim({{cell}}) = '' THEN 'nan'::DOUBLE
    WHEN regexp_full_match({{cell}}, '{_WHOLE}') THEN 'inf'::DOUBLE
    ELSE coalesce(TRY_CAST({{cell}} AS DOUBLE), 'inf'::DOUBLE) END AS {{cell}}"""


@dataclass(frozen=True)
class CsvFile:
    """A file whose first line names its columns."""

    path: Path

    @cached_property
    def header(self) -> list[str]:
        for line, names in islice(self._records(), 1):
            if line > 1:
                raise InputError(f"{self.path}: line 1 is empty, but must name the columns.")
            if len(names) == 1:
                raise InputError(
                    f"{self.path}: line 1 must name the columns, with commas between them, "
                    f"but is {quoted(names[0])}."
                )
            return names
        raise InputError(f"{self.path} is empty.")

    def read(self, label: str, numbers: Sequence[str]) -> dict[str, Any]:
        """A column of labels and some of numbers, by name. An empty cell stays in place, as missing."""
        import duckdb

        cells = {name: f"c{self.header.index(name)}" for name in (label, *numbers)}
        select = [_NUMBER.format(cell=cell) if name in numbers else cell for name, cell in cells.items()]
        source = {
            "path": glob.escape(str(self.path.absolute())),
            "columns": {f"c{index}": "VARCHAR" for index in range(len(self.header))},
        }
        with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as engine:
            engine.execute("SET enable_progress_bar=false")
            try:
                engine.execute(f"CREATE TABLE cells AS SELECT {', '.join(select)} FROM {_SOURCE}", source)
            except duckdb.Error as error:
                self._refuse_malformed()
                raise InputError(
                    f"{self.path} cannot be read as CSV; check its quotes and that all lines end alike. "
                    f"({str(error).splitlines()[0]})"
                ) from None
            columns: dict[str, Any] = {}
            for name, cell in cells.items():
                if name in numbers:
                    columns[name] = engine.execute(f"SELECT {cell} FROM cells").fetchnumpy()[cell]
                    self._refuse_non_numbers(name, np.isinf(columns[name]))
                else:
                    columns[name] = self._coded(engine, name, cell)
        if not len(columns[label]):
            raise InputError(f"{self.path} has a header but no rows.")
        return columns

    def _coded(self, engine: Any, name: str, cell: str) -> Coded:
        text = f"coalesce({cell}, chr(1))"
        found = engine.execute(f"SELECT DISTINCT {text} FROM cells LIMIT {MOST_SPELLINGS + 1}").fetchall()
        if len(found) > MOST_SPELLINGS:
            raise InputError(
                f"{self.path}: column {quoted(name)} has over {MOST_SPELLINGS} different values, "
                f"but an outcome must have two labels."
            )
        labels = [label for (label,) in found]
        cases = " ".join(f"WHEN ? THEN {code}" for code in range(len(labels)))
        query = f"SELECT (CASE {text} {cases} END)::TINYINT AS codes FROM cells"
        return Coded(engine.execute(query, labels).fetchnumpy()["codes"] if labels else np.empty(0), labels)

    def lines(self, rows: Sequence[int]) -> list[int]:
        """The lines on which some rows start. Only messages need this, so it reads the file again."""
        body = enumerate(islice(self._records(), 1, max(rows) + 2))
        return [line for row, (line, _) in body if row in rows]

    def _refuse_non_numbers(self, name: str, bad: Any) -> None:
        if bad.any():
            line, cells = next(islice(self._records(), int(bad.argmax()) + 1, None))
            text = cells[self.header.index(name)]
            fault = "is not a finite number. Write numbers plainly, as in 1234.5"
            if re.fullmatch(_WHOLE, text):
                fault = "is beyond 2**53, where a float cannot tell whole numbers apart. Rescale the column"
            raise InputError(f"{self.path}, line {line}, column {quoted(name)}: {quoted(text)} {fault}.")

    def _refuse_malformed(self) -> None:
        for line, cells in self._records():
            if len(cells) != len(self.header):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cell{'s' * (len(cells) > 1)} where the "
                    f"header has {len(self.header)}. Mend the row; a comma inside a cell needs quotes."
                )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not an empty line, with the line on which it starts."""
        line = 1
        try:
            if self.path.exists() and not self.path.is_file():
                raise InputError(f"{self.path} is a folder or a pipe. Name a CSV file.")
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                reader = csv.reader(file, strict=True)
                for cells in reader:
                    if cells:
                        yield line, cells
                    line = reader.line_num + 1
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"{self.path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line}: check its quotes and commas ({error}).") from None
