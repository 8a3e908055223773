"""Spot a row that sums up others, which would pass for the best customer of all.

It takes two signs, since a customer may be called Total, have an empty cell, or have such a number.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import islice

from evtools.core.errors import InputError, quoted, say
from evtools.files.amounts import Amounts, Sum
from evtools.files.grid import Grid
from evtools.files.notation import Notation, UnreadableError, is_number

_SUMS = (
    r"(sub-?|sous-|zwischen)?tota+l(s|e|t|es|i)?|sum|su[mn]m?[ae]|somm?[ae]|gesamt(summe|ergebnis)?|insgesamt"
    r"|zwischensumme|ergebnis|razem|ogółem|celkem|součet|spolu|összesen|ukupno|skupaj|toplam|yhteensä|kokku"
    r"|kopā|iš viso|i alt|samtals|jumlah|tổng( cộng)?|итого?|всего|разом|всього|общо|σύνολο|المجموع|الإجمالي"
    r"|[合总總小総][计計]|[합소총]계"
)
#: A name that says so and nothing else.
_TITLE = re.compile(rf"(\w+ (?=tot|sub))?({_SUMS})( g[eé]n[eé]rale?| geral)?\W*(\(.*\))?", re.IGNORECASE)
#: Customers and segments have these names too.
_HINT = re.compile(rf"(?<![^\W_])({_SUMS})(?![^\W_])|^(all|overall)$|[合小][计計]$", re.IGNORECASE)
_MEAN = re.compile(r"(average|avg|mean|mittelwert|durchschnitt|moyenne|promedio)\W*", re.IGNORECASE)

#: A total is often shown rounded.
_CLOSE = 0.005
#: Without a word that says so, a sum has to be as good as exact.
_EXACT = 1e-6
#: A row with this part of a column gets a closer look. Once any row has a total's name, less will do.
LARGE, _LARGE_SUBTOTAL = 0.02, 0.002
#: So many columns that are not in use may be summed too.
_MOST_COLUMNS = 30


def refuse_totals(grid: Grid, amounts: Amounts, identifier: int | None = None) -> None:
    """Look at the first rows, the last, and any with a large part of a column's total."""
    if amounts.count < 3:
        return
    suspects = _Suspects(grid, amounts, identifier)
    judge = _Judge(suspects, amounts)
    for row, cells in sorted(suspects.cells.items()):
        if not amounts.is_dropped(row, cells) and judge.sums_up(row):
            place, text = suspects.name(cells)
            raise InputError(
                f"{grid.title}, {grid.unit} {grid.rows([row])[0].line}, column {quoted(grid.names[place])}: "
                f"{quoted(text)} starts what looks like a totals row, not a customer. Delete it, and any "
                f"subtotals. If it is a customer, say so with {say().setting('allow_totals', True)}."
            )


