"""What if the rows stay in DuckDB, Polars or Spark, and only sums come back?"""
