"""Use a second core where NumPy releases the GIL."""

from collections.abc import Callable
from typing import TypeVar

#: Below this many rows, starting a thread costs more than it saves.
THREADED_FROM = 200_000

A = TypeVar("A")
B = TypeVar("B")


def at_once(rows: int, first: Callable[[], A], second: Callable[[], B]) -> tuple[A, B]:
    """Run two independent jobs on so many rows, side by side if that pays."""
    if rows < THREADED_FROM:
        return first(), second()

    from concurrent.futures import ThreadPoolExecutor

    # The thread ends with the call: a pool that outlived it would hang in a forked child.
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(first)
        result = second()
        return other.result(), result
