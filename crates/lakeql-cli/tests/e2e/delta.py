"""Delta tables on S3 with delta-rs and Polars: `delta.py read URL` or `delta.py maintain URL`.

`read` prints what each reader sees, as its name, the rows and the distinct values of `v`, until standard input ends.
`maintain` does to the table all that another writer may do between two loads.
"""

import os
import sys
import threading

import polars as pl
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake

NAMES = ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")
OPTIONS = {name.lower(): os.environ[name] for name in NAMES} | {"aws_allow_http": "true"}


def with_delta_rs(url):
    query = QueryBuilder().register("t", DeltaTable(url, storage_options=OPTIONS))
    [row] = pa.table(query.execute("SELECT count(v), count(DISTINCT v) FROM t").read_all()).to_pylist()
    return row.values()


def with_polars(url):
    values = pl.read_delta(url, storage_options=OPTIONS)["v"]
    return len(values), values.n_unique()


def read(url):
    waiting = threading.Thread(target=sys.stdin.read, daemon=True)
    waiting.start()
    while waiting.is_alive():
        for reader in (with_delta_rs, with_polars):
            print(reader.__name__, *reader(url), flush=True)


def maintain(url):
    table = DeltaTable(url, storage_options=OPTIONS)
    write_deltalake(
        table, pa.table({"k": ["a b", "a b"], "v": [100, 101], "new": [1.5, 2.5]}), mode="append", schema_mode="merge"
    )
    table.optimize.compact()
    table.delete("v = 101")
    table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)
    table.create_checkpoint()


{"read": read, "maintain": maintain}[sys.argv[1]](sys.argv[2])
