//! Decodes rows of a row group in batches of about one size in bytes.
//!
//! The footer gives only a column's mean width. Where its long values lie together, a batch of the
//! usual number of rows would hold them all. So a batch that takes too many pages is given up, and
//! its rows are read in smaller ones.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_schema::ArrowError;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, RowGroups, RowSelector,
};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::Type as PhysicalType;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::pages::Pages;
use crate::lock::lock;

/// How many times its intended size a batch may take, and the least that it may.
const TOLERANCE: usize = 8;
const MIN_LIMIT_BYTES: usize = 4 << 20;

/// Some columns of one row group.
#[derive(Clone)]
pub(super) struct GroupColumns {
    pub(super) metadata: ArrowReaderMetadata,
    pub(super) group: usize,
    pub(super) leaves: Arc<[usize]>,
    pub(super) pages: Pages,
}

impl GroupColumns {
    pub(super) fn has_lists(&self) -> bool {
        self.leaves
            .iter()
            .any(|&leaf| self.metadata.parquet_schema().column(leaf).max_rep_level() > 0)
    }

    /// Whether one of that many equal slices of the rows would be much larger than `max_bytes`. Writers
    /// end a page at about one size, so long values show as pages of few rows.
    pub(super) fn is_skewed(&self, slices: usize, max_bytes: usize) -> bool {
        let group = self.row_group();
        let has_crowded_slice = |column: &ColumnChunkMetaData| -> Result<bool> {
            let rows = usize::try_from(group.num_rows())?;
            let mut pages =
                SerializedPageReader::new(Arc::new(self.pages.clone()), column, rows, None)?;
            let (mut counts, mut row) = (vec![0; slices.min(1 << 16)], 0);
            while let Some(page) = pages.peek_next_page()? {
                let slice = (row * counts.len() / rows).min(counts.len() - 1);
                counts[slice] += 1;
                row += page.num_rows.or(page.num_levels).filter(|_| !page.is_dict).unwrap_or(0);
                pages.skip_next_page()?;
            }
            let mean = counts.iter().sum::<usize>().div_ceil(counts.len());
            Ok(counts.iter().any(|&count| count > 2 * mean))
        };
        let columns = self.leaves.iter().map(|&leaf| group.column(leaf));
        let mut long = columns.filter(|column| {
            column.column_type() == PhysicalType::BYTE_ARRAY
                && column.uncompressed_size() > 2 * max_bytes as i64
        });
        // A fault in the pages shows when they are decoded.
        long.any(|column| has_crowded_slice(column).unwrap_or(true))
    }

    fn row_group(&self) -> &RowGroupMetaData {
        self.metadata.metadata().row_group(self.group)
    }

    /// Reads nothing until the first batch is asked for.
    pub(super) fn batches(
        self,
        rows: Range<usize>,
        usual_rows: usize,
        batch_bytes: usize,
    ) -> PacedBatches {
        let gauge = Arc::default();
        let (reader, batch_rows) = (None, usual_rows);
        PacedBatches {
            columns: self,
            gauge,
            reader,
            rows,
            usual_rows,
            batch_rows,
            batch_bytes,
            small_batches: 0,
            patience: 16,
        }
    }
}

/// The pages that the current batch has taken. Each column's first is free, since it cannot be split.
#[derive(Default)]
struct Gauge {
    batch: u64,
    bytes: usize,
    limit: usize,
    /// The bytes of a value, in the page that has broken the limit.
    excess_width: Option<usize>,
}

pub(super) struct PacedBatches {
    columns: GroupColumns,
    gauge: Arc<Mutex<Gauge>>,
    reader: Option<ParquetRecordBatchReader>,
    /// The rows that are still to come.
    rows: Range<usize>,
    usual_rows: usize,
    batch_rows: usize,
    batch_bytes: usize,
    /// How many batches in a row have been much too small, and after how many they grow again.
    small_batches: usize,
    patience: usize,
}

