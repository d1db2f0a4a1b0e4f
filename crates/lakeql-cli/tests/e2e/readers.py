"""Loads a table of every type, and compares what other programs read: `readers.py LAKEQL READER...`.

It writes to the current directory, and fails at the first value that differs.
"""

import datetime as dt
import functools
import math
import os
import random
import subprocess
import sys
import time
from decimal import Context, Decimal
from pathlib import Path

import pyarrow as pa

EPOCH = dt.datetime(1970, 1, 1)
ODD_FLOATS = [0.0, -0.0, math.inf, -math.inf, math.nan]


def decimal(digits, scale):
    def make(r):
        return Decimal(r.randrange(1 - 10**digits, 10**digits)).scaleb(-scale, Context(prec=38))

    return pa.decimal128(digits, scale), make


def text(r):
    return r.choice(["", "a", "Zürich ", "東京", "🦆" * 20]) + "x" * r.randrange(3) + str(r.randrange(10**6))[1:]


def maybe(r, make):
    return make(r) if r.random() < 0.9 else None


def some(r, make):
    return [maybe(r, make) for _ in range(r.randrange(4))]


def moment(r):
    return EPOCH + dt.timedelta(microseconds=r.randrange(-(10**15), 4 * 10**15))


def small(r):
    return r.randrange(500_000)


PAIR = pa.struct([("n", pa.int64()), ("tags", pa.list_(pa.string()))])
TYPES = {
    "boolean": (pa.bool_(), lambda r: r.random() < 0.5),
    "tinyint": (pa.int8(), lambda r: r.randrange(-(2**7), 2**7)),
    "smallint": (pa.int16(), lambda r: r.randrange(-(2**15), 2**15)),
    "integer": (pa.int32(), lambda r: r.randrange(-(2**31), 2**31)),
    "bigint": (pa.int64(), lambda r: r.randrange(-(2**63), 2**63)),
    "counter": (pa.int64(), small),
    "real": (pa.float32(), lambda r: r.randrange(2**20) / 8),
    "price": (pa.float64(), lambda r: r.randrange(100_000) / 100),
    "odd_double": (pa.float64(), lambda r: r.choice([r.random(), *ODD_FLOATS])),
    "decimal9": decimal(9, 2),
    "decimal18": decimal(18, 4),
    "decimal38": decimal(38, 10),
    "date": (pa.date32(), lambda r: moment(r).date()),
    "timestamp": (pa.timestamp("us"), moment),
    "instant": (pa.timestamp("us", "UTC"), lambda r: moment(r).replace(tzinfo=dt.UTC)),
    "text": (pa.string(), text),
    "binary": (pa.binary(), lambda r: r.randbytes(r.randrange(9))),
    "list": (pa.list_(pa.string()), lambda r: some(r, text)),
    "lists": (pa.list_(pa.list_(pa.int64())), lambda r: some(r, lambda r: some(r, small))),
    "struct": (PAIR, lambda r: {"n": maybe(r, small), "tags": maybe(r, lambda r: some(r, text))}),
    "map": (pa.map_(pa.string(), pa.int64()), lambda r: [(f"k{n}", v) for n, v in enumerate(some(r, small))]),
}


def table(rows):
    """Each type twice: with many values, and with few enough for a dictionary."""
    r = random.Random(1)
    columns = {"id": pa.array(range(rows)), "nothing": pa.nulls(rows, pa.int64())}
    for name, (kind, make) in TYPES.items():
        few = [maybe(r, make) for _ in range(20)]
        columns[f"many_{name}"] = pa.array([maybe(r, make) for _ in range(rows)], kind)
        columns[f"few_{name}"] = pa.array([few[0] if n % 100 < 30 else r.choice(few) for n in range(rows)], kind)
    return pa.table(columns)


