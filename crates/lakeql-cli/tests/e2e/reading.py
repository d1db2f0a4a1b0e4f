"""Runs the Python of docs/reading.md, given as the argument, and checks each table that a statement reads."""

import ast
import sys

import pyarrow as pa
from readers import spark_session

EXPECTED = [(1, 19.9, 2025, 3), (2, 7.5, 2025, 4)]


def rows(frame):
    table = frame.toArrow() if hasattr(frame, "toArrow") else pa.table(frame)
    return sorted((row["id"], row["total"], int(row["year"]), int(row["month"])) for row in table.to_pylist())


names, checked = {"spark": spark_session()}, 0
for statement in ast.parse(sys.argv[1]).body:
    exec(ast.unparse(statement), names)
    if isinstance(statement, ast.Assign):
        assert rows(names[statement.targets[0].id]) == EXPECTED, ast.unparse(statement)
        checked += 1
assert checked >= 11, checked
