"""Apply a policy to new customers: best first, down to the threshold or the first limit."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evtools.arrays import ROUNDING, Floats, Integers, Mask, Values, in_precision_of
from evtools.economics.formulas import FORMULAS
from evtools.errors import InputError, say
from evtools.files.cells import numbers_or_text
from evtools.files.names import loosely, name_list
from evtools.ranking.sorting import sort_class
from evtools.ranking.tally import running_sum
from evtools.sample.columns import Column, find_column, require_same_rows
from evtools.sample.numbers import SCORE, Range, check_number, check_numbers, check_rng
from evtools.sample.rows import incomplete_rows
from evtools.targeting.identifiers import lots, read_identifiers
from evtools.targeting.target_list import TargetList

if TYPE_CHECKING:
    from evtools.targeting.policy import Policy

CONTROL = Range(0, math.nextafter(1, 0), "must be at least 0 and below 1 (write 10% as 0.1)")


def choose(
    policy: "Policy",
    data: Any,
    id_name: str,
    score_name: str,
    keep: str | Iterable[str],
    control: float,
    rng: Any,
    drop_missing: bool,
) -> TargetList:
    control, generator = check_number("control", control, CONTROL), check_rng(rng)
    tie_key, control_key = generator.bytes(16), generator.bytes(16)
    if not isinstance(id_name, str) or not isinstance(score_name, str):
        raise InputError("id and score must be names of columns of data.")
    if loosely(id_name) == loosely(score_name):
        raise InputError(
            f"{say().setting('id', id_name)} is the column of scores. Name the one of identifiers."
        )

    ids, scores = find_column("id", id_name, data), find_column("score", score_name, data)
    amounts = [find_column(term, name, data) for term, name in policy.money.columns.items()]
    kept = [find_column("keep", name, data) for name in name_list("keep", keep)]
    require_same_rows([ids, scores, *amounts, *kept])
    if not len(ids):
        raise InputError("data has no rows.")
    identifiers, unnamed = read_identifiers(ids)
    ranges = FORMULAS[policy.money.kind].terms
    numbers = [
        check_numbers(scores, SCORE),
        *(check_numbers(each, ranges[each.argument]) for each in amounts),
    ]
    incomplete = incomplete_rows([(ids, unnamed), *numbers], drop_missing)
    dropped = 0 if incomplete is None else int(np.count_nonzero(incomplete))
    if dropped == len(ids):
        raise InputError("No row is left once the incomplete ones are left out.")

    scores = numbers[0][0]
    rows = _qualified(policy, scores.values, incomplete, identifiers, tie_key)
    spend, most = _spends(policy, {each.argument: each.values[rows] for each, _ in numbers[1:]}, len(rows))
    stopped_by, size = _reach(policy, len(rows), len(ids) - dropped, spend)
    listed = rows[:size]
    held_out = _control_group(identifiers, listed, control, control_key)

    def total(values: Floats | None) -> float | None:
        return None if values is None else float(running_sum(values[:size][~held_out])[-1])

    expected_spend = total(spend)
    return TargetList(
        columns=_columns([ids, scores], kept, listed, held_out if control else None),
        rows=len(ids) - dropped,
        dropped=dropped,
        qualified=len(rows),
        chosen=size,
        control=int(np.count_nonzero(held_out)),
        # An exact fit may be over by rounding: 0.1 + 0.1 + 0.1 > 0.3.
        spend=None if expected_spend is None else min(expected_spend, policy.limits.budget),
        most_spend=total(most),
        expected_share=policy.cutoff.share,
        limits=policy.limits,
        stopped_by=stopped_by,
    )


def _qualified(
    policy: "Policy", scores: Floats, incomplete: Mask | None, identifiers: NDArray[Any], key: bytes
) -> Integers:
    """The rows that the threshold and the tie share admit, best first, and equals by lot."""
    with np.errstate(over="ignore"):
        compared = scores.astype(np.float32, copy=False) if policy.single_precision else scores
    threshold = in_precision_of(compared, policy.cutoff.threshold)
    admitted = (compared >= threshold) & (policy.cutoff.threshold < math.inf)
    if incomplete is not None:
        admitted &= ~incomplete
    if not admitted.any():
        return np.empty(0, dtype=np.intp)

    ordered, rows = sort_class(scores, admitted, with_rows=True)
    assert rows is not None
    same = ordered[1:] == ordered[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    rows[tied] = rows[tied][np.lexsort((lots(identifiers, rows[tied], key), ordered[tied]))]
    at_threshold = int(np.count_nonzero(compared[rows] == threshold))
    return rows[at_threshold - policy.cutoff.taken_of(at_threshold) :][::-1]


def _spends(policy: "Policy", per_row: dict[str, Values], size: int) -> tuple[Floats | None, Floats | None]:
    """Each customer's expected spend, if it is known; and the most that it can be, if that is more."""
    if not policy.money.knows_spend:
        return None, None
    positive, negative = (np.broadcast_to(policy.money.spend(each, per_row), size) for each in (True, False))
    if np.array_equal(positive, negative):
        return positive, None
    # The outcomes are unknown, so the chosen are taken to be positive as often as the holdout's were.
    confusion = policy.cutoff.confusion
    rate = confusion.precision if confusion.targeted else 0.0
    return negative + rate * (positive - negative), np.maximum(positive, negative)


def _reach(policy: "Policy", qualified: int, customers: int, spend: Floats | None) -> tuple[str | None, int]:
    """The limit that ends the list, if any, and the list's length."""
    budget, capacity, max_share = (limit * (1 + ROUNDING) for limit in policy.limits)
    sizes: dict[str | None, float] = {
        None: qualified,
        "capacity": capacity,
        "max_share": max_share * customers,
    }
    if spend is not None and budget < math.inf:
        sizes["budget"] = int(running_sum(spend).searchsorted(budget, side="right")) - 1
    name = min(sizes, key=sizes.__getitem__)
    return name, math.floor(sizes[name])


def _control_group(identifiers: NDArray[Any], rows: Integers, share: float, key: bytes) -> Mask:
    """The nearest whole number of the rows, leaving neither group empty if there are two to split."""
    held_out = np.zeros(len(rows), dtype=bool)
    if share and len(rows) > 1:
        size = min(max(1, math.floor(share * len(rows) + 0.5)), len(rows) - 1)
        held_out[lots(identifiers, rows, key).argpartition(size - 1)[:size]] = True
    return held_out


def _columns(
    first: list[Column], kept: list[Column], rows: Integers, held_out: Mask | None
) -> dict[str, NDArray[Any]]:
    theirs = {str(column.name): numbers_or_text(column.values, rows) for column in (*first, *kept)}
    ours: dict[str, NDArray[Any]] = {"rank": np.arange(1, len(rows) + 1)}
    if held_out is not None:
        ours["group"] = np.array(["target", "control"], dtype=object)[held_out.astype(np.intp)]
    columns, taken = list(theirs.items()), set(map(loosely, theirs))
    for place, (name, values) in enumerate(ours.items(), len(first)):
        while loosely(name) in taken:
            name = f"list_{name}"
        columns.insert(place, (name, values))
    return dict(columns)
