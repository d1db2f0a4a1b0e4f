"""The work that runs on a table at once. A new kind of job is one more function in `JOBS`."""

import base64
import contextlib
import functools
import json
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deltalake.exceptions import CommitFailedError

from model import DELETE_EVERY, EFFECTS, Change, Row
from tables import Table

DAYS = 4
MAX_TRIES = 20
# Enough noise for a file to be staged on S3 as an unfinished upload.
LARGE_BYTES = 1 << 20
# The kinds of load that are not named as their strategy is.
STRATEGIES = {"replace_table": "full_load"}
MERGE_FLAGS = ("--key", "n", "--delete-when", f"n % {DELETE_EVERY} = 1")


def write_input(path: Path, rows: list[Row], extra_column: str, noise: str) -> None:
    lines = [
        f"{row.job},{row.nth_day},{row.n},2025-01-{row.nth_day:02},1,{'none' if index else noise}\n"
        for index, row in enumerate(rows)
    ]
    path.write_text(f"{','.join(Row._fields)},d,{extra_column},noise\n" + "".join(lines))


def commit(table: Table, change: Change, command: list[str], dice: random.Random) -> None:
    """Runs the command under the change's id until it succeeds, or sometimes gives up."""

    def attempt(seed: float) -> None:
        outcome = table.lakeql.run(*command, "--load-id", change.id, "--json", dice=random.Random(seed))
        change.may_have_committed |= outcome.may_have_committed
        if outcome.status == 0:
            change.acknowledged = change.acknowledged or time.monotonic()
            table.lakeql.counts["already loaded"] += json.loads(outcome.output)["already_loaded"]

    for _ in range(MAX_TRIES):
        # A scheduler sometimes runs one task twice at once.
        seeds = [dice.random() for _ in range(2 if dice.random() < 0.15 else 1)]
        with ThreadPoolExecutor() as twins:
            list(twins.map(attempt, seeds))
        if change.acknowledged or dice.random() < 0.15:
            return


def load(kind: str, table: Table, name: str, dice: random.Random) -> None:
    """Loads two files, directly or through a ticket for each."""
    days = dice.sample(range(1, DAYS + 1), dice.randint(1, DAYS))
    rows = [Row(name, day, n) for day in days for n in range(dice.randint(2, 20))]
    change = table.changes[name] = Change(name, kind, rows)
    extra_column = f"x{dice.randrange(table.layout.extra_columns)}"
    noise = base64.b64encode(dice.randbytes(LARGE_BYTES)).decode() if dice.random() < 0.1 else "none"
    inputs = [table.scratch / f"{name}.{share}.csv" for share in range(2)]
    for path, share in zip(inputs, (rows[: len(rows) // 2], rows[len(rows) // 2 :]), strict=True):
        write_input(path, share, extra_column, noise)

    flags = ["--to", *table.arguments, "--strategy", STRATEGIES.get(kind, kind), *table.layout.write_flags]
    command = ["write", *map(str, inputs), *flags]
    if kind == "merge":
        command += MERGE_FLAGS
    elif dice.random() < 0.2:
        staged = [table.lakeql.run("write", str(path), *flags, "--stage-only") for path in inputs]
        if all(outcome.status == 0 for outcome in staged):
            command = ["commit", *table.arguments, *(outcome.output.strip() for outcome in staged)]
    commit(table, change, command, dice)
    for path in inputs:
        path.unlink()


def new_files(table: Table, name: str, dice: random.Random) -> None:
    """Delivers a file, and loads whatever has arrived. Nothing is retried: the next run must make up for this one."""
    rows = [Row(name, day, n) for day in range(1, DAYS + 1) for n in range(dice.randint(1, 5))]
    table.inbox.mkdir(exist_ok=True)
    write_input(table.inbox / f".{name}", rows, "x0", "none")
    (table.inbox / f".{name}").rename(table.inbox / f"{name}.csv")
    table.delivered += rows
    table.lakeql.run(*table.load_of_inbox, dice=dice)


def delete(table: Table, _name: str, dice: random.Random) -> None:
    """Deletes some rows of a load that has ended, and tries until that succeeds."""
    change = dice.choice([change for change in list(table.changes.values()) if change.acknowledged])
    least = dice.randrange(6)
    table.deleted.update(row for row in change.rows if row.n >= least)
    command = ("delete", *table.arguments, "--rows", f"job = '{change.id}' AND n >= {least}")
    if all(table.lakeql.run(*command, dice=dice).status != 0 for _ in range(10 * MAX_TRIES)):
        raise SystemExit(f"no delete from {table.name} succeeded")


def compact(table: Table, _name: str, dice: random.Random) -> None:
    table.lakeql.run("compact", *table.arguments, dice=dice)


def recover(table: Table, _name: str, dice: random.Random) -> None:
    table.store.age_staging(table.name)
    table.lakeql.run("recover", *table.arguments, dice=dice)


def maintain(table: Table, _name: str, dice: random.Random) -> None:
    """Lets delta-rs compact the table or write a checkpoint. It may lose a race."""
    with contextlib.suppress(CommitFailedError):
        other = table.in_delta_rs()
        if dice.random() < 0.5:
            other.optimize.compact()
        else:
            other.create_checkpoint()
        table.lakeql.counts["delta-rs: done"] += 1


JOBS: dict[str, Callable[[Table, str, random.Random], None]] = {
    **{kind: functools.partial(load, kind) for kind in EFFECTS},
    "new_files": new_files,
    "delete": delete,
    "compact": compact,
    "recover": recover,
    "maintain": maintain,
}


def create(table: Table, dice: random.Random) -> None:
    for number in range(MAX_TRIES):
        load("append", table, f"first{number}", dice)
        if any(change.acknowledged for change in table.changes.values()):
            return
    raise SystemExit(f"no load could create {table.name}")


def run_any(table: Table, name: str, dice: random.Random) -> None:
    [kind] = dice.choices(list(table.layout.jobs), list(table.layout.jobs.values()))
    JOBS[kind](table, name, dice)
