"""A peer's time for one subset of a wrapper search, measured on subsets like those that the search visited."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from harness import tools, weka
from harness.bench import scratch

MUTATION = 0.033


@dataclass(frozen=True)
class Sample:
    merit: float
    seconds: float


def subsets(search: str, columns: list[str], selection: list[str]) -> list[list[str]]:
    """The selection, then subsets to time."""
    chance = random.Random(1)

    def mutant() -> list[str]:
        return [name for name in columns if (name in selection) != (chance.random() < MUTATION)] or columns[:1]

    def extended_part() -> list[str]:
        chosen = {*chance.sample(selection, chance.randint(0, len(selection))), chance.choice(columns)}
        return [name for name in columns if name in chosen]

    draw = mutant if search in ("genetic", "pso") else extended_part
    return [selection, *(draw() for _ in range(1000))]


def by_weka(table: Path, learner: str, metric: str, budget: float, subsets: list[list[str]]) -> Sample:
    return Sample(**weka.ask("sample", table, learner, metric, budget, *map(",".join, subsets)))


def by_scikit_learn(table: Path, budget: float, subsets: list[list[str]]) -> Sample:
    with scratch() as folder:
        file = folder / "table.json"
        file.write_text(json.dumps(weka.ask("export", table) | {"subsets": subsets}))
        return Sample(**tools.script("science", "svm_wrapper.py", file=file, budget=budget))
