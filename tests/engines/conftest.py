import duckdb
import polars as pl
import pytest


@pytest.fixture(params=["duckdb", "polars", "spark"])
def engine(request, tmp_path_factory):
    """Puts columns into each engine in turn, by way of a Parquet file."""

    def load(columns):
        path = str(tmp_path_factory.mktemp("table") / "rows.parquet")
        pl.DataFrame(columns).write_parquet(path, row_group_size=20_000)
        if request.param == "spark":
            return request.getfixturevalue("spark").read.parquet(path)
        return duckdb.connect().read_parquet(path) if request.param == "duckdb" else pl.scan_parquet(path)

    return load
