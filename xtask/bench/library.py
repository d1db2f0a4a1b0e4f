"""Race the library on data that is already in memory: `library.py EXAMPLE`.

EXAMPLE is the built `interfaces` example of lakeql-pipeline. Its records are Rust structs, and the
peers' are Python dicts with the same values. Preparing the input is not timed for anyone.
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sweep import sales
from workloads import connect, quoted

RUNS = 3
RECORDS = 1_000_000
CALLS = 200
Records = list[dict[str, Any]]
Writer = Callable[[pa.Table | Records, str], object]


def sale(number: int) -> dict[str, Any]:
    noise = (number * 0x9E3779B97F4A7C15) % 2**64 >> 16
    return {
        "id": number,
        "ts": datetime.fromtimestamp(1_704_067_200 + noise % 63_072_000, UTC),
        "customer": noise % 500_000,
        "amount": noise % 100_003 / 100,
        "item": f"item-{noise % 47}",
        "receipt": f"{noise:012x}",
    }


def with_polars(data: pa.Table | Records, out: str) -> None:
    frame = pl.DataFrame(data).lazy().with_columns(year=pl.col("ts").dt.year(), month=pl.col("ts").dt.month())
    target = pl.PartitionBy(f"{out}/{time.monotonic_ns()}", key=["year", "month"], include_key=False)
    frame.sink_parquet(target, compression="snappy", mkdir=True, maintain_order=False)


def duckdb_writer() -> Writer:
    db = connect()
    db.sql("SET preserve_insertion_order = false")

    def write(data: pa.Table | Records, out: str) -> None:
        db.register("sales", pa.Table.from_pylist(data) if isinstance(data, list) else data)
        query = "SELECT *, year(ts) AS year, month(ts) AS month FROM sales"
        db.sql(f"COPY ({query}) TO {quoted(out)} (FORMAT parquet, PARTITION_BY (year, month), APPEND)")

    return write


def rows_under(out: str) -> int:
    return sum(pq.read_metadata(file).num_rows for file in Path(out).rglob("*.parquet") if file.is_file())


def race(name: str, lakeql: list[str], loads: list[pa.Table | Records]) -> None:
    def peer(write: Writer) -> Callable[[str], float]:
        def run(out: str) -> float:
            start = time.perf_counter()
            for load in loads:
                write(load, out)
            return time.perf_counter() - start

        return run

    writers: dict[str, Callable[[str], float]] = {
        "duckdb": peer(duckdb_writer()),
        "polars": peer(with_polars),
        "lakeql": lambda out: float(subprocess.check_output([*lakeql, out])),
    }
    seconds: dict[str, list[float]] = {writer: [] for writer in writers}
    for _ in range(RUNS):
        for writer, run in writers.items():
            with tempfile.TemporaryDirectory(dir="/dev/shm") as out:
                seconds[writer].append(run(out))
                if rows_under(out) != sum(map(len, loads)):
                    sys.exit(f"{name}: {writer} wrote the wrong number of rows")
    medians = {writer: statistics.median(runs) for writer, runs in seconds.items()}
    speed = min(medians["duckdb"], medians["polars"]) / medians["lakeql"]
    print(f"{name:16}", *(f"{writer} {median:.3f} s " for writer, median in medians.items()), f"speed {speed:.2f}x")


def main(example: str) -> None:
    source = sales.path(Path.home() / ".cache/lakeql-bench/data")
    race("batches", [example, "batches", str(source)], [pq.read_table(source)])
    records = [sale(number) for number in range(RECORDS)]
    race("records", [example, "records", str(RECORDS)], [records])
    # A writer that commits by size has two loads under way, and one whose caller waits for each commit has
    # one. A call also reads the table's state anew.
    for name in ("small-commits", "awaited-commits", "small-calls"):
        race(name, [example, name, str(CALLS)], [records[n * 10 : n * 10 + 10] for n in range(CALLS)])
    seconds = statistics.median(float(subprocess.check_output([example, "paths", str(RECORDS)])) for _ in range(RUNS))
    print(f"{'paths':16} lakeql {seconds / RECORDS * 1e9:.0f} ns a record")


if __name__ == "__main__":
    main(*sys.argv[1:])
