"""How a gain moves between periods, and how far the next period may therefore lie from the sample's mean.

It is the prediction interval of a random-effects model (Higgins, Thompson and Spiegelhalter, 2009).
"""

import math
from typing import NamedTuple, Self

import numpy as np

from evtools.core import display
from evtools.core.arrays import Floats
from evtools.sample.grouping import Grouping

#: Each of the two findings, a trend and an unsteady gain, is made by chance this often.
_BY_CHANCE = 0.025
_WANDERING = 1.5
#: With fewer clusters to leave out, the jackknife cannot tell drift from noise.
_FEWEST_GROUPS = 8


class Calendar(NamedTuple):
    """A sample's periods, with the random numbers from which each resample's next period is made."""

    grouping: Grouping
    #: Each period's part of the customers.
    shares: Floats
    #: Evenly spread between 0 and 1, in a random order: one for the spread, and one for the place within it.
    spread_draws: Floats
    place_draws: Floats

    @classmethod
    def of(cls, grouping: Grouping, shares: Floats, resamples: int, rng: np.random.Generator) -> Self:
        even = (np.arange(resamples) + 0.5) / resamples
        return cls(grouping, shares, rng.permutation(even), rng.permutation(even))


class Drift:
    """One total in each period, as if that were the whole population.

    ``table`` has a column for each period, less the total of all periods together. Its first row is from all
    rows, and the others are a jackknife.
    """

    def __init__(self, table: Floats, calendar: Calendar) -> None:
        self._calendar, self._totals, shares = calendar, table[0], calendar.shares
        apart = table - (table @ shares)[:, None]
        self._groups = len(table) - 1
        #: For each period, the variance that its distance from the mean would have without any drift.
        self._noise = (self._groups - 1) * apart[1:].var(axis=0)
        self._seen, self._expected = float(shares @ apart[0] ** 2), float(shares @ self._noise)
        real = max(0.0, self._seen - self._expected)
        # Where drift outweighs noise, a small period tells as much as a large one.
        variances = real / (1 - shares @ shares) + self._expected / ((len(shares) - 1) * shares)
        self._weights = 1 / variances / (1 / variances).sum() if variances.all() else shares
        # Limits that hold in each period can leave all of them below the total of the periods together.
        self._apart = apart[0] + (table[0] @ shares) * (real / self._seen if real else 0.0)

    def moves(self) -> list[Floats]:
        """Draws of how far the next period lies from the sample: as any other, and as following on."""
        shares, weights = self._calendar.shares, self._weights
        unsure = 1 + float(shares @ shares)
        scale = unsure / (unsure - 2 * float(shares @ weights))
        moves = [
            self._draws(
                weights @ self._apart**2, weights @ self._noise, 1 / float(weights @ weights) - 1, scale
            )
        ]
        if (line := self._trend()) is not None:
            periods = len(shares)
            scale = (periods + 1) * (periods + 2) / ((periods - 1) * (periods - 2))
            noise = weights @ self._noise * (periods - 2) / (periods - 1)
            moves.append(
                line.ahead + self._draws(line.rest, noise, periods - 2, scale) + line.error * self._normal
            )
        elif (step := self._step()) is not None:
            moves.append(self._apart[-1] + self._draws(step, weights @ self._noise, len(shares) - 1, 1.0))
        return moves

    def _step(self) -> float | None:
        """The mean square of the change from one period to the next, if the gain wanders."""
        periods = len(self._apart)
        if periods < 4 or not self._calendar.grouping.in_order or not self._is_unsteady():
            return None
        step = float(np.mean(np.diff(self._apart) ** 2))
        # Von Neumann's ratio is about 2 where a period tells nothing of the next.
        return step if step < _WANDERING * self._apart.var(ddof=1) else None

    @property
    def _normal(self) -> Floats:
        from scipy.special import ndtri

        return np.asarray(ndtri(self._calendar.place_draws))

    def _draws(self, seen: float, noise: float, freedom: float, scale: float) -> Floats:
        """Normal draws, whose variance is itself drawn from what the periods show beyond their noise."""
        from scipy.special import chdtri

        freedom = max(1.0, freedom)
        # The quantiles are slow to work out, and a hundred of them do.
        spreads = chdtri(freedom, (np.arange(100) + 0.5) / 100)[
            (100 * self._calendar.spread_draws).astype(int)
        ]
        return np.asarray(np.sqrt(scale * np.maximum(0.0, seen * freedom / spreads - noise)) * self._normal)

    def _is_unsteady(self) -> bool:
        """Whether the periods differ by more than their noise."""
        from scipy.special import fdtri

        freedom = len(self._apart) - 1
        return bool(
            self._seen > self._expected * fdtri(freedom, (self._groups - 1) * freedom, 1 - _BY_CHANCE)
        )

    def _trend(self) -> "_Line | None":
        """The straight line through the periods, if its slope is beyond chance."""
        from scipy.special import stdtrit

        weights, periods = self._weights, len(self._weights)
        if periods < 3 or not self._calendar.grouping.in_order:
            return None
        times = np.arange(periods + 1) - weights @ np.arange(periods)
        width, level = weights @ times[:-1] ** 2, weights @ self._apart
        slope = weights @ (times[:-1] * self._apart) / width
        rest = float(weights @ (self._apart - level - slope * times[:-1]) ** 2)
        noise = self._expected * (periods - 2) / (periods - 1)
        # Periods that lie on the line as closely as their noise allows are judged by that noise.
        freedom = periods - 2 if rest > noise else self._groups - 1
        error = math.sqrt(max(rest, noise) / (periods - 2) / width)
        if abs(slope) <= error * stdtrit(freedom, 1 - _BY_CHANCE / 2):
            return None
        noise_ahead = math.sqrt(noise / (periods - 2) / width) * times[-1]
        return _Line(float(slope), float(level + slope * times[-1]), noise_ahead, rest)

    def notes(self, total: float, rounding: float) -> list[str]:
        """The sentence that a gain of this ``total`` deserves if it is trending or unsteady."""
        names, totals = self._calendar.grouping.periods, total + self._totals
        if np.ptp(totals) <= rounding or self._groups < _FEWEST_GROUPS:
            return []

        def earned(place: int) -> str:
            return f"{display.roughly(float(totals[place]))} in {display.printable(names[place])}"

        if (line := self._trend()) is not None:
            way = "up" if line.slope > 0 else "down"
            return [f"The gain is trending {way}: at this size, {earned(0)} and {earned(-1)}"]
        if self._is_unsteady():
            lowest, highest = earned(int(totals.argmin())), earned(int(totals.argmax()))
            return [f"The gain is unsteady between periods: at this size, from {lowest} to {highest}"]
        return []


class _Line(NamedTuple):
    """A trend: its slope, the next period on it, the noise in that, and the variance that it leaves."""

    slope: float
    ahead: float
    error: float
    rest: float
