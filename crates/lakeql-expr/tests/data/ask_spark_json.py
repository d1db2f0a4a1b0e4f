"""Fills in json_paths.jsonl, whose lines are [json, path, what Spark's get_json_object gives]."""

import json
from pathlib import Path

from pyspark.sql import SparkSession

CASES = Path(__file__).with_name("json_paths.jsonl")

builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
spark = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
cases = [json.loads(line)[:2] for line in CASES.read_text().splitlines()]
rows = spark.createDataFrame(cases, "j string, p string").selectExpr("*", "get_json_object(j, p)").collect()
CASES.write_text("".join(json.dumps(list(row)) + "\n" for row in rows))
