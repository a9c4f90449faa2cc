"""The engine's own cost, on many tiny tasks, against ninja, Snakemake and DVC."""

import functools
from collections.abc import Iterator
from functools import partial

from harness import pipelines, tools
from harness.bench import Bench, Cases, scratch
from harness.table import Check, Row, Seconds

RERUNS = ("nothing changed", "one changed")
# `Pipeline.timings` fails unless the gathered values are the inputs' own.
SAME = Check(True, "same values")


def cases(bench: Bench) -> Cases:
    tasks = 50 if bench.quick else 1000
    for peer, count in [("ninja", tasks), ("ninja", 10 * tasks), ("snakemake", tasks), ("dvc", tasks)]:
        yield f"{count:,} built-in tasks, {peer}", partial(built_in, bench, peer, count)
    yield f"{tasks:,} `command` tasks, ninja", partial(commands, bench, tasks)


def built_in(bench: Bench, peer: str, tasks: int) -> Iterator[Row]:
    ours = labbook(bench, tasks, commands=False)
    theirs = dvc(tasks) if peer == "dvc" else peer_timings(peer, tasks)
    for state in RERUNS if peer == "ninja" else ("cold", *RERUNS):
        work = f"{tasks:,} built-in tasks, {state} ({peer})"
        target = 1 if peer == "ninja" else 100
        yield Row(
            work, Seconds(ours[state]), tools.titled(peer, peer), Seconds(theirs[state]), target, SAME, peer == "dvc"
        )


def commands(bench: Bench, tasks: int) -> Iterator[Row]:
    ours, theirs = labbook(bench, tasks, commands=True), peer_timings("ninja", tasks)
    for state in ours:
        work = f"{tasks:,} `command` tasks, {state} (ninja)"
        target = 1 / 1.5 if state == "cold" else 1
        yield Row(work, Seconds(ours[state]), tools.titled("ninja", "ninja"), Seconds(theirs[state]), target, SAME)


@functools.cache
def labbook(bench: Bench, tasks: int, commands: bool) -> dict[str, float]:
    with bench.study(pipelines.labbook_stages(tasks, commands), ["all"]) as study:
        return pipelines.Pipeline(study.folder, tasks, study.run, study.folder / "results/study/all.csv").timings()


@functools.cache
def peer_timings(peer: str, tasks: int) -> dict[str, float]:
    with scratch() as folder:
        pipelines.peer(peer, folder, 2).run()
    with scratch() as folder:
        return pipelines.peer(peer, folder, tasks).timings()


def dvc(tasks: int) -> dict[str, float]:
    """Along the line through two small pipelines. That favours DVC, whose time grows faster than the task count."""
    few, more = 5, max(tasks // 10, 25)
    small, large = peer_timings("dvc", few), peer_timings("dvc", more)
    return {state: large[state] + (large[state] - small[state]) * (tasks - more) / (more - few) for state in large}
