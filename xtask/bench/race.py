"""Race `lakeql write` against its peers on the same inputs, and check what each wrote.

Peers are timed without Python's start-up; lakeql is timed as a whole process, less the
cost of launching `true` through the same wrappers.
Output goes to tmpfs by default, so that the disk and fsync weigh on no one.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

import duckdb

import s3
from measure import Run, WriterError, run_once
from peers import PEERS, can_run
from sweep import ALL_WORKLOADS, SWEEP
from workloads import WORKLOADS

S3_PEERS = ["polars", "pyarrow"]
SWEEP_PEERS = ["duckdb", "polars"]


@dataclass
class Result:
    """The median run of each writer that wrote the right contents, and why the others have none."""

    runs: dict[str, Run] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def race(name: str, args: argparse.Namespace, proxy: s3.SlowProxy | None) -> Result:
    """Prints a row a writer."""
    writers = [peer for peer in args.peers if can_run(peer, ALL_WORKLOADS[name])] + ["lakeql"] * bool(args.lakeql)
    runs: dict[str, list[Run]] = {writer: [] for writer in writers}
    result = Result()
    for _ in range(args.runs):
        for writer in list(runs):
            try:
                runs[writer].append(run_once(writer, name, args, proxy))
            except (WriterError, duckdb.Error) as error:
                print(f"{name} {writer}: {error}", file=sys.stderr)
                result.failures[writer] = str(error)
                del runs[writer]
    for writer, done in runs.items():
        expected = statistics.mode(others[0].contents for others in runs.values())
        median = sorted(done, key=lambda run: run.seconds)[len(done) // 2]
        if all(run.contents == expected for run in done):
            result.runs[writer] = median
        else:
            result.failures[writer] = "CONTENTS DIFFER"
        print(f"{name:17} {writer:11} {describe(median)} {result.failures.get(writer, '')}", flush=True)
    return result


def describe(run: Run) -> str:
    text = f"{run.seconds:8.3f} s {run.peak_mib:7.0f} MiB peak {run.files:6} files {run.output_mib:8.2f} MiB out"
    if run.requests is not None:
        text += f" {run.requests:6} requests"
    if run.scan_seconds is not None:
        text += f" {run.scan_seconds:7.3f} s scan {run.filter_seconds:7.3f} s filter"
    return text


def judge(runs: dict[str, Run], args: argparse.Namespace) -> tuple[str, bool]:
    """lakeql against the best peer on each count, and whether it meets the given bounds."""
    ours = runs.get("lakeql")
    peers = [run for writer, run in runs.items() if writer != "lakeql"]
    if not ours or not peers:
        return "no result", False
    speed = min(run.seconds for run in peers) / ours.seconds
    memory = ours.peak_mib / min(run.peak_mib for run in peers)
    size = ours.output_mib / min(run.output_mib for run in peers)
    text = f"speed {speed:.2f}x memory {memory:.2f}x size {size:.2f}x"
    own = runs.get("duckdb")
    if own and own.scan_seconds and own.filter_seconds and ours.scan_seconds and ours.filter_seconds:
        text += f" scan time {ours.scan_seconds / own.scan_seconds:.2f}x"
        text += f" filter time {ours.filter_seconds / own.filter_seconds:.2f}x"
    return text, speed >= args.at_least and memory <= args.memory_at_most and size <= args.size_at_most


def save(results: dict[str, Result], args: argparse.Namespace) -> None:
    versions = {peer: version("chdb" if peer == "clickhouse" else peer) for peer in args.peers}
    if args.lakeql:
        versions["lakeql"] = subprocess.check_output([args.lakeql, "--version"], text=True).split()[-1]
    models = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    cpu = models[0].partition(": ")[2] if models else platform.machine()
    file_system = subprocess.check_output(["df", "--output=fstype", args.out], text=True).split()[-1]
    report = {
        "versions": versions,
        "machine": {"cpu": cpu, "cores": len(os.sched_getaffinity(0))},
        "method": {"runs": args.runs, "output": "s3" if args.s3 else file_system, "sync_peers": args.sync_peers},
        "workloads": {name: asdict(result) for name, result in results.items()},
    }
    args.json.write_text(json.dumps(report, indent=2) + "\n")


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser("cargo xtask bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of: {', '.join(ALL_WORKLOADS)}")
    parser.add_argument("--sweep", action="store_true", help="the wider range of inputs, not the main six")
    parser.add_argument("--lakeql", help="another binary to race; if empty, only the peers run")
    parser.add_argument("--peers", type=lambda text: text.replace(",", " ").split(), help=",".join(PEERS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--data", type=Path, default=Path.home() / ".cache/lakeql-bench/data")
    parser.add_argument("--out", default="/dev/shm", help="where to write; name a directory on a disk to time fsync")
    parser.add_argument("--sync-peers", action="store_true", help="add the time to flush a peer's files to the disk")
    parser.add_argument("--s3", action="store_true", help="write to MinIO, with 20 ms added to each request")
    parser.add_argument("--read-back", action="store_true", help="time DuckDB scanning and filtering each output")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results, which chart.py can draw")
    parser.add_argument("--at-least", type=float, default=0.0, help="exit 1 if any speed-up is lower")
    parser.add_argument("--memory-at-most", type=float, default=float("inf"))
    parser.add_argument("--size-at-most", type=float, default=float("inf"))
    args = parser.parse_args()

    args.workloads = args.workloads or list(SWEEP if args.sweep else WORKLOADS)
    available = S3_PEERS if args.s3 else list(PEERS)
    if args.peers is None:
        args.peers = SWEEP_PEERS if not args.s3 and SWEEP.keys() & args.workloads else available
    if unknown := (set(args.workloads) - ALL_WORKLOADS.keys()) | (set(args.peers) - set(available)):
        parser.error(f"not available: {', '.join(sorted(unknown))}")
    return args


def main() -> int:
    args = parse_args()
    proxy = s3.SlowProxy() if args.s3 else None
    if proxy:
        os.environ["AWS_ENDPOINT_URL"] = proxy.url
    results = {name: race(name, args, proxy) for name in args.workloads}
    if args.json:
        save(results, args)
    if not args.lakeql:
        return 0
    verdicts = {name: judge(result.runs, args) for name, result in results.items()}
    for name, (text, _) in verdicts.items():
        print(f"{name}: {text}")
    return int(not all(met for _, met in verdicts.values()))


if __name__ == "__main__":
    sys.exit(main())
