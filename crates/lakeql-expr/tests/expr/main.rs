//! Tests of the public API.

mod batches;
mod errors;
mod json;
mod loads;
mod properties;
mod ranges;
mod reference;
mod spark;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::DataType;
use chrono_tz::Tz;
use lakeql_expr::{Compiled, Context, ExprError, Expression};

fn compile_in(time_zone: Tz, text: &str, batch: &RecordBatch) -> Result<Compiled, ExprError> {
    let context = Context { time_zone, now: "2026-01-05T23:59:59Z".parse().unwrap() };
    Expression::parse(text)?.compile(&batch.schema(), &context, &|_| None)
}

fn compile(text: &str, batch: &RecordBatch) -> Result<Compiled, ExprError> {
    compile_in(Tz::UTC, text, batch)
}

fn batch_of(name: &str, array: impl arrow_array::Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([(name, Arc::new(array) as ArrayRef, true)]).unwrap()
}

fn numbers(values: &[i64]) -> RecordBatch {
    batch_of("n", Int64Array::from(values.to_vec()))
}

fn texts(array: &ArrayRef) -> Vec<Option<String>> {
    let array = arrow_cast::cast(array, &DataType::Utf8).unwrap();
    array.as_string::<i32>().iter().map(|text| text.map(str::to_owned)).collect()
}

/// The results, as in `1, NULL, 3`.
fn show(array: &ArrayRef) -> String {
    let texts: Vec<_> =
        texts(array).into_iter().map(|text| text.unwrap_or("NULL".into())).collect();
    texts.join(", ")
}

fn evaluate(text: &str, batch: &RecordBatch) -> String {
    show(&compile(text, batch).unwrap().evaluate(batch).unwrap())
}
