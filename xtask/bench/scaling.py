"""Compare lakeql with itself, to see how its costs grow: `scaling.py LAKEQL`."""

from __future__ import annotations

import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from measure import launch
from sweep import POINTS, number, table
from workloads import WORKLOADS, Workload, lineitem

DATA = Path.home() / ".cache/lakeql-bench/data"
MONTHLY = ["--partitioning", "l_shipdate:year/l_shipdate:month"]
DAILY = ["--partitioning", "l_shipdate"]
A_MONTH = "TIMESTAMP '2024-01-01' + to_seconds((hash(i, 0) % 2592000)::BIGINT)"


def compare(lakeql: str, cases: dict[str, Sequence[str | Path]], runs: int, start: Path | None = None) -> None:
    """Each case is the input and flags of an append: to a new table, or to `start / name`."""
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    peaks = dict.fromkeys(cases, 0)
    for _ in range(runs):
        for name, arguments in cases.items():
            with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
                out, peak = start / name if start else Path(scratch, "table"), Path(scratch, "peak")
                command = [lakeql, "write", *map(str, arguments), "--to", str(out), "--strategy", "append"]
                seconds[name].append(launch(command, peak)[1])
                peaks[name] = max(peaks[name], int(peak.read_text()) // 1024)
    for name in cases:
        print(f"{name:32} {statistics.median(seconds[name]):8.4f} s {peaks[name]:5} MiB peak", flush=True)


def earlier_loads(lakeql: str) -> None:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        start, source = Path(scratch), Path(scratch, "day.csv")
        for load in range(2000):
            source.write_text(f"day,n\n{load},1\n")
            flags = ["--to", str(start / "after 2,000 loads"), "--strategy", "append", "--partition-column", "day"]
            launch([lakeql, "write", str(source), *flags], start / "peak")
            if load == 0:
                shutil.copytree(start / "after 2,000 loads", start / "after 1 load")
        compare(lakeql, {"after 1 load": [source], "after 2,000 loads": [source]}, 15, start)


def main(lakeql: str) -> None:
    one = WORKLOADS["lineitem-parquet"].path(DATA)
    ten = Workload("lineitem-10.parquet", partial(lineitem, scale=10), (), "", (), "").path(DATA)
    make_points = table(5_000_000, f"{POINTS}, {number(4, 480)} AS cell", time=A_MONTH)
    points = Workload("month-of-points.parquet", make_points, (), "", (), "").path(DATA)

    expression = ["--partition-column", "month=date_format(l_shipdate, 'yyyy-MM')"]
    scales: dict[str, Sequence[str | Path]] = {
        "scale 1": [one, *MONTHLY],
        "scale 1, date_format": [one, *expression],
        "scale 10": [ten, *MONTHLY],
    }
    compare(lakeql, scales, 3)
    compare(lakeql, {f"daily in {size}": [one, *DAILY, "--memory", size] for size in ("32MiB", "128MiB")}, 1)
    compare(lakeql, {"scale 10, daily in 128MiB": [ten, *DAILY, "--memory", "128MiB"]}, 1)
    z2 = ["--scheme", "daily,z2-4bit", "--geom-attribute", "lon,lat"]
    compare(lakeql, {"daily,z2-4bit": [points, *z2], "480 integer keys": [points, "--partition-column", "cell"]}, 5)
    earlier_loads(lakeql)


if __name__ == "__main__":
    main(*sys.argv[1:])
