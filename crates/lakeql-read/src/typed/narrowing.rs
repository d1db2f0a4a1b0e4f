//! Chooses the Arrow types in which a Parquet file's columns are decoded.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type as PhysicalType;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;

use super::convert::text_dictionary;
use super::int96;
use crate::source::stored::Stored;
use crate::types::timestamp;

/// As [`with_narrow_types`], with the unit that each INT96 column needs.
pub(super) fn with_exact_types(
    file: &Stored,
    leaves: &[usize],
    declared: &ArrowReaderMetadata,
    note: &mut dyn FnMut(String),
) -> Result<ArrowReaderMetadata> {
    let in_micros = with_narrow_types(declared, &|_| false);
    let needs = int96::needs(file, leaves, &in_micros, || with_narrow_types(declared, &|_| true))?;
    for (column, needs) in declared.parquet_schema().columns().iter().zip(&needs) {
        if needs.nanos && needs.range {
            let column = column.path().string();
            note(format!("column {column:?} loses its nanoseconds, to keep its distant years"));
        }
    }
    let in_nanos = |leaf: usize| needs[leaf].nanos && !needs[leaf].range;
    Ok(if (0..needs.len()).any(in_nanos) {
        with_narrow_types(declared, &in_nanos)
    } else {
        in_micros
    })
}

/// Asks for the types that are cheapest to decode and to group.
pub(super) fn with_narrow_types(
    declared: &ArrowReaderMetadata,
    int96_in_nanos: &dyn Fn(usize) -> bool,
) -> ArrowReaderMetadata {
    let mut narrowing = Narrowing { file: declared.metadata(), int96_in_nanos, leaf: 0 };
    let fields: Vec<_> =
        declared.schema().fields().iter().map(|field| narrowing.field(field, true)).collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(declared.metadata().clone(), options)
        .unwrap_or_else(|_| declared.clone())
}

struct Narrowing<'a> {
    file: &'a ParquetMetaData,
    int96_in_nanos: &'a dyn Fn(usize) -> bool,
    leaf: usize,
}

impl Narrowing<'_> {
    fn field(&mut self, field: &FieldRef, is_top: bool) -> FieldRef {
        use DataType::*;
        let data_type = match field.data_type() {
            Struct(fields) => Struct(fields.iter().map(|field| self.field(field, false)).collect()),
            List(item) => List(self.field(item, false)),
            LargeList(item) => LargeList(self.field(item, false)),
            ListView(item) => ListView(self.field(item, false)),
            LargeListView(item) => LargeListView(self.field(item, false)),
            FixedSizeList(item, size) => FixedSizeList(self.field(item, false), *size),
            Map(entry, sorted) => Map(self.field(entry, false), *sorted),
            scalar => self.scalar(scalar, is_top),
        };
        Arc::new(field.as_ref().clone().with_data_type(data_type))
    }

    fn scalar(&mut self, declared: &DataType, is_top: bool) -> DataType {
        let leaf = self.leaf;
        self.leaf += 1;
        let columns = self.file.file_metadata().schema_descr().columns();
        let Some(column) = columns.get(leaf) else { return declared.clone() };
        let has_few_values = || {
            let mut chunks =
                self.file.row_groups().iter().filter_map(|group| group.columns().get(leaf));
            chunks.all(|chunk| chunk.uncompressed_size() < chunk.num_values().saturating_mul(3))
        };
        match *declared {
            // Spark and Hive write instants this way.
            _ if column.physical_type() == PhysicalType::INT96 => match (self.int96_in_nanos)(leaf)
            {
                true => timestamp(TimeUnit::Nanosecond, true),
                false => timestamp(TimeUnit::Microsecond, true),
            },
            DataType::Decimal128(precision @ ..=18, scale)
                if column.physical_type() != PhysicalType::BYTE_ARRAY =>
            {
                DataType::Decimal64(precision, scale)
            }
            _ if declared.is_string() && is_top && has_few_values() => text_dictionary(),
            _ if declared.is_string() => DataType::Utf8,
            _ => declared.clone(),
        }
    }
}
