//! Parses an expression, and evaluates it on awkward values.
#![no_main]

use std::sync::LazyLock;

use lakeql_expr::arrow_array::RecordBatch;
use lakeql_expr::chrono::DateTime;
use lakeql_expr::chrono_tz::Tz;
use lakeql_expr::{Context, Expression};
use lakeql_read::{ReadOptions, Reader, Source};

const RECORDS: &str = r#"
{"i":9223372036854775807,"f":NaN,"s":"é😀 a","b":true,"d":"9999-12-31","t":"0001-01-01T00:00:00Z","n":99999999999999999999999999999999999999}
{"i":-9223372036854775808,"f":-1.5e300,"s":"","b":false,"d":"0001-01-01","t":"2025-03-30T01:30:00.5Z","n":-1}
{"i":3,"f":0.0,"s":"12","o":{"k":1},"l":["x",null]}
{}"#;

static BATCH: LazyLock<RecordBatch> = LazyLock::new(|| {
    let source = Source::bytes("records.ndjson", RECORDS);
    Reader::open(vec![source], ReadOptions::default()).unwrap().read_all().unwrap().remove(0)
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(expression) = Expression::parse(text) else { return };
    expression.canonical();
    expression.columns();
    let context = Context { time_zone: Tz::Europe__Berlin, now: DateTime::UNIX_EPOCH };
    if let Ok(compiled) = expression.compile(BATCH.schema_ref(), &context, &|_| None) {
        assert_eq!(compiled.evaluate_rows(&BATCH).0.len(), BATCH.num_rows());
    }
});
