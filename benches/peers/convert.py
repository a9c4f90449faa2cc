"""Turns a CSV file into Parquet with pyarrow, and compares the table with the one that labbook cached."""

import json
import resource
import sys
import time

import pyarrow as pa
from pyarrow import csv, parquet


def convert(path: str, out: str, cached: str) -> dict[str, float]:
    pa.set_cpu_count(1)
    # Each column is stored as labbook stored it, which is less work than pyarrow's defaults.
    theirs = parquet.ParquetFile(cached)
    chunks = [theirs.metadata.row_group(0).column(i) for i in range(theirs.metadata.num_columns)]
    codecs = {chunk.path_in_schema: chunk.compression.replace("UNCOMPRESSED", "NONE") for chunk in chunks}
    dictionaries = [chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page]
    start = time.process_time()
    table = csv.read_csv(path, read_options=csv.ReadOptions(use_threads=False))
    parquet.write_table(table, out, compression=codecs, use_dictionary=dictionaries, write_statistics=False)
    seconds = time.process_time() - start
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    equal = all(theirs.read([field.name])[0].cast(field.type).equals(table[field.name]) for field in table.schema)
    return {"seconds": seconds, "memory": memory, "table": table.nbytes, "equal": equal}


if __name__ == "__main__":
    print(json.dumps(convert(**json.loads(sys.argv[1]))))
