"""One comparison with a peer, and the simulated data for it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Call = Callable[[], Any]


class Race(NamedTuple):
    ours: Call
    peer_name: str
    peer: Call
    #: The arrays that go in, scores first, for the cost of one sort and for memory.
    inputs: tuple[Any, ...] = ()
    #: How many times the peer's call the whole job takes, where timing all of it would take minutes.
    peer_times: float = 1


def simulate(rng: np.random.Generator, rows: int, positives: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
    y = (rng.random(rows) < positives).astype(np.int64)
    return y, 1 / (1 + np.exp(2 - rng.normal(size=rows) - 1.5 * y))
