//! Chooses each column's Parquet encoding from its values, and whether it is worth compressing.

use std::hash::Hash;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::ArrowNativeType;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use foldhash::{HashSet, HashSetExt};
use parquet::basic::{Compression, Encoding};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::WriterPropertiesBuilder;
use parquet::schema::types::SchemaDescriptor;

use crate::settings::ParquetVersion;

pub(crate) fn suit_values(
    mut properties: WriterPropertiesBuilder,
    schema: &SchemaDescriptor,
    version: ParquetVersion,
    columns: &mut dyn Iterator<Item = Result<ArrayRef>>,
) -> Result<WriterPropertiesBuilder> {
    let mut encodings = Vec::new();
    for column in columns {
        choose(&column?, version, &mut encodings);
    }
    for (leaf, encoding) in schema.columns().iter().zip(encodings) {
        if encoding != Encoding::RLE_DICTIONARY {
            properties = properties
                .set_column_dictionary_enabled(leaf.path().clone(), false)
                .set_column_encoding(leaf.path().clone(), encoding);
        }
    }
    Ok(properties)
}

/// Packed bits and random text cost time to compress and to decompress, and stay as large. The
/// other codecs are chosen for size, and so always stay.
pub(crate) fn drop_idle_snappy<'a>(
    properties: WriterPropertiesBuilder,
    trial: impl Iterator<Item = &'a ColumnChunkMetaData>,
) -> WriterPropertiesBuilder {
    const FAIR_TRIAL_BYTES: i64 = 4096;
    let is_idle = |column: &&ColumnChunkMetaData| {
        column.compression() == Compression::SNAPPY
            && column.uncompressed_size() >= FAIR_TRIAL_BYTES
            && column.compressed_size() as f64 > 0.98 * column.uncompressed_size() as f64
    };
    trial.filter(is_idle).fold(properties, |properties, column| {
        properties.set_column_compression(column.column_path().clone(), Compression::UNCOMPRESSED)
    })
}

/// The encoding of each scalar column within `array`, in the order of the schema.
fn choose(array: &ArrayRef, version: ParquetVersion, encodings: &mut Vec<Encoding>) {
    let encoding = match array.data_type() {
        DataType::Struct(_) => {
            return array
                .as_struct()
                .columns()
                .iter()
                .for_each(|member| choose(member, version, encodings));
        }
        DataType::List(_) => return choose(array.as_list::<i32>().values(), version, encodings),
        DataType::Map(..) => {
            return array
                .as_map()
                .entries()
                .columns()
                .iter()
                .for_each(|part| choose(part, version, encodings));
        }
        DataType::Dictionary(..) => {
            let keys = integers(array.as_any_dictionary().keys());
            for_text(distinct(keys.iter(), keys.len()), keys.len())
        }
        DataType::Utf8 => for_text(
            distinct(array.as_string::<i32>().iter().flatten(), valid(array)),
            valid(array),
        ),
        DataType::Binary => for_text(
            distinct(array.as_binary::<i32>().iter().flatten(), valid(array)),
            valid(array),
        ),
        DataType::Null | DataType::Boolean | DataType::Decimal128(..) => Encoding::PLAIN,
        number => for_numbers(&integers(array), number, version),
    };
    encodings.push(encoding);
}

fn valid(array: &dyn Array) -> usize {
    array.len() - array.null_count()
}

/// The bits of the values that are not null.
fn integers(array: &dyn Array) -> Vec<i64> {
    fn widen<T: ArrowNativeType + Into<i64>>(data: &ArrayData) -> Vec<i64> {
        let values = &data.buffer::<T>(0)[..data.len()];
        match data.nulls() {
            Some(nulls) => nulls.valid_indices().map(|row| values[row].into()).collect(),
            None => values.iter().map(|&value| value.into()).collect(),
        }
    }
    match array.data_type().primitive_width() {
        Some(1) => widen::<i8>(&array.to_data()),
        Some(2) => widen::<i16>(&array.to_data()),
        Some(4) => widen::<i32>(&array.to_data()),
        _ => widen::<i64>(&array.to_data()),
    }
}

/// The number of different values among `count`, estimated from the first few thousand.
fn distinct<T: Hash + Eq>(values: impl Iterator<Item = T>, count: usize) -> f64 {
    const SAMPLE: usize = 4096;
    let sample = count.min(SAMPLE) as f64;
    let mut seen = HashSet::with_capacity(sample as usize);
    seen.extend(values.take(SAMPLE));
    let seen = seen.len() as f64;
    // Drawing n times from a population of p shows this many. Solve for p, and draw `count` times.
    let shown = |population: f64, draws: f64| -population * (-draws / population).exp_m1();
    let (mut low, mut high) = (seen.max(1.0), 1e9_f64);
    for _ in 0..16 {
        let middle = (low * high).sqrt();
        *(if shown(middle, sample) < seen { &mut low } else { &mut high }) = middle;
    }
    shown(low, count as f64).max(seen)
}

fn for_text(distinct: f64, count: usize) -> Encoding {
    if distinct <= 0.6 * count as f64 { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN }
}

/// Compares the bits that a value would take.
fn for_numbers(values: &[i64], data_type: &DataType, version: ParquetVersion) -> Encoding {
    /// What the codec leaves of plain numbers, roughly.
    const COMPRESSED: f64 = 0.65;
    let count = values.len().max(1) as f64;
    let plain = 8.0 * data_type.primitive_width().unwrap_or(8).max(4) as f64 * COMPRESSED;
    let distinct = distinct(values.iter(), values.len());
    let runs = values.chunk_by(|a, b| a == b).count() as f64;
    let index_bits = distinct.max(1.0).log2().ceil();
    let dictionary = index_bits.min(runs * (index_bits + 16.0) / count) + distinct * plain / count;
    let (other, bits) = match data_type.is_floating() || version == ParquetVersion::V1 {
        true => (Encoding::PLAIN, plain),
        false => (Encoding::DELTA_BINARY_PACKED, delta_bits(values)),
    };
    // A dictionary takes twice as long to write.
    if dictionary < (0.9 * bits).min(bits - 1.5) { Encoding::RLE_DICTIONARY } else { other }
}

fn delta_bits(values: &[i64]) -> f64 {
    const BLOCK: usize = 64;
    let deltas: Vec<i64> =
        values.array_windows().take(32 * BLOCK).map(|[a, b]| b.wrapping_sub(*a)).collect();
    let width = |block: &[i64]| {
        let (least, most) = block.iter().fold((i64::MAX, i64::MIN), |(least, most), &delta| {
            (least.min(delta), most.max(delta))
        });
        f64::from(u64::BITS - most.abs_diff(least).leading_zeros())
    };
    // A block takes its full size however few values it holds.
    deltas.chunks(BLOCK).map(width).sum::<f64>() * BLOCK as f64 / deltas.len().max(1) as f64
}
