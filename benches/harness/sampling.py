"""A peer's time for one subset of a wrapper search, measured on subsets like those that the search visited."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from harness import tools, weka
from harness.bench import scratch


@dataclass(frozen=True)
class Sample:
    merit: float
    seconds: float


def subsets(search: str, columns: list[str], selection: list[str], mean_size: float) -> list[list[str]]:
    """The selection, then subsets to time: each a random column, then selected ones, then more random ones."""
    chance = random.Random(1)
    others = [name for name in columns if name not in selection]

    def size() -> int:
        if search == "enora":
            # A few wide founders, then ever narrower descendants.
            return 1 + round(chance.expovariate(1) * (mean_size - 1))
        if search in ("genetic", "pso"):
            return round(mean_size)
        return round(chance.uniform(1, 2 * mean_size - 1))

    def draw() -> list[str]:
        kept, added = chance.sample(selection, len(selection)), chance.sample(others, len(others))
        chosen = {*[*added[:1], *kept, *added[1:]][: size()]}
        return [name for name in columns if name in chosen]

    return [selection, *(draw() for _ in range(1000))]


def by_weka(table: Path, learner: str, metric: str, budget: float, subsets: list[list[str]]) -> Sample:
    return Sample(**weka.ask("sample", table, learner, metric, budget, *map(",".join, subsets)))


def by_scikit_learn(table: Path, budget: float, subsets: list[list[str]]) -> Sample:
    with scratch() as folder:
        file = folder / "table.json"
        file.write_text(json.dumps(weka.ask("export", table) | {"subsets": subsets}))
        return Sample(**tools.script("science", "svm_wrapper.py", file=file, budget=budget))
