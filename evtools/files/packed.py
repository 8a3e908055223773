"""The bytes of a file that may be compressed, or be alone in a zip file."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from evtools.core.errors import InputError, listing, quoted

ENDINGS = re.compile(r"\.(gz|bz2|xz|zip)$", re.IGNORECASE)

_STARTS = {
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


def check_unpacked(title: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_ANY_RATIO_UP_TO, _MOST_RATIO * packed):
        raise InputError(
            f"{title} unpacks to over {_ANY_RATIO_UP_TO // 10**6} MB and over {_MOST_RATIO} times its size, "
            f"which is the limit. No real table does."
        )


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(10)


def packing(path: Path, title: str) -> str | None:
    """How a file is packed, if it is."""
    start = first_bytes(path)
    kind = next((kind for kind, pattern in _STARTS.items() if re.match(pattern, start)), None)
    if kind != "zip":
        return kind
    try:
        with zipfile.ZipFile(path) as archive:
            return kind if _IN_WORKBOOKS.isdisjoint(archive.namelist()) else None
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise InputError(
            f"{title} cannot be read as a workbook or a zip file: it is damaged or incomplete."
        ) from None


def unpacked(path: Path, title: str) -> Iterator[bytes]:
    """A file's bytes, packed or not, in blocks that hold any header whole."""
    kind, size = packing(path, title), path.stat().st_size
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
