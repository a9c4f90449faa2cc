"""One pipeline in four engines: a tiny task for each of many one-row files, and a task that gathers them."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import tools
from harness.bench import Stages
from harness.process import Failed, Usage, measure, median_run


@dataclass(frozen=True)
class Pipeline:
    folder: Path
    tasks: int
    run: Callable[[], Usage]
    gathered: Path

    def __post_init__(self) -> None:
        (self.folder / "in").mkdir()
        (self.folder / "out").mkdir()
        for task in range(self.tasks):
            self.write(task, task)

    def write(self, task: int, value: int) -> None:
        (self.folder / f"in/{task}.csv").write_text(f"value\n{value}\n")

    def values(self) -> list[int]:
        """What the last task gathered."""
        cells = [line.rpartition(",")[2] for line in self.gathered.read_text().splitlines()]
        return sorted(int(cell) for cell in cells if cell != "value")

    def timings(self) -> dict[str, float]:
        """CPU seconds of a first run, a run with nothing changed, and a run with one input changed."""
        # An engine may distrust, and so read again, files that were written moments ago.
        time.sleep(3)
        cold = self.run()
        time.sleep(3)
        unchanged = median_run(self.run)
        middle = self.tasks // 2
        edits = iter(range(self.tasks, 2 * self.tasks))

        def edited() -> Usage:
            value = next(edits)
            time.sleep(0.05)
            self.write(middle, value)
            usage = self.run()
            if self.values() != [*range(middle), *range(middle + 1, self.tasks), value]:
                raise Failed(f"{self.gathered} does not hold the inputs' values")
            return usage

        return {"cold": cold.cpu, "nothing changed": unchanged.cpu, "one changed": median_run(edited).cpu}


def labbook_stages(tasks: int, commands: bool) -> Stages:
    def copy(path: str) -> dict[str, object]:
        return {"argv": ["sh", "-c", f'cp {path} "$LABBOOK_OUT/data.csv"'], "files": [path]}

    paths = [f"in/{task}.csv" for task in range(tasks)]
    if commands:
        each = {"run": "command", "with": {"format": "csv"}, "matrix": {"path": {path: copy(path) for path in paths}}}
    else:
        each = {"run": "read", "matrix": {"path": paths}}
    return {"each": each, "all": {"run": "collect", "from": "each", "over": ["path"]}}


def peer(name: str, folder: Path, tasks: int) -> Pipeline:
    program = tools.program(name)
    command: list[str | Path] = [program, *{"ninja": ninja, "snakemake": snakemake, "dvc": dvc}[name](folder, tasks)]
    # Snakemake and DVC keep caches outside the project unless told where.
    variables = {name: str(folder / "home") for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "DVC_SITE_CACHE_DIR")}
    return Pipeline(folder, tasks, lambda: measure(command, folder, variables=variables), folder / "all.csv")


def ninja(folder: Path, tasks: int) -> list[str]:
    lines = [
        "rule copy\n  command = cp $in $out",
        "rule gather\n  command = xargs cat < list > $out\n  rspfile = list\n  rspfile_content = $in",
        *(f"build out/{task}.csv: copy in/{task}.csv" for task in range(tasks)),
        "build all.csv: gather " + " ".join(f"out/{task}.csv" for task in range(tasks)),
    ]
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")
    return ["-j1", "--quiet"]


def snakemake(folder: Path, tasks: int) -> list[str]:
    (folder / "Snakefile").write_text(f"""
rule gather:
    input: expand("out/{{task}}.csv", task=range({tasks}))
    output: "all.csv"
    shell: "cat {{input}} > {{output}}"

rule copy:
    input: "in/{{task}}.csv"
    output: "out/{{task}}.csv"
    shell: "cp {{input}} {{output}}"
""")
    return ["--cores", "1", "--scheduler", "greedy", "--quiet", "all"]


def dvc(folder: Path, tasks: int) -> list[str]:
    def step(command: str, sources: list[str], product: str) -> dict[str, object]:
        return {"cmd": command, "deps": sources, "outs": [product]}

    stages = {f"copy{i}": step(f"cp in/{i}.csv out/{i}.csv", [f"in/{i}.csv"], f"out/{i}.csv") for i in range(tasks)}
    stages["gather"] = step("cat out/*.csv > all.csv", [f"out/{i}.csv" for i in range(tasks)], "all.csv")
    (folder / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    (folder / ".dvc").mkdir()
    (folder / ".dvc/config").write_text("[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n")
    return ["repro", "--quiet"]
