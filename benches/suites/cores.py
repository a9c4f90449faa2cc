"""Elapsed time on two cores against one. It means something only on a machine that is otherwise idle."""

import os
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from harness import inputs
from harness.bench import Bench, Cases, Stages, read, stage
from harness.table import Check, Row, Seconds
from suites import fits, scale

ROUNDS = 3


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
    walls: dict[int, list[float]] = {1: [], 2: []}
    locks = set()
    with bench.study(stages, list(stages)[-1:]) as study:
        for cores in [1, 2] * ROUNDS:
            with confined(cores):
                walls[cores].append(study.cold(jobs=cores).wall)
            locks.add((study.folder / "study.lock").read_bytes())
    one, two = (Seconds(statistics.median(times)) for times in walls.values())
    yield Row(title, two, "one core", one, 1.8, Check(len(locks) == 1, "same lock"))


@contextmanager
def confined(cores: int) -> Iterator[None]:
    """With `--jobs 1` alone, the coordinator would still have a second core to itself."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
