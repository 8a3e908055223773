"""From a path, a folder, a pattern or a stream, packed or not, to a file that can be read more than once."""

import bz2
import codecs
import glob
import gzip
import lzma
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product, takewhile
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

from evtools.core.errors import InputError, Location, listing, quoted
from evtools.core.progress import working

#: A file, a folder or a pattern, "-" for standard input, or a file opened in binary mode.
Readable: TypeAlias = str | os.PathLike[str] | IO[bytes]

Format: TypeAlias = Literal["text", "workbook", "parquet"]


#: Beside such a log, a folder also keeps the files of rows that were deleted or never committed.
_LOGS = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json": "an Iceberg",
    "_spark_metadata": "a Spark streaming",
}
#: Hidden files, and what Spark and Hive keep beside the rows.
_NO_PART = re.compile(r"\.|_(SUCCESS|(common_)?metadata|temporary|tmp[._]|committed_|started_)")


_PACKED_ENDING = re.compile(r"\.(gz|bz2|xz|zip)$", re.IGNORECASE)

_PACKED_STARTS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
#: A workbook is a zip file too, which holds one of these.
_IN_WORKBOOKS = frozenset({"[Content_Types].xml", "mimetype", "content.xml"})

#: Real tables shrink to about a fifth. Beyond ``_ANY_RATIO_UP_TO`` bytes, this much more is no table.
_MOST_RATIO = 200
_ANY_RATIO_UP_TO = 250_000_000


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
        if _packing(self.path, self.title):
            packed, self.path = self.path, self.scratch()
            with working(f"Unpacking {self.title}"), self.path.open("wb") as copy:
                copy.writelines(_unpacked(packed, self.title))

    def _gather(self) -> None:
        """DuckDB reads Parquet files side by side. Text is joined, to be checked as one file is."""
        if self.format == "parquet":
            if others := [part for part in self.parts if _format(part) != "parquet"]:
                raise InputError(f"{others[0]} is not a Parquet file, as {self.parts[0]} is.")
            return
        self.path = self.scratch()
        with working(f"Joining {self.title}"), self.path.open("wb") as joined:
            self.sizes = _join_text(self.parts, joined).copy

    def in_part(self, location: Location) -> Location | None:
        """Where a line or row of a table in several files lies in its own file. None for any other table."""
        if not self.parts or location.file != self.title:
            return None
        # Each text file repeats the header, which the joined one has only once.
        header_lines = 1 if location.unit == "line" else 0
        number = location.number - header_lines
        for part, size in zip(self.parts, self.sizes(), strict=False):
            if number <= size:
                return Location(str(part), location.unit, number + header_lines, location.column)
            number -= size
        return None

    @cached_property
    def _folder(self) -> Path:
        import tempfile  # `evtools --help` imports this module, and should not wait for it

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
    start = _first_bytes(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    return "parquet" if start.startswith(b"PAR1") and not start[4:5].isalnum() else "text"


def located(path: str | os.PathLike[str]) -> Path:
    """A path with its ~ and links followed. Unlike pathlib's ways, this leaves alone what cannot be."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def input_path(path: str | os.PathLike[str]) -> Path:
    """The path as it is if that exists, since the link to a pipe leads nowhere; otherwise `located`."""
    return Path(path) if Path(path).exists() else located(path)


@contextmanager
def reading(title: object) -> Iterator[None]:
    """Turn the system's errors inside the block into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {title}: {error.strerror or error}.") from None


@dataclass(frozen=True)
class SeveralFiles:
    """Files that were named one by one."""

    paths: Sequence[Path]

    def __fspath__(self) -> str:
        return listing(self.paths, most=1)

    __str__ = __fspath__


def parts_of(given: str | os.PathLike[str]) -> list[Path] | None:
    """The files that hold the table, in order of their names; None if a single file is meant."""
    if isinstance(given, SeveralFiles):
        # A shell's pattern may have matched markers too.
        named = [
            input_path(path) for path in given.paths if path.name == ".." or not _NO_PART.match(path.name)
        ]
    elif (path := input_path(given)).is_dir():
        named = [path]
    elif not path.exists() and glob.has_magic(os.fspath(given)):
        named = _matches(os.path.expanduser(given))  # noqa: PTH111
    else:
        return None
    parts = [part for path in named for part in _walk(path)]
    if not parts:
        raise InputError(f"{given} has no file with anything in it.")
    _refuse_logs(parts)
    _refuse_strays(parts)
    return parts


def _matches(pattern: str) -> list[Path]:
    found = sorted(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    typed = len(list(takewhile(lambda name: not glob.has_magic(name), Path(pattern).parts)))
    # With **, a pattern finds both a folder and what is in it.
    folders = {path for path in found if path.is_dir()}
    return [
        path
        for path in found
        if folders.isdisjoint(path.parents) and not any(map(_NO_PART.match, path.parts[typed:]))
    ]


def _walk(path: Path) -> Iterator[Path]:
    with reading(path):
        if path.is_dir():
            for inner in sorted(each for each in path.iterdir() if not _NO_PART.match(each.name)):
                if inner.name[0] == "_" and "=" not in inner.name:
                    _refuse_logs([inner])
                    raise InputError(
                        f"{inner} starts with _, which to Spark and pandas means that it is no part of the "
                        f"table. Rename it, or name the files to read."
                    )
                yield from _walk(inner)
        elif path.stat().st_size:
            yield path
        elif not path.is_file():
            raise InputError(f"{path} is a pipe or a device, which can be read only on its own.")


def _refuse_logs(parts: Sequence[Path]) -> None:
    folders = {folder for part in parts for folder in part.absolute().parents}
    for folder, (log, kind) in product(folders, _LOGS.items()):
        if glob.glob(log, root_dir=folder):  # noqa: PTH207
            raise InputError(
                f"{folder} is {kind} table, whose files may hold deleted rows. Export it as Parquet, or "
                f"open it in an engine and pass that as data= in Python."
            )


def _refuse_strays(parts: Sequence[Path]) -> None:
    """A backup or a half-copied file has the table's columns, and would count its rows again."""
    seen: dict[str, Path] = {}
    for part in parts:
        if (real := _PACKED_ENDING.sub("", str(part.resolve()))) in seen:
            raise InputError(f"{part} is {seen[real]} again, whose rows would count twice.")
        seen[real] = part
        if _ending(part) != _ending(parts[0]):
            raise InputError(
                f"{part} and {parts[0]} end differently, so one may be no part of the table. Choose the "
                f"parts with a pattern, such as '*.csv' or '*.parquet'."
            )


def _ending(part: Path) -> str:
    return Path(_PACKED_ENDING.sub("", part.name.lower())).suffix.rstrip("0123456789")


def check_unpacked(title: str, packed: int, unpacked: int) -> None:
    """Refuse a file that unpacks to far more bytes than any table of its packed size does."""
    if unpacked > max(_ANY_RATIO_UP_TO, _MOST_RATIO * packed):
        raise InputError(
            f"{title} unpacks to over {_ANY_RATIO_UP_TO // 10**6} MB and over {_MOST_RATIO} times its size, "
            f"which is the limit. No real table does."
        )


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(10)


def _packing(path: Path, title: str) -> str | None:
    """How a file is packed, if it is."""
    start = _first_bytes(path)
    kind = next((kind for kind, pattern in _PACKED_STARTS.items() if re.match(pattern, start)), None)
    if kind != "zip":
        return kind
    try:
        with zipfile.ZipFile(path) as archive:
            return kind if _IN_WORKBOOKS.isdisjoint(archive.namelist()) else None
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise InputError(
            f"{title} cannot be read as a workbook or a zip file: it is damaged or incomplete."
        ) from None


def _unpacked(path: Path, title: str) -> Iterator[bytes]:
    """A file's bytes, packed or not, in blocks that hold any header whole."""
    kind, size = _packing(path, title), path.stat().st_size
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        try:
            if kind == "zip":
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(archive.open(_only_member(archive, title)))
            elif kind is not None:
                file = stack.enter_context({"gzip": gzip, "bzip2": bz2, "xz": lzma}[kind].open(file))
            while block := file.read(1 << 21):
                check_unpacked(title, size, file.tell())
                yield block
        except NotImplementedError as error:
            raise InputError(f"{title} cannot be unpacked ({error}). Unzip it first.") from None
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            if kind is None:
                raise
            raise InputError(f"{title} is a damaged or incomplete {kind} file ({error}).") from None


def _only_member(archive: zipfile.ZipFile, title: str) -> zipfile.ZipInfo:
    # macOS adds hidden files of its own.
    members = [
        each
        for each in archive.infolist()
        if each.file_size and not re.search(r"(^|/)\.[^./]", each.filename)
    ]
    if not members:
        raise InputError(f"{title} is a zip file with nothing in it.")
    if len(members) > 1:
        names = listing([quoted(each.filename) for each in members], most=5)
        raise InputError(f"{title} is a zip file that holds {names}. Unzip it, and name the file to read.")
    if members[0].flag_bits & 1:
        raise InputError(f"{title} is a zip file with a password. Unzip it first.")
    return members[0]


def _join_text(parts: Sequence[Path], joined: IO[bytes]) -> list[int]:
    """Write the parts with their header once, and give the number of lines below each one's."""
    header, sizes = None, []
    for part in parts:
        rest = _unpacked(part, str(part))
        first, _, start = next(rest, b"").removeprefix(codecs.BOM_UTF8).partition(b"\n")
        first = first.rstrip(b"\r")
        if b"\0" in first or b"\r" in first:
            raise InputError(f"{part} is not Parquet or a CSV file that can be joined. Save it as UTF-8.")
        is_empty = not first and not start
        if header is None and not is_empty:
            header = first
            joined.write(header + b"\n")
        elif first != header and not is_empty:
            raise InputError(
                f"{part} does not start with the same line as {parts[0]}. Each part of a table needs the "
                f"same column names, in the same order, in its first line."
            )
        lines, last = 0, b"\n"
        for block in filter(None, chain([start], rest)):
            joined.write(block)
            lines, last = lines + block.count(b"\n"), block[-1:]
        if last != b"\n":
            joined.write(b"\n")
            lines += 1
        sizes.append(lines)
    return sizes