impl PacedBatches {
    fn open(&self) -> Result<ParquetRecordBatchReader> {
        let GroupColumns { metadata, leaves, .. } = &self.columns;
        let mask = ProjectionMask::leaves(metadata.parquet_schema(), leaves.iter().copied());
        let levels = parquet_to_arrow_field_levels(
            metadata.parquet_schema(),
            mask,
            Some(metadata.schema().fields()),
        )?;
        let count = self.rows.len();
        let selection = (count as i64 != self.columns.row_group().num_rows())
            .then(|| vec![RowSelector::skip(self.rows.start), RowSelector::select(count)].into());
        let even_rows = count.div_ceil(count.div_ceil(self.batch_rows));
        ParquetRecordBatchReader::try_new_with_row_groups(&levels, self, even_rows, selection)
    }

    fn next_batch(&mut self) -> Result<RecordBatch, ArrowError> {
        loop {
            // Rows of lists are skipped by reading their pages, which no batch holds.
            let skips_pages =
                self.reader.is_none() && self.rows.start > 0 && self.columns.has_lists();
            let is_limited = self.batch_rows > 1 && !skips_pages;
            let limit = if is_limited {
                MIN_LIMIT_BYTES.max(TOLERANCE * self.batch_bytes)
            } else {
                usize::MAX
            };
            let batch = lock(&self.gauge).batch + 1;
            *lock(&self.gauge) = Gauge { batch, limit, ..Gauge::default() };
            let mut reader = self.reader.take().map_or_else(|| self.open(), Ok)?;
            let batch = reader.next().unwrap_or_else(|| {
                Err(ArrowError::ParquetError("a row group has fewer rows than it says".into()))
            });
            let Some(width) = lock(&self.gauge).excess_width else {
                self.reader = Some(reader);
                return batch;
            };
            self.batch_rows = (self.batch_rows / TOLERANCE).min(self.batch_bytes / width).max(1);
        }
    }

    /// Goes back to larger batches once the long values are over. Each time takes longer to come, since
    /// it means finding the row again.
    fn grow_after(&mut self, batch: &RecordBatch) {
        let is_small = batch.get_array_memory_size() < self.batch_bytes / TOLERANCE;
        self.small_batches = if is_small { self.small_batches + 1 } else { 0 };
        if self.small_batches > self.patience {
            self.batch_rows = self.usual_rows.min(self.batch_rows * TOLERANCE);
            (self.reader, self.small_batches, self.patience) = (None, 0, 2 * self.patience);
        }
    }
}

impl Iterator for PacedBatches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.rows.is_empty() {
            return None;
        }
        let batch = self.next_batch();
        match &batch {
            Ok(batch) => self.rows.start += batch.num_rows(),
            Err(_) => self.rows.start = self.rows.end,
        }
        if let (Ok(batch), true) = (&batch, self.batch_rows < self.usual_rows) {
            self.grow_after(batch);
        }
        Some(batch)
    }
}

impl RowGroups for PacedBatches {
    fn num_rows(&self) -> usize {
        self.columns.row_group().num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let (file, column) =
            (Arc::new(self.columns.pages.clone()), self.columns.row_group().column(leaf));
        let pages = SerializedPageReader::new(file, column, self.num_rows(), None)?;
        Ok(Box::new(OneColumn(Some(GaugedPages {
            pages,
            gauge: self.gauge.clone(),
            last_batch: 0,
        }))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.columns.row_group()))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.columns.metadata.metadata()
    }
}

struct OneColumn(Option<GaugedPages>);

impl Iterator for OneColumn {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for OneColumn {}

struct GaugedPages {
    pages: SerializedPageReader<Pages>,
    gauge: Arc<Mutex<Gauge>>,
    /// The batch that took the last data page.
    last_batch: u64,
}

impl Iterator for GaugedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for GaugedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let page = self.pages.get_next_page()?;
        let mut gauge = lock(&self.gauge);
        if let Some(page) = page.as_ref().filter(|page| page.is_data_page())
            && std::mem::replace(&mut self.last_batch, gauge.batch) == gauge.batch
        {
            gauge.bytes += page.buffer().len();
            if gauge.bytes > gauge.limit {
                gauge.excess_width =
                    Some(1 + page.buffer().len() / page.num_values().max(1) as usize);
                return Err(ParquetError::General("the batch is too large".into()));
            }
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn supports_deferred_dictionary(&self) -> bool {
        self.pages.supports_deferred_dictionary()
    }

    fn take_deferred_dictionary(&mut self) -> Result<Option<Page>> {
        self.pages.take_deferred_dictionary()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}
