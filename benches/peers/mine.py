"""Mines a survey with action-rules, then writes the rules in labbook's notation."""

import csv
import json
import resource
import sys
import time
from typing import Any

import pandas as pd
from action_rules import ActionRules


def mine(path: str, case: dict[str, Any], rows: int | None = None) -> Any:
    columns = [*case["stable"], *case["flexible"], case["target"]]
    survey = pd.read_csv(path, usecols=columns, nrows=rows, dtype=str, keep_default_na=False, na_values=[""])
    miner = ActionRules(
        min_stable_attributes=case["min_stable"],
        min_flexible_attributes=case["min_flexible"],
        min_undesired_support=case["min_support_from"],
        min_undesired_confidence=case["min_confidence_from"],
        min_desired_support=case["min_support_to"],
        min_desired_confidence=case["min_confidence_to"],
    )
    miner.fit(survey, case["stable"], case["flexible"], case["target"], case["from"], case["to"])
    return miner.get_rules()


def write(rules: Any, stable: list[str], path: str) -> None:
    with open(path, "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["stable", "change", "support_before", "support_after"])
        for rule in rules.action_rules:
            before, after = rule["undesired"], rule["desired"]
            pairs = zip(before["itemset"], after["itemset"], strict=True)
            terms = [(*rules.column_values[old], rules.column_values[new][1]) for old, new in pairs]
            fixed = ";".join(f"{name}={old}" for name, old, _ in terms if name in stable)
            change = ";".join(f"{name}={old}->{new}" for name, old, new in terms if name not in stable)
            table.writerow([fixed, change, int(before["support"]), int(after["support"])])


def main(path: str, case: dict[str, Any], out: str) -> dict[str, float]:
    mine(path, case, rows=200)
    start = time.process_time()
    rules = mine(path, case)
    seconds = time.process_time() - start
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    write(rules, case["stable"], out)
    return {"seconds": seconds, "memory": memory}


if __name__ == "__main__":
    print(json.dumps(main(**json.loads(sys.argv[1]))))
