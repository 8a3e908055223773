"""One decision: whom to target, what that costs and what it earns."""

import math
from dataclasses import dataclass
from typing import Any

from evtools.core import display
from evtools.core.arrays import ROUNDING
from evtools.profit.decision import Decision
from evtools.ranking.confusion import ConfusionMatrix
from evtools.ranking.counts import CELLS


@dataclass(frozen=True, kw_only=True, repr=False)
class Cutoff(Decision):
    """Target when score >= ``threshold`` or, if low scores mean positive, when score <= ``threshold``.

    Attributes
    ----------
    threshold
        On the scores' own scale; inf for nobody. Among the baselines it is -inf where scores are ignored
        (everyone, random) and NaN for perfect, which no score achieves. Where low scores mean positive, the
        two infinities change places.
    direction
        "high" or "low": the scores that are targeted.
    tie_share
        The part of the block exactly at the threshold that is targeted: 1 unless a limit or a share cut it.
    share, targeted
        The part of the population that is targeted, and that many customers.
    profit, total_profit
        Per customer of the population, and for all of it.
    incremental_profit
        The total above that of targeting nobody.
    spend
        The money paid out, or None where that is unknown.
    confusion
        The population by outcome.
    """

    confusion: ConfusionMatrix

    @property
    def lift(self) -> float:
        """The response rate among those targeted, as a multiple of everyone's."""
        return self.confusion.lift

    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON allows them: None stands for an infinite or undefined number."""
        return self._finite("lift") | {"confusion": {cell: getattr(self.confusion, cell) for cell in CELLS}}

    def outcome(self) -> str:
        """What it costs and earns, in a sentence."""
        total = display.money(self.total_profit)
        if not self.targeted:
            return f"Total profit {total}"
        text = f"{self._earnings()}, lift {display.multiple(self.lift)}"
        same = math.isclose(self.incremental_profit, self.total_profit, rel_tol=ROUNDING)
        return text if same else f"{text}; total profit {total}"

    def _repr_html_(self) -> str:
        rows = [
            ("Total profit", display.money(self.total_profit)),
            ("Above doing nothing", display.money(self.incremental_profit)),
            ("Profit per customer", display.money(self.profit)),
            ("Spend", "unknown" if self.spend is None else display.money(self.spend)),
            ("ROI", "unknown" if self.roi is None else display.multiple(self.roi)),
            ("Lift", display.multiple(self.lift)),
        ]
        return display.html_table(self.rule(), rows)
