//! The description of a set of files, and what it asks of the batches that fill them.

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, Fields, SchemaRef, TimeUnit};

use crate::error::{Error, Result};
use crate::settings::{Compression, ParquetOptions, ParquetVersion};

/// A set of files with one schema, divided into partitions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The columns that the files hold. If it or a field has metadata, the files keep that.
    ///
    /// The types are `Null`, `Boolean`, `Int8` to `Int64`, `Float32`, `Float64`, `Decimal32` to
    /// `Decimal128`, `Date32`, `Timestamp` finer than seconds, `Utf8`, `Binary`, and `Struct`,
    /// `List` and `Map` of these.
    pub schema: SchemaRef,
    /// The same columns as Arrow's readers are to see them, where the batches lack their metadata.
    pub described_fields: Option<Fields>,
    /// The scalar columns, by index, that each partition is sorted by: ascending, with nulls last.
    /// Rows that are equal in them keep their order.
    pub sort_by: Vec<usize>,
    /// A `Binary` column of WKB, by index. The files are then GeoParquet, each with its own types
    /// and bounding box. Any other column that the metadata's `geo` value describes loses its box.
    pub geometry: Option<usize>,
    /// The codec.
    pub compression: Compression,
    /// The encodings that may be used.
    pub version: ParquetVersion,
    /// The size at which a partition's file is split. By default 256 MiB. A file ends sooner if its
    /// footer would not fit in the memory budget, as with thousands of columns.
    pub file_size: u64,
    /// The finer settings.
    pub options: ParquetOptions,
}

impl Output {
    /// The defaults for a schema.
    pub fn new(schema: impl Into<SchemaRef>) -> Self {
        Self {
            schema: schema.into(),
            described_fields: None,
            sort_by: Vec::new(),
            geometry: None,
            compression: Compression::default(),
            version: ParquetVersion::default(),
            file_size: 256 << 20,
            options: ParquetOptions::default(),
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.options.validate(self.compression)?;
        self.schema.fields().iter().try_for_each(|field| check_type(field))?;
        let type_of = |column: usize| Some(self.schema.fields().get(column)?.data_type());
        if self.sort_by.iter().any(|&column| type_of(column).is_none_or(DataType::is_nested)) {
            let problem = "must be a scalar column of the schema".into();
            return Err(Error::Setting { setting: "a sort column", problem });
        }
        if self.geometry.is_some_and(|column| type_of(column) != Some(&DataType::Binary)) {
            let problem = "must be a binary column of the schema".into();
            return Err(Error::Setting { setting: "the geometry column", problem });
        }
        Ok(())
    }

    /// Nested ones too.
    pub(crate) fn scalar_columns(&self) -> usize {
        self.schema.flattened_fields().iter().filter(|field| !field.data_type().is_nested()).count()
    }

    pub(crate) fn check_batch(&self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        let fields = self.schema.fields();
        if columns.len() != fields.len() {
            let (found, wanted) = (columns.len(), fields.len());
            return Err(Error::Input(format!("a batch has {found} columns, not {wanted}")));
        }
        for (field, column) in fields.iter().zip(columns) {
            let problem = if column.len() != rows {
                format!("has {} values for {rows} rows", column.len())
            } else if !can_fill(column.data_type(), field.data_type()) {
                format!("has the type {}, not {}", column.data_type(), field.data_type())
            } else if !field.is_nullable() && column.logical_null_count() > 0 {
                "has nulls, and is not nullable".into()
            } else {
                continue;
            };
            return Err(Error::Input(format!("column {:?} {problem}", field.name())));
        }
        Ok(())
    }
}

fn check_type(field: &Field) -> Result<()> {
    use DataType::*;
    match field.data_type() {
        Null if field.is_nullable() => Ok(()),
        Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 => Ok(()),
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Date32 | Utf8 | Binary => Ok(()),
        Timestamp(unit, _) if *unit != TimeUnit::Second => Ok(()),
        Struct(members) => members.iter().try_for_each(|member| check_type(member)),
        List(item) | Map(item, _) => check_type(item),
        other => {
            Err(Error::UnsupportedType { column: field.name().clone(), data_type: other.clone() })
        }
    }
}

/// Whether an array of the type `found` holds values of the type `stored`, perhaps more compactly.
fn can_fill(found: &DataType, stored: &DataType) -> bool {
    use DataType::*;
    let fills = |found: &Field, stored: &Field| {
        (stored.is_nullable() || !found.is_nullable())
            && can_fill(found.data_type(), stored.data_type())
    };
    match (found, stored) {
        (Dictionary(keys, words), Utf8) => **keys == Int32 && **words == Utf8,
        (
            Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s),
            Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale),
        ) => p <= precision && s == scale,
        (Struct(found), Struct(stored)) => {
            found.len() == stored.len() && found.iter().zip(stored).all(|(a, b)| fills(a, b))
        }
        (List(found), List(stored)) | (Map(found, _), Map(stored, _)) => fills(found, stored),
        _ => found == stored,
    }
}
