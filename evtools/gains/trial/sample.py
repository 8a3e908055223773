"""The checked rows of a randomized campaign: which were treated, and which are its control."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from evtools.core.arrays import Coded, Floats, Integers, Mask, Texts, Values
from evtools.core.cells import is_text_series
from evtools.core.errors import InputError, quoted, say
from evtools.economics.cost_benefit import MoneyTerms
from evtools.files.notation import means_missing
from evtools.sample.checked import SampleSpec
from evtools.sample.columns import Column, PerRow, ScoreLike, find_column, where
from evtools.sample.grouping import GroupColumns, Grouping, with_repeated_identifier
from evtools.sample.labels import (
    Labels,
    group_labels,
    meaning_of,
    positive_label,
    read_labels,
    usual_positive,
)
from evtools.sample.numbers import AMOUNT, NOT_NEGATIVE, SCORE, Range, check_number, check_numbers, is_number
from evtools.sample.rows import check_rows
from evtools.sample.score import ScoreSource, oriented

PROPENSITY = Range(
    1e-12, 1 - 1e-12, "must lie strictly between 0 and 1, since each row needs a chance of both arms"
)

TERMS = {"value": AMOUNT, "cost": NOT_NEGATIVE, "propensity": PROPENSITY}

MOST_ARMS = 50

#: Labels that can only mean the control arm.
_CONTROLS = {"control", "holdout", "untreated", "placebo"}


class Arms(NamedTuple):
    """The two arms that are compared, out of a column that may have more."""

    column: Column
    treated: Mask
    #: The rows of further arms, and the rows without an arm. Each is None if there are none.
    others: Mask | None
    missing: Mask | None
    #: The labels of the treated arm and of the control, as the column spells them.
    labels: tuple[object, object]


def read_arms(column: Column, treated_label: object, control_label: object) -> Arms:
    """Tell the arms apart by the labels that the user stated, or by labels that leave no doubt."""
    labels = group_labels(column, MOST_ARMS + 1)
    if len(labels.rows) > MOST_ARMS:
        raise InputError(
            f"{column} has over {MOST_ARMS} different values, so it does not hold a trial's arms. Name the "
            f"column that does."
        )
    treated, control = _pair(
        labels, _find(labels, "treated_label", treated_label), _find(labels, "control_label", control_label)
    )
    others, missing = None, labels.missing
    for label in labels.rows.keys() - {treated, control}:
        if _looks_missing(label):
            missing = _either(missing, labels.rows[label])
        else:
            others = _either(others, labels.rows[label])
    spelled = labels.spelled[treated], labels.spelled[control]
    return Arms(column, labels.rows[treated], others, missing, spelled)


def _either(rows: Mask | None, more: Mask) -> Mask:
    return more if rows is None else np.logical_or(rows, more)


def _looks_missing(label: Hashable) -> bool:
    return isinstance(label, str) and means_missing(label)


def _find(labels: Labels, argument: str, stated: object) -> Hashable | None:
    if stated is None:
        return None
    if not isinstance(stated, Hashable) or meaning_of(stated) not in labels.rows:
        raise InputError(
            f"{say().setting(argument, stated)}: {labels.column} has no such arm. It has {labels.names()}."
        )
    return meaning_of(stated)


def _pair(labels: Labels, treated: Hashable | None, control: Hashable | None) -> tuple[Hashable, Hashable]:
    """Complete the pair of arms where that needs no guess.

    A gap, or a label such as "none", may well mark those who got no treatment. So it counts as missing only
    once another label is known to be the control's.
    """
    if treated is not None and treated == control:
        raise InputError(f"{quoted(labels.spelled[treated])} cannot be both the treated arm and the control.")
    free = [label for label in labels.rows if label not in (treated, control)]
    named = [label for label in free if not _looks_missing(label)]

    if control is None:
        controls = [label for label in named if label in _CONTROLS]
        usual = usual_positive(named if treated is None else [treated, *named])
        if len(controls) == 1:
            control = controls[0]
        elif usual is not None:
            treated = usual if treated is None else treated
            control = next(label for label in named if label != treated)
        elif treated is not None and len(free) == 1 and labels.missing is None:
            control = free[0]
    if treated is None and control is not None:
        treatments = [label for label in named if label != control]
        if len(treatments) == 1:
            treated = treatments[0]
    if treated is None or control is None:
        raise _unclear(labels, treated, control)
    return treated, control


def _unclear(labels: Labels, treated: Hashable | None, control: Hashable | None) -> InputError:
    """The message names no label to use, since the wrong one would turn the effect around."""
    if len(labels.rows) < 2:
        message = (
            f"{labels.column} has only {labels.names() or 'gaps'}, so an arm is empty. Uplift needs both "
            f"treated and control rows."
        )
    else:
        questions = []
        if treated is None:
            questions.append(f"which one was treated ({say().argument('treated_label')})")
        only_two = len(labels.rows) == 2 and labels.missing is None
        if control is None and not only_two:
            questions.append(f"which one is the control ({say().argument('control_label')})")
        message = f"{labels.column} has the arms {labels.names()}. Say {' and '.join(questions)}."
    if labels.missing is not None and control is None:
        message += f" It is empty in {where(labels.missing)}: if those are the control, give them a label."
    return InputError(message)


class TrialRows(NamedTuple):
    """The arrays may be the caller's own: they are only read, and no result keeps them."""

    treated: Mask
    #: Booleans for a yes/no outcome, and otherwise amounts.
    outcome: NDArray[Any]
    weight: Floats | None
    value: Values
    cost: Values
    #: None where it is the same for all.
    propensity: Floats | None
    #: Which rows enter the means; None for all.
    compared: Mask | None = None
    cluster: Integers | None = None
    period: Integers | None = None

    def among(self, rows: Mask | Integers) -> "TrialRows":
        return TrialRows._make(each[rows] if isinstance(each, np.ndarray) else each for each in self)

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


