//! Writes the footer of a file.

mod encoding;

use std::collections::BTreeMap;

use arrow_schema::Schema;
use parquet::arrow::encode_arrow_schema;
use parquet::basic::{ColumnOrder, SortOrder};
use parquet::errors::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, KeyValue, ParquetMetaData, RowGroupMetaData,
};
use parquet::schema::types::{ColumnDescPtr, SchemaDescPtr};

pub(crate) use self::encoding::MAGIC;
use self::encoding::{Opening, VERSION};
use crate::geo::{Bounds, GeoMetadata};
use crate::output::Output;
use crate::settings::ARROW_SCHEMA_KEY;

/// The memory that a footer takes for one column of one row group, statistics included.
pub(crate) const BYTES_PER_CHUNK: usize = size_of::<ColumnChunkMetaData>() + 64;

/// All that the footers of an output's files have in common.
pub(crate) struct FooterWriter {
    schema: SchemaDescPtr,
    opening: Opening,
    orders: Vec<ColumnOrder>,
    key_values: Vec<KeyValue>,
    geo: Option<GeoMetadata>,
}

impl FooterWriter {
    pub(crate) fn new(output: &Output, schema: SchemaDescPtr) -> Result<Self> {
        let given = output.options.metadata.iter().map(|(key, value)| (key, value));
        let mut metadata: BTreeMap<String, String> = (output.schema.metadata().iter())
            .chain(given)
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        metadata.remove(ARROW_SCHEMA_KEY);
        let geo = metadata.remove(GeoMetadata::KEY);
        let geo = GeoMetadata::new(geo.as_deref(), &output.schema, output.geometry);

        // Arrow's readers take a schema's metadata from the keys, but a field's only from here.
        let fields =
            Schema::new(output.described_fields.as_ref().unwrap_or(output.schema.fields()).clone());
        if fields.flattened_fields().iter().any(|field| !field.metadata().is_empty()) {
            let mut whole = fields.with_metadata(metadata.clone());
            if let Some(geo) = &geo {
                whole.metadata.insert(GeoMetadata::KEY.to_owned(), geo.for_file(None));
            }
            metadata.insert(ARROW_SCHEMA_KEY.into(), encode_arrow_schema(&whole));
        }
        Ok(Self {
            opening: Opening::new(&schema)?,
            orders: schema.columns().iter().map(type_defined_order).collect(),
            key_values: metadata
                .into_iter()
                .map(|(key, value)| KeyValue::new(key, value))
                .collect(),
            schema,
            geo,
        })
    }

    /// Ends `file` with the footer, and returns that.
    pub(crate) fn write(
        &self,
        groups: Vec<RowGroupMetaData>,
        bounds: Option<Bounds>,
        file: &mut Vec<u8>,
    ) -> ParquetMetaData {
        let geo =
            self.geo.iter().map(|geo| KeyValue::new(GeoMetadata::KEY.into(), geo.for_file(bounds)));
        let key_values: Vec<_> = self.key_values.iter().cloned().chain(geo).collect();
        let whole = FileMetaData::new(
            VERSION,
            groups.iter().map(RowGroupMetaData::num_rows).sum(),
            Some(concat!("lakeql version ", env!("CARGO_PKG_VERSION")).into()),
            Some(key_values).filter(|pairs| !pairs.is_empty()),
            self.schema.clone(),
            Some(self.orders.clone()),
        );
        let footer = ParquetMetaData::new(whole, groups);
        self.opening.put_footer(&footer, file);
        footer
    }
}

fn type_defined_order(column: &ColumnDescPtr) -> ColumnOrder {
    let (logical, converted) = (column.logical_type_ref(), column.converted_type());
    match ColumnOrder::column_order_for_type(logical, converted, column.physical_type()) {
        ColumnOrder::IEEE_754_TOTAL_ORDER => ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED),
        order => order,
    }
}
