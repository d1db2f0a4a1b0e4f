"""A wider range of inputs and layouts, each of which takes a peer about a second on two cores."""

from __future__ import annotations

import json
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from workloads import MONTHLY, WORKLOADS, Computed, Workload, connect, events, quoted

if TYPE_CHECKING:
    import polars

Maker = Callable[[Path], None]

TIME = "TIMESTAMP '2024-01-01' + to_seconds((hash(i, 0) % 63072000)::BIGINT)"
WORDS = ["plain", "Zürich", "東京", "naïve café", "🦆", 'a "quote"', "back\\slash", "two\nlines", "tab\there", "a, b"]
Z2_BITS = 4  # For each of longitude and latitude.


def table(rows: int, columns: str, options: str = "", time: str = TIME) -> Maker:
    """`id`, `ts` and the given columns of row `i`, in the format that the file's name implies."""

    def make(path: Path) -> None:
        query = f"SELECT i AS id, {time} AS ts, {columns} FROM range({rows}) t(i)"
        connect().sql(f"COPY ({query}) TO {quoted(path)} {options}")

    return make


def noise(seed: int) -> str:
    """64 random bits. With one round of hashing, the bits of different seeds would be correlated."""
    return f"hash(hash(i, {seed}))"


def word(seed: int) -> str:
    return f"[{', '.join(map(quoted, WORDS))}][1 + ({noise(seed)} % {len(WORDS)})::INT]"


def number(seed: int, below: int) -> str:
    return f"({noise(seed)} % {below})::BIGINT"


def fraction(seed: int) -> str:
    """A double in [0, 1) that uses all of its digits."""
    return f"({noise(seed)} >> 11)::DOUBLE / {2**53}"


def many(count: int, kinds: list[Callable[[int], str]]) -> str:
    return ", ".join(f"{kinds[n % len(kinds)](n + 1)} AS c{n}" for n in range(count))


def mostly_null(value: Callable[[int], str]) -> Callable[[int], str]:
    return lambda seed: f"CASE WHEN {noise(-seed)} % 10 = 0 THEN {value(seed)} END"


def label(seed: int) -> str:
    return f"'item-' || {number(seed, 50)}"


def ragged(path: Path) -> None:
    """Keys in any order, some missing. Half of the records spell non-ASCII text as escapes."""
    rng = random.Random(1)
    with path.open("w", encoding="utf-8") as out:
        for i in range(600_000):
            optional = {
                "note": " ".join(rng.choices(WORDS, k=3)),
                "city": rng.choice(WORDS),
                "score": rng.randrange(100_000) / 100,
                "count": rng.randrange(1000),
                "active": rng.random() < 0.5,
                "agent": {"name": rng.choice(WORDS), "version": rng.randrange(40)},
            }
            ts = f"{rng.randint(2024, 2025)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T12:{i % 60:02}:00Z"
            fields = [("id", i), ("ts", ts), *(field for field in optional.items() if rng.random() < 0.7)]
            rng.shuffle(fields)
            print(json.dumps(dict(fields), ensure_ascii=i % 2 == 0), file=out)


def small_files(path: Path) -> None:
    """1,000 files of 500 events."""
    path.mkdir(exist_ok=True)
    whole = path / "whole"
    events(500_000)(whole)
    lines = whole.read_bytes().splitlines(keepends=True)
    whole.unlink()
    for n in range(1000):
        (path / f"{n:04}.ndjson").write_bytes(b"".join(lines[n * 500 : (n + 1) * 500]))


def polars_month() -> polars.Expr:
    import polars as pl

    return pl.col("ts").dt.strftime("%Y-%m")


def polars_z2() -> polars.Expr:
    import polars as pl

    x, y = (((pl.col(c) + half) / (2 * half) * 2**Z2_BITS).cast(pl.Int32) for c, half in (("lon", 180), ("lat", 90)))
    return pl.sum_horizontal((x & 2**bit) * 2**bit + (y & 2**bit) * 2 ** (bit + 1) for bit in range(Z2_BITS))


def duckdb_z2() -> str:
    x, y = (f"floor(({c} + {half}) / {2 * half} * {2**Z2_BITS})::INT" for c, half in (("lon", 180), ("lat", 90)))
    return " + ".join(f"(({x} & {2**bit}) << {bit}) + (({y} & {2**bit}) << {bit + 1})" for bit in range(Z2_BITS))


MONTH = Computed(
    "period",
    ("--partition-column", "period=date_format(ts, 'yyyy-MM')"),
    "strftime(ts, '%Y-%m')",
    polars_month,
    "regexp_extract(filename, 'period=([^/]*)', 1)",
)
Z2 = Computed(
    "z2",
    ("--scheme", f"z2-{2 * Z2_BITS}bit", "--geom-attribute", "lon,lat", "--bucket-storage"),
    duckdb_z2(),
    polars_z2,
    r"regexp_extract(filename, '(\d+)/[^/]*$', 1)::INT",
)


