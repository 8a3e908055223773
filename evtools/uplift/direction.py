"""Refuse to advise on a score that ranks a trial's effect backwards, unless its direction was stated."""

import numpy as np

from evtools.core.arrays import Floats
from evtools.core.errors import say
from evtools.sample.score import ScoreSource
from evtools.uncertainty.direction import Moments, grid_of, is_backwards, trend, with_cures
from evtools.uplift.trial import Trial


def ranks_effect_backwards(trial: Trial, source: ScoreSource) -> bool:
    """Whether treatment does less at the top of the ranking, beyond chance, in outcomes and in money."""
    if source.stated is not None:
        return False
    cuts = grid_of(trial.ladder)
    customers = trial.ladder.targeted(cuts)
    # Most scores show at once that they lie above the line of random targeting.
    (treated, control), shares = trial.means(cuts, "outcome"), customers / customers[-1]
    extra = shares * np.nan_to_num(treated - control)
    if np.trapezoid(extra, shares) >= extra[-1] / 2:
        return False

    def effect_trend(of_treated: Floats, of_control: Floats) -> float:
        groups = []
        for arm, amounts, rows in zip(trial.arms, (of_treated, -of_control), cuts[1:], strict=True):
            mass = 1.0 if arm.rows.mass is None else arm.rows.mass
            groups.append(Moments.of(mass, amounts * mass, rows).times(1 / arm.mass.total))
        return trend(customers, groups)

    outcomes = [arm.rows.outcome.astype(float) for arm in trial.arms]
    net = trial.treated.row_revenue - trial.treated.rows.cost
    return is_backwards(effect_trend(*outcomes), effect_trend(net, trial.control.row_revenue))


def backwards_message(source: ScoreSource) -> str:
    finding = "ranks backwards: treatment adds less to the outcome at its high values, and earns less there"
    label = (
        f"If the outcome or the arms are the wrong way round, give {say().argument('pos_label')} or "
        f"{say().argument('treated_label')}."
    )
    return with_cures(source, finding, label)
