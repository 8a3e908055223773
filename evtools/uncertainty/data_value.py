"""What a source of data adds, against what it costs."""

from dataclasses import dataclass

from evtools.core import display
from evtools.uncertainty.estimate import Estimate
from evtools.uncertainty.forecast import few_rows


@dataclass(frozen=True, kw_only=True, repr=False)
class DataValue:
    """As made by `Comparison.value_of_data`. Amounts are totals for the population.

    Attributes
    ----------
    gain, net
        What the model with the data earns above the one without, on new customers; and that less the price.
    p_worth
        The chance that the gain exceeds the price.
    carrying_rows
        As in the `Forecast` of the model with the data.
    """

    gain: Estimate
    net: Estimate
    price: float
    p_worth: float
    confidence: float
    carrying_rows: float

    def _lines(self) -> list[str]:
        price = f"its price of {display.money(self.price)}"
        if self.net.low > 0:
            verdict = f"The data is clearly worth {price}"
        elif self.net.high <= 0:
            verdict = f"The data is clearly not worth {price}"
        else:
            verdict = f"It is not clear whether the data is worth {price}: the chance is {self.p_worth:.0%}"
        return [verdict, f"It adds {self.gain.words(self.confidence)}", *few_rows(self.carrying_rows)]

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        return display.html_table(
            ". ".join(self._lines()[::2]), [("Gain", repr(self.gain)), ("Less the price", repr(self.net))]
        )
