"""The shipped published protocol, against WEKA's time for the subsets that its wrappers score."""

import shutil
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import inputs, sampling, weka
from harness.bench import Bench, Cases, Study, scratch
from harness.table import Bytes, Check, Row, Seconds

MECHANISM = ("search", "evaluator", "learner", "metric")
POPULATION = 100


def cases(bench: Bench) -> Cases:
    runs = 30 if bench.full else 1
    generations = 3 if bench.quick else 100
    title = f"79 mechanisms, ENORA at {runs} × {POPULATION} × {generations}"
    yield title, partial(compare, bench, title, runs, generations)


def compare(bench: Bench, title: str, runs: int, generations: int) -> Iterator[Row]:
    with scratch() as folder:
        shutil.copytree(inputs.SHIPPED / "data", folder / "data")
        workflow = (inputs.SHIPPED / "published-protocol.yaml").read_text().replace("runs: 30", f"runs: {runs}")
        workflow = workflow.replace("generations: 100", f"generations: {generations}")
        (folder / "study.yaml").write_text(workflow)
        study = Study(bench.binary, folder)
        usage = study.cold()
        summaries, picks = study.show("picks.summary"), study.show("picks")

    theirs, exact, differing = 0.0, 0, 0
    for summary in summaries:
        if summary["evaluator"] != "wrapper" or summary["search"] == "ranker":
            continue
        search, learner = (summary[axis].partition("(")[0] for axis in ("search", "learner"))
        sample = sample_like(search, learner, summary, picks, bench.quick)
        # WEKA's ENORA, unlike its other searches, scores a subset again each time that it meets it.
        subsets = runs * POPULATION * (generations + 2) if search == "enora" else summary["evaluations"]
        theirs += sample.seconds * subsets
        # ENORA reports the merit of its final comparison, on other folds.
        if learner != "forest" and search != "enora":
            exact += 1
            differing += abs(sample.merit - summary["merit"]) > 1e-9
    check = Check(len(summaries) == 79 and not differing, f"same merit in {exact - differing} of {exact} searches")
    yield Row(title, Seconds(usage.cpu), weka.title(), Seconds(theirs), 50, check, extrapolated=True)
    yield Row(f"{title}: memory", Bytes(usage.memory), "limit", Bytes(1e9), 1)


def sample_like(
    search: str, learner: str, summary: dict[str, Any], picks: list[dict[str, Any]], quick: bool
) -> sampling.Sample:
    rows = [row for row in picks if all(row[axis] == summary[axis] for axis in MECHANISM)]
    columns = [row["column"] for row in rows]
    selection = [row["column"] for row in rows if row["selected"]]
    subsets = sampling.subsets(search, columns, selection, summary["mean_size"])
    budget = 0.02 if quick else 1 if search == "enora" else 0.1
    return sampling.by_weka(inputs.agents(), learner, summary["metric"], budget, subsets)
