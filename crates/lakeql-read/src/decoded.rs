//! Records that have been decoded.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow_schema::{ArrowError, Field, Fields, Schema};

use crate::fault::RowFault;

/// An array for each member of the shape that the records have.
pub(crate) struct Decoded {
    pub(crate) rows: usize,
    pub(crate) arrays: Vec<Option<ArrayRef>>,
    pub(crate) faults: Vec<RowFault>,
}

/// Some records in the scan's schema.
#[derive(Debug)]
pub struct Batch {
    /// A row for each record, faulty ones too. A text column may be a dictionary with `i32` keys.
    pub records: RecordBatch,
    /// The faulty rows, in order and once each.
    pub faults: Vec<RowFault>,
}

impl Decoded {
    /// Columns that the records lack are null.
    pub(crate) fn into_batch(self, fields: &Fields) -> Result<Batch, ArrowError> {
        let Self { rows, mut arrays, mut faults } = self;
        faults.sort_by_key(|fault| fault.row);
        faults.dedup_by_key(|fault| fault.row);
        arrays.resize(fields.len(), None);
        let column = |(array, field): (Option<ArrayRef>, &Arc<Field>)| {
            let array = array.unwrap_or_else(|| new_null_array(field.data_type(), rows));
            (Field::new(field.name(), array.data_type().clone(), true), array)
        };
        let (fields, arrays): (Vec<_>, Vec<_>) = arrays.into_iter().zip(fields).map(column).unzip();
        let schema = Arc::new(Schema::new(fields));
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(Batch { records: RecordBatch::try_new_with_options(schema, arrays, &options)?, faults })
    }
}
