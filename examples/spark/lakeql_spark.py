"""Loads a Spark DataFrame into a lakeql table, as one commit.

Every executor needs `lakeql` on its PATH, and the store's credentials in its environment.

    write(orders, "s3://lake/orders", "orders-2025-03-20", "--strategy=append", "--partitioning=placed")
"""

import contextlib
import json
import subprocess
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame


def write(frame: DataFrame, table: str, load_id: str, *flags: str) -> Any:
    """Loads `frame` with the `flags` of `lakeql write`, and returns the report."""
    return commit(stage(frame, table, *flags), table, load_id)


def stage(frame: DataFrame, table: str, *flags: str) -> DataFrame:
    """One ticket for each task with rows. Spark keeps one attempt of a task, and so one ticket."""
    command = ["lakeql", "write", "-", "--format=arrow", "--stage-only", f"--to={table}", *flags]
    if not any(flag.startswith("--load-time") for flag in flags):
        command.append(f"--load-time={datetime.now(timezone.utc).isoformat()}")
    return frame.mapInArrow(partial(stage_share, command), "ticket string")


def stage_share(command: list[str], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    batches = iter(batches)
    if (first := next(batches, None)) is None:
        return
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as lakeql:
        # If lakeql stops reading, its own message says why.
        with contextlib.suppress(BrokenPipeError), pa.ipc.new_stream(lakeql.stdin, first.schema) as stream:
            stream.write_batch(first)
            for batch in batches:
                stream.write_batch(batch)
        ticket, message = lakeql.communicate()
    if lakeql.returncode:
        raise RuntimeError(message.decode())
    yield pa.record_batch({"ticket": [ticket.decode().strip()]})


def commit(tickets: DataFrame, table: str, load_id: str, *flags: str) -> Any:
    """Runs the tasks and publishes their files. `flags` can name a catalog: `--trino` and `--table`."""
    if not (lines := "\n".join(row.ticket for row in tickets.collect())):
        raise ValueError("the DataFrame has no rows")
    command = ["lakeql", "commit", table, "-", f"--load-id={load_id}", "--json", *flags]
    return json.loads(subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout)