class TrialOrigin(NamedTuple):
    """What a result can say of its sample, beside the figures."""

    outcome: str | None
    weight: str | None
    dropped: int
    #: The column of arms, the labels of the two that are compared, and how many rows the others have.
    arms: str | None
    labels: tuple[object, object]
    in_other_arms: int
    #: The value and the cost, as the terms of a campaign.
    money: MoneyTerms
    grouping: Grouping


class TrialDesign(NamedTuple):
    """How a trial was run, and what its outcomes are worth. `evtools.uplift_curve` describes the fields."""

    treated: PerRow
    treated_label: object
    control_label: object
    value: float | PerRow
    cost: float | PerRow
    propensity: float | PerRow | None


class TrialSample(NamedTuple):
    rows: TrialRows
    #: Each is `oriented`, so that its highest values are treated first.
    scores: list[Floats]
    sources: list[ScoreSource]
    population: float | None
    origin: TrialOrigin


def check_trial(spec: SampleSpec, design: TrialDesign, scores: Sequence[ScoreLike]) -> TrialSample:
    """Check a trial's outcomes, arms, amounts and any number of scores together."""
    data = spec.data
    arms = read_arms(find_column("treated", design.treated, data), design.treated_label, design.control_label)
    results = read_outcome(find_column("outcome", spec.y_true, data), spec.pos_label)
    found = [find_column("y_score", each, data) for each in scores]
    scored = [check_numbers(each, SCORE) for each in found]
    amounts: dict[str, Any] = {"propensity": None}
    per_row = {}
    for name, allowed in TERMS.items():
        term = getattr(design, name)
        if is_number(term) or (term is None and name != "propensity"):
            amounts[name] = check_number(name, term, allowed)
        elif term is not None:
            per_row[name] = check_numbers(find_column(name, term, data), allowed)

    groups = GroupColumns.find(spec.cluster, spec.period, data)
    result = (results.column, results.missing) if isinstance(results, Labels) else results
    columns = [result, (arms.column, arms.missing), *scored, *per_row.values(), *groups.with_gaps]
    kept = check_rows(columns, data, spec.sample_weight, spec.drop_missing, absent=arms.others)
    amounts |= {name: column.values[kept.rows] for name, (column, _) in per_row.items()}
    if np.ndim(amounts["propensity"]) == 0 or np.ptp(amounts["propensity"]) == 0:
        amounts["propensity"] = None
    if isinstance(results, Labels):
        outcomes = results.rows[positive_label(results, spec.pos_label)]
    else:
        outcomes = result[0].values
    cluster, period, grouping = groups.among(kept.rows, kept.weight)
    rows = TrialRows(
        arms.treated[kept.rows], outcomes[kept.rows], kept.weight, **amounts, cluster=cluster, period=period
    )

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

    def as_stated(name: str) -> float | str | None:
        given, checked = getattr(design, name), amounts[name]
        if isinstance(checked, float):
            return checked
        return given if isinstance(given, str) else None

    origin = TrialOrigin(
        outcome=result[0].name,
        weight=spec.sample_weight if isinstance(spec.sample_weight, str) else None,
        dropped=kept.dropped,
        arms=arms.column.name,
        labels=arms.labels,
        in_other_arms=0 if arms.others is None else int(np.count_nonzero(arms.others)),
        money=MoneyTerms("campaign", (("revenue", as_stated("value")), ("cost", as_stated("cost")))),
        grouping=with_repeated_identifier(grouping, data),
    )
    sources = [each.source for each in found]
    turned = [
        oriented(column.values[kept.rows], source.direction)
        for (column, _), source in zip(scored, sources, strict=True)
    ]
    return TrialSample(rows, turned, sources, spec.population, origin)


def read_outcome(column: Column, pos_label: object) -> Labels | tuple[Column, Mask | None]:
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
