"""What ``evtools cutoff`` found, as JSON and as files."""

import json
from pathlib import Path
from typing import Any

from evtools.files.output import replacing
from evtools.profit.curve import ProfitCurve, winner
from evtools.profit.limits import check_limits
from evtools.progress import working


class Answer:
    """Each model's best cutoff within the limits, the winner among them, and its baselines."""

    def __init__(self, curves: dict[str, ProfitCurve], limits: dict[str, Any], with_gains: bool) -> None:
        self.curves = curves
        self.given_limits = limits
        self.cutoffs = {name: curve.best(**limits) for name, curve in curves.items()}
        self.winner = winner(self.cutoffs)
        self.curve, self.best = curves[self.winner], self.cutoffs[self.winner]
        self.limits = check_limits(self.curve.ledger, **limits)
        self.baselines = self.curve.baselines_at(self.best.share)
        self.gains = self.curve.gains_table() if with_gains else None

    def to_json(self) -> str:
        ranking = self.curve.ranking
        result: dict[str, Any] = {
            "rows": ranking.rows,
            "dropped": ranking.dropped,
            "population": ranking.population,
            "prior": ranking.prior,
            "winner": self.winner,
            "models": {
                name: cutoff.to_dict() | {"roc_auc": self.curves[name].ranking.roc_auc}
                for name, cutoff in self.cutoffs.items()
            },
            "baselines": {
                name: {
                    key: value
                    for key, value in cutoff.to_dict().items()
                    if key not in ("threshold", "tie_share")
                }
                | {"within_limits": self.limits.allow(cutoff)}
                for name, cutoff in self.baselines.items()
            },
        }
        if self.gains is not None:
            table = self.gains.reset_index().astype(object)
            result["gains"] = table.where(table.notna(), None).to_dict("records")
        return json.dumps(result, indent=2, allow_nan=False)

    def save_chart(self, path: Path) -> None:
        with working(f"Drawing {path}"), replacing(path) as draft:
            from evtools.plots.style import slide

            ax = slide()
            for curve in self.curves.values():
                curve.plot(ax, **self.given_limits)
            ax.get_figure(root=True).savefig(draft, format=path.suffix[1:].lower(), dpi=150)  # type: ignore[union-attr]

    def save_policy(self, path: Path, source: str) -> None:
        from evtools.targeting.policy import Policy

        Policy.from_curve(self.curve, **self.given_limits, source=source).save(path)

    def save_table(self, path: Path, gains: bool) -> None:
        from evtools.files.frames import write_table

        with working(f"Writing {path}"):
            write_table(self.curve.gains_table() if gains else self.curve.to_frame(), path)
