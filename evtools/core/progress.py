"""What long work is under way, for whoever wants to show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Step(NamedTuple):
    what: str
    #: How much is done, from 0 to 1; negative while that is unknown. It is called from another thread.
    done: Callable[[], float]


_steps: ContextVar[list[Step] | None] = ContextVar("steps", default=None)


@contextmanager
def watched() -> Iterator[list[Step]]:
    """The steps under way inside the block, innermost last."""
    steps: list[Step] = []
    token = _steps.set(steps)
    try:
        yield steps
    finally:
        _steps.reset(token)


def is_watched() -> bool:
    return _steps.get() is not None


@contextmanager
def working(what: str, done: Callable[[], float] = lambda: -1.0) -> Iterator[None]:
    """Announce a step for as long as the block runs."""
    steps = _steps.get()
    steps = [] if steps is None else steps
    steps.append(Step(what, done))
    try:
        yield
    finally:
        steps.pop()
