"""Fetch columns into a scratch Parquet file in place of memory.

Of the cells that a plan leaves, Python sees each distinct one once, and judges it as it would any other.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from evtools.core.arrays import Floats
from evtools.core.errors import beyond_sums
from evtools.files.engine import file_literal, literal
from evtools.files.grid import Cells
from evtools.files.plans import Plan, stripped

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MOST_LEFT = 1_000_000


class Spill:
    """Stands in for `scan.scan`. In the file, ``v0``, ... are the values, and ``t0``, ... the texts left."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.source = (
            f"read_parquet({file_literal(self._path)}, file_row_number=true, hive_partitioning=false)"
        )

    def __call__(
        self, engine: "DuckDBPyConnection", source: str, plans: Sequence[Plan], row: str | None
    ) -> list[Cells]:
        inner, outer = [], []
        for place, each in enumerate(plans):
            kept = Plan(f"t{place}", f"v{place}")
            inner.append(f"{each.text} AS t{place}")
            if each.coded or each.value is None:
                outer.append(f"NULL::DOUBLE AS v{place}, {stripped(kept.text)} AS t{place}")
            else:
                inner.append(f"{each.column} AS v{place}")
                outer.append(f"v{place}, CASE WHEN {kept.is_left} THEN {stripped(kept.text)} END AS t{place}")
        first = plans[0].text
        filled = (
            "true"
            if row is None
            else f"CASE WHEN {first} BETWEEN '!' AND '~' THEN true ELSE {stripped(row)} <> '' END"
        )
        ((size,),) = engine.execute(
            f"COPY (SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM {source} WHERE {filled})) "
            f"TO {literal(str(self._path))} (FORMAT parquet, COMPRESSION uncompressed)"
        ).fetchall()
        return [self._left(engine, place, each, size) for place, each in enumerate(plans)]

    def _left(self, engine: "DuckDBPyConnection", place: int, plan: Plan, size: int) -> Cells:
        if plan.coded:
            return Cells(None, None, np.empty(0, object), size=size)
        left = f"FROM {self.source} WHERE t{place} IS NOT NULL"
        if engine.sql(f"SELECT approx_count_distinct(t{place}) {left}").fetchall()[0][0] > _MOST_LEFT:
            raise beyond_sums(f"A column with over {_MOST_LEFT:,} numbers unlike those in its first rows")
        query = f"SELECT t{place}, min(file_row_number) AS first {left} GROUP BY ALL ORDER BY first"
        texts, rows = engine.sql(query).fetchnumpy().values()
        return Cells(None, np.asarray(rows), np.asarray(texts), plan.known, size)

    def join_numbers(self, engine: "DuckDBPyConnection", place: int, cells: Cells, values: Floats) -> str:
        """Join to the ``source`` the numbers that a column's texts stand for, and give the column's SQL."""
        known = ~np.isnan(values)
        if not known.any():
            return f"CASE WHEN t{place} IS NULL THEN v{place} END" if len(values) else f"v{place}"
        name = self._path.name + str(place)
        engine.register(name, {f"text{place}": cells.texts[known], f"number{place}": values[known]})
        self.source += f' LEFT JOIN "{name}" ON t{place} = text{place}'
        return f"CASE WHEN t{place} IS NULL THEN v{place} ELSE cast_to_type(number{place}, v{place}) END"
