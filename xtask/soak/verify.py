"""Reads a table as another program would, and compares it with the model."""

import io
import json
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import QueryBuilder

from model import Contents, Row, faults_of_order, faults_of_rows, replay
from tables import Table

STATE = "_lakeql/"
DELTA_LOAD = "lakeql/load/"


def logged_ids(table: Table) -> list[str]:
    """The ids of the loads that have committed, oldest first."""
    if table.layout.name == "delta":
        commits = sorted(path for path in table.files() if re.fullmatch(r"_delta_log/\d+\.json", path))
        actions = [json.loads(line) for path in commits for line in table.read(path).splitlines()]
        names = [action["txn"]["appId"] for action in actions if "txn" in action]
        return [json.loads(name.removeprefix(DELTA_LOAD))[0] for name in names if name.startswith(DELTA_LOAD)]
    paths = sorted(path for path in table.files() if "/log/" in path and path.endswith(".json"))
    entries = [json.loads(table.read(path)) for path in paths]
    return [entry["load_id"] for entry in entries if entry.get("load_id")]


def contents(table: Table) -> Contents:
    if table.layout.name == "delta":
        query = QueryBuilder().register("t", table.in_delta_rs()).execute(f"SELECT {', '.join(Row._fields)} FROM t")
        return Contents(history=[Row(**row) for row in pa.table(query.read_all()).to_pylist()])
    found = Contents()
    for path in table.files():
        if not path.startswith(STATE):
            rows = pq.ParquetFile(io.BytesIO(table.read(path))).read(list(Row._fields)).to_pylist()
            (found.latest if path.startswith("latest") else found.history).extend(Row(**row) for row in rows)
    return found


def faults(table: Table) -> Iterator[str]:
    """Recovers a table on which nothing is running, and says what is wrong with it."""
    counts = table.lakeql.counts
    recovery = table.lakeql.run("recover", *table.arguments, "--json")
    if recovery.status != 0:
        yield "recover failed"
        return
    report = json.loads(recovery.output)
    counts.update({f"recover: {key}": report.get(key, 0) for key in ("loads_finished", "late_copies_removed")})

    if table.delivered and table.lakeql.run(*table.load_of_inbox).status != 0:
        yield "the last load of the inbox failed"

    order = [table.changes[load_id] for load_id in logged_ids(table)]
    expected = replay(order, table.deleted)
    expected.history += table.delivered
    counts["rows checked"] += len(expected.history) + len(expected.latest)
    yield from faults_of_order(table.changes.values(), order)
    yield from faults_of_rows(expected, contents(table))
