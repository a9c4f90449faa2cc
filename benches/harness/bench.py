"""What a suite is given, and labbook's side of every measurement."""

import csv
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import tools
from harness.process import Usage, measure, median_run
from harness.table import Row

Stages = dict[str, dict[str, Any]]
# A suite lists its cases by title. A case measures when called, and yields each row as soon as it is known.
Cases = Iterator[tuple[str, Callable[[], Iterator[Row]]]]


@dataclass(frozen=True)
class Bench:
    binary: Path
    quick: bool
    full: bool

    @contextmanager
    def study(self, stages: Stages, results: Sequence[str] = (), packable: bool = False) -> Iterator["Study"]:
        with scratch() as folder:

            def linked(path: Path) -> str:
                """`pack` takes only files that are inside the project."""
                (folder / path.name).hardlink_to(path)
                return path.name

            workflow = {"version": 1, "stages": stages, "results": list(results)}
            (folder / "study.yaml").write_text(json.dumps(workflow, default=linked if packable else str))
            yield Study(self.binary, folder)


@contextmanager
def scratch() -> Iterator[Path]:
    tools.TOOLS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="work-", dir=tools.TOOLS) as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Study:
    """A folder with `study.yaml` and a cache of its own."""

    binary: Path
    folder: Path

    def labbook(self, command: str, *options: str, keep_output: bool = True) -> Usage:
        # The scratch folder may lie in a git work tree, whose cache labbook would otherwise share.
        cache = {"LABBOOK_CACHE": str(self.folder / "cache")}
        words: list[str | Path] = [self.binary, command, "study.yaml", *options]
        return measure(words, self.folder, keep_output=keep_output, variables=cache)

    def run(self, *options: str, jobs: int = 1) -> Usage:
        return self.labbook("run", "--json", "--jobs", str(jobs), *options)

    def clear(self) -> None:
        """Moves aside what runs left. On ext4, deleting many files slows the making of the next ones."""
        aside = Path(tempfile.mkdtemp(dir=self.folder))
        for name in ("cache", "results", "study.lock"):
            if (self.folder / name).exists():
                (self.folder / name).rename(aside / name)

    def cold(self, *options: str, jobs: int = 1) -> Usage:
        def once() -> Usage:
            self.clear()
            return self.run(*options, jobs=jobs)

        return median_run(once)

    def result(self, entry: str) -> Iterator[dict[str, str]]:
        return rows_of(self.folder / "results/study" / f"{entry}.csv")

    def show(self, output: str) -> Any:
        return json.loads(self.labbook("show", output, "--format", "json").output)


def rows_of(path: Path) -> Iterator[dict[str, str]]:
    with open(path, newline="") as file:
        yield from csv.DictReader(file)


def read(path: Path, **settings: object) -> dict[str, Any]:
    return {"run": "read", "with": {"path": path, **settings}}


def read_split(folder: Path) -> dict[str, Any]:
    return read(folder / "train.parquet", held_out=folder / "test.parquet", target="class")


def stage(kind: str, source: str | dict[str, str], **settings: object) -> dict[str, Any]:
    return {"run": kind, "from": source, "with": settings}


def selected(rows: Iterator[dict[str, str]]) -> list[str]:
    return [row["column"] for row in rows if row["selected"] == "true"]
