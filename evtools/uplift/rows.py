"""The checked rows of a randomized campaign."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from evtools.core.arrays import Coded, Floats, Mask, Texts, Values
from evtools.core.cells import is_text_series
from evtools.core.errors import InputError
from evtools.sample.columns import Column, PerRow, ScoreLike, find_column
from evtools.sample.labels import Labels, positive_label, read_labels
from evtools.sample.numbers import AMOUNT, NOT_NEGATIVE, SCORE, Range, check_number, check_numbers, is_number
from evtools.sample.rows import check_rows
from evtools.sample.score import ScoreSource, oriented
from evtools.uplift.arms import Arms

PROPENSITY = Range(
    1e-12, 1 - 1e-12, "must lie strictly between 0 and 1, since each row needs a chance of both arms"
)


class Rows(NamedTuple):
    """The arrays may be the caller's own: they are only read, and no result keeps them."""

    treated: Mask
    #: Booleans for a yes/no outcome, and otherwise amounts.
    outcome: NDArray[Any]
    score: Floats
    weight: Floats | None
    value: Values
    cost: Values
    #: None where it is the same for all.
    propensity: Floats | None
    #: Which rows enter the means; None for all.
    compared: Mask | None = None

    @property
    def mass(self) -> Floats | None:
        """Each row's weight in its arm's means: its own, over its chance of that arm. None for all 1."""
        mass: Any = self.weight
        if self.propensity is not None:
            mass = (1.0 if mass is None else mass) / np.where(
                self.treated, self.propensity, 1 - self.propensity
            )
        if self.compared is not None:
            mass = (1.0 if mass is None else mass) * self.compared
        return cast("Floats | None", mass)


class Names(NamedTuple):
    """What a result can say of its sample, beside the figures."""

    outcome: str | None
    score: ScoreSource
    weight: str | None
    dropped: int
    #: The column of arms, the labels of the two that are compared, and how many rows the others have.
    arms: str | None
    labels: tuple[object, object]
    in_other_arms: int


def check_trial(
    outcome: PerRow,
    arms: Arms,
    y_score: ScoreLike,
    terms: dict[str, Any],
    *,
    data: Any,
    pos_label: object,
    sample_weight: PerRow | None,
    drop_missing: bool,
) -> tuple[Rows, Names]:
    results = _read_outcome(find_column("outcome", outcome, data), pos_label)
    score = find_column("y_score", y_score, data)
    amounts: dict[str, Any] = {"propensity": None}
    per_row = {"score": check_numbers(score, SCORE)}
    for name, allowed in (("value", AMOUNT), ("cost", NOT_NEGATIVE), ("propensity", PROPENSITY)):
        if is_number(terms[name]) or (terms[name] is None and name != "propensity"):
            amounts[name] = check_number(name, terms[name], allowed)
        elif terms[name] is not None:
            per_row[name] = check_numbers(find_column(name, terms[name], data), allowed)
    result = (results.column, results.missing) if isinstance(results, Labels) else results
    columns = [result, (arms.column, arms.missing), *per_row.values()]
    kept = check_rows(columns, data, sample_weight, drop_missing, absent=arms.others)

    amounts |= {name: column.values[kept.rows] for name, (column, _) in per_row.items()}
    amounts["score"] = oriented(amounts["score"], score.source.direction)
    if np.ndim(amounts["propensity"]) == 0 or np.ptp(amounts["propensity"]) == 0:
        amounts["propensity"] = None
    values = (
        results.rows[positive_label(results, pos_label)] if isinstance(results, Labels) else result[0].values
    )
    rows = Rows(arms.treated[kept.rows], values[kept.rows], weight=kept.weight, **amounts)
    if rows.treated.all() or not rows.treated.any():
        raise InputError(
            f"{arms.column} has one arm only among the rows that count, so an arm is empty. Uplift needs "
            f"both treated and control rows."
        )
    for name in per_row.keys() & {"value", "cost"}:
        if amounts[name].any() and not amounts[name][~rows.treated].any():
            raise InputError(
                f"{per_row[name][0]} is zero for the whole control arm. Give what it would have been had "
                f"they been treated, or one number for all."
            )
    return rows, Names(
        outcome=result[0].name,
        score=score.source,
        weight=sample_weight if isinstance(sample_weight, str) else None,
        dropped=kept.dropped,
        arms=arms.column.name,
        labels=arms.labels,
        in_other_arms=0 if arms.others is None else int(np.count_nonzero(arms.others)),
    )


def _read_outcome(column: Column, pos_label: object) -> Labels | tuple[Column, Mask | None]:
    """Labels if they are texts or the two numbers of a usual pair; otherwise amounts."""
    fix = "An outcome is yes or no, or else a number."
    if pos_label is not None or isinstance(column.values, (Coded, Texts)) or is_text_series(column.values):
        return read_labels(column, fix)
    values = np.asarray(column.values)
    if values.dtype.kind in "US" or (
        values.dtype == object and any(isinstance(each, str) for each in values)
    ):
        return read_labels(column, fix)
    if values.dtype.kind in "biu" and len(values) and values.min() >= 0 and values.max() <= 1:
        return Column(column.argument, values.astype(bool, copy=False), column.name, column.index), None
    numbers, missing = check_numbers(column, AMOUNT)
    values = numbers.values
    if (np.abs(values[:1000]) > 1).any():  # most amounts show it at once
        return numbers, missing
    yes, gaps = values == 1, False if missing is None else missing
    if (yes | (values == 0) | gaps).all() or (yes.any() and (yes | (values == -1) | gaps).all()):
        return Column(column.argument, yes, column.name, column.index), missing
    return numbers, missing
