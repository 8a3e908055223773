"""Which rows of a trial were treated, and which are its control."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from evtools.core.arrays import Mask
from evtools.core.errors import InputError, quoted, say
from evtools.files.notation import means_missing
from evtools.sample.columns import Column, where
from evtools.sample.labels import Labels, group_labels, meaning_of, usual_positive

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
