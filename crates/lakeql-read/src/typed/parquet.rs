//! Reads a Parquet file in slices that threads can decode independently.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Metadata, SchemaRef, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{LogicalType, Type as PhysicalType};
use parquet::column::page::PageReader;
use parquet::errors::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::serialized_reader::SerializedPageReader;

use super::intervals::column_with_months;
use super::meaning::Leaf;
use super::narrowing::{with_exact_types, with_narrow_types};
use super::pacing::GroupColumns;
use super::pages::Pages;
use super::range_index::RangeIndex;
use crate::error::ReadError;
use crate::options::ChunkSize;
use crate::remedy::Note;
use crate::source::Batches;
use crate::source::ranged::AHEAD_BYTES;
use crate::source::stored::Stored;
use crate::types::{storable, timestamp};

const UNREADABLE: &str = "not readable as Parquet; is it cut short?";
/// A remote row group up to this size is held whole however small the chunks are, so that threads
/// can share it.
const HELD_GROUP_BYTES: usize = 32 << 20;
const MAX_GROUPS_AHEAD: usize = 16;

pub(super) struct ParquetFile {
    file: Stored,
    metadata: ArrowReaderMetadata,
    index: Option<RangeIndex>,
    /// The top-level columns that are read, and the leaves within them.
    roots: Vec<usize>,
    leaves: Arc<[usize]>,
    /// The row group that is partly handed out, and the index of the next.
    current: Option<Group>,
    next_group: usize,
    rows_before: usize,
}

struct Group {
    columns: GroupColumns,
    /// The rows that are not handed out yet.
    rows: Range<usize>,
    row_bytes: usize,
}

pub(super) enum Slice {
    Independent(Batches, usize),
    /// A large row group in which reaching a row means decoding or fetching those before it, or
    /// whose rows differ too much in size to be cut by their number.
    InTurn(Batches),
}

impl ParquetFile {
    /// Reads the footer. [`select`](Self::select) comes next.
    pub(super) fn open(file: Stored, name: &str) -> Result<Self, ReadError> {
        let footer = ParquetMetaDataReader::new().parse_and_finish(&Pages::unplanned(&file));
        let footer = Arc::new(footer.map_err(|error| ReadError::decode(name, UNREADABLE, error))?);
        let metadata =
            ArrowReaderMetadata::try_new(footer, ArrowReaderOptions::new()).map_err(|error| {
                let context = "a column's type is not supported; write it as text or a decimal";
                ReadError::decode(name, context, error)
            })?;
        let pandas = metadata.schema().metadata().get(RangeIndex::KEY);
        let index = RangeIndex::of(pandas, metadata.schema(), || Some(rows(metadata.metadata())));
        let roots = (0..metadata.schema().fields().len()).collect();
        let leaves = Arc::from([]);
        Ok(Self {
            file,
            metadata,
            index,
            roots,
            leaves,
            current: None,
            next_group: 0,
            rows_before: 0,
        })
    }

    /// Keeps those columns of [`schema`](Self::schema), and settles their types.
    pub(super) fn select(
        &mut self,
        columns: &[usize],
        name: &str,
        notes: &mut Vec<Note>,
    ) -> Result<(), ReadError> {
        let added = usize::from(self.index.is_some());
        self.index.take_if(|_| !columns.contains(&0));
        self.roots = columns.iter().filter_map(|column| column.checked_sub(added)).collect();
        let schema = self.metadata.parquet_schema();
        let is_read =
            |leaf: &usize| self.roots.binary_search(&schema.get_column_root_idx(*leaf)).is_ok();
        self.leaves = (0..schema.num_columns()).filter(is_read).collect();

        let unreadable = |error| ReadError::decode(name, UNREADABLE, error);
        let months = column_with_months(&self.file, self.metadata.metadata(), &self.leaves);
        if let Some(column) = months.map_err(unreadable)? {
            let why = format!(
                "column {column:?} has intervals of months, which cannot be read; write it as text"
            );
            return Err(ReadError::format(name, why));
        }
        let note = &mut |text| notes.push(Note::new(format!("{name}: {text}"), []));
        self.metadata =
            with_exact_types(&self.file, &self.leaves, &self.metadata, note).map_err(unreadable)?;
        Ok(())
    }

    pub(super) fn schema(&self) -> SchemaRef {
        let stored = self.metadata.schema();
        let read = stored.project(&self.roots).map_or_else(|_| stored.clone(), Arc::new);
        self.index.as_ref().map_or_else(|| read.clone(), |index| index.before(&read))
    }

    pub(super) fn rows(&self) -> i64 {
        rows(self.metadata.metadata())
    }

