"""A large CSV file into the cache, against pyarrow."""

from collections.abc import Iterator
from functools import partial

from harness import inputs, tools
from harness.bench import Bench, Cases, read
from harness.table import Bytes, Check, Row, Seconds


def cases(bench: Bench) -> Cases:
    megabytes = 50 if bench.quick else 1000
    title = f"{megabytes:,} MB of CSV into Parquet"
    yield title, partial(compare, bench, title, megabytes)


def compare(bench: Bench, title: str, megabytes: int) -> Iterator[Row]:
    path = inputs.generated("mixed_csv", megabytes=megabytes) / "table.csv"
    with bench.study({"data": read(path)}) as study:
        usage = study.cold()
        cached = max(study.folder.glob("cache/**/*.parquet"), key=lambda file: file.stat().st_size)
        answer = tools.script("science", "convert.py", path=path, out=study.folder / "peer.parquet", cached=cached)
    check = Check(answer["equal"], "same cells")
    yield Row(title, Seconds(usage.cpu), tools.titled("science", "pyarrow"), Seconds(answer["seconds"]), 1, check)
    yield Row(f"{title}: memory", Bytes(usage.memory), "twice the table", Bytes(2 * answer["table"]), 1)
