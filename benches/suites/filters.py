"""CFS and a ranker on a wide and a tall table, against WEKA."""

from collections.abc import Iterator
from functools import partial

from harness import inputs, weka
from harness.bench import Bench, Cases, read, selected, stage
from harness.table import Check, Row, Seconds

SEARCHES = {"info_gain": "ranker", "cfs": "best_first"}


def cases(bench: Bench) -> Cases:
    for rows, columns in [(100, 1000), (5000, 100)] if bench.quick else [(100, 10_000), (100_000, 100)]:
        for evaluator, search in SEARCHES.items():
            title = f"`{search}` with `{evaluator}`, {rows:,} × {columns:,}"
            yield title, partial(compare, bench, title, rows, columns, evaluator)


def compare(bench: Bench, title: str, rows: int, columns: int, evaluator: str) -> Iterator[Row]:
    path = inputs.arff(rows, columns)
    for _ in range(3):
        weka.ask(evaluator, inputs.arff(2000, 200))
    answer = weka.ask(evaluator, path)
    stages = {"data": read(path), "picks": stage("select", "data", search=SEARCHES[evaluator], evaluator=evaluator)}
    with bench.study(stages, ["picks" if evaluator == "cfs" else "picks.ranking"]) as study:
        ours = Seconds(study.cold().cpu)
        if evaluator == "cfs":
            check = Check(selected(study.result("picks")) == answer["selected"], "same columns")
        else:
            scores = {row["column"]: float(row["score"]) for row in study.result("picks.ranking")}
            pairs = zip(answer["ranked"], answer["scores"], strict=True)
            check = Check(all(abs(scores[name] - score) < 1e-9 for name, score in pairs), "same scores")
    yield Row(title, ours, weka.title(), Seconds(answer["seconds"]), 10, check)
