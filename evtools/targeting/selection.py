"""From new customers and their scores to a list: best first, down to the first limit."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evtools.core.arrays import Floats, Integers, Mask
from evtools.core.errors import InputError, say
from evtools.core.names import loosely, name_list
from evtools.decision.limits import Limits
from evtools.files import export
from evtools.ranking.sorting import sort_class
from evtools.ranking.tally import running_sum
from evtools.sample.columns import Column, find_column, require_same_rows
from evtools.sample.identifiers import read_identifiers
from evtools.sample.numbers import AMOUNT, Range, check_number, check_numbers, check_rng
from evtools.sample.rows import incomplete_rows
from evtools.targeting.target_list import TargetList, kept_columns, list_columns

CONTROL = Range(0, math.nextafter(1, 0), "must be at least 0 and below 1 (write 10% as 0.1)")


class ListOptions(NamedTuple):
    """How a list is to be made, as `Policy.target` was told."""

    id: str | None
    keep: str | Iterable[str]
    control: float
    rng: Any
    drop_missing: bool


class Prospects(NamedTuple):
    """The rows that qualify, best first, with what is known of each."""

    rows: Integers
    #: The expected spend; the most that it can be, if that is more; and the expected profit.
    spend: Floats | None
    most_spend: Floats | None
    value: Floats | None
    #: The calibrated chance, and what each takes from the budget if that is more than the expected spend.
    chance: Floats | None = None
    reserved: Floats | None = None


class NewCustomers:
    """Checked rows of new customers."""

    def __init__(
        self, data: Any, score: tuple[Column, Range], amounts: Iterable[Column], options: ListOptions
    ) -> None:
        self._control, generator = check_number("control", options.control, CONTROL), check_rng(options.rng)
        self._tie_key, self._control_key = generator.bytes(16), generator.bytes(16)
        if options.id is None:
            self._ids = Column("id", np.arange(len(score[0])), "row")
        elif not isinstance(options.id, str):
            raise InputError("id must be the name of a column of data.")
        elif loosely(options.id) == loosely(score[0].name or ""):
            raise InputError(
                f"{say().setting('id', options.id)} is the column of scores. Name the one of identifiers."
            )
        else:
            self._ids = find_column("id", options.id, data)
        self._kept = kept_columns(name_list("keep", options.keep), data)
        amounts = list(amounts)
        require_same_rows([self._ids, score[0], *amounts, *self._kept])
        if not len(self._ids):
            raise InputError("data has no rows.")
        self._identifiers = read_identifiers(self._ids)
        numbers = [check_numbers(*score), *(check_numbers(each, AMOUNT) for each in amounts)]
        self._incomplete = incomplete_rows(
            [(self._ids, self._identifiers.missing), *numbers], options.drop_missing
        )
        self._dropped = 0 if self._incomplete is None else int(np.count_nonzero(self._incomplete))
        if self._dropped == len(self._ids):
            raise InputError("No row is left once the incomplete ones are left out.")
        self.score = numbers[0][0]

    def lowest_first(self, scores: Floats, admitted: Mask) -> Integers:
        """The complete rows among those admitted, in order, and equals by lot."""
        admitted = admitted if self._incomplete is None else admitted & ~self._incomplete
        if not admitted.any():
            return np.empty(0, dtype=np.intp)
        ordered, rows = sort_class(scores, admitted, with_rows=True)
        assert rows is not None
        same = ordered[1:] == ordered[:-1]
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        by_lot = self._identifiers.lots(rows[tied], self._tie_key).argsort()
        # Numbered in few bits, the blocks sort by counting.
        blocks = np.append(True, ~same)[tied].cumsum()
        blocks = blocks.astype(np.min_scalar_type(blocks.max(initial=0)))
        rows[tied] = rows[tied[by_lot[blocks[by_lot].argsort(kind="stable")]]]
        return rows

    @property
    def complete(self) -> int:
        """How many customers there are to choose from."""
        return len(self._ids) - self._dropped

    def reach(self, prospects: Prospects, limits: Limits) -> tuple[str | None, int]:
        """The limit that ends the list, if any does, and the list's length."""
        taken = prospects.spend if prospects.reserved is None else prospects.reserved
        return limits.stop_on_list(self.complete, len(prospects.rows), taken)

    def listed(self, prospects: Prospects, limits: Limits, expected_share: float | None) -> TargetList:
        stopped_by, size = self.reach(prospects, limits)
        rows = prospects.rows[:size]
        held_out = self._control_group(rows)

        def total(values: Floats | None) -> float | None:
            return None if values is None else float(running_sum(values[:size][~held_out])[-1])

        ours: dict[str, NDArray[Any]] = {export.RANK: np.arange(1, size + 1)}
        if self._control:
            groups = np.array([export.TARGET, export.CONTROL], dtype=object)
            ours[export.GROUP] = groups[held_out.astype(np.intp)]
        if prospects.chance is not None:
            ours["chance"] = prospects.chance[:size]
        if prospects.value is not None:
            ours["expected_value"] = prospects.value[:size]
        spend = total(prospects.spend)
        return TargetList(
            columns=list_columns([self._ids, self.score], ours, self._kept, rows),
            rows=self.complete,
            dropped=self._dropped,
            qualified=len(prospects.rows),
            chosen=size,
            control=int(np.count_nonzero(held_out)),
            # An exact fit may be over by rounding: 0.1 + 0.1 + 0.1 > 0.3.
            spend=None if spend is None else min(spend, limits.budget),
            most_spend=total(prospects.most_spend),
            expected_profit=total(prospects.value),
            expected_share=expected_share,
            limits=limits,
            stopped_by=stopped_by,
        )

    def _control_group(self, rows: Integers) -> Mask:
        """The nearest whole number of the rows, leaving neither group empty if there are two to split."""
        held_out = np.zeros(len(rows), dtype=bool)
        if self._control and len(rows) > 1:
            size = min(max(1, math.floor(self._control * len(rows) + 0.5)), len(rows) - 1)
            held_out[self._identifiers.lots(rows, self._control_key).argpartition(size - 1)[:size]] = True
        return held_out
