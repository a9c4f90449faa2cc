"""A wrapper evaluator around scikit-learn's SVC, with WEKA's folds and repetition rule.

It is the quickest honest use of the library: folds are filled, scaled and expanded once and outside the timing, and
input checks are off.
"""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.svm import SVC


class Fold:
    def __init__(self, table: dict[str, Any], rows: dict[str, list[float]]) -> None:
        values = np.array(table["rows"])
        self.train, self.test = (np.array(rows[part], dtype=int) for part in ("train", "test"))
        self.columns = {
            name: self.expand(values[:, i], levels)
            for i, (name, levels) in enumerate(zip(table["names"], table["levels"], strict=True))
        }
        # libsvm numbers classes as they first appear, which decides tied votes; scikit-learn sorts them.
        order = list(dict.fromkeys([*values[self.train, -1], *values[:, -1]]))
        self.labels = np.array([order.index(label) for label in values[:, -1]])

    def expand(self, column: Any, levels: int) -> Any:
        known = column[self.train][~np.isnan(column[self.train])]
        if levels == 0:
            scaled = (np.nan_to_num(column, nan=known.mean()) - known.min()) / (np.ptp(known) or np.inf)
            return scaled[:, None]
        filled = np.nan_to_num(column, nan=float(np.bincount(known.astype(int)).argmax()))
        return filled[:, None] if levels <= 2 else np.eye(levels)[filled.astype(int)]

    def errors(self, subset: list[str]) -> int:
        values = np.hstack([self.columns[name] for name in subset])
        train = values[self.train]
        width = np.flatnonzero(train.any(axis=0)).max(initial=0) + 1
        model = SVC(gamma=1 / width).fit(train, self.labels[self.train])
        return int((model.predict(values[self.test]) != self.labels[self.test]).sum())


def merit(folds: list[Fold], subset: list[str]) -> float:
    rates: list[float] = []
    for first in range(0, len(folds), 5):
        rates.append(sum(fold.errors(subset) for fold in folds[first : first + 5]) / len(folds[0].labels))
        if len(rates) >= 2 and statistics.pstdev(rates) <= 0.01 * statistics.fmean(rates):
            break
    return 1 - statistics.fmean(rates)


def sample(file: str, budget: float) -> dict[str, float]:
    """The merit of the first subset, and the mean time of as many others as fit in the budget."""
    table = json.loads(Path(file).read_text())
    folds = [Fold(table, rows) for rows in table["folds"]]
    first, *others = table["subsets"]
    first_merit = merit(folds, first)
    start = time.process_time()
    count = 0
    while count < len(others) and time.process_time() - start < budget:
        merit(folds, others[count])
        count += 1
    return {"merit": first_merit, "seconds": (time.process_time() - start) / count}


if __name__ == "__main__":
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    print(json.dumps(sample(**json.loads(sys.argv[1]))))
