"""Writes one table as Parquet with pandas, polars and DuckDB, or checks that each of them opens a file of ours."""

import datetime
import decimal
import sys
from pathlib import Path

import duckdb
import pandas
import polars


def write(folder: Path) -> None:
    columns = {
        "small": [1, None, -3],
        "single": [0.1, None, 2.5],
        "price": [decimal.Decimal("19.99"), None, decimal.Decimal("-0.10")],
        "flag": [True, None, False],
        "word": ["NA", None, ""],
        "level": ["high", None, "low"],
        "day": [datetime.date(2024, 1, 31), None, datetime.date(1969, 12, 31)],
        "moment": [datetime.datetime(2024, 1, 31, 9, 30, tzinfo=datetime.UTC), None, None],
        "clock": [datetime.time(9, 30), None, datetime.time(23, 59, 59, 500000)],
        "wait": [datetime.timedelta(seconds=1.5), None, datetime.timedelta(days=1)],
        "nested": [[1], None, []],
    }
    frame = pandas.DataFrame(columns, index=[7, 3, 5]).astype({"small": "Int8", "single": "float32"})
    frame["level"] = pandas.Categorical(frame["level"], categories=["low", "high"])
    frame.to_parquet(folder / "pandas.parquet", row_group_size=2)
    frame.to_parquet(folder / "gzip.parquet", compression="gzip")
    types = {"small": polars.Int8(), "single": polars.Float32(), "level": polars.Enum(["low", "high"])}
    polars.DataFrame(columns, schema_overrides=types).write_parquet(folder / "polars.parquet")
    duckdb.read_parquet(str(folder / "pandas.parquet")).write_parquet(str(folder / "duckdb.parquet"))


def describe(path: str) -> None:
    """Prints each program's count of rows and of missing cells."""
    by_pandas, by_polars = pandas.read_parquet(path), polars.read_parquet(path)
    by_duckdb = duckdb.read_parquet(path).fetchall()
    print(len(by_pandas), by_pandas.isna().sum().sum())
    print(by_polars.height, sum(by_polars.null_count().row(0)))
    print(len(by_duckdb), sum(cell is None for row in by_duckdb for cell in row))


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
    else:
        describe(sys.argv[2])
