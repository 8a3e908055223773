"""Write a file whole or not at all, and never over an input or a read-only file."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from evtools.core.errors import InputError
from evtools.files.source import located, parts_of

CHART_ENDINGS = [".png", ".svg", ".pdf"]
POLICY_ENDINGS = [".json"]
REPORT_ENDINGS = [".html"]
TABLE_ENDINGS = [".csv", ".xlsx"]


def check_targets(outputs: Iterable[tuple[Path | None, list[str]]], inputs: Sequence[Path]) -> None:
    """`check_target` for each of a command's outputs that was asked for. No two may be one file."""
    taken = set()
    for path, endings in outputs:
        if path is not None:
            check_target(path, endings, inputs)
            if (target := located(path)) in taken:
                raise InputError(f"{path} is named for two outputs. Give each its own file.")
            taken.add(target)


def check_target(path: Path, endings: list[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a place where the result could not or must not go."""
    # The shell may have connected standard input to the very file.
    sources = (Path("/dev/stdin") if str(source) == "-" else source for source in inputs)
    files = (located(file) for source in sources for file in parts_of(source) or [source])
    target = located(path)
    with _writing(path):
        if target.exists() and any(file.exists() and target.samefile(file) for file in files):
            raise InputError(f"{path} is the input file, which is never written over. Choose another name.")
        if path.suffix.lower() not in endings:
            raise InputError(f"{path}: the name must end in {' or '.join(endings)}.")
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is a folder or a device. Name a file.")
        if not target.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist.")
        _refuse_read_only(path)


def _refuse_read_only(path: Path) -> None:
    """Replacing a file needs only the folder's permission, and the superuser needs none."""
    target = located(path)
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise InputError(f"{path} is read-only. Choose another name, or make it writable.")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new, empty file that takes the place of ``path`` only once the block has finished."""
    target = located(path)
    draft = target.with_name(f".evtools-{os.urandom(6).hex()}.tmp")
    with _writing(path):
        _refuse_read_only(path)
        try:
            with draft.open("xb") as file:
                # A list of customers that was private stays so while it is being replaced.
                if target.exists():
                    draft.chmod(target.stat().st_mode | 0o200)
                yield draft
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
