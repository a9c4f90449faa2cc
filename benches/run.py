"""Measures labbook and its peers side by side and prints Markdown tables. docs/performance.md has the method."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import table, tools
from harness.bench import Bench, Cases
from harness.process import Failed, measure
from suites import cores, engine, filters, fits, protocol, reading, rules, scale, stages, wrappers

PAGE = tools.REPOSITORY / "docs/performance.md"
SUITES: dict[str, Callable[[Bench], Cases]] = {
    "protocol": protocol.cases,
    **{f"wrapper-{learner}": partial(wrappers.cases, learner) for learner in wrappers.LEARNERS},
    "filters": filters.cases,
    "fits": fits.cases,
    "rules": rules.cases,
    "stages": stages.cases,
    "reading": reading.cases,
    "engine": engine.cases,
    "cores": cores.cases,
    "scale": scale.cases,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; all by default")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the cases whose title holds this text")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="the labbook to measure, in place of a new build")
    parser.add_argument("--full", action="store_true", help="the protocol with all 30 runs, and 340 NPS clients")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--quick", action="store_true", help="small inputs, to see that everything works")
    group.add_argument("--write", action="store_true", help="put each row in docs/performance.md")
    options = parser.parse_args()
    if unknown := [name for name in options.suites if name not in SUITES]:
        parser.error(f"no suite is named {unknown[0]}; choose from {', '.join(SUITES)}")

    bench = Bench(options.binary.resolve() if options.binary else build(), options.quick, options.full)
    print(f"Measured on {table.hardware()}.")
    sound = [run_suite(name, bench, options.only, options.write) for name in options.suites or SUITES]
    return 0 if all(sound) else 1


def build() -> Path:
    print("building labbook", file=sys.stderr)
    messages = measure(["cargo", "build", "--release", "--message-format=json"], tools.REPOSITORY).output
    return Path(next(filter(None, (json.loads(line).get("executable") for line in messages.splitlines()))))


def run_suite(name: str, bench: Bench, only: str, write: bool) -> bool:
    """Whether every case ran, with answers that agree. A missed target is shown, but is no failure."""
    print(f"\n### {name}\n", *table.HEADER, sep="\n", flush=True)
    rows: list[table.Row] = []

    def publish(row: table.Row) -> None:
        rows.append(row)
        print(row, flush=True)
        if write:
            table.rewrite(PAGE, name, row)

    complete = True
    for title, case in SUITES[name](bench):
        if only in title:
            try:
                for row in case():
                    publish(row)
            except (Failed, FileNotFoundError) as failure:
                print(f"{title}: {failure}", file=sys.stderr)
                complete = False
    if name.startswith("wrapper-") and complete and not only:
        publish(dataclasses.replace(min(rows, key=lambda row: row.ratio), work="**the worst of these**"))
    return complete and all(row.check.agrees for row in rows if row.check)


if __name__ == "__main__":
    sys.exit(main())
