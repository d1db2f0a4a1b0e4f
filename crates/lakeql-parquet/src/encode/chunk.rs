//! Chooses the encoding of one scalar column of a row group, and writes its pages.

use std::ops::Range;

use arrow_array::Array;
use parquet::basic::{CompressionCodec, Encoding, EncodingMask, PageType};
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::{ColumnChunkMetaData, PageEncodingStats};
use parquet::schema::types::ColumnDescPtr;

use super::bits::{bit_width, put_deltas, put_runs};
use super::dictionary::{Attempts, Dictionary};
use super::levels::Levels;
use super::page::{Codec, Page, PageWriter};
use super::snappy::{Choice, Method};
use super::statistics::{bloom_filter, integer_range, statistics};
use super::values::Values;
use crate::error::Result;
use crate::output::Output;
use crate::settings::{Compression, ParquetVersion};

/// A scalar column of an output, and what its earlier row groups have shown.
pub(super) struct LeafColumn {
    column: ColumnDescPtr,
    has_bloom_filter: bool,
    dictionaries: Attempts,
    /// Each kind of page compresses differently.
    for_values: Choice,
    for_entries: Choice,
    for_indexes: Choice,
}

impl LeafColumn {
    pub(super) fn new(column: ColumnDescPtr, has_bloom_filter: bool) -> Self {
        let (dictionaries, for_values, for_entries, for_indexes) = Default::default();
        Self { column, has_bloom_filter, dictionaries, for_values, for_entries, for_indexes }
    }
}

/// What the data pages hold.
enum Encoded<'a> {
    Plain(Values<'a>),
    Deltas(Values<'a>),
    Indexes(Dictionary<Values<'a>>),
}

impl<'a> Encoded<'a> {
    fn choose(
        values: Values<'a>,
        integers: Option<[i128; 2]>,
        version: ParquetVersion,
        dictionaries: &Attempts,
    ) -> Self {
        let may_use_deltas = version >= ParquetVersion::V2 && integers.is_some();
        let delta_bits = may_use_deltas.then(|| delta_bits(&values)).flatten();
        match dictionaries.build(&values, integers, delta_bits) {
            Some(dictionary) => Self::Indexes(dictionary),
            None if delta_bits.is_some() => Self::Deltas(values),
            None => Self::Plain(values.decoded()),
        }
    }

    fn encoding(&self) -> Encoding {
        match self {
            Self::Plain(_) => Encoding::PLAIN,
            Self::Deltas(_) => Encoding::DELTA_BINARY_PACKED,
            Self::Indexes(_) => Encoding::RLE_DICTIONARY,
        }
    }

    /// Every value, at least once.
    fn values(&self) -> &Values<'a> {
        let (Self::Plain(values)
        | Self::Deltas(values)
        | Self::Indexes(Dictionary { entries: values, .. })) = self;
        values
    }

    /// How many values from `start` on make a page.
    fn page_from(&self, start: usize) -> usize {
        match self {
            Self::Plain(values) => values.page_from(start),
            Self::Deltas(_) | Self::Indexes(_) => 128 << 10,
        }
    }

    fn bytes<'s>(&'s self, range: Range<usize>, scratch: &'s mut Vec<u8>) -> &'s [u8] {
        scratch.clear();
        match self {
            Self::Plain(values) => return values.plain(range, scratch),
            Self::Deltas(values) => _ = values.deltas(range, scratch),
            Self::Indexes(Dictionary { entries, indexes }) => {
                let width = bit_width(entries.len() as u64 - 1).max(1);
                scratch.push(width as u8);
                put_runs(&indexes[range], width, scratch);
            }
        }
        scratch
    }
}

impl Values<'_> {
    /// Returns the bits of a PLAIN value, or `None` if the values are not integers.
    fn deltas(&self, range: Range<usize>, out: &mut Vec<u8>) -> Option<f64> {
        match self {
            Self::Int32(values) => put_deltas(&values[range], out),
            Self::Int64(values) => put_deltas(&values[range], out),
            _ => return None,
        }
        Some(if matches!(self, Self::Int32(_)) { 32.0 } else { 64.0 })
    }
}

/// The bits that a value takes as a delta, if that is fewer than it takes as it is.
fn delta_bits(values: &Values<'_>) -> Option<f64> {
    let (sample, mut packed) = (values.len().min(1025), Vec::new());
    let plain_bits = values.deltas(0..sample, &mut packed)?;
    Some(8.0 * packed.len() as f64 / sample as f64).filter(|&bits| bits < plain_bits)
}

/// One thread's buffers.
#[derive(Default)]
pub(super) struct ChunkWriter {
    pages: PageWriter,
    levels: Vec<u8>,
    values: Vec<u8>,
}

