"""Wrapper searches on a spread of tables, against WEKA and scikit-learn."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import inputs, sampling, tools, weka
from harness.bench import Bench, Cases, Stages, read, selected, stage
from harness.table import Check, Row, Seconds

LEARNERS = {"c45": "c45", "forest": {"forest": {"trees": 10}}, "svm": "svm"}
TARGETS = {"c45": 50, "forest": 30, "svm": 50}
SEARCHES = {"enora": {"enora": {"population": 100, "generations": 20}}}


@dataclass(frozen=True)
class Table:
    title: str
    rows: int
    path: Callable[[], Path]
    searches: tuple[str, ...]
    # Small enough for WEKA to make a whole best-first search.
    whole: bool = False
    gaps: bool = False


TABLES = [
    Table("agents-imputed (77 × 69, 3 classes)", 77, inputs.agents, ("best_first", "enora"), whole=True),
    Table(
        "ionosphere (351 × 34, 2 classes)", 351, partial(inputs.uci, "ionosphere"), ("best_first", "pso"), whole=True
    ),
    Table(
        "soybean (683 × 35, nominal, gaps, 19 classes)",
        683,
        partial(inputs.uci, "soybean"),
        ("greedy", "genetic"),
        gaps=True,
    ),
    Table(
        "generated (300 × 60, mixed, gaps, 4 classes)",
        300,
        partial(inputs.arff, 300, 60, classes=4, informative=5, nominal=20, missing=0.05),
        ("best_first", "genetic"),
        gaps=True,
    ),
    Table(
        "generated (1,000 × 200, 2 classes)",
        1000,
        partial(inputs.arff, 1000, 200, classes=2, informative=3),
        ("greedy",),
    ),
    # No tuning is done on these two.
    Table("credit-g (1,000 × 20, mixed, 2 classes)", 1000, partial(inputs.uci, "credit-g"), ("best_first",)),
    Table(
        "generated (500 × 100, gaps, 7 classes)",
        500,
        partial(inputs.arff, 500, 100, classes=7, informative=6, missing=0.02),
        ("greedy",),
        gaps=True,
    ),
]


def cases(learner: str, bench: Bench) -> Cases:
    for table in TABLES[:1] if bench.quick else TABLES:
        for search in table.searches:
            title = f"`{search}`, {table.title}"
            yield title, partial(compare, bench, title, table, search, learner)


def stages(path: Path, search: str, learner: str) -> Stages:
    picks = stage("select", "data", search=SEARCHES.get(search, search), evaluator="wrapper", learner=LEARNERS[learner])
    return {"data": read(path), "picks": picks}


def compare(bench: Bench, title: str, table: Table, search: str, learner: str) -> Iterator[Row]:
    path = table.path()
    with bench.study(stages(path, search, learner), ["picks", "picks.summary"]) as study:
        ours = Seconds(study.cold().cpu)
        columns = [row["column"] for row in study.result("picks")]
        selection = selected(study.result("picks"))
        (summary,) = study.result("picks.summary")
    merit, evaluations = float(summary["merit"]), int(summary["evaluations"])
    peer = tools.titled("science", "scikit-learn") if learner == "svm" else weka.title()

    if table.whole and search == "best_first" and learner != "svm":
        answer = weka.ask("best_first", path, learner)
        if learner == "c45":
            check = Check(answer["selected"] == selection and answer["subsets"] == evaluations, "same columns and path")
        else:
            check = merits(learner, table, merit, answer["merit"])
        # Two forests lead a search along paths of different lengths, so compare equal numbers of subsets.
        theirs = Seconds(answer["seconds"] * evaluations / answer["subsets"])
        yield Row(title, ours, peer, theirs, TARGETS[learner], check)
        return

    subsets = sampling.subsets(search, columns, selection, float(summary["mean_size"]))
    budget = 0.3 if bench.quick else 1.5
    if learner == "svm":
        sample = sampling.by_scikit_learn(path, budget, subsets)
    else:
        sample = sampling.by_weka(path, learner, "accuracy", budget, subsets)
    check = merits(learner, table, merit, sample.merit)
    yield Row(title, ours, peer, Seconds(sample.seconds * evaluations), TARGETS[learner], check, extrapolated=True)


def merits(learner: str, table: Table, ours: float, theirs: float) -> Check:
    if abs(ours - theirs) < 1e-9:
        return Check(True, "same merit")
    if learner == "forest":
        # Forests agree only statistically: three standard errors of an accuracy.
        tolerance = 3 * math.sqrt(theirs * (1 - theirs) / table.rows)
    elif learner == "svm" or table.gaps:
        # The last bit decides a row that lies on the boundary, or a tie between fractional weights.
        tolerance = 1 / table.rows
    else:
        tolerance = 0
    return Check(abs(ours - theirs) <= tolerance, f"merit {ours:.3f} and {theirs:.3f}")
