"""Write a file whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from evtools.errors import InputError, listing


def check_target(path: Path, endings: list[str], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, a place where the result could not or must not go."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is the input file, which is never written over. Choose another name.")
    if path.suffix.lower() not in endings:
        raise InputError(f"{path}: the name must end in one of {listing(endings, most=len(endings))}.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of ``path`` only once the block has finished."""
    target = path.resolve()
    draft = target.with_name(f".evtools-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)
