//! pandas saves an index of evenly spaced numbers only in the footer, even if it was a column.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use serde::Deserialize;
use serde_json::Value;

use crate::source::Batches;

#[derive(Clone, Deserialize)]
pub(super) struct RangeIndex {
    /// An index without a name only numbers the rows, and does not parse as this.
    name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    /// Where the metadata describes the frame.
    pub(super) const KEY: &str = "pandas";

    pub(super) fn of(
        pandas: Option<&String>,
        columns: &Schema,
        rows: impl FnOnce() -> Option<i64>,
    ) -> Option<Self> {
        let pandas: Value = serde_json::from_str(pandas?).ok()?;
        let index = Self::deserialize(&pandas["index_columns"][0]).ok()?;
        // A part of the frame keeps the footer of the whole, which then says nothing of its rows.
        let length = index.stop.checked_sub(index.start)? as f64 / index.step as f64;
        let is_whole = length.ceil() == rows()? as f64;
        (is_whole && columns.column_with_name(&index.name).is_none()).then_some(index)
    }

    pub(super) fn before(&self, columns: &Schema) -> SchemaRef {
        let own = Arc::new(Field::new(&self.name, DataType::Int64, true));
        Arc::new(Schema::new([&[own], &columns.fields()[..]].concat()))
    }

    /// Adds the index to batches that start at `row` of the file.
    pub(super) fn add_to(self, batches: Batches, mut row: i64) -> Batches {
        Box::new(batches.map(move |batch| -> Result<_, ArrowError> {
            let batch = batch?;
            let rows = row..row + batch.num_rows() as i64;
            row = rows.end;
            let value = |row: i64| self.start.wrapping_add(row.wrapping_mul(self.step));
            let mut columns = batch.columns().to_vec();
            columns.insert(0, Arc::new(Int64Array::from_iter_values(rows.map(value))));
            RecordBatch::try_new(self.before(batch.schema_ref()), columns)
        }))
    }
}
