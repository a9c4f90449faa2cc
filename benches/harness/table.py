"""The rows of the result, as Markdown."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

HEADER = ["| work | labbook | compared with | ratio | target | answers |", "|---|--:|---|--:|--:|---|"]


@dataclass(frozen=True)
class Check:
    """Whether the two sides' answers agree, and in what."""

    agrees: bool
    text: str

    def __str__(self) -> str:
        return self.text if self.agrees else f"**DIFFERENT**, expected: {self.text}"


class Seconds(float):
    def __str__(self) -> str:
        for unit, size in (("h", 3600), ("min", 60)):
            if self >= 2 * size:
                return f"{figure(self / size)} {unit}"
        return f"{figure(self)} s" if self >= 1 else f"{figure(self * 1000)} ms"


class Bytes(float):
    def __str__(self) -> str:
        return f"{self / 1e6:,.0f} MB"


@dataclass(frozen=True)
class Row:
    """The ratio is `theirs` over `ours`, so more is better, and `target` is the least that it should be."""

    work: str
    ours: Seconds | Bytes
    peer: str = ""
    theirs: Seconds | Bytes | None = None
    target: float | None = None
    check: Check | None = None
    extrapolated: bool = False

    @property
    def ratio(self) -> float:
        return (self.theirs or 0) / self.ours

    def __str__(self) -> str:
        compared = ratio = target = ""
        if self.theirs is not None:
            compared = f"{self.peer}: {self.theirs}" + " (extrapolated)" * self.extrapolated
            ratio = f"{figure(self.ratio)}×"
        if self.target is not None:
            target = f"{self.target:.3g}×" + ", **missed**" * (self.ratio < self.target)
        return "| " + " | ".join([self.work, str(self.ours), compared, ratio, target, str(self.check or "")]) + " |"


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 20 else 1 if value >= 2 else 2}f}"


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, {platform.system()}"


def rewrite(page: Path, suite: str, row: Row) -> None:
    """Puts the row in the suite's table on the page, in place of any row for the same work."""
    opening, closing = f"<!-- {suite} -->\n", f"<!-- /{suite} -->\n"
    before, rest = page.read_text().split(opening)
    block, after = rest.split(closing)
    old = [line for line in block.splitlines() if line.startswith("| ") and line not in HEADER]
    rows = {line.split(" | ")[0]: line for line in [*old, str(row)]}
    lines = ["", *HEADER, *rows.values(), "", f"Measured on {hardware()}.", "", ""]
    page.write_text(before + opening + "\n".join(lines) + closing + after)
