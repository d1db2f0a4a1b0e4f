"""The kinds of table to soak, and one table under test."""

from dataclasses import dataclass, field
from pathlib import Path

from deltalake import DeltaTable

from commands import Lakeql
from model import Change, Row
from stores import Store

# How often each kind of job is chosen.
HISTORY_JOBS = {"append": 8, "overwrite_partitions": 3, "delete": 3, "compact": 4, "recover": 1}
ALL_JOBS = HISTORY_JOBS | {"merge": 4, "full_load": 1, "full_load_append": 1}
DELTA_JOBS = HISTORY_JOBS | {"merge": 4, "replace_table": 1, "recover": 2, "maintain": 2}
DAILY = ("--scheme", "daily", "--dtg-attribute", "d")


@dataclass(frozen=True)
class Layout:
    name: str
    write_flags: tuple[str, ...]
    jobs: dict[str, int]
    # The flags that every command needs to find the table.
    table_flags: tuple[str, ...] = ()
    # How many columns the loads add between them. In a feed, a new column would start a version.
    extra_columns: int = 8


LAYOUTS = (
    Layout("feed", ("--partitioning", "d"), HISTORY_JOBS, table_flags=("--source", "f"), extra_columns=1),
    Layout("hive", ("--partitioning", "d"), ALL_JOBS),
    Layout("inbox", ("--partitioning", "d"), {"new_files": 8, "append": 2, "compact": 3, "recover": 1}),
    Layout("leaf", DAILY, ALL_JOBS),
    Layout("bucket", (*DAILY, "--bucket-storage"), ALL_JOBS),
    Layout("delta", ("--table-format", "delta", "--partitioning", "d"), DELTA_JOBS),
)


@dataclass
class Table:
    name: str
    layout: Layout
    store: Store
    lakeql: Lakeql
    scratch: Path
    # Every change that has been tried, by its load id.
    changes: dict[str, Change] = field(default_factory=dict)
    # The rows that `lakeql delete` has been asked to remove.
    deleted: set[Row] = field(default_factory=set)
    # The rows of the files that have arrived in the inbox.
    delivered: list[Row] = field(default_factory=list)

    @property
    def inbox(self) -> Path:
        return self.scratch / f"{self.name}.inbox"

    @property
    def load_of_inbox(self) -> tuple[str, ...]:
        return ("write", str(self.inbox), "--to", *self.arguments, "--strategy", "append", "--new-files")

    @property
    def arguments(self) -> tuple[str, ...]:
        """Its location, and the flags that go with it."""
        return (self.store.location(self.name), *self.layout.table_flags)

    def files(self) -> list[str]:
        return self.store.files(self.name)

    def read(self, path: str) -> bytes:
        return self.store.read(f"{self.name}/{path}")

    def in_delta_rs(self) -> DeltaTable:
        return DeltaTable(self.store.location(self.name), storage_options=self.store.delta_options())