class _Suspects:
    """The rows that get a closer look, and the columns whose sums can tell.

    Most tables give no cause to sum any column, and so cost next to nothing.
    """

    def __init__(self, grid: Grid, amounts: Amounts, identifier: int | None) -> None:
        self._grid, self._amounts, self._identifier = grid, amounts, identifier
        self.cells: dict[int, list[str]] = {}
        count = amounts.count
        self.ends = {self._first_that_counts(range(count)), self._first_that_counts(range(count)[::-1])}
        large = amounts.large_rows(amounts.in_use, LARGE, most=3)
        self._look_at(large | {row for row, each in enumerate(grid.head) if self._has_name(each.cells)})

        self.places: set[int] = set()
        if large or any(
            self.gaps(row) or _MEAN.fullmatch(self.name(self.cells[row])[1]) for row in self.ends
        ):
            self.places.update(amounts.in_use)
        if named := self.named():
            # The column that was summed need not be in use, and further subtotals may lie anywhere.
            self.places.update(amounts.in_use, self._numeric_places(named[:10]))
            if count > len(grid.head) + 1:
                self._look_at(amounts.large_rows(sorted(self.places), _LARGE_SUBTOTAL, most=20))
        for row in self.ends:
            self.places.update(self._towering_places(row))

    def _look_at(self, rows: set[int]) -> None:
        head, count = self._grid.head, self._amounts.count
        new = rows - self.cells.keys()
        self.cells |= {row: head[row].cells for row in new if row < len(head)}
        if count - 1 in new and count > len(head):
            self.cells[count - 1] = self._grid.last(count)
        if far := sorted(new - self.cells.keys()):
            self.cells |= {row: each.cells for row, each in zip(far, self._grid.rows(far), strict=True)}

    def _first_that_counts(self, rows: range) -> int:
        """Notes at a table's end may be dropped as incomplete."""
        self._look_at({rows[0]})
        if self._amounts.is_dropped(rows[0], self.cells[rows[0]]):
            self._look_at(set(rows[:10]))
        return next((row for row in rows[:10] if not self._amounts.is_dropped(row, self.cells[row])), rows[0])

    def name(self, cells: list[str]) -> tuple[int, str]:
        """The place and the text of the cell that names a row: its first, an unnamed index aside."""
        if self._identifier is not None and _HINT.search(cells[self._identifier][:80]):
            return self._identifier, cells[self._identifier].strip()[:80]
        start = 1 if not self._grid.names[0] and cells[0].strip().isdigit() else 0
        filled = (place for place in range(start, len(cells)) if cells[place].strip())
        place = next(filled, 0)
        return place, cells[place].strip()[:80]

    def _has_name(self, cells: list[str]) -> bool:
        return _HINT.search(self.name(cells)[1]) is not None

    def named(self) -> list[int]:
        """The rows whose names have a word such as Total."""
        return sorted(row for row, cells in self.cells.items() if self._has_name(cells))

    def others(self, row: int | None, place: int) -> list[str]:
        """A column's first cells, but for that of the row."""
        return [each.cells[place].strip() for at, each in enumerate(self._grid.head[:100]) if at != row]

    def is_usual(self, row: int, place: int) -> bool:
        others = self.others(row, place)
        return others.count(self.cells[row][place].strip()) > max(1, len(others) / 10)

    def gaps(self, row: int) -> list[int]:
        """The places that a row leaves empty, and other rows do not."""
        empty = (place for place, cell in enumerate(self.cells[row]) if not cell.strip())
        return [place for place in empty if not self.is_usual(row, place)]

    def _numeric_places(self, rows: Sequence[int]) -> list[int]:
        places = range(len(self._grid.names))
        numeric = (place for place in places if any(is_number(self.cells[row][place]) for row in rows))
        return list(islice(numeric, _MOST_COLUMNS))

    def _towering_places(self, row: int) -> list[int]:
        """Where a row that is named by a word has a number as large as those of the first rows together."""
        first, text = self.name(self.cells[row])
        if not _is_word(text) or self.is_usual(row, first):
            return []
        places = []
        for place in self._numeric_places([row]):
            try:
                notation = Notation([self.cells[row][place].strip(), *self.others(row, place)])
                value, *others = notation.values(notation.mark or ".").tolist()
            except UnreadableError:
                continue
            if abs(value) > (1 - _CLOSE) * abs(sum(each for each in others if not math.isnan(each))):
                places.append(place)
        return places


class _Column:
    """One column's sums around the suspects. ``named`` are the rows with a word such as Total."""

    def __init__(self, above: dict[int, Sum], named: list[int], varies: bool) -> None:
        self._above, self._named, self._varies, self._count = above, named, varies, max(above)
        #: All rows that have no such word.
        self.customers = reduce(Sum.less, map(self.own, named), above[self._count])

    def own(self, row: int) -> Sum:
        return self._above[row + 1].less(self._above[row])

    def rest(self, row: int) -> Sum:
        return self._above[self._count].less(self.own(row))

    def group_above(self, row: int) -> Sum:
        place = bisect_left(self._named, row)
        return self._above[row].less(self._above[self._named[place - 1] + 1 if place else 0])

    def group_below(self, row: int) -> Sum:
        place = bisect_right(self._named, row)
        stop = self._named[place] if place < len(self._named) else self._count
        return self._above[stop].less(self._above[row + 1])

    def is_sum(self, row: int, of: Sum, within: float = _CLOSE, fewest: int = 2) -> bool:
        value = self.own(row).total
        return value != 0 and of.nonzero >= fewest and math.isclose(value, of.total, rel_tol=within)

    def is_mean(self, row: int, of: Sum, within: float = _EXACT) -> bool:
        """Whether it is the mean, to as many decimals as it has. In a constant column, every row would be."""
        if not (self._varies and of.size > 1 and (value := self.own(row).total)):
            return False
        mean = of.total / of.size
        decimals = next((each for each in (2, 3, 4) if _has_decimals(value, each)), 9)
        return math.isclose(value, mean, rel_tol=within, abs_tol=0.501 * 10**-decimals)

    def is_beyond_chance(self, row: int) -> bool:
        """Whether a sum is hardly a coincidence: of many numbers, with cents, or of shares and over 1."""
        rest = self.rest(row)
        are_shares = 1 < rest.total < rest.size and not _has_decimals(rest.total, 0)
        has_cents = rest.total > 1 and not _has_decimals(rest.total, 1)
        return rest.nonzero >= 5 or has_cents or are_shares