def plain(value, kind):
    """One spelling for what the readers return in several."""
    if value is None:
        return None
    if pa.types.is_map(kind):
        pairs = value.items() if isinstance(value, dict) else value
        return [tuple(pair.values() if isinstance(pair, dict) else pair) for pair in pairs]
    if pa.types.is_list(kind):
        return [plain(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind):
        return [plain(value[field.name], field.type) for field in kind]
    if isinstance(value, dt.datetime) and value.tzinfo:
        return value.astimezone(dt.UTC).replace(tzinfo=None)
    return repr(value) if isinstance(value, float) else value


@functools.cache
def spark_session():
    from pyspark.sql import SparkSession

    # Spark gives instants in the local time zone.
    os.environ.update(TZ="UTC", SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    time.tzset()
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    return builder.config("spark.driver.host", "127.0.0.1").getOrCreate()


def with_spark(path, where):
    frame = spark_session().read.parquet(f"file://{path}").where(where)
    return dict(zip(frame.columns, zip(*frame.collect(), strict=True), strict=True))


def with_polars(path, where):
    import polars

    return polars.scan_parquet(path).filter(polars.sql_expr(where)).collect().to_dict(as_series=False)


def with_datafusion(path, where):
    import datafusion

    context = datafusion.SessionContext()
    context.register_parquet("t", path)
    # DataFusion 50 returns a null struct as a struct of nulls, also from PyArrow's files.
    columns = "* EXCEPT (many_struct, few_struct)" if datafusion.__version__.startswith("50.") else "*"
    return context.sql(f"SELECT {columns} FROM t WHERE {where} ORDER BY id").to_pydict()


def with_duckdb(path, where):
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    return db.read_parquet(path).filter(where).to_arrow_table().to_pydict()


def with_pyarrow(path, _):
    import pyarrow.parquet

    return pyarrow.parquet.read_table(path).to_pydict()


def with_fastparquet(path, _):
    """Only the columns that pandas holds exactly: it has no nesting, no decimals, and no NaN that is not null."""
    import fastparquet

    left_out = ("list", "struct", "map", "decimal", "odd_double")
    file = fastparquet.ParquetFile(path)
    frame = file.to_pandas([name for name in file.columns if not any(word in name for word in left_out)])
    for name in ("many_date", "few_date"):
        frame[name] = frame[name].dt.date
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


SQL_READERS = {"spark": with_spark, "polars": with_polars, "datafusion": with_datafusion, "duckdb": with_duckdb}
READERS = SQL_READERS | {"pyarrow": with_pyarrow, "fastparquet": with_fastparquet}
# Flags, and the rows to load with them. The first load has enough rows for columns of several pages.
LOADS = {
    "": 40_000,
    "--compression zstd --row-group-size 700 --bloom-filter id,many_text,many_decimal38,few_price": 2_000,
    "--compression gzip": 200,
    "--parquet-version 2": 2_000,
}


def compare(found, expected, label):
    assert found, f"{label}: no columns"
    for name, values in found.items():
        kind = expected.schema.field(name).type
        for row, (got, wanted) in enumerate(zip(values, expected[name].to_pylist(), strict=True)):
            assert plain(got, kind) == plain(wanted, kind), f"{label}: {name}[{row}] is {got!r}, not {wanted!r}"


def main(lakeql, *readers):
    for number, (flags, rows) in enumerate(LOADS.items()):
        expected = table(rows)
        with pa.ipc.new_stream("input.arrows", expected.schema) as stream:
            stream.write(expected)
        command = f"write input.arrows --to {number} --strategy full_load {flags}"
        subprocess.run([lakeql, *command.split()], check=True)
        [path] = map(str, Path(f"{number}/latest.parquet").resolve().glob("*.parquet"))

        # Wrong statistics or bloom filters would make a reader skip this row.
        row = next(row for row in reversed(expected.to_pylist()) if row["many_text"] and row["few_price"])
        where = f"id = {row['id']} AND many_text = '{row['many_text']}' AND few_price = {row['few_price']}"
        for reader in readers:
            if reader == "fastparquet" and "version 2" in flags:
                continue
            compare(READERS[reader](path, "id >= 0"), expected, f"{reader} {flags}")
            if reader in SQL_READERS:
                compare(READERS[reader](path, where), expected.slice(row["id"], 1), f"{reader} {flags} {where}")


if __name__ == "__main__":
    main(*sys.argv[1:])
