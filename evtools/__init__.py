"""From a model's scores to a money decision.

>>> import evtools as ev
>>> offer = ev.CostBenefit.campaign(revenue=10, cost=2)
>>> ev.profit_curve([1, 0, 1, 0, 0], [0.9, 0.7, 0.6, 0.3, 0.1], offer).best().total_profit
14.0
"""

from evtools.economics.cost_benefit import CostBenefit
from evtools.errors import InputError
from evtools.profit.curve import ProfitCurve, profit_curve
from evtools.profit.cutoff import Cutoff
from evtools.ranking.confusion import ConfusionMatrix
from evtools.ranking.ranking import Ranking, rank

__version__ = "0.1.0"

__all__ = [
    "ConfusionMatrix",
    "CostBenefit",
    "Cutoff",
    "InputError",
    "ProfitCurve",
    "Ranking",
    "profit_curve",
    "rank",
]
