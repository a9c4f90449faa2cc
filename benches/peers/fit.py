"""Reads a training and a test file, fits one model and scores it."""

import json
import sys
import time
from typing import Any

import numpy as np
from pyarrow import parquet
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier


def model(learner: str) -> Any:
    if learner == "forest":
        from sklearnex.ensemble import RandomForestClassifier

        return RandomForestClassifier(n_estimators=100, n_jobs=1, random_state=1)
    if learner == "svm":
        return make_pipeline(MinMaxScaler(), SVC(gamma="auto"))
    # Gini, the default, is quicker than C4.5's entropy.
    return DecisionTreeClassifier(random_state=1)


def read(path: str) -> tuple[Any, Any]:
    table = parquet.ParquetFile(path).read(use_threads=False)
    labels = np.array([int(label[1:]) for label in table["class"].to_pylist()])
    return np.column_stack([column.to_numpy() for column in table.columns[:-1]]), labels


def fit(learner: str, folder: str) -> dict[str, float]:
    values, labels = read(f"{folder}/test.parquet")
    model(learner).fit(values[:200], labels[:200]).predict(values[:200])
    start = time.process_time()
    fitted = model(learner).fit(*read(f"{folder}/train.parquet"))
    accuracy = fitted.score(*read(f"{folder}/test.parquet"))
    return {"seconds": time.process_time() - start, "accuracy": accuracy}


if __name__ == "__main__":
    print(json.dumps(fit(**json.loads(sys.argv[1]))))
