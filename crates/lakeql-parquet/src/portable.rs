//! The part of Parquet that deployed readers get right.

use parquet::basic::{ColumnOrder, Encoding};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use crate::settings::ParquetVersion;

/// Whether a file keeps to the encodings of `version`, and to the type-defined column order.
///
/// Deployed readers misread other files. Spark 3.4 to 3.5.6 returns wrong text for
/// DELTA_LENGTH_BYTE_ARRAY. Polars up to 1.42 and DataFusion up to 50 cannot open a file that
/// declares the IEEE 754 total order.
pub fn is_portable(footer: &ParquetMetaData, version: ParquetVersion) -> bool {
    let is_allowed = |encoding| match encoding {
        Encoding::PLAIN | Encoding::PLAIN_DICTIONARY | Encoding::RLE | Encoding::RLE_DICTIONARY => {
            true
        }
        // Spark and Hive list it for levels that take no bits.
        #[expect(deprecated)]
        Encoding::BIT_PACKED => true,
        Encoding::DELTA_BINARY_PACKED => version >= ParquetVersion::V2,
        _ => false,
    };
    let mut orders = footer.file_metadata().column_orders().into_iter().flatten();
    let chunks = footer.row_groups().iter().flat_map(|group| group.columns());
    orders.all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_) | ColumnOrder::UNDEFINED))
        && chunks.flat_map(ColumnChunkMetaData::encodings).all(is_allowed)
}