impl ChunkWriter {
    /// Appends the column's pages to `file`.
    pub(super) fn write(
        &mut self,
        leaf: &LeafColumn,
        array: &dyn Array,
        levels: &Levels,
        output: &Output,
        file: &mut Vec<u8>,
    ) -> Result<(ColumnChunkMetaData, Option<Sbbf>)> {
        let (data, column) = (array.to_data(), &leaf.column);
        let values = Values::of(array, &data, levels.places.as_deref(), column);
        let (count, integers) = (values.len(), integer_range(&values, column));
        let encoded = Encoded::choose(values, integers, output.version, &leaf.dictionaries);
        let encoding = encoded.encoding();
        let for_plain = match encoded.values() {
            Values::Int64(_) => Method::FOR_NUMBERS,
            Values::Bytes { .. } => Method::FOR_STRINGS,
            _ => &[],
        };

        let start = file.len();
        let mut chunk = Chunk { pages: &mut self.pages, output, codec: None, size: 0, file };
        let mut choice = &leaf.for_values;
        if let Encoded::Indexes(Dictionary { entries, .. }) = &encoded {
            let (kind, count) = (PageType::DICTIONARY_PAGE, entries.len());
            let values = entries.plain(0..count, &mut self.values);
            let page = Page { kind, encoding: Encoding::PLAIN, count, levels: &[], values };
            chunk.add(&page, &leaf.for_entries, for_plain)?;
            choice = &leaf.for_indexes;
        }
        let data_start = chunk.file.len();
        let (mut slot, mut value, mut pages) = (0, 0, 0);
        while slot < levels.slots {
            // The slots of a page are estimated, as if the nulls were evenly spread.
            let (slots_left, values_left) = (levels.slots - slot, count - value);
            let wanted = encoded.page_from(value) as u64;
            let share = (slots_left as u64 * wanted).checked_div(values_left as u64);
            let end = levels.next_row(slot + slots_left.min(share.unwrap_or(u64::MAX) as usize));
            let is_last = end == levels.slots;
            let value_end = if is_last { count } else { value + levels.count_values(slot..end) };
            self.levels.clear();
            levels.write(slot..end, &mut self.levels);
            let values = encoded.bytes(value..value_end, &mut self.values);
            let kind = PageType::DATA_PAGE;
            let page = Page { kind, encoding, count: end - slot, levels: &self.levels, values };
            chunk.add(&page, choice, if encoding == Encoding::PLAIN { for_plain } else { &[] })?;
            (slot, value, pages) = (end, value_end, pages + 1);
        }
        // One long value should not keep its memory.
        self.values.clear();
        self.values.shrink_to(1 << 20);

        let mut metadata = ColumnChunkMetaData::builder(column.clone())
            .set_num_values(levels.slots as i64)
            .set_compression_codec(chunk.codec.unwrap_or(CompressionCodec::UNCOMPRESSED))
            .set_total_uncompressed_size(chunk.size as i64)
            .set_total_compressed_size((file.len() - start) as i64)
            .set_data_page_offset(data_start as i64)
            .set_statistics(statistics(encoded.values(), integers, levels.slots - count, column));
        let mut encodings = &[Encoding::PLAIN, Encoding::RLE, encoding][..];
        if encoding == Encoding::RLE_DICTIONARY {
            // With these counts, a reader can skip a row group whose dictionary lacks a value.
            let counted =
                |page_type, encoding, count| PageEncodingStats { page_type, encoding, count };
            metadata = metadata
                .set_dictionary_page_offset(Some(start as i64))
                .set_page_encoding_stats(vec![
                    counted(PageType::DICTIONARY_PAGE, Encoding::PLAIN, 1),
                    counted(PageType::DATA_PAGE, encoding, pages),
                ]);
        } else {
            encodings = &encodings[1..];
        }
        let metadata =
            metadata.set_encodings_mask(EncodingMask::new_from_encodings(encodings.iter()));
        let filter = if leaf.has_bloom_filter { bloom_filter(encoded.values())? } else { None };
        Ok((metadata.build()?, filter))
    }
}

/// The pages of a column, as they are added to a file.
struct Chunk<'a> {
    pages: &'a mut PageWriter,
    output: &'a Output,
    /// All pages have that of the first.
    codec: Option<CompressionCodec>,
    /// Before compression.
    size: usize,
    file: &'a mut Vec<u8>,
}

impl Chunk<'_> {
    fn add(&mut self, page: &Page<'_>, choice: &Choice, quick: &[Method]) -> Result<()> {
        let level = self.output.options.compression_level;
        let (codec, name) = match self.output.compression {
            _ if self.codec == Some(CompressionCodec::UNCOMPRESSED) => {
                (Codec::None, CompressionCodec::UNCOMPRESSED)
            }
            Compression::Snappy => {
                match self.pages.snappy.choose(choice, page.values, quick)? {
                    // Values that stay as large are quicker to read without a codec. The other codecs
                    // are chosen for size, and so always stay.
                    Method::Store if self.codec.is_none() && page.kind == PageType::DATA_PAGE => {
                        (Codec::None, CompressionCodec::UNCOMPRESSED)
                    }
                    method => (Codec::Snappy(method), CompressionCodec::SNAPPY),
                }
            }
            Compression::Zstd => (Codec::Zstd(level.unwrap_or(1)), CompressionCodec::ZSTD),
            Compression::Gzip => (Codec::Gzip(level.unwrap_or(6) as u32), CompressionCodec::GZIP),
            Compression::None => (Codec::None, CompressionCodec::UNCOMPRESSED),
        };
        self.codec = Some(name);
        self.size += self.pages.write(page, codec, self.file)?;
        Ok(())
    }
}
