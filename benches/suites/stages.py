"""The stages that have no suite of their own, each against the quickest library for its work."""

import math
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness import inputs, tools
from harness.bench import Bench, Cases, read, stage
from harness.process import Usage, median_run
from harness.table import Check, Row, Seconds


@dataclass(frozen=True)
class Case:
    kind: str
    what: str
    size: int
    path: Callable[[int], Path]
    settings: dict[str, object]
    package: str
    # The output to compare, and its column. Without a column, its rows are counted.
    output: str
    column: str | None
    over: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)


def measurements(rows: int) -> Path:
    return inputs.generated("split", rows=rows, columns=100, missing=0.01) / "train.parquet"


def surveys(rows: int) -> Path:
    return inputs.survey(rows // 2500, rows)


def scores(treatments: int, blocks: int) -> Path:
    return inputs.generated("scores", treatments=treatments, blocks=blocks) / "table.parquet"


def distances(clients: int) -> Path:
    return inputs.generated("distances", clients=clients) / "table.parquet"


CASES = [
    Case(
        "impute", "{:,} × 100", 100_000, measurements, {"numeric": "median"}, "polars", "fills", "value", [], ["class"]
    ),
    Case("filter", "{:,} × 100", 100_000, measurements, {"min_variance": 1}, "polars", "dropped", None),
    Case("discretize", "{:,} × 100", 100_000, measurements, {"method": "width"}, "polars", "cuts", "cut"),
    Case(
        "collect",
        "averages of {:,} treatments in 100 blocks",
        10_000,
        partial(scores, blocks=100),
        {"columns": ["x0"], "average": ["block"]},
        "polars",
        "table",
        "x0",
        ["treatment"],
    ),
    Case(
        "nps",
        "{:,} rows",
        1_000_000,
        surveys,
        {"client": "client", "score": "overall"},
        "polars",
        "scores",
        "nps",
        ignore=["status"],
    ),
    Case(
        "friedman",
        "{:,} treatments in 100 blocks, with Wilcoxon tests",
        200,
        partial(scores, blocks=100),
        {"blocks": ["block"], "maximize": ["x0"], "post_hoc": "wilcoxon_holm"},
        "scipy",
        "test",
        "chi2",
        ["treatment"],
    ),
    Case(
        "pareto",
        "{:,} treatments on 3 measures",
        200_000,
        partial(scores, blocks=1),
        {"maximize": ["x0", "x1", "x2"]},
        "moocore",
        "front",
        "x0",
        ["treatment"],
    ),
    Case("dendrogram", "{:,} clients", 2000, distances, {}, "scipy", "merges", "height"),
]


def cases(bench: Bench) -> Cases:
    for case in CASES:
        size = case.size // 10 if bench.quick else case.size
        title = f"`{case.kind}`, {case.what.format(size)}"
        yield title, partial(compare, bench, title, case, size)


def compare(bench: Bench, title: str, case: Case, size: int) -> Iterator[Row]:
    work = stage(case.kind, "data", **case.settings) | ({"over": case.over} if case.over else {})
    result = f"work.{case.output}"
    with bench.study({"data": read(case.path(size), ignore=case.ignore), "work": work}, [result]) as study:
        study.run("data")
        parsed = study.folder / "parsed"
        (study.folder / "cache").rename(parsed)
        (source,) = parsed.glob("**/*.parquet")

        def from_parsed() -> Usage:
            study.clear()
            shutil.copytree(parsed, study.folder / "cache")
            return study.run()

        ours = Seconds(median_run(from_parsed).cpu)
        rows = list(study.result(result))
        answer = tools.script("tables", "stages.py", kind=case.kind, path=source, out=study.folder / "peer.parquet")
    numbers = sorted(float(row[case.column]) for row in rows) if case.column else [len(rows)]
    theirs = sorted(answer["numbers"])
    agrees = len(numbers) == len(theirs) and all(map(partial(math.isclose, abs_tol=1e-9), numbers, theirs))
    peer = tools.titled("tables", case.package)
    yield Row(title, ours, peer, Seconds(answer["seconds"]), 2, Check(agrees, f"same `{case.output}`"))