def monthly(file: str, make: Maker, *also_check: str) -> Workload:
    return Workload(file, make, (), "ts", MONTHLY, "id", also_check=("epoch(ts)", *also_check))


def keyed(w: Workload, *keys: str, computed: Computed | None = None) -> Workload:
    return replace(w, raw_keys=keys, components=(), computed=computed)


def checks(count: int, cast: str = "") -> list[str]:
    return [f"c{n}{cast}" for n in range(count)]


SALES = f"""{number(1, 500_000)} AS customer, {number(2, 100_000)} / 100 AS amount, {label(3)} AS item,
    md5(i::VARCHAR)[:12] AS receipt, 'store-' || {number(4, 200)} AS store, 'north' AS depot,
    floor(pow({fraction(5)}, 12) * 300)::BIGINT AS tenant, {number(6, 20_000)} AS device"""
SALES_CHECKS = ("customer::BIGINT", "amount::DOUBLE", "item", "receipt")
EVENT_CHECKS = ("session", "url", "amount::DOUBLE", "device.os", "tags")
SMALL = partial(number, below=10_000)

sales = monthly("sales.parquet", table(3_000_000, SALES), *SALES_CHECKS)
sales_csv = monthly("sales.csv", table(1_500_000, SALES), *SALES_CHECKS)
many_files = replace(monthly("parts.ndjson", small_files, *EVENT_CHECKS), is_directory=True)
QUOTED = f"{word(1)} || ', ' || {word(2)} AS title, {word(3)} || ' said \"' || i || '\"' AS body, {SMALL(4)} AS n"
WIDENING = f"{SALES}, CASE i WHEN 499999 THEN '0.5' ELSE {SMALL(7)}::VARCHAR END AS late"
LONG = "array_to_string([md5((i * 200 + n)::VARCHAR) FOR n IN range(20 + (hash(i) % 150)::INT)], ' ') AS body"
POINTS = f"{fraction(1)} * 360 - 180 AS lon, {fraction(2)} * 180 - 90 AS lat, {label(3)} AS item"
IN_ORDER = "TIMESTAMP '2024-01-01' + to_seconds(i * 21)"

SWEEP = {
    "json-ragged": monthly("ragged.ndjson", ragged, "note", "city", "score::DOUBLE", "count::BIGINT", "agent.name"),
    "json-array": monthly("array.json", events(600_000, array=True), *EVENT_CHECKS),
    "csv-quoted": monthly("quoted.csv", table(2_000_000, QUOTED, "(FORCE_QUOTE *)"), "title", "body", "n::BIGINT"),
    "500-columns": monthly("wide.csv", table(20_000, many(498, [SMALL, label])), *checks(498, "::VARCHAR")),
    "long-strings": monthly("long.csv", table(120_000, LONG), "body"),
    "nulls": monthly(
        "nulls.csv", table(1_000_000, many(30, [mostly_null(SMALL), mostly_null(label)])), *checks(30, "::VARCHAR")
    ),
    "doubles": monthly("doubles.csv", table(800_000, many(12, [fraction])), *checks(12, "::DOUBLE")),
    "gzip": replace(sales_csv, file="sales.csv.gz"),
    "stdin": replace(sales_csv, from_stdin=True),
    "1000-files": many_files,
    "new-files": replace(many_files, own_flags=("--new-files",)),
    "late-widening": replace(monthly("widening.csv", table(500_000, WIDENING), "late::DOUBLE"), widens=True),
    "sorted": replace(sales, file="sorted.parquet", make=table(3_000_000, SALES, time=IN_ORDER)),
    "one-partition": keyed(sales, "depot"),
    "skewed": keyed(sales, "tenant"),
    "20000-partitions": keyed(replace(sales, file="devices.parquet", make=table(200_000, SALES)), "device"),
    "string-keys": keyed(sales, "store"),
    "expression": keyed(sales, computed=MONTH),
    "z2": keyed(monthly("points.parquet", table(4_000_000, POINTS), "lon", "lat"), computed=Z2),
    "append": sales,
    "full-load": replace(keyed(sales), strategy="full_load"),
    "full-load-append": replace(sales, strategy="full_load_append"),
    "overwrite": replace(sales, strategy="overwrite_partitions"),
    "filter": replace(sales_csv, where="amount >= 500 AND item <> 'item-7'"),
    "require": replace(sales_csv, own_flags=("--require", "amount >= 0 AND customer IS NOT NULL")),
    "drop": replace(sales, drop="store"),
    "key": replace(sales, key="id"),
    "zstd": replace(sales, compression="zstd"),
    "sort-by": replace(sales, sort_by="customer"),
    "sort-by-text": replace(keyed(sales, "depot"), sort_by="receipt"),
}
ALL_WORKLOADS = WORKLOADS | SWEEP
