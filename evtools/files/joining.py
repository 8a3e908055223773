"""Text files of one table, written one below the other so that they are checked as one file is."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO

from evtools.core.errors import InputError


def join_text(
    parts: Sequence[Path], blocks: Callable[[Path], Iterator[bytes]], joined: IO[bytes]
) -> list[int]:
    """Write the parts with their header once, and give the number of lines below each one's."""
    header, sizes = None, []
    for part in parts:
        rest = blocks(part)
        first, _, start = next(rest, b"").removeprefix(codecs.BOM_UTF8).partition(b"\n")
        first = first.rstrip(b"\r")
        if b"\0" in first or b"\r" in first:
            raise InputError(f"{part} is not Parquet or a CSV file that can be joined. Save it as UTF-8.")
        if header is None and (first or start):
            header = first
            joined.write(header + b"\n")
        elif first != header and (first or start):
            raise InputError(
                f"{part} does not start with the same line as {parts[0]}. Each part of a table needs the "
                f"same column names, in the same order, in its first line."
            )
        lines, last = 0, b"\n"
        for block in filter(None, chain([start], rest)):
            joined.write(block)
            lines, last = lines + block.count(b"\n"), block[-1:]
        sizes.append(lines + joined.write(b"\n" * (last != b"\n")))
    return sizes
