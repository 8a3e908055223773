"""What ``evtools cutoff`` found, as JSON and as files."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from evtools.cli.output import to_json
from evtools.core.progress import working
from evtools.profit.limits import check_limits
from evtools.uncertainty.comparison import Comparison
from evtools.uncertainty.leaders import by_limit, natural_limit


class Answer:
    """A comparison of one model or more, with what else was asked for."""

    def __init__(
        self,
        comparison: Comparison,
        with_gains: bool,
        with_sensitivity: bool,
        priced: tuple[str, str, float] | None,
    ) -> None:
        self.comparison, curves, given = comparison, comparison.curves, comparison.limits
        self.curve, self.forecast = curves[comparison.winner], comparison.forecast
        self.best = self.forecast.cutoff
        self.limits = check_limits(self.curve.ledger, *given)
        self.baselines = self.curve.baselines_at(self.best.share)
        self.near_best = self.curve.near_best(*given)
        self.leaders = (
            by_limit(curves, given, natural_limit(curves, given), None) if len(curves) > 1 else None
        )
        self.gains = self.curve.gains_table() if with_gains else None
        self.sensitivity = comparison.sensitivity() if with_sensitivity else None
        self.data_value = priced and comparison.value_of_data(
            with_data=priced[0], without=priced[1], price=priced[2]
        )

    def to_json(self) -> str:
        comparison, ranking = self.comparison, self.curve.ranking
        forecasts, chances = comparison.forecasts, comparison.p_best
        result: dict[str, Any] = {
            "rows": ranking.rows,
            "dropped": ranking.dropped,
            "population": ranking.population,
            "prior": ranking.prior,
            "buckets": ranking.buckets,
            "winner": comparison.winner,
            "clear": comparison.clear,
            "verdict": comparison.verdict,
            "forecast": self.forecast.to_dict(),
            "near_best": self.near_best,
            "models": {
                name: cutoff.to_dict()
                | {
                    "roc_auc": comparison.curves[name].ranking.roc_auc,
                    "roc_auc_error_bound": comparison.curves[name].ranking.error_bounds["roc_auc"],
                    "forecast": forecasts[name].to_dict(),
                    "p_best": chances[name],
                    "behind_winner": comparison.total_difference(comparison.winner, name).to_dict(),
                }
                for name, cutoff in comparison.cutoffs.items()
            },
            "baselines": {
                name: {
                    key: value
                    for key, value in cutoff.to_dict().items()
                    if key not in ("threshold", "tie_share", "direction")
                }
                | {"within_limits": self.limits.allow(cutoff)}
                for name, cutoff in self.baselines.items()
            },
        }
        if self.leaders is not None:
            pairs = zip(self.leaders.levels, self.leaders.winners, strict=True)
            result["leaders"] = [{self.leaders.limit: level, "winner": name} for level, name in pairs]
        if self.gains is not None:
            result["gains"] = self.gains.reset_index().to_dict("records")
        if self.sensitivity is not None:
            result["sensitivity"] = self.sensitivity.to_dict()
        if self.data_value is not None:
            result["data_value"] = asdict(self.data_value)
        return to_json(result)

    def save_policy(self, path: Path, source: str) -> None:
        from evtools.targeting.policy import Policy

        budget, capacity, max_share = self.comparison.limits
        Policy.from_curve(
            self.curve, budget=budget, capacity=capacity, max_share=max_share, source=source
        ).save(path)

    def save_table(self, path: Path, gains: bool) -> None:
        from evtools.files.export import write_table

        with working(f"Writing {path}"):
            write_table(self.curve.gains_table() if gains else self.curve.to_frame(), path)