class _Judge:
    def __init__(self, suspects: _Suspects, amounts: Amounts) -> None:
        self._suspects, self._count, self._named = suspects, amounts.count, suspects.named()
        edges = sorted({0, amounts.count, *suspects.cells, *(row + 1 for row in suspects.cells)})
        columns = {
            place: _Column(
                dict(zip(edges, sums, strict=True)), self._named, len(set(suspects.others(None, place))) > 2
            )
            for place, sums in amounts.sums_above(sorted(suspects.places), edges).items()
        }
        self._columns = list(columns.values())
        self._in_use = [column for place, column in columns.items() if place in amounts.in_use]
        self._are_all_summed = len(self._in_use) == len(amounts.in_use)

    def sums_up(self, row: int) -> bool:
        suspects = self._suspects
        first, text = suspects.name(suspects.cells[row])
        gaps, stands_out = suspects.gaps(row), not suspects.is_usual(row, first)
        if _HINT.search(text) and (
            self._are_subtotals or (stands_out and self._bears_out_its_name(row, text))
        ):
            return True
        if stands_out and row in suspects.ends:
            if _MEAN.fullmatch(text):
                return bool(gaps) or any(each.is_mean(row, each.rest(row), _CLOSE) for each in self._in_use)
            if _is_word(text) and self._is_total_in_any_language(row, first):
                return True
        if gaps and gaps[0] < first:
            return any(each.is_sum(row, each.rest(row)) for each in self._columns)
        sums = [each.is_sum(row, each.rest(row)) for each in self._in_use]
        return self._are_all_summed and all(sums) and len(sums) + bool(gaps) > 1 and self._count > 3

    def _is_total_in_any_language(self, row: int, first: int) -> bool:
        """A word among codes is a sign, beside an exact sum. Among names, the sum has to be beyond chance."""
        summed = [each for each in self._columns if each.is_sum(row, each.rest(row), _EXACT)]
        among_codes = all(any(map(str.isdigit, name)) for name in self._suspects.others(row, first))
        return len(summed) > 1 or any(among_codes or each.is_beyond_chance(row) for each in summed)

    def _bears_out_its_name(self, row: int, text: str) -> bool:
        if any(
            each.is_sum(row, each.rest(row)) or each.is_sum(row, each.customers) for each in self._columns
        ):
            return True
        if not _TITLE.fullmatch(text):
            return False
        return bool(self._suspects.gaps(row)) or any(
            each.is_sum(row, each.group_above(row)) or each.is_mean(row, each.customers)
            for each in self._columns
        )

    @cached_property
    def _are_subtotals(self) -> bool:
        """Whether rows with names such as Total North add up as subtotals do. One of many may, by chance."""
        for column in self._columns:
            # A grand total is none of them.
            rows = [row for row in self._named if not column.is_sum(row, column.customers)]
            together = sum(column.own(row).total for row in rows)
            if column.customers.nonzero > len(rows) > 1 and math.isclose(
                together, column.customers.total, rel_tol=_CLOSE
            ):
                return True
            for group in (column.group_above, column.group_below):
                summed = [group(row).nonzero for row in rows if column.is_sum(row, group(row))]
                if 2 * len(summed) >= len(rows) and sum(summed) > 2:
                    return True
                means = sum(column.is_mean(row, group(row)) for row in rows)
                if means > 1 and 2 * means > len(rows):
                    return True
        return False


def _has_decimals(value: float, most: int) -> bool:
    return math.isclose(round(value, most), value, rel_tol=_EXACT)


def _is_word(text: str) -> bool:
    return any(map(str.isalpha, text)) and not any(map(str.isdigit, text))
