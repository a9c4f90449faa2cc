"""Action rules, against the action-rules package."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import inputs, tools
from harness.bench import Bench, Cases, read, rows_of, stage
from harness.table import Bytes, Check, Row, Seconds

# The reference cases on which the peer takes over a second.
REFERENCE_CASES = ("passengers", "synthetic_25k", "synthetic_25k_low")
GENERATED = {
    "stable": ["client", "service"],
    "flexible": [f"q{i + 1}" for i in range(12)],
    "target": "status",
    "from": "detractor",
    "to": "promoter",
    "min_stable": 0,
    "min_flexible": 1,
    "min_confidence_from": 0.9,
    "min_confidence_to": 0.8,
}


def cases(bench: Bench) -> Cases:
    found = list(surveys())
    for title, path, case in found[:1] if bench.quick else found:
        yield title, partial(compare, bench, title, path, case, largest=title == found[-1][0])


def surveys() -> Iterator[tuple[str, Callable[[], Path], dict[str, Any]]]:
    """Each case's title, file and settings, the largest last."""
    if reference := os.environ.get("LABBOOK_REFERENCE"):
        folder = Path(reference).resolve() / "reference/survey"
        for case in json.loads((folder / "answers/action_rules.json").read_text())["cases"]:
            if case["name"] in REFERENCE_CASES:
                path = partial(folder.joinpath, "data", case["settings"]["data"])
                yield f"{case['name']} ({case['rows']:,} rows)", path, case["settings"]
    else:
        for support in (200, 60):
            settings = GENERATED | {"min_support_from": support, "min_support_to": support}
            yield f"generated (25,000 rows, support {support})", partial(inputs.survey, 34, 25_000), settings


def compare(bench: Bench, title: str, survey: Callable[[], Path], case: dict[str, Any], largest: bool) -> Iterator[Row]:
    rules = stage(
        "action_rules",
        "data",
        mode="pairwise",
        undesired=case["from"],
        desired=case["to"],
        min_support={"before": case["min_support_from"], "after": case["min_support_to"]},
        min_confidence={"before": case["min_confidence_from"], "after": case["min_confidence_to"]},
        **{name: case[name] for name in ("stable", "flexible", "min_stable", "min_flexible")},
    )
    with bench.study({"data": read(survey(), target=case["target"]), "rules": rules}, ["rules"]) as study:
        usage = study.cold()
        out = study.folder / "peer.csv"
        answer = tools.script("action-rules", "mine.py", path=survey(), case=case, out=out)
        count, digest = fingerprint(rows_of(out))
        check = Check(fingerprint(study.result("rules")) == (count, digest), f"same {count:,} rules")
    peer = tools.titled("action-rules", "action-rules")
    yield Row(title, Seconds(usage.cpu), peer, Seconds(answer["seconds"]), 20, check)
    if largest:
        yield Row(f"{title}: memory", Bytes(usage.memory), peer, Bytes(answer["memory"]), 2)


def fingerprint(rules: Iterator[dict[str, str]]) -> tuple[int, int]:
    """The number of rules, and a digest that ignores their order and that of their terms."""
    count = total = 0
    for rule in rules:
        terms = [sorted(rule[part].split(";")) for part in ("stable", "change")]
        text = repr([terms, rule["support_before"], rule["support_after"]])
        count += 1
        total += int.from_bytes(hashlib.blake2s(text.encode()).digest())
    return count, total
