"""A large CSV file into the cache, against pyarrow."""

from collections.abc import Iterator
from functools import partial

from harness import inputs, tools
from harness.bench import Bench, Cases, read
from harness.table import Bytes, Check, Row, Seconds


def cases(bench: Bench) -> Cases:
    for kind, what, megabytes in [("mixed_csv", "CSV", 1000), ("text_csv", "free text in CSV", 100)]:
        size = megabytes // 20 if bench.quick else megabytes
        title = f"{size:,} MB of {what} into Parquet"
        yield title, partial(compare, bench, title, kind, size)


def compare(bench: Bench, title: str, kind: str, megabytes: int) -> Iterator[Row]:
    path = inputs.generated(kind, megabytes=megabytes) / "table.csv"
    with bench.study({"data": read(path)}) as study:
        usage = study.cold()
        cached = max(study.folder.glob("cache/**/*.parquet"), key=lambda file: file.stat().st_size)
        answer = tools.script("science", "convert.py", path=path, out=study.folder / "peer.parquet", cached=cached)
    check = Check(answer["equal"], "same cells")
    yield Row(title, Seconds(usage.cpu), tools.titled("science", "pyarrow"), Seconds(answer["seconds"]), 1, check)
    if kind == "mixed_csv":
        yield Row(f"{title}: memory", Bytes(usage.memory), "twice the table", Bytes(2 * answer["table"]), 1)
