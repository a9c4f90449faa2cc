"""Elapsed time on two cores against one. It means something only on a machine that is otherwise idle."""

from collections.abc import Callable, Iterator
from functools import partial

from harness import inputs
from harness.bench import Bench, Cases, Stages, read, stage
from harness.table import Check, Row, Seconds
from suites import fits, scale


def cases(bench: Bench) -> Cases:
    shrink = 10 if bench.quick else 1
    work: dict[str, Callable[[], Stages]] = {
        "one long search (ENORA with C4.5)": partial(search, 200 // shrink),
        "one large tree": partial(fits.stages, "c45", 100_000 // shrink),
        "one large forest": partial(fits.stages, "forest", 100_000 // shrink),
        "one large SVM": partial(fits.stages, "svm", 10_000 // shrink),
        f"{20_000 // shrink:,} small tasks": partial(scale.many_tasks, 20_000 // shrink),
    }
    for title, stages in work.items():
        yield title, partial(compare, bench, title, stages)


def search(generations: int) -> Stages:
    enora = {"enora": {"population": 100, "generations": generations}}
    picks = stage("select", "data", search=enora, evaluator="wrapper", learner="c45")
    return {"data": read(inputs.uci("ionosphere")), "picks": picks}


def compare(bench: Bench, title: str, make_stages: Callable[[], Stages]) -> Iterator[Row]:
    stages = make_stages()
    walls, locks = [], []
    with bench.study(stages, list(stages)[-1:]) as study:
        for jobs in (1, 2):
            walls.append(Seconds(study.cold(jobs=jobs).wall))
            locks.append((study.folder / "study.lock").read_bytes())
    yield Row(title, walls[1], "one core", walls[0], 1.8, Check(locks[0] == locks[1], "same lock"))
