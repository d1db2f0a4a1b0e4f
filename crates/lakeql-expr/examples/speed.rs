//! Prints what some expressions cost a row: `cargo run --release -p lakeql-expr --example speed`.

use std::error::Error;
use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_array::{
    ArrayRef, Date32Array, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray,
};
use lakeql_expr::{Context, Expression, chrono::DateTime, chrono_tz::Tz};

const ROWS: i64 = 16_384;
const EXPRESSIONS: &[&str] = &[
    "date_format(d, 'yyyy-MM')",
    "date_format(ts, 'yyyy-MM-dd')",
    "date(ts)",
    "year(d)",
    "month(ts)",
    "hour(ts)",
    "n % 16",
    "pmod(hash(n), 32)",
    "CASE WHEN n < 100 THEN 'low' ELSE 'high' END",
    "substring(s, 1, 2)",
];

fn main() -> Result<(), Box<dyn Error>> {
    let numbers = || (0..ROWS).map(|row| row * 7919 % 2500);
    let micros = numbers().map(|day| (8000 + day) * 86_400_123_456);
    let columns: [(_, ArrayRef); _] = [
        ("n", Arc::new(Int64Array::from_iter_values(numbers()))),
        ("s", Arc::new(StringArray::from_iter_values(numbers().map(|n| format!("customer-{n}"))))),
        ("d", Arc::new(Date32Array::from_iter_values(numbers().map(|day| 8000 + day as i32)))),
        ("ts", Arc::new(TimestampMicrosecondArray::from_iter_values(micros).with_timezone("UTC"))),
    ];
    let batch = RecordBatch::try_from_iter(columns)?;
    let context = Context { time_zone: Tz::UTC, now: DateTime::UNIX_EPOCH };
    for text in EXPRESSIONS {
        let compiled = Expression::parse(text)?.compile(&batch.schema(), &context, &|_| None)?;
        let mut best = Duration::MAX;
        for _ in 0..100 {
            let start = Instant::now();
            black_box(compiled.evaluate(&batch)?);
            best = best.min(start.elapsed());
        }
        println!("{:6.1} ns  {text}", best.as_nanos() as f64 / ROWS as f64);
    }
    Ok(())
}
