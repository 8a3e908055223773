"""How good is the model by the measures that colleagues know, and what do they cost in money?"""

from evtools.metrics.decision_curve import net_benefit, plot_net_benefit
from evtools.metrics.delong import AucDifference, AucEstimate, roc_auc, roc_auc_difference
from evtools.metrics.reliability import Calibration, Isotonic, Trust, calibration, correct_prior, isotonic
from evtools.metrics.residuals import regression
from evtools.metrics.rules import cutoff_rules
from evtools.metrics.scorecard import classification
from evtools.metrics.slicing import slices

__all__ = [
    "AucDifference",
    "AucEstimate",
    "Calibration",
    "Isotonic",
    "Trust",
    "calibration",
    "classification",
    "correct_prior",
    "cutoff_rules",
    "isotonic",
    "net_benefit",
    "plot_net_benefit",
    "regression",
    "roc_auc",
    "roc_auc_difference",
    "slices",
]