    pub(super) fn next_slice(&mut self, size: ChunkSize) -> Option<Slice> {
        let mut group = self.current.take().or_else(|| self.enter_next_group(size))?;
        let Range { start, end } = group.rows;
        let slices =
            group.rows.len().saturating_mul(group.row_bytes).div_ceil(size.max_bytes).max(1);
        let columns = &group.columns;
        let is_in_turn = slices > 1
            && start == 0
            && (columns.has_lists()
                || columns.pages.is_streamed
                || columns.is_skewed(slices, size.max_bytes));
        let count = if is_in_turn { end - start } else { (end - start).div_ceil(slices) };

        let batch_rows = (size.batch_bytes / group.row_bytes).max(1);
        let mut batches: Batches = Box::new(group.columns.clone().batches(
            start..start + count,
            batch_rows,
            size.batch_bytes,
        ));
        if let Some(index) = self.index.clone() {
            batches = index.add_to(batches, self.rows_before as i64);
        }
        self.rows_before += count;
        group.rows.start += count;
        self.current = Some(group).filter(|group| !group.rows.is_empty());
        Some(if is_in_turn { Slice::InTurn(batches) } else { Slice::Independent(batches, count) })
    }

    fn enter_next_group(&mut self, size: ChunkSize) -> Option<Group> {
        let index = self.next_group;
        let (group, later) = self.metadata.metadata().row_groups().get(index..)?.split_first()?;
        let pages = self.pages(group, size).with_kept_bytes();
        pages.hint(u64::MAX);
        if matches!(self.file, Stored::Ranged(_)) {
            let mut room = AHEAD_BYTES.max(size.max_bytes as u64);
            for group in later.iter().take(MAX_GROUPS_AHEAD) {
                room = room.saturating_sub(self.pages(group, size).hint(room));
            }
        }
        let rows = usize::try_from(group.num_rows()).unwrap_or(0);
        let row_bytes = decoded_bytes(group, &self.leaves, &pages).div_ceil(rows.max(1)).max(8);
        self.next_group += 1;
        let columns = GroupColumns {
            metadata: self.metadata.clone(),
            group: index,
            leaves: self.leaves.clone(),
            pages,
        };
        Some(Group { columns, rows: 0..rows, row_bytes })
    }

    fn pages(&self, group: &RowGroupMetaData, size: ChunkSize) -> Pages {
        let lengths = self.leaves.iter().map(|&leaf| group.column(leaf).compressed_size());
        let length = usize::try_from(lengths.fold(0, i64::saturating_add)).unwrap_or(0);
        match self.file {
            Stored::Ranged(_) if length > HELD_GROUP_BYTES.max(2 * size.max_bytes) => {
                Pages::streamed(&self.file, group, &self.leaves, size.max_bytes)
            }
            _ => Pages::held(&self.file, group, &self.leaves),
        }
    }

    /// What Parquet says of each leaf of [`schema`](Self::schema).
    pub(super) fn leaves(&self) -> Vec<Leaf> {
        let stored =
            self.leaves.iter().map(|&leaf| self.metadata.parquet_schema().column(leaf)).map(
                |column| Leaf {
                    is_uuid: column.logical_type_ref() == Some(&LogicalType::Uuid),
                    is_int96: column.physical_type() == PhysicalType::INT96,
                },
            );
        self.index.iter().map(|_| Leaf::default()).chain(stored).collect()
    }

    /// The footer's key-value pairs, which [`select`](Self::select) drops.
    pub(super) fn metadata(&self) -> Metadata {
        self.metadata.schema().metadata().clone()
    }
}

/// Some writers leave the footer's own count at 0.
fn rows(footer: &ParquetMetaData) -> i64 {
    footer.row_groups().iter().map(RowGroupMetaData::num_rows).fold(0, i64::saturating_add)
}

/// The columns of a Parquet file in [`storable`] types, as far as its footer alone can tell.
pub fn footer_fields(footer: ParquetMetaData) -> Result<Fields> {
    let declared = ArrowReaderMetadata::try_new(Arc::new(footer), ArrowReaderOptions::new())?;
    let field = |field: &FieldRef| {
        let data_type = match field.data_type() {
            DataType::Timestamp(unit @ TimeUnit::Nanosecond, zone) => {
                timestamp(*unit, zone.is_some())
            }
            other => storable(other),
        };
        Field::new(field.name(), data_type, true)
    };
    Ok(with_narrow_types(&declared, &|_| false).schema().fields().iter().map(field).collect())
}

fn decoded_bytes(group: &RowGroupMetaData, leaves: &[usize], pages: &Pages) -> usize {
    let bytes = leaves.iter().map(|&leaf| group.column(leaf)).map(|column| {
        let by_dictionary =
            || Some(mean_word_length(column, pages)?.saturating_mul(column.num_values()));
        let text = column.unencoded_byte_array_data_bytes().or_else(by_dictionary).unwrap_or(0);
        column.uncompressed_size().max(text).max(column.num_values().saturating_mul(8))
    });
    bytes.fold(0, i64::saturating_add).try_into().unwrap_or(0)
}

/// A small column of dictionary codes can stand for any amount of text.
fn mean_word_length(column: &ColumnChunkMetaData, pages: &Pages) -> Option<i64> {
    column.dictionary_page_offset().filter(|_| column.column_type() == PhysicalType::BYTE_ARRAY)?;
    let mut pages = SerializedPageReader::new(Arc::new(pages.clone()), column, 0, None).ok()?;
    let dictionary = pages.get_next_page().ok()??;
    (dictionary.buffer().len() as i64).checked_div(dictionary.num_values().into())
}
