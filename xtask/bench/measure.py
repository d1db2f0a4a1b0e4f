"""One timed write, and what DuckDB finds in its output."""

from __future__ import annotations

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
import timeit
from dataclasses import dataclass
from pathlib import Path

import s3
from sweep import ALL_WORKLOADS
from workloads import Workload, connect, quoted

TIME_LIMIT_S = 180
MEMORY_LIMIT = 16 << 30
# For each strategy that replaces files, the workload that writes them first, untimed.
EARLIER_LOAD = {"full_load": "full-load", "full_load_append": "full-load", "overwrite_partitions": "append"}


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    files: int
    output_mib: float
    contents: tuple[int, ...]
    requests: int | None
    scan_seconds: float | None
    filter_seconds: float | None


class WriterError(Exception):
    """The writer failed, or passed a limit."""


def command_for(writer: str, name: str, source: Path, table: str, lakeql: str) -> list[str]:
    if writer != "lakeql":
        return [sys.executable, str(Path(__file__).with_name("peers.py")), writer, name, str(source), table]
    w = ALL_WORKLOADS[name]
    return [lakeql, "write", "-" if w.from_stdin else str(source), "--to", table, *w.flags]


def files_in(directory: Path, options: str = "") -> str:
    return f"read_parquet({quoted(directory / '**/*.parquet')}, hive_partitioning = true{options})"


def contents_of(w: Workload, directory: Path) -> tuple[int, ...]:
    """Rows, partitions, and a checksum that ties each row to its directory."""
    computed = [w.computed.from_path] if w.computed else []
    keys = ", ".join([*w.raw_keys, *(f"{c}::INT" for c in w.components), *computed]) or "0"
    checked = ", ".join([f"{w.checksum_field}::BIGINT", *w.also_check])
    totals = f"count(*), count(DISTINCT ({keys})), sum(hash({checked}, {keys}) % 1000003)"
    [row] = connect().sql(f"SELECT {totals} FROM {files_in(directory, ', filename = true')}").fetchall()
    return tuple(row)


def read_back(w: Workload, directory: Path) -> tuple[float, float]:
    """DuckDB's best time to read every column: of all rows, and of those in a narrow range."""
    scan = f"SELECT max(hash(COLUMNS(*))) FROM {files_in(directory)}"

    def best(query: str) -> float:
        db = connect()
        return min(timeit.repeat(lambda: db.sql(query).fetchall(), number=1, repeat=3))

    return best(scan), best(f"{scan} WHERE {w.checksum_field} BETWEEN 1000 AND 1100")


def launch(command: list[str], peak: Path, feed: Path | None = None) -> tuple[str, float]:
    """Runs a command under the limits, and notes its peak memory in `peak`. Gives its output and time."""
    wrappers = ["/usr/bin/time", "-f", "%M", "-o", str(peak), "prlimit", f"--data={MEMORY_LIMIT}"]
    # A pipe, because a writer could seek in a redirected file.
    with subprocess.Popen(["cat", feed], stdout=subprocess.PIPE) if feed else contextlib.nullcontext() as cat:
        start = time.perf_counter()
        done = subprocess.run(
            [*wrappers, "timeout", str(TIME_LIMIT_S), *command],
            stdin=cat.stdout if cat else subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        wall = time.perf_counter() - start
    if done.returncode != 0:
        raise WriterError(f"exit {done.returncode}: {done.stderr.strip()[-240:]!r}")
    return done.stdout, wall


def flush(directory: Path) -> float:
    """Writes out what is pending on the directory's file system, and gives the time that took."""
    start = time.perf_counter()
    subprocess.run(["sync", "--file-system", directory], check=True)
    return time.perf_counter() - start


def run_once(writer: str, name: str, args: argparse.Namespace, proxy: s3.SlowProxy | None) -> Run:
    w = ALL_WORKLOADS[name]
    source = w.path(args.data)
    with contextlib.ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=args.out)))
        out, peak = scratch / "table", scratch / "peak"
        out.mkdir()
        table = f"s3://{s3.BUCKET}/{scratch.name}" if proxy else str(out)
        if proxy:
            cleanup.callback(s3.remover(s3.direct_endpoint()), table)
        command = command_for(writer, name, source, table, args.lakeql)
        feed = source if w.from_stdin else None

        if w.strategy in EARLIER_LOAD:
            launch(command_for(writer, EARLIER_LOAD[w.strategy], source, table, args.lakeql), peak)
        flush(scratch)
        if proxy:
            proxy.requests.clear()
        wrappers = min(launch(["true"], peak)[1] for _ in range(3))
        printed, wall = launch(command, peak, feed)
        seconds = wall - wrappers if writer == "lakeql" else float(printed.split()[-1])
        if args.sync_peers and writer != "lakeql":
            seconds += flush(scratch)

        requests = len(proxy.requests) if proxy else None
        if proxy:
            s3.download(table, out)
        return inspect(w, out, seconds, int(peak.read_text()) / 1024, requests, args.read_back)


def inspect(w: Workload, out: Path, seconds: float, peak_mib: float, requests: int | None, timed: bool) -> Run:
    sizes = [f.stat().st_size for f in out.rglob("*.parquet") if f.is_file()]
    contents = tuple(n for output, layout in w.outputs.items() for n in contents_of(layout, out / output))
    reads = read_back(w, out / list(w.outputs)[-1]) if timed else (None, None)
    return Run(seconds, peak_mib, len(sizes), sum(sizes) / 2**20, contents, requests, *reads)
