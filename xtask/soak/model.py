"""What a table should hold, given the changes that were made to it. It knows nothing of files or commands.

The model takes only the order of the changes from the table's log, and checks that order against what callers saw.
A new kind of change is one more function in `EFFECTS`.
"""

import collections
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

# In a merge, one record in so many is a delete.
DELETE_EVERY = 5


class Row(NamedTuple):
    """No two rows of a soak are equal. The fields are the table's columns."""

    job: str
    nth_day: int
    n: int


@dataclass
class Contents:
    history: list[Row] = field(default_factory=list)
    latest: list[Row] = field(default_factory=list)


@dataclass
class Change:
    """One load under one id, however often it is tried."""

    id: str
    kind: str
    rows: list[Row]
    started: float = field(default_factory=time.monotonic)
    acknowledged: float | None = None
    may_have_committed: bool = False


def append(table: Contents, change: Change) -> None:
    table.history += change.rows


def overwrite_partitions(table: Contents, change: Change) -> None:
    days = {row.nth_day for row in change.rows}
    table.history = [row for row in table.history if row.nth_day not in days] + change.rows


def full_load(table: Contents, change: Change) -> None:
    table.latest = change.rows


def full_load_append(table: Contents, change: Change) -> None:
    full_load(table, change)
    append(table, change)


def replace_table(table: Contents, change: Change) -> None:
    """A full load of a table that has one dataset."""
    table.history = list(change.rows)


def merge(table: Contents, change: Change) -> None:
    """The key is `n`, so rows move between days. The last record of a key counts, and some are deletes."""
    last = {row.n: row for row in change.rows}
    kept = [row for row in table.history if row.n not in last]
    table.history = kept + [row for row in last.values() if row.n % DELETE_EVERY != 1]


EFFECTS: dict[str, Callable[[Contents, Change], None]] = {
    effect.__name__: effect
    for effect in (append, overwrite_partitions, full_load, full_load_append, replace_table, merge)
}


def replay(order: Iterable[Change], deleted: set[Row]) -> Contents:
    """Deletes need no place in the order: their rows were there before them, and nothing brings a row back."""
    table = Contents()
    for change in order:
        EFFECTS[change.kind](table, change)
    return Contents(*([row for row in rows if row not in deleted] for rows in (table.history, table.latest)))


def faults_of_order(changes: Iterable[Change], order: list[Change]) -> Iterator[str]:
    """Where the log's order contradicts what the callers were told."""
    times = collections.Counter(change.id for change in order)
    for change in changes:
        is_acknowledged = change.acknowledged is not None
        if not is_acknowledged <= times[change.id] <= change.may_have_committed:
            yield f"{change.id} is in the log {times[change.id]} times; acknowledged: {is_acknowledged}"
    for first, second in itertools.combinations(order, 2):
        if second.acknowledged is not None and second.acknowledged < first.started:
            yield f"{second.id} ended before {first.id} began, but follows it in the log"


def faults_of_rows(expected: Contents, found: Contents) -> Iterator[str]:
    for dataset in vars(expected):
        wanted, present = (collections.Counter[Row](getattr(table, dataset)) for table in (expected, found))
        for what, rows in (("lost", wanted - present), ("doubled or brought back", present - wanted)):
            if rows:
                yield f"{dataset}: {rows.total()} rows {what}, of (job, day) {sorted({row[:2] for row in rows})}"
