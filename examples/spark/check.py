"""Checks lakeql against real Spark, on a cluster of two executors on loopback.

`cargo xtask e2e spark_example` runs it. By hand it needs Java, `pip install pyspark pyarrow pandas deltalake`,
`lakeql` on PATH, and the variables that `cargo xtask e2e --serve` prints.

    python check.py                          # every check
    python check.py --time --rows 20000000   # the example beside Spark's own partitionBy
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import lakeql_spark
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs
import pyspark
from deltalake import DeltaTable
from pyspark.sql import DataFrame, SparkSession

TASKS = 4
FLAGS = ("--strategy=append", "--partition-column=day", "--threads=1")
AWKWARD = ["a b", "a/b", "50%", "a%20b", "it's", "a\\b", "${x}", "ü", "007", None]


def start_spark(scratch: Path) -> SparkSession:
    os.environ |= {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "PYSPARK_PYTHON": sys.executable,
    }
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "FATAL",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(TASKS),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        # A task starts only when both executors are up.
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
    }
    spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=dict(settings)).getOrCreate()
    spark.sparkContext.addPyFile(lakeql_spark.__file__)
    return spark


def events(spark: SparkSession, rows: int) -> DataFrame:
    return spark.range(rows, numPartitions=TASKS).selectExpr(
        "id",
        "date_add(DATE '2025-01-01', CAST(id % 30 AS INT)) AS day",
        "concat('user-', pmod(hash(id), 10000)) AS user",
        "pmod(hash(id, 1), 100000) / 100 AS amount",
    )


def expect(found: object, expected: object, what: str) -> None:
    if found != expected:
        sys.exit(f"FAILED: {what}: found {found}, expected {expected}")
    print(f"ok: {what}", flush=True)


def lakeql(*arguments: str, records: str = "") -> str:
    return subprocess.run(["lakeql", *arguments], input=records, stdout=subprocess.PIPE, text=True, check=True).stdout


def stored_ids(path: str, table_format: str) -> pa.ChunkedArray:
    """The ids that a reader finds in a table on MinIO."""
    endpoint = os.environ["LAKEQL_E2E_S3_ENDPOINT"]
    if table_format == "delta":
        table = DeltaTable(f"s3://{path}", storage_options={"endpoint": endpoint, "allow_http": "true"})
        return table.to_pyarrow_table(columns=["id"])["id"]
    minio = pyarrow.fs.S3FileSystem(
        endpoint_override=endpoint,
        access_key=os.environ["AWS_ACCESS_KEY_ID"],
        secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
        region=os.environ["AWS_REGION"],
    )
    return pyarrow.dataset.dataset(f"{path}/all.parquet", filesystem=minio).to_table(["id"])["id"]


def check_exactly_once(spark: SparkSession, rows: int, table_format: str) -> None:
    def fail_once(tickets: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Fails a task at the worst moment: with all its files staged."""
        staged, task = list(tickets), pyspark.TaskContext.get()
        if task and (task.partitionId(), task.attemptNumber()) == (1, 0):
            raise RuntimeError("the planned failure")
        yield from staged

    path = f"lakeql/spark-{uuid.uuid4()}"
    table, flags = f"s3://{path}", (*FLAGS, f"--table-format={table_format}")
    tickets = lakeql_spark.stage(events(spark, rows), table, *flags)
    lakeql_spark.commit(tickets.mapInArrow(fail_once, tickets.schema), table, "job")
    (shown,) = json.loads(lakeql("show", table, "--json"))["tables"]
    expect(shown["staged_attempts"], 1, f"{table_format}: the failed task's files are not committed")

    report = lakeql_spark.write(events(spark, rows), table, "job", *flags)
    expect(report["already_loaded"], True, f"{table_format}: a repeated job commits nothing")
    is_exact = stored_ids(path, table_format).sort().equals(pa.chunked_array([range(rows)]))
    expect(is_exact, True, f"{table_format}: each of {rows} rows is there once")


def check_printed_statements(spark: SparkSession, scratch: Path) -> None:
    record = {"dtg": "2025-03-20T10:11:12.123456Z", "s": {"values": [1.5]}}
    records = "\n".join(json.dumps({"id": n, "k": k, **record}) for n, k in enumerate(AWKWARD))
    query = "SELECT id, k, CAST(dtg AS STRING), s.values[0] FROM shop.{} ORDER BY id"
    expected = [(n, k, "2025-03-20 10:11:12.123456", 1.5) for n, k in enumerate(AWKWARD)]
    for name, suffixes, flags in [
        ("keys", ["_all", "_latest"], "--strategy=full_load_append --partitioning=k/dtg:month --null-partitions"),
        ("leaf", [""], "--strategy=append --scheme=daily"),
        ("bucket", [""], "--strategy=append --scheme=daily --bucket-storage"),
        ("feed", ["_v1"], "--strategy=append --source=ads"),
    ]:
        table, source = str(scratch / name), [flag for flag in flags.split() if flag.startswith("--source")]
        lakeql("write", "-", "--format=ndjson", f"--to={table}", *flags.split(), records=records)
        script = lakeql("register", table, "--print=spark", f"--table=hive.shop.{name}", *source)
        for statement in script.split(";\n")[:-1]:
            spark.sql(statement)
        for suffix in suffixes:
            found = [tuple(row) for row in spark.sql(query.format(name + suffix)).collect()]
            expect(found, expected, f"the printed statements show {name}{suffix}")


def compare_times(spark: SparkSession, rows: int, scratch: Path) -> None:
    """On local disk, since PySpark comes without the jars for S3. The first round warms up."""
    frame = events(spark, rows)
    writers: dict[str, Callable[[str], object]] = {
        "lakeql": lambda path: lakeql_spark.write(frame, path, "job", *FLAGS),
        "partitionBy": lambda path: frame.write.partitionBy("day").parquet(f"{path}/all.parquet"),
    }
    seconds: dict[str, list[float]] = {name: [] for name in writers}
    for name, write in [*writers.items()] * 4:
        with tempfile.TemporaryDirectory(dir=scratch) as path:
            start = time.perf_counter()
            write(path)
            seconds[name].append(time.perf_counter() - start)
            expect(pyarrow.dataset.dataset(f"{path}/all.parquet").count_rows(), rows, f"{name} wrote {rows} rows")
    for name, (_, *times) in seconds.items():
        print(f"{name}: median {statistics.median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--time", action="store_true", help="compare times instead; needs no server")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, start_spark(scratch := Path(directory)) as spark:
        if arguments.time:
            compare_times(spark, arguments.rows, scratch)
        else:
            for table_format in ("hive", "delta"):
                check_exactly_once(spark, arguments.rows, table_format)
            check_printed_statements(spark, scratch)


if __name__ == "__main__":
    main()
