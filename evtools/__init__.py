"""From a model's scores to a money decision.

>>> import evtools as ev
>>> offer = ev.CostBenefit.campaign(revenue=10, cost=2)
>>> ev.profit_curve([1, 0, 1, 0, 0], [0.9, 0.7, 0.6, 0.3, 0.1], offer).best().total_profit
14.0
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evtools import metrics as metrics
    from evtools.allocation.allocation import Allocation as Allocation
    from evtools.allocation.allocation import allocate as allocate
    from evtools.core.errors import InputError as InputError
    from evtools.economics.cost_benefit import CostBenefit as CostBenefit
    from evtools.economics.distributions import Mixture as Mixture
    from evtools.economics.expected_value import ExpectedValue as ExpectedValue
    from evtools.economics.incentive import incentive_value as incentive_value
    from evtools.files.export import write_table as write_table
    from evtools.files.table import read_table as read_table
    from evtools.multiclass.confusion_table import ConfusionTable as ConfusionTable
    from evtools.multiclass.payoff_table import PayoffTable as PayoffTable
    from evtools.present.report.writing import write_report as write_report
    from evtools.profit.curve import ProfitCurve as ProfitCurve
    from evtools.profit.curve import profit_curve as profit_curve
    from evtools.profit.cutoff import Cutoff as Cutoff
    from evtools.ranking.confusion import ConfusionMatrix as ConfusionMatrix
    from evtools.ranking.ranking import Ranking as Ranking
    from evtools.ranking.ranking import rank as rank
    from evtools.sample.score import Score as Score
    from evtools.segments.information import entropy as entropy
    from evtools.segments.information import information_gain as information_gain
    from evtools.segments.lists import describe_list as describe_list
    from evtools.segments.ranked import plot_attributes as plot_attributes
    from evtools.segments.ranked import plot_entropy as plot_entropy
    from evtools.segments.ranked import rank_attributes as rank_attributes
    from evtools.segments.ranked import weight_of_evidence as weight_of_evidence
    from evtools.segments.tree import SegmentTree as SegmentTree
    from evtools.segments.tree import segment as segment
    from evtools.segments.tree import stump as stump
    from evtools.targeting.policy import Policy as Policy
    from evtools.targeting.target_list import TargetList as TargetList
    from evtools.uncertainty.comparison import Comparison as Comparison
    from evtools.uncertainty.comparison import compare as compare
    from evtools.uncertainty.data_value import DataValue as DataValue
    from evtools.uncertainty.estimate import Estimate as Estimate
    from evtools.uncertainty.expected_max import ExpectedMaxProfit as ExpectedMaxProfit
    from evtools.uncertainty.expected_max import expected_max_profit as expected_max_profit
    from evtools.uncertainty.forecast import Forecast as Forecast
    from evtools.uncertainty.sensitivity import Sensitivity as Sensitivity
    from evtools.uplift.curve import UpliftCurve as UpliftCurve
    from evtools.uplift.curve import uplift_curve as uplift_curve
    from evtools.uplift.cutoff import UpliftCutoff as UpliftCutoff

__version__ = "0.4.0"

# Each name is imported on first use, so that `evtools --help` need not wait for NumPy.
_HOMES = {
    "Allocation": "allocation.allocation",
    "Comparison": "uncertainty.comparison",
    "ConfusionMatrix": "ranking.confusion",
    "ConfusionTable": "multiclass.confusion_table",
    "CostBenefit": "economics.cost_benefit",
    "Cutoff": "profit.cutoff",
    "DataValue": "uncertainty.data_value",
    "Estimate": "uncertainty.estimate",
    "ExpectedMaxProfit": "uncertainty.expected_max",
    "ExpectedValue": "economics.expected_value",
    "Forecast": "uncertainty.forecast",
    "InputError": "core.errors",
    "Mixture": "economics.distributions",
    "PayoffTable": "multiclass.payoff_table",
    "Policy": "targeting.policy",
    "ProfitCurve": "profit.curve",
    "Ranking": "ranking.ranking",
    "Score": "sample.score",
    "SegmentTree": "segments.tree",
    "Sensitivity": "uncertainty.sensitivity",
    "TargetList": "targeting.target_list",
    "UpliftCurve": "uplift.curve",
    "UpliftCutoff": "uplift.cutoff",
    "allocate": "allocation.allocation",
    "compare": "uncertainty.comparison",
    "describe_list": "segments.lists",
    "entropy": "segments.information",
    "expected_max_profit": "uncertainty.expected_max",
    "incentive_value": "economics.incentive",
    "information_gain": "segments.information",
    "plot_attributes": "segments.ranked",
    "plot_entropy": "segments.ranked",
    "profit_curve": "profit.curve",
    "rank": "ranking.ranking",
    "rank_attributes": "segments.ranked",
    "read_table": "files.table",
    "segment": "segments.tree",
    "stump": "segments.tree",
    "uplift_curve": "uplift.curve",
    "weight_of_evidence": "segments.ranked",
    "write_report": "present.report.writing",
    "write_table": "files.export",
}

if not TYPE_CHECKING:
    __all__ = [*_HOMES, "metrics"]

    def __getattr__(name: str) -> object:
        if name == "metrics":
            return import_module("evtools.metrics")
        if name not in _HOMES:
            raise AttributeError(f"module 'evtools' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"evtools.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
