"""The work of labbook's smaller stages in the quickest library for each: from Parquet, and back to Parquet."""

import json
import sys
import time
from collections.abc import Callable

import moocore
import numpy as np
import polars as pl
from scipy import stats
from scipy.cluster import hierarchy

# The table to save, and the numbers that labbook's must equal.
Made = tuple[pl.DataFrame, list[float]]
NUMBERS = pl.col(pl.Float64)


def impute(table: pl.DataFrame) -> Made:
    fills = table.select(NUMBERS.median()).row(0, named=True)
    return table.with_columns(pl.col(name).fill_null(fill) for name, fill in fills.items()), list(fills.values())


def filter_columns(table: pl.DataFrame) -> Made:
    variances = table.select(NUMBERS.var()).row(0, named=True)
    dropped = [name for name, variance in variances.items() if variance < 1]
    return table.drop(dropped), [len(dropped)]


def discretize(table: pl.DataFrame) -> Made:
    low, high = (table.select(end).row(0, named=True) for end in (NUMBERS.min(), NUMBERS.max()))
    widths = {name: (high[name] - low[name]) / 10 for name in low}
    bands = (((pl.col(name) - low[name]) / width).clip(0, 9).cast(pl.UInt8) for name, width in widths.items())
    return table.with_columns(bands), [
        low[name] + width * cut for name, width in widths.items() for cut in range(1, 10)
    ]


def collect(table: pl.DataFrame) -> Made:
    means = table.group_by("treatment").agg(pl.col("x0").mean(), pl.col("x0").std().alias("x0_sd"))
    return means, means["x0"].to_list()


def nps(table: pl.DataFrame) -> Made:
    sign = (pl.col("overall") >= 9).cast(pl.Int8) - (pl.col("overall") < 7).cast(pl.Int8)
    scored = table.with_columns(status=sign)
    return scored, scored.group_by("client").agg(pl.col("status").mean())["status"].to_list()


def friedman(table: pl.DataFrame) -> Made:
    scores = table.pivot("block", index="treatment", values="x0").drop("treatment").to_numpy()
    first, second = np.triu_indices(len(scores), 1)
    pairs = stats.wilcoxon(scores[first], scores[second], axis=1).pvalue
    return pl.DataFrame({"p": pairs}), [stats.friedmanchisquare(*scores).statistic]


def pareto(table: pl.DataFrame) -> Made:
    marked = table.with_columns(front=moocore.is_nondominated(table.select(NUMBERS).to_numpy(), maximise=True))
    return marked, marked.filter("front")["x0"].to_list()


def dendrogram(table: pl.DataFrame) -> Made:
    merges = hierarchy.linkage(table["distance"].to_numpy(), "average")
    return pl.DataFrame(merges), merges[:, 2].tolist()


def timed(kind: str, path: str, out: str) -> dict[str, object]:
    work: Callable[[pl.DataFrame], Made] = filter_columns if kind == "filter" else globals()[kind]
    times = []
    for _ in range(2):
        start = time.process_time()
        table, numbers = work(pl.read_parquet(path))
        table.write_parquet(out, compression="uncompressed", statistics=False)
        times.append(time.process_time() - start)
    return {"seconds": min(times), "numbers": numbers}


if __name__ == "__main__":
    print(json.dumps(timed(**json.loads(sys.argv[1]))))
