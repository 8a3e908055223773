"""All that ``evtools metrics`` finds out about one column of scores."""

from evtools.cli.metrics.request import Request
from evtools.cli.metrics.shared import named
from evtools.core.arrays import Columns
from evtools.metrics.decision_curve import decision_curve
from evtools.metrics.delong import AucEstimate, auc_estimate
from evtools.metrics.reliability import calibrate
from evtools.metrics.rules import by_rule
from evtools.metrics.scorecard import score_card
from evtools.metrics.scored import Scored
from evtools.metrics.slicing import by_slice, common_cutoff
from evtools.profit.curve import ProfitCurve
from evtools.sample.groups import Groups
from evtools.uncertainty.direction import require_fit_for_advice


class Model:
    def __init__(self, name: str, scored: Scored, groups: dict[str, Groups], request: Request) -> None:
        self.name, self.scored, self.groups = name, scored, groups
        self.threshold = scored.customary_threshold if request.threshold is None else request.threshold
        self.card = score_card(scored, self.threshold, request.beta, request.severity_ratio)
        if scored.money is not None and scored.ledger is not None:
            # With money, the answer names the most profitable cutoff, and that is advice.
            require_fit_for_advice(ProfitCurve(scored.ranking, scored.money, scored.ledger, {}, None))
        self.auc: AucEstimate | None = None
        self.rule_names: list[str] = []
        self.rules: Columns = {}
        if scored.has_both_classes:
            self.auc = auc_estimate(scored, request.confidence)
            self.rule_names, self.rules = by_rule(
                scored, self.threshold, request.min_precision, request.min_recall
            )
        self.calibration = None
        if scored.ladder.has_probabilities and scored.has_both_classes:
            money = scored.money if request.calibration else None
            self.calibration = calibrate(scored, money, request.bins, request.strategy, request.confidence)
        self.net_benefit = decision_curve(scored, None) if request.net_benefit else None
        self.common = common_cutoff(scored, request.threshold)
        self.slices = {
            by: named(each, by_slice(scored, each, self.common, request.beta)) for by, each in groups.items()
        }
