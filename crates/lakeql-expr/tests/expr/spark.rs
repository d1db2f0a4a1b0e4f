//! Compares with answers from real Spark. `tests/data/ask_spark.py` regenerates the larger table.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, StructArray};
use arrow_schema::{DataType, Field, TimeUnit};
use chrono_tz::Tz;
use serde_json::{Value, json};

use crate::{compile_in, texts};

/// Where the answers differ, as docs/functions.md says. Each must still differ.
const KNOWN_DIFFERENCES: &[&str] = &[
    // Java 17 prints some floats with a needless digit.
    "CAST(n AS FLOAT)",
    "CAST(w AS FLOAT)",
    "CAST(q AS FLOAT)",
    "round(n / 7, 3)",
    // Spark wraps around where the quotient overflows.
    "w DIV k",
    "w DIV m",
    // Spark refuses these.
    "k BETWEEN 1 AND 2 = b",
    "greatest(d, '2022-01-01')",
    "u - INTERVAL 1 MONTH",
    "md5(m)",
    "sha1(m)",
    "crc32(m)",
    "date_add(d, CAST(k AS BIGINT))",
    "try_to_timestamp(20250320, 'yyyyMMdd')",
    // Java folds the case of ASCII only, and an empty match can split a surrogate pair.
    "s RLIKE '(?i)KÖLN'",
    "regexp_replace(s, 'a*', 'X')",
    "regexp_replace(s, '', '.')",
    "size(split(s, 'a*'))",
    // Not implemented.
    "k >>> 1",
    "date_format(ts, 'zzzz')",
    "to_timestamp_ntz('2025-03-20 01:30 +09:00', 'yyyy-MM-dd HH:mm XXX')",
    // Given a needless pattern, Spark shifts a time by the zone's offset.
    "to_date(tn, 'yyyy')",
    "to_timestamp(tn, 'yyyy')",
    "to_timestamp_ntz(d, 'yyyy-MM-dd')",
    "to_timestamp_ntz(ts, 'yyyy')",
];

fn arrow_type(spark_type: &str) -> DataType {
    match spark_type {
        "boolean" => DataType::Boolean,
        "tinyint" => DataType::Int8,
        "smallint" => DataType::Int16,
        "int" => DataType::Int32,
        "bigint" => DataType::Int64,
        "float" => DataType::Float32,
        "double" => DataType::Float64,
        "string" | "void" => DataType::Utf8,
        "binary" => DataType::Binary,
        "date" => DataType::Date32,
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        "timestamp_ntz" => DataType::Timestamp(TimeUnit::Microsecond, None),
        other => other.replace("decimal", "Decimal128").parse().unwrap_or(DataType::Null),
    }
}

fn column<'a>(spark_type: &str, values: impl Iterator<Item = &'a Value>) -> ArrayRef {
    let text = |value: &Value| {
        (!value.is_null()).then(|| value.as_str().map_or(value.to_string(), str::to_owned))
    };
    let array =
        arrow_cast::cast(&values.map(text).collect::<StringArray>(), &arrow_type(spark_type))
            .unwrap();
    match *array.data_type() {
        DataType::Decimal128(precision @ ..=18, scale) => {
            arrow_cast::cast(&array, &DataType::Decimal64(precision, scale)).unwrap()
        }
        _ => array,
    }
}

