"""Runs concurrent jobs on a table while killing them, and fails if a row is lost or doubled, or an exit status lies.

Each round runs loads, merges, deletes, ticket commits, compactions and recoveries on one table, and kills, interrupts or
stalls them at random. A load is retried under its id, or sometimes given up. After each round come `lakeql recover` and
a comparison of the table with a model. The seed fixes the jobs, not their timing.
"""

import argparse
import collections
import contextlib
import itertools
import random
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jobs
from commands import Lakeql
from stores import Disk, Minio, Store
from tables import LAYOUTS, Layout, Table
from verify import faults

WORKERS = 4
JOBS_PER_ROUND = 12
ROUNDS_PER_TABLE = 3


def run_round(table: Table, number: int, dice: random.Random) -> None:
    names = [f"r{number}j{job}" for job in range(JOBS_PER_ROUND)]
    own_dice = [random.Random(dice.random()) for _ in names]
    with table.store.failing(), ThreadPoolExecutor(WORKERS) as workers:
        list(workers.map(jobs.run_any, itertools.repeat(table), names, own_dice))


def keep_copy(table: Table) -> Path:
    kept = Path(tempfile.mkdtemp(prefix="lakeql-soak-failed-"))
    for path in table.files():
        (kept / path).parent.mkdir(parents=True, exist_ok=True)
        (kept / path).write_bytes(table.read(path))
    return kept


def soak(lakeql: Lakeql, store: Store, scratch: Path, layouts: list[Layout], seconds: float, seed: int) -> bool:
    """Runs whole rounds until the time is up, and says whether all were clean."""
    deadline = time.monotonic() + seconds
    for number in itertools.count():
        layout = layouts[(seed + number) % len(layouts)]
        table = Table(f"{layout.name}{number}", layout, store, lakeql, scratch)
        dice = random.Random(f"{seed}/{number}")
        jobs.create(table, dice)
        for round_number in range(ROUNDS_PER_TABLE):
            run_round(table, round_number, dice)
            lakeql.counts["rounds"] += 1
            if found := list(faults(table)):
                print(*(f"{table.name}, round {round_number}: {fault}" for fault in found), sep="\n")
                print(f"FAILED with seed {seed}; a copy of the table is in {keep_copy(table)}")
                return False
            if time.monotonic() > deadline:
                return True
    raise AssertionError("the count has no end")


def main() -> int:
    parser = argparse.ArgumentParser(prog="cargo xtask soak", description=__doc__)
    parser.add_argument("--minio", action="store_true", help="use MinIO, behind a proxy that fails requests")
    parser.add_argument("--seconds", type=float, default=60, help="when to stop starting rounds (default: 60)")
    parser.add_argument("--layout", choices=[layout.name for layout in LAYOUTS], help="default: each in turn")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lakeql", required=True, type=Path, help="the command to test (default: a debug build)")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))

    counts: collections.Counter[str] = collections.Counter()
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lakeql-soak-")))
        store: Store = Disk(scratch)
        if options.minio:
            store = stack.enter_context(contextlib.closing(Minio(options.seed, counts)))
        lakeql = Lakeql(options.lakeql.resolve(), store.variables() | {"TMPDIR": str(scratch)}, counts)
        layouts = [layout for layout in LAYOUTS if options.layout in (None, layout.name)]
        is_clean = soak(lakeql, store, scratch, layouts, options.seconds, options.seed)
    print(*(f"{count:8} {what}" for what, count in sorted(counts.items()) if count), sep="\n")
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
