//! The parquet crate reads an interval without its months, so a file that has any is refused.

use std::sync::Arc;

use parquet::basic::ConvertedType;
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::pages::Pages;
use crate::options::ChunkSize;
use crate::source::stored::Stored;

/// The first of `leaves` that has an interval of a month or more.
pub(super) fn column_with_months(
    file: &Stored,
    footer: &ParquetMetaData,
    leaves: &[usize],
) -> Result<Option<String>> {
    let schema = footer.file_metadata().schema_descr();
    let is_interval =
        |leaf: &&usize| schema.column(**leaf).converted_type() == ConvertedType::INTERVAL;
    for &leaf in leaves.iter().filter(is_interval) {
        for group in footer.row_groups() {
            let pages =
                Arc::new(Pages::streamed(file, group, &[leaf], ChunkSize::default().max_bytes));
            let pages = SerializedPageReader::new(
                pages,
                group.column(leaf),
                group.num_rows() as usize,
                None,
            )?;
            if has_months(get_column_reader(schema.column(leaf), Box::new(pages)))? {
                return Ok(Some(schema.column(leaf).path().string()));
            }
        }
    }
    Ok(None)
}

fn has_months(column: ColumnReader) -> Result<bool> {
    let ColumnReader::FixedLenByteArrayColumnReader(mut column) = column else { return Ok(false) };
    loop {
        let (mut defined, mut repeated, mut values) = Default::default();
        let (rows, ..) =
            column.read_records(8192, Some(&mut defined), Some(&mut repeated), &mut values)?;
        if values.iter().any(|value| !value.data().starts_with(&[0; 4])) {
            return Ok(true);
        } else if rows == 0 {
            return Ok(false);
        }
    }
}
