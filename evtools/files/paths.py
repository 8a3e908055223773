"""Where a user's path leads, and what to say if it cannot be read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evtools.core.errors import InputError


def located(path: str | os.PathLike[str]) -> Path:
    """A path with its ~ and links followed. Unlike pathlib's ways, this leaves alone what cannot be."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def input_path(path: str | os.PathLike[str]) -> Path:
    """The path as it is if that exists, since the link to a pipe leads nowhere; otherwise `located`."""
    return Path(path) if Path(path).exists() else located(path)


@contextmanager
def reading(title: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {title}: {error.strerror or error}.") from None
