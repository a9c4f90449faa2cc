"""Turns a CSV file into Parquet with pyarrow, and compares the table with the one that labbook cached."""

import json
import resource
import sys
import time

import pyarrow as pa
from pyarrow import csv, parquet


def convert(path: str, out: str, cached: str) -> dict[str, float]:
    pa.set_cpu_count(1)
    start = time.process_time()
    table = csv.read_csv(path, read_options=csv.ReadOptions(use_threads=False))
    # Dictionaries only for text, as in labbook's cache; trying them on numbers too would slow pyarrow down.
    text = [field.name for field in table.schema if field.type == pa.string()]
    parquet.write_table(table, out, compression="zstd", compression_level=1, use_dictionary=text)
    seconds = time.process_time() - start
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    theirs = parquet.ParquetFile(cached)
    equal = all(theirs.read([field.name])[0].cast(field.type).equals(table[field.name]) for field in table.schema)
    return {"seconds": seconds, "memory": memory, "table": table.nbytes, "equal": equal}


if __name__ == "__main__":
    print(json.dumps(convert(**json.loads(sys.argv[1]))))
