"""Writes the made-up inputs of the benchmark, each from a fixed seed."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from sklearn.datasets import make_classification

PLAIN_CSV = csv.WriteOptions(quoting_style="none", quoting_header="none")


def classification(rows: int, columns: int, classes: int, informative: int, missing: float) -> tuple[Any, Any]:
    values, labels = make_classification(
        rows,
        columns,
        n_informative=informative,
        n_redundant=informative,
        n_classes=classes,
        flip_y=0.05,
        random_state=1,
    )
    if missing:
        values[np.random.default_rng(1).random(values.shape, dtype=np.float32) < missing] = np.nan
    return values, labels


def arff(
    folder: Path, rows: int, columns: int, classes: int = 3, informative: int = 10, nominal: int = 0, missing: float = 0
) -> None:
    """The first `nominal` columns are cut into four levels."""
    values, labels = classification(rows, columns, classes, informative, missing)
    values[:, :nominal] = np.clip(np.floor(values[:, :nominal]) + 2, 0, 3)
    with open(folder / "table.arff", "w") as file:
        file.write("@relation generated\n")
        file.writelines(f"@attribute x{i} {'{0,1,2,3}' if i < nominal else 'numeric'}\n" for i in range(columns))
        file.write(f"@attribute class {{{','.join(f'c{i}' for i in range(classes))}}}\n@data\n")
        layout = "%.0f," * nominal + "%.4f," * (columns - nominal) + "c%d\n"
        file.writelines((layout % (*row, label)).replace("nan", "?") for row, label in zip(values, labels, strict=True))


def split(folder: Path, rows: int, columns: int, missing: float = 0) -> None:
    """Training rows and a tenth as many test rows, in three classes."""
    values, labels = classification(rows + rows // 10, columns, 3, 10, missing)
    predictors = {f"x{i}": pa.array(values[:, i], from_pandas=True) for i in range(columns)}
    table = pa.table(predictors | {"class": np.char.add("c", labels.astype(str))})
    parquet.write_table(table[:rows], folder / "train.parquet", use_dictionary=["class"])
    parquet.write_table(table[rows:], folder / "test.parquet", use_dictionary=["class"])


def survey(folder: Path, clients: int, rows: int) -> None:
    """Twelve ratings from 1 to 5. Each of four groups of clients has three that drive its overall score."""
    random = np.random.default_rng(1)
    client = random.integers(clients, size=rows)
    mood = random.normal(size=rows) + random.normal(scale=0.3, size=clients)[client]
    ratings = np.clip(np.round(3.3 + 0.8 * mood[:, None] + random.normal(scale=0.8, size=(rows, 12))), 1, 5)
    driven = ratings.reshape(rows, 4, 3)[np.arange(rows), client % 4].mean(axis=1)
    overall = np.clip(np.round(2.2 * driven + random.normal(size=rows)), 0, 10).astype(int)
    columns = {
        "client": np.char.add("k", client.astype(str)),
        "service": random.choice(["parts", "repair", "rental"], rows),
        **{f"q{i + 1}": pa.array(ratings[:, i].astype(int), mask=random.random(rows) < 0.03) for i in range(12)},
        "overall": overall,
        "status": np.array(["detractor", "passive", "promoter"])[np.digitize(overall, [7, 9])],
    }
    csv.write_csv(pa.table(columns), folder / "survey.csv", PLAIN_CSV)


def mixed_csv(folder: Path, megabytes: int) -> None:
    """Twelve columns of decimals, four of whole numbers with gaps, and four of categories."""
    random = np.random.default_rng(1)
    rows = 20_000
    words = pa.array([f"level_{i}" for i in range(40)])
    with open(folder / "table.csv", "wb") as file:
        while file.tell() < megabytes * 1_000_000:
            columns = {f"x{i}": np.round(random.normal(scale=10 ** (i % 4), size=rows), 6) for i in range(12)}
            for i in range(4):
                columns[f"n{i}"] = pa.array(random.integers(100 * 10**i, size=rows), mask=random.random(rows) < 0.02)
                columns[f"k{i}"] = words.take(random.integers(10 * (i + 1), size=rows))
            options = csv.WriteOptions(include_header=file.tell() == 0, quoting_style="none", quoting_header="none")
            csv.write_csv(pa.table(columns), file, options)


def text_csv(folder: Path, megabytes: int) -> None:
    """An identifier, a time, a name and a comment, nearly all of them distinct."""
    random = np.random.default_rng(1)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(random.choice(letters, length)) for length in random.integers(4, 10, size=5000)])
    rows = 6000 * megabytes
    columns = {
        "id": ["u" + random.bytes(16).hex() for _ in range(rows)],
        "time": random.integers(1_500_000_000, 1_600_000_000, size=rows).astype("datetime64[s]"),
        "name": [" ".join(pair) for pair in random.choice(words, (rows, 2))],
        "comment": [", ".join(some) for some in random.choice(words, (rows, 11))],
    }
    csv.write_csv(pa.table(columns), folder / "table.csv")


def scores(folder: Path, treatments: int, blocks: int) -> None:
    """Three measures of each treatment in each block."""
    treatment, block = np.indices((treatments, blocks)).reshape(2, -1)
    measures = {f"x{i}": np.random.default_rng(i).random(treatments * blocks) for i in range(3)}
    parquet.write_table(pa.table({"treatment": treatment, "block": block, **measures}), folder / "table.parquet")


def distances(folder: Path, clients: int) -> None:
    """Between every two of so many points in a cube."""
    points, names = np.random.default_rng(1).random((clients, 3)), pa.array([f"k{i:05}" for i in range(clients)])
    a, b = np.triu_indices(clients, 1)
    table = pa.table(
        {"a": names.take(a), "b": names.take(b), "distance": np.linalg.norm(points[a] - points[b], axis=1)}
    )
    parquet.write_table(table, folder / "table.parquet")


if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    globals()[request.pop("kind")](Path(request.pop("folder")), **request)
    print("{}")
