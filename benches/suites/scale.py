"""Large studies: time and memory at two sizes, and the time of the other commands on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from harness import inputs
from harness.bench import Bench, Cases, Stages, Study, read, read_split, stage
from harness.process import measure
from harness.table import Bytes, Row, Seconds

QUESTIONS = [f"q{i + 1}" for i in range(12)]


def many_tasks(tasks: int) -> Stages:
    """About so many tasks, each on the few surveys of one client."""
    return {
        "data": read(inputs.survey(tasks, 8 * tasks)),
        "clients": stage("partition", "data", by="client"),
        "narrow": stage("filter", "clients", keep=QUESTIONS[:2]),
        "all": stage("collect", "narrow") | {"over": ["client"]},
    }


def tall_table(rows: int) -> Stages:
    return {
        "data": read_split(inputs.generated("split", rows=rows, columns=100, missing=0.01)),
        "filled": stage("impute", "data"),
        "useful": stage("filter", "filled"),
        "picks": stage("select", "useful", search={"ranker": {"top": 20}}, evaluator="info_gain"),
        "score": stage("classify", {"data": "useful", "columns": "picks"}, classifier="c45"),
    }


def nps_study(clients: int) -> Stages:
    rules = stage(
        "action_rules",
        "pools.pooled",
        stable=["service"],
        flexible=QUESTIONS,
        undesired="detractor",
        desired="promoter",
        min_support=0.02,
        min_confidence=0.6,
        direction="up",
    )
    return {
        "data": read(inputs.survey(clients, clients * 250_000 // 340), ignore=["status"]),
        "scored": stage("nps", "data", client="client", score="overall"),
        "apart": stage("distance", "scored"),
        "tree": stage("dendrogram", "apart"),
        "pools": stage("hamis", {"data": "scored", "merges": "tree"}),
        "rules": rules,
        "advice": stage("recommend", {"rules": "rules", "data": "pools.own"}, top=5),
    }


@dataclass(frozen=True)
class Case:
    title: str
    size: int
    stages: Callable[[int], Stages]
    # What the memory may reach at a size, and the name of that limit.
    limit: tuple[str, Callable[[int], float]] | None = None


def cases(bench: Bench) -> Cases:
    studies = [
        Case("{:,} tasks", 100_000, many_tasks, ("limit", lambda _: 1e9)),
        Case(
            "{:,} × 100 table", 1_000_000, tall_table, ("three times the table", lambda rows: 3 * 1.1 * rows * 100 * 8)
        ),
        Case("NPS study of {:,} clients", 340 if bench.full else 100, nps_study),
    ]
    for case in studies:
        size = case.size // 10 if bench.quick else case.size
        yield case.title.format(size), partial(compare, bench, case, size)


def compare(bench: Bench, case: Case, size: int) -> Iterator[Row]:
    title = case.title.format(size)
    stages = case.stages(size)
    last = list(stages)[-1]
    with bench.study(case.stages(max(size // 10, 2)), [last]) as study:
        tenth = study.cold()
    with bench.study(stages, [last], packable=True) as study:
        usage = study.cold()
        growth = "ten times a tenth of it"
        yield Row(title, Seconds(usage.cpu), growth, Seconds(10 * tenth.cpu))
        if case.limit:
            name, limit = case.limit
            yield Row(f"{title}: memory", Bytes(usage.memory), name, Bytes(limit(size)), 1)
        else:
            yield Row(f"{title}: memory", Bytes(usage.memory), growth, Bytes(10 * tenth.memory))
        yield Row(f"{title}: `run` again", Seconds(study.run().cpu))
        commit(study)
        options = {"show": [last, "--format", "csv"], "report": ["--out", "report.html"], "pack": ["--out", "pack.zip"]}
        for command in ("show", "status", "diff", "report", "pack", "gc"):
            usage = study.labbook(command, *options.get(command, []), keep_output=False)
            yield Row(f"{title}: `{command}`", Seconds(usage.cpu))


def commit(study: Study) -> None:
    """Gives `diff` a revision to compare with."""
    author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "study.yaml", "study.lock", "results"], [*author, "commit", "-m", "Run"]):
        measure(["git", *words], study.folder)
