//! A footer's bytes. The field ids are those of `parquet.thrift`.
//!
//! The `parquet` crate encodes the schema, once for all the files of an output. Its writer does not
//! serve for the rest: it copies the whole footer several times, and it declares the IEEE 754 total
//! order for floats, with which deployed readers [refuse the file](crate::is_portable).

use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::statistics::Statistics;
use parquet::schema::types::SchemaDescPtr;

use crate::thrift::{Fields, put_struct};

/// How a Parquet file starts and ends.
pub(crate) const MAGIC: &[u8] = b"PAR1";
pub(super) const VERSION: i32 = 1;

/// The version and the schema, with which a footer starts.
pub(super) struct Opening(Vec<u8>);

impl Opening {
    /// Cuts it from the crate's footer of an empty file. What follows the schema there is as long as
    /// what [`put_footer`](Self::put_footer) writes after it.
    pub(super) fn new(schema: &SchemaDescPtr) -> Result<Self> {
        let file = FileMetaData::new(VERSION, 0, None, None, schema.clone(), None);
        let empty = ParquetMetaData::new(file, Vec::new());
        let (mut whole, mut rest) = (Vec::new(), Vec::new());
        ParquetMetaDataWriter::new(&mut whole, &empty).finish()?;
        Self(Vec::new()).put_footer(&empty, &mut rest);
        match whole.len().checked_sub(rest.len()) {
            Some(length) if whole[length..].starts_with(&rest[..3]) => {
                whole.truncate(length);
                Ok(Self(whole))
            }
            _ => Err(ParquetError::General("an empty footer has unknown fields".into())),
        }
    }

    /// Appends the footer, its length and the magic number. Of `footer` it writes
    /// only what this crate's encoder sets.
    pub(super) fn put_footer(&self, footer: &ParquetMetaData, file: &mut Vec<u8>) {
        let (start, whole) = (file.len(), footer.file_metadata());
        file.extend_from_slice(&self.0);
        put_struct(2, file, |fields| {
            fields.i64(3, whole.num_rows());
            fields.struct_list(4, Some(footer.row_groups()), put_row_group);
            fields.struct_list(5, whole.key_value_metadata().map(Vec::as_slice), |fields, pair| {
                fields.bytes(1, Some(&pair.key));
                fields.bytes(2, pair.value.as_ref());
            });
            fields.bytes(6, whole.created_by());
            let type_defined_order = |fields: &mut Fields<'_>, _: &_| fields.nested(1, |_| {});
            fields.struct_list(7, Some(whole.schema_descr().columns()), type_defined_order);
        });
        file.extend(((file.len() - start) as u32).to_le_bytes());
        file.extend(MAGIC);
    }
}

fn put_row_group(fields: &mut Fields<'_>, group: &RowGroupMetaData) {
    fields.struct_list(1, Some(group.columns()), |fields, chunk| {
        fields.i64(2, chunk.file_offset());
        fields.nested(3, |fields| put_column(fields, chunk));
    });
    fields.i64(2, group.total_byte_size());
    fields.i64(3, group.num_rows());
    fields.struct_list(4, group.sorting_columns().map(Vec::as_slice), |fields, sorted| {
        fields.i32(1, sorted.column_idx);
        fields.bool(2, sorted.descending);
        fields.bool(3, sorted.nulls_first);
    });
    fields.i64(5, group.file_offset());
    fields.i64(6, group.compressed_size());
    fields.i16(7, group.ordinal().and_then(|ordinal| ordinal.try_into().ok()));
}

fn put_column(fields: &mut Fields<'_>, chunk: &ColumnChunkMetaData) {
    fields.i32(1, chunk.column_type() as i32);
    fields.i32_list(2, || chunk.encodings().map(|encoding| encoding as i32));
    fields.string_list(3, chunk.column_path().parts());
    fields.i32(4, chunk.compression_codec() as i32);
    fields.i64(5, chunk.num_values());
    fields.i64(6, chunk.uncompressed_size());
    fields.i64(7, chunk.compressed_size());
    fields.i64(9, chunk.data_page_offset());
    fields.i64(11, chunk.dictionary_page_offset());
    if let Some(statistics) = chunk.statistics() {
        fields.nested(12, |fields| put_statistics(fields, statistics));
    }
    fields.struct_list(13, chunk.page_encoding_stats().map(Vec::as_slice), |fields, pages| {
        fields.i32(1, pages.page_type as i32);
        fields.i32(2, pages.encoding as i32);
        fields.i32(3, pages.count);
    });
    fields.i64(14, chunk.bloom_filter_offset());
    fields.i32(15, chunk.bloom_filter_length());
}

fn put_statistics(fields: &mut Fields<'_>, statistics: &Statistics) {
    fields.i64(3, statistics.null_count_opt().map(u64::cast_signed));
    fields.bytes(5, statistics.max_bytes_opt());
    fields.bytes(6, statistics.min_bytes_opt());
    fields.bool(7, statistics.max_is_exact());
    fields.bool(8, statistics.min_is_exact());
    fields.i64(9, statistics.nan_count_opt().map(u64::cast_signed));
}
