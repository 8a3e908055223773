"""From bytes to lines, and from lines to rows, in Python: for a file's head, for repairs and for messages."""

import codecs
import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from evtools.core.errors import InputError, quoted, say
from evtools.files.encoding import Guess, guess_encoding
from evtools.files.grid import Row
from evtools.files.guard import may_hold_guards

#: The limit on a line, and on a row that quotes carry over several.
LONGEST_LINE = 2_000_000

#: Signs that cost time to allow for, and that most files lack.
RARE = frozenset('"_+')

_BLOCK = 1 << 18
#: Python has codecs for these, but no table is saved in them, and the first takes quadratic time.
_NO_ENCODINGS = ("punycode", "unicode-escape", "raw-unicode-escape")


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(_BLOCK), b"")


def _survey(title: str, path: Path) -> tuple[bytes, frozenset[str]]:
    """The first part that is not plain ASCII, wherever that lies, and which `RARE` signs occur.

    A line beyond the limit is refused here, since DuckDB would drop it in silence if it were the last.
    """
    sample, signs, unended = b"", set[str](), 0
    for place, block in enumerate(blocks(path)):
        if len(sample) == _BLOCK:
            sample += block[:8]  # the rest of a character that the block's end cut
        elif not sample and (not block.isascii() or (place == 0 and b"\0" in block[:2])):
            sample = block
        end = b"\n" if b"\n" in block else b"\r"
        first = block.find(end)
        if unended + (len(block) if first < 0 else first) > LONGEST_LINE:
            line = 1 + sum(map(line_ends, islice(blocks(path), place)))
            raise InputError(f"{title}, line {line}, is longer than the limit of {LONGEST_LINE:,} bytes.")
        unended = unended + len(block) if first < 0 else len(block) - block.rfind(end) - 1
        # Names often have an underscore, and no number stands in the first line.
        start = 0 if place else min(first + 1, block.find(b"\r") % len(block))
        signs |= {sign for sign in RARE - signs if block.find(ord(sign), start) >= 0}
        if "'" not in signs and may_hold_guards(block):
            signs.add("'")
    return sample, frozenset(signs)


def line_ends(block: bytes) -> int:
    return block.count(b"\n") or block.count(b"\r")


class TextFile(NamedTuple):
    title: str
    path: Path
    encoding: str
    #: Those of `RARE` that may occur below the first line, and an apostrophe if a cell may be guarded.
    signs: frozenset[str]
    #: How the encoding was arrived at, unless the user named it.
    guess: Guess | None = None

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text, with every kind of line end as a newline."""
        try:
            with self.path.open(encoding=self.encoding) as file:
                yield file
        except UnicodeError:
            if self.guess and self.encoding.startswith("utf-8"):
                raise self._partly_utf8() from None
            where = self._undecodable(self.encoding)
            raise InputError(
                f"{self.title}{where} is not {self.encoding.removesuffix('-sig')} text. "
                f"Name its encoding, such as {say().setting('encoding', 'cp1250')}, or save it as UTF-8."
            ) from None

    def refuse_garbled(self, cells: Iterable[str]) -> None:
        """Only the cells that are read matter, so a doubt about the others costs no answer."""
        doubt = self.guess and self.guess.doubt(cells)
        if not doubt:
            return
        cell, rival = doubt
        other = cell.encode(self.encoding, "replace").decode(rival, "replace")
        if rival == "utf-8":
            raise self._partly_utf8(f", so {quoted(other)} would be read as {quoted(cell)}")
        raise InputError(
            f"{self.title} fits two encodings: a cell is {quoted(cell)} with "
            f"{say().setting('encoding', self.encoding)} and {quoted(other)} with "
            f"{say().setting('encoding', rival)}. Say which."
        )

    def _partly_utf8(self, effect: str = "") -> InputError:
        return InputError(
            f"{self.title}{self._undecodable('utf-8')} is not UTF-8, but other lines are{effect}. "
            f"Mend that line, or export the whole table as UTF-8."
        )

    def _undecodable(self, encoding: str) -> str:
        decoder, line = codecs.getincrementaldecoder(encoding)(), 1
        for block in blocks(self.path):
            try:
                line += decoder.decode(block).count("\n")
            except UnicodeDecodeError as error:
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
                break
            except UnicodeError:
                return ""
        return f", line {line},"

    def rows(
        self, lines: Iterable[str], delimiter: str, start: int = 1, strict: bool = False
    ) -> Iterator[Row]:
        """The rows, empty ones too, in some of this file's lines, numbered from ``start``."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        line = start
        try:
            for cells in reader:
                yield Row(line, cells)
                line = start + reader.line_num
        except csv.Error:
            raise self.open_quote(line, delimiter) from None

    def open_quote(self, line: int, delimiter: str) -> InputError:
        with self.open() as file:
            text = next(text for number, text in enumerate(file, 1) if number == line)
        cells = [cell.strip() for cell in text.split(delimiter)]
        opened = [place for place, cell in enumerate(cells) if cell[:1] == '"' and not cell[1:].endswith('"')]
        where = (
            f", column {opened[-1] + 1}: {quoted(cells[opened[-1]])}"
            if opened
            else f": {quoted(text.strip())}"
        )
        return InputError(
            f"{self.title}, line {line}{where} has an open quote. Close it at the end of the cell, and "
            f"double any quotes inside."
        )


def text_file(title: str, path: Path, encoding: str | None) -> TextFile:
    sample, signs = _survey(title, path)
    if encoding is None:
        guess = guess_encoding(sample, is_cut=len(sample) > _BLOCK) if sample else Guess("utf-8")
        if guess is None:
            raise InputError(
                f"{title} is not text, an Excel workbook or a Parquet file. If it is text after all, "
                f"name its encoding with {say().argument('encoding')}."
            )
        return TextFile(title, path, guess.encoding, signs, guess)
    with suppress(LookupError, TypeError, ValueError):
        b"1".decode(encoding, "replace")
        if (name := codecs.lookup(encoding).name) not in _NO_ENCODINGS:
            return TextFile(title, path, name, signs)
    raise InputError(f"{say().setting('encoding', encoding)}: there is no such encoding. One is cp1250.")
