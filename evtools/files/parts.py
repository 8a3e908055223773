"""One table in many files: a folder, a pattern, or what a shell made of a pattern."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from pathlib import Path

from evtools.core.errors import InputError, listing
from evtools.files.packed import ENDINGS
from evtools.files.paths import input_path, reading

#: Beside such a log, a folder also keeps the files of rows that were deleted or never committed.
_LOGS = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json": "an Iceberg",
    "_spark_metadata": "a Spark streaming",
}
#: Hidden files, and what Spark and Hive keep beside the rows.
_NO_PART = re.compile(r"\.|_(SUCCESS|(common_)?metadata|temporary|tmp[._]|committed_|started_)")


@dataclass(frozen=True)
class Several:
    """Files that were named one by one."""

    paths: Sequence[Path]

    def __fspath__(self) -> str:
        return listing(self.paths, most=1)

    __str__ = __fspath__


def parts_of(given: str | os.PathLike[str]) -> list[Path] | None:
    """The files that hold the table, in order of their names; None if a single file is meant."""
    if isinstance(given, Several):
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
        if (real := ENDINGS.sub("", str(part.resolve()))) in seen:
            raise InputError(f"{part} is {seen[real]} again, whose rows would count twice.")
        seen[real] = part
        if _ending(part) != _ending(parts[0]):
            raise InputError(
                f"{part} and {parts[0]} end differently, so one may be no part of the table. Choose the "
                f"parts with a pattern, such as '*.csv' or '*.parquet'."
            )


def _ending(part: Path) -> str:
    return Path(ENDINGS.sub("", part.name.lower())).suffix.rstrip("0123456789")


def placed(
    error: InputError, title: str, parts: Sequence[Path], sizes: Callable[[], list[int]]
) -> InputError:
    """The error, with the file and the place in it of the first line or row that it names."""
    title = re.escape(title)
    named = re.search(rf"{title}, (line|row) (\d+)|(line|row)s? (\d+)[\d, a-z]* of {title}", str(error))
    if named is None:
        return error
    unit, stated = filter(None, named.groups())
    header = unit == "line"
    number = int(stated) - header
    for part, size in zip(parts, sizes(), strict=False):
        if number <= size:
            return type(error)(f"{error} {unit.capitalize()} {stated} is {unit} {number + header} of {part}.")
        number -= size
    return error
