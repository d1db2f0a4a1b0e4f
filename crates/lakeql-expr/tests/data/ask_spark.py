"""Regenerates spark_answers.jsonl: what real Spark gives for generated expressions on edge values.

Run it with pyspark 4 and Java 17: `python ask_spark.py`. The first line of the output holds the
columns. Each other line is [zone, expression, type, values], with the values cast to text. A
failing row's value is {"error": ...}, and an expression that Spark refuses has no type or values.
"""

import json
import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

HERE = Path(__file__).parent
SPARK_ERRORS = (PySparkException, Py4JJavaError)
Value = str | dict[str, str] | None

# fmt: off
COLUMNS: dict[str, tuple[str, list[str]]] = {
    "b": ("boolean", ["true", "false", "true", "false", "true", "false"]),
    "y": ("tinyint", ["1", "-128", "127", "0", "-5", "15"]),
    "i": ("int", ["3", "-2", "0", "2147483647", "-2147483648", "25"]),
    "k": ("int", ["2", "-1", "0", "1", "-3", "13"]),
    "n": ("bigint", ["42", "-7", "0", "9223372036854775807", "-9223372036854775808", "1742481045"]),
    "f": ("float", ["1.1", "-2.5", "0.0", "3.4e38", "NaN", "0.001"]),
    "x": ("double", ["2.675", "-0.5", "-0.0", "1e21", "inf", "0.000123456"]),
    "m": ("decimal(9,2)", ["12.50", "-0.05", "0.00", "9999999.99", "-2.55", "3.00"]),
    "w": ("decimal(38,10)", ["1.5", "-0.0000000001", "0", "9" * 28, "-128", "123456789.987654321"]),
    "s": ("string", ["eu-west-1", " Köln  süd ", "", "aaa,b,,c", "ΑΣ 😀ß", "50%_x\ny"]),
    "q": ("string", ["12", " -3 ", "1.5", "1e3", "yes", "99999999999"]),
    "u": ("string", ["2025-03-20", "2025-3-9 2:30:00", "2024-11-03T01:30:00.1234567+05:30",
                     "2025", "2025-02-30", "2025-03-20 14:30:45"]),
    "z": ("string", ["Asia/Tokyo", "+05:30", "PST", "GMT-3", "Mars/Base", "Europe/London"]),
    "d": ("date", ["2025-03-09", "2024-02-29", "1969-12-31", "0001-01-01", "9999-12-31", "2021-01-31"]),
    "ts": ("timestamp", ["2025-03-09T06:30:00Z", "2024-11-03T06:30:00.5Z", "1969-12-31T23:59:59.999999Z",
                         "1900-01-01T00:00:00Z", "2024-12-30T23:59:59.12Z", "2021-01-01T00:00:00Z"]),
    "tn": ("timestamp_ntz", ["2025-03-09T02:30:00", "2024-11-03T01:30:00", "1969-12-31T23:59:59.5",
                             "2000-02-29T12:00:00", "2025-01-31T23:59:59", "2020-12-31T00:00:00"]),
}
# fmt: on
ROWS = 7  # The last is null in every column.
ZONES = ["UTC", "America/New_York"]


def expressions(file: str) -> Iterator[str]:
    """Expands each line, in which «a¦b» stands for each of its alternatives."""
    for line in (HERE / file).read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            pieces = line.replace("»", "«").split("«")
            yield from map("".join, product(*(piece.split("¦") for piece in pieces)))


def table(spark: SparkSession, rows: range) -> DataFrame:
    def cell(kind: str, values: list[str], row: int) -> str:
        text = f"'{values[row]}'" if row < len(values) else "NULL"
        return f"CAST({text} AS {kind})"

    tuples = (", ".join(cell(*column, row) for column in COLUMNS.values()) for row in rows)
    return spark.sql(f"FROM VALUES ({'), ('.join(tuples)}) AS t({', '.join(COLUMNS)}) SELECT *")


def values(frame: DataFrame, expression: str) -> list[Value]:
    return [row[0] for row in frame.selectExpr(f"CAST(({expression}) AS STRING)").collect()]


def value(row: DataFrame, expression: str) -> Value:
    try:
        return values(row, expression)[0]
    except SPARK_ERRORS as error:
        return {"error": getattr(error, "getCondition", lambda: None)() or "OTHER"}


def answer(whole: DataFrame, rows: list[DataFrame], expression: str) -> list[object]:
    try:
        kind = whole.selectExpr(expression).schema[0].dataType.simpleString()
    except SPARK_ERRORS:
        return []
    try:
        return [kind, values(whole, expression)]
    except SPARK_ERRORS:
        return [kind, [value(row, expression) for row in rows]]


def main() -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.log.level": "OFF",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.ansi.enabled": "true",
        "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    }
    spark = SparkSession.builder.master("local[1]").config(map=dict(settings)).getOrCreate()
    with (HERE / "spark_answers.jsonl").open("w", encoding="utf-8") as out:

        def write(line: object) -> None:
            print(json.dumps(line, ensure_ascii=False, separators=(",", ":")), file=out)

        write({"spark": spark.version, "columns": COLUMNS})
        for zone, file in [("UTC", "values.txt"), *product(ZONES, ["times.txt"])]:
            spark.conf.set("spark.sql.session.timeZone", zone)
            whole = table(spark, range(ROWS))
            rows = [table(spark, range(row, row + 1)) for row in range(ROWS)]
            for expression in expressions(file):
                write([zone, expression, *answer(whole, rows, expression)])
    spark.stop()


if __name__ == "__main__":
    main()
