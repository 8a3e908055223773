"""The uplift in each tenth of the ranking, or in any equal bins."""

import numpy as np

from evtools.core import display
from evtools.core.arrays import Columns, Floats, ratio
from evtools.ranking.ladder import Depth
from evtools.ranking.tally import Tally, running_sum
from evtools.sample.numbers import check_count
from evtools.uncertainty.estimate import normal_reach
from evtools.uplift.cutoff import outcome_sums
from evtools.uplift.trial import Arm, Trial

MOST_BINS = 1000

_SHOWN = {
    "Treated": "bin_treated_mean",
    "Control": "bin_control_mean",
    "Uplift": "bin_uplift",
    "Low": "bin_low",
    "High": "bin_high",
}


def by_bin(trial: Trial, bins: int, confidence: float) -> Columns:
    bins, ladder = check_count("bins", bins, 1, MOST_BINS), trial.ladder
    shares = np.arange(1, bins + 1) / bins
    edges = ladder.depth(shares)
    so_far = [ratio(*sums) for sums in outcome_sums(trial, edges)]
    (rows, treated, one), (others, control, other) = (
        _in_bins(arm, side, edges) for side, arm in enumerate(trial.arms)
    )
    reach = normal_reach(confidence) * np.sqrt(one + other)
    return {
        "threshold": ladder.thresholds(edges.after),
        "share": shares,
        "targeted": shares * ladder.population,
        "uplift": so_far[0] - so_far[1],
        "incremental_profit": trial.gain_at(edges),
        "spend": edges.read(trial.spend),
        "bin_treated_rows": rows,
        "bin_control_rows": others,
        "bin_treated_mean": treated,
        "bin_control_mean": control,
        "bin_uplift": treated - control,
        "bin_low": treated - control - reach,
        "bin_high": treated - control + reach,
    }


def in_words(table: Columns) -> dict[str, list[str]]:
    """The columns that people read of a table from `by_bin`, under their headings."""
    figures = {heading: list(map(display.figure, table[key].tolist())) for heading, key in _SHOWN.items()}
    return figures | {"Profit so far": display.amounts(table["incremental_profit"].tolist())}


def _in_bins(arm: Arm, side: int, edges: Depth) -> tuple[Floats, Floats, Floats]:
    """An arm's rows in each bin, their mean outcome, and the variance of that mean."""
    size = arm.mass.size

    def within(tally: Tally) -> Floats:
        return np.asarray(np.diff(edges.sum_of(tally, side), prepend=0))

    rows, mass = within(Tally(1.0, size)), within(arm.mass)
    means, centre = ratio(within(arm.outcome), mass), arm.outcome.total / arm.mass.total
    row_mass = arm.rows.mass
    weights, off = None if row_mass is None else row_mass**2, arm.rows.outcome - centre
    powers = [rows if weights is None else within(Tally(1.0, size, running_sum(weights)))]
    powers += [within(Tally(1.0, size, running_sum(each, weights))) for each in (off, off * off)]
    squares = powers[2] - 2 * (means - centre) * powers[1] + (means - centre) ** 2 * powers[0]
    return rows, means, ratio(np.maximum(squares, 0) * rows, mass * mass * np.maximum(rows - 1, 0))