fn answer_lines() -> impl Iterator<Item = Value> {
    include_str!("../data/spark_answers.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
}

/// A column of each type, whose last row is null.
pub(crate) fn edge_values() -> RecordBatch {
    let header = answer_lines().next().unwrap();
    let columns = header["columns"].as_object().unwrap().iter().map(|(name, spec)| {
        (
            name,
            column(
                spec[0].as_str().unwrap(),
                spec[1].as_array().unwrap().iter().chain([&Value::Null]),
            ),
        )
    });
    RecordBatch::try_from_iter(columns).unwrap()
}

pub(crate) fn questions() -> impl Iterator<Item = (Tz, String)> {
    answer_lines().skip(1).map(|case| {
        (case[0].as_str().unwrap().parse().unwrap(), case[1].as_str().unwrap().to_owned())
    })
}

/// Describes how the answer differs from Spark's, if it does. A failure is any JSON object.
fn difference(
    zone: Tz,
    text: &str,
    batch: &RecordBatch,
    ty: &Value,
    values: &Value,
) -> Option<String> {
    let expected = values.as_array().map_or(&[][..], Vec::as_slice);
    let compiled = match compile_in(zone, text, batch) {
        Ok(compiled) => compiled,
        // Spark finds a bad constant only when a row reaches it.
        Err(_) if ty.is_null() => return None,
        Err(_) if expected[0].is_object() && expected.iter().all(|value| !value.is_string()) => {
            return None;
        }
        Err(error) => return Some(format!("{} but Spark gives {ty} {values}", error.message)),
    };
    let (result, _) = compiled.evaluate_rows(batch);
    assert!(
        result.data_type() == compiled.data_type() || compiled.data_type() == &DataType::Utf8,
        "{text}"
    );
    if ty.as_str().map(arrow_type).as_ref() != Some(compiled.data_type()) {
        return Some(format!("{} but Spark gives {ty}", compiled.data_type()));
    }
    let (printed, failures) =
        compile_in(zone, &format!("CAST(({text}) AS STRING)"), batch).unwrap().evaluate_rows(batch);
    let mut actual: Vec<_> = texts(&printed).into_iter().map(Value::from).collect();
    for failure in failures {
        actual[failure.row] = json!({"error": failure.message});
    }
    let differs = |(ours, sparks): &(&Value, &Value)| {
        ours != sparks && !(ours.is_object() && sparks.is_object())
    };
    let rows = actual.iter().zip(expected).enumerate().filter(|(_, pair)| differs(pair));
    let rows: Vec<_> = rows
        .map(|(row, (ours, sparks))| format!("row {row}: {ours} but Spark gives {sparks}"))
        .collect();
    (!rows.is_empty()).then(|| rows.join("; "))
}

#[test]
fn everyday_expressions_match_spark() {
    let table: Value =
        serde_json::from_str(include_str!("../data/spark_expressions.json")).unwrap();
    let field = |name: &'static str| {
        table["records"].as_array().unwrap().iter().map(move |record| &record[name])
    };
    let geo = StructArray::new(
        vec![Field::new("country", DataType::Utf8, true)].into(),
        vec![column("string", field("geo").map(|geo| &geo["country"]))],
        Some(field("geo").map(Value::is_object).collect()),
    );
    let types = [
        ("ts", "timestamp"),
        ("d", "date"),
        ("s", "string"),
        ("n", "bigint"),
        ("x", "double"),
        ("epoch", "bigint"),
    ];
    let columns = types.map(|(name, ty)| (name, column(ty, field(name))));
    let batch =
        RecordBatch::try_from_iter(columns.into_iter().chain([("geo", Arc::new(geo) as ArrayRef)]))
            .unwrap();
    let cases = table["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 91);
    for case in cases {
        let text = case["expression"].as_str().unwrap();
        assert_eq!(
            difference(Tz::UTC, text, &batch, &case["type"], &case["values"]),
            None,
            "{text}"
        );
    }
}

#[test]
fn edge_values_match_spark() {
    let batch = edge_values();
    let differences = questions().zip(answer_lines().skip(1)).filter_map(|((zone, text), case)| {
        difference(zone, &text, &batch, &case[2], &case[3])
            .map(|difference| (text, zone, difference))
    });
    let (known, unknown): (Vec<_>, Vec<_>) =
        differences.partition(|(text, ..)| KNOWN_DIFFERENCES.contains(&&**text));
    let report: Vec<_> =
        unknown.iter().map(|(text, zone, how)| format!("{text} in {zone}: {how}")).collect();
    assert!(report.is_empty(), "{}", report.join("\n"));
    for text in KNOWN_DIFFERENCES {
        assert!(known.iter().any(|(known, ..)| known == text), "{text} no longer differs");
    }
}
