"""Runs a program and measures it."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "DVC_NO_ANALYTICS": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
# Without bytecode files a Python peer compiles itself at every start.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | SETTINGS


class Failed(Exception):
    """A program ended with an error."""


@dataclass(frozen=True)
class Usage:
    """What a process and its children took. Times are in seconds; `memory` is the peak resident size in bytes."""

    cpu: float
    wall: float
    memory: int
    output: str


def measure(
    command: Sequence[str | Path],
    folder: Path | None = None,
    *,
    keep_output: bool = True,
    variables: dict[str, str] | None = None,
) -> Usage:
    environment = ENVIRONMENT | (variables or {})
    # Linux starts a child's peak memory at its parent's, so this process must never hold anything large.
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=messages
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if child.returncode != 0:
            messages.seek(0)
            words = " ".join(map(str, command))
            raise Failed(f"{words} ended with {child.returncode}:\n{output.read(2000)}{messages.read()[-2000:]}")
        text = output.read() if keep_output else ""
        return Usage(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024, text)


def median_run(run: Callable[[], Usage]) -> Usage:
    """The median of five runs, or of as many as fit in a second of CPU time."""
    runs = [run()]
    while len(runs) < 5 and sum(usage.cpu for usage in runs) < 1:
        runs.append(run())
    return sorted(runs, key=lambda usage: usage.cpu)[len(runs) // 2]
