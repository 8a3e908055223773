"""From a path or a stream, packed or not, to a plain file that can be read more than once."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, Literal, TypeAlias

from evtools.core.errors import InputError, quoted
from evtools.core.progress import working
from evtools.files.joining import join_text
from evtools.files.packed import first_bytes, packing, unpacked
from evtools.files.parts import parts_of, placed
from evtools.files.paths import input_path

#: A file, a folder or a pattern, "-" for standard input, or a file opened in binary mode.
Readable: TypeAlias = str | os.PathLike[str] | IO[bytes]

Format: TypeAlias = Literal["text", "workbook", "parquet"]


class Source:
    """The input as a local file. Whatever is made along the way ends with ``stack``."""

    def __init__(self, given: Readable, stack: ExitStack) -> None:
        self.stack = stack
        self.title: str
        #: The files of a table that has several, and the rows or lines that each adds, once that is known.
        self.parts: list[Path] = []
        self.sizes: Callable[[], list[int]] = list
        if not isinstance(given, (str, os.PathLike)):
            self.title = name if isinstance(name := getattr(given, "name", None), str) else "The stream"
            self.path = self._spool(given)
        elif os.fspath(given) == "-":
            self.title = "standard input"
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Pipe a file in, or name one.")
            self.path = self._spool(sys.stdin.buffer)
        elif (parts := parts_of(given)) is None:
            self.title, self.path = os.fspath(given), input_path(given)
            if self.path.is_fifo():
                self.path = self._spool(stack.enter_context(self.path.open("rb")))
            elif self.path.exists() and not self.path.is_file():
                raise InputError(f"{self.title} is a device. Name a file.")
        elif len(parts) == 1:
            self.title, self.path = os.fspath(parts[0]), parts[0]
        else:
            self.title, self.parts, self.path = os.fspath(given), parts, parts[0]
            self._gather()
        if packing(self.path, self.title):
            packed, self.path = self.path, self.scratch()
            with working(f"Unpacking {self.title}"), self.path.open("wb") as copy:
                copy.writelines(unpacked(packed, self.title))

    def _gather(self) -> None:
        """DuckDB reads Parquet files side by side. Text is joined, to be checked as one file is."""
        if self.format == "parquet":
            if others := [part for part in self.parts if _format(part) != "parquet"]:
                raise InputError(f"{others[0]} is not a Parquet file, as {self.parts[0]} is.")
            return
        self.path = self.scratch()
        with working(f"Joining {self.title}"), self.path.open("wb") as joined:
            self.sizes = join_text(self.parts, lambda part: unpacked(part, str(part)), joined).copy

    def placed(self, error: InputError) -> InputError:
        return placed(error, self.title, self.parts, self.sizes) if self.parts else error

    @cached_property
    def _folder(self) -> Path:
        return Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="evtools-")))

    def scratch(self) -> Path:
        """A new name in a folder that only this user can read."""
        return self._folder / os.urandom(6).hex()

    @property
    def format(self) -> Format:
        return _format(self.path)

    def _spool(self, stream: IO[bytes]) -> Path:
        if not hasattr(stream, "read") or not isinstance(stream.read(0), bytes):
            raise InputError(f"Give a path, or a file opened in binary mode, not {quoted(stream)}.")
        path = self.scratch()
        with working(f"Waiting for {self.title}"), path.open("wb") as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)
        return path


def _format(path: Path) -> Format:
    """By the first bytes, since streams have no name and exports are often misnamed."""
    start = first_bytes(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    return "parquet" if start.startswith(b"PAR1") and not start[4:5].isalnum() else "text"
