//! One file of a checkpoint, read in as few and as small pieces as a question allows.

use std::ops::Range;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_storage::{FileInfo, StorageOperations};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::statistics::Statistics;
use tokio::sync::OnceCell;

use super::checksums::{Checksums, footer_bytes};
use super::pieces::{Piece, Pieces};
use super::rows;
use crate::delta::actions::{Actions, Transaction, Visitor};
use crate::error::TableError;
use crate::paths::CONCURRENCY;

/// The first request takes this much of a file's end: all of a small checkpoint, and of a large one
/// of lakeql's the footer and the settings.
const END_BYTES: u64 = 512 << 10;

/// Which actions to read.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    Settings,
    Transactions,
    Files,
}

impl Subject {
    pub(super) const ALL: [Self; 3] = [Self::Settings, Self::Transactions, Self::Files];

    /// The column of each action, and a field that it always has.
    pub(super) fn keys(self) -> &'static [[&'static str; 2]] {
        match self {
            Self::Settings => &[
                ["protocol", "minReaderVersion"],
                ["metaData", "id"],
                ["domainMetadata", "domain"],
            ],
            Self::Transactions => &[["txn", "appId"]],
            Self::Files => &[["add", "path"], ["remove", "path"], ["sidecar", "path"]],
        }
    }
}

#[derive(Debug)]
pub(super) struct Part {
    pub(super) file: FileInfo,
    content: Content,
    checksums: Checksums,
}

#[derive(Debug)]
enum Content {
    /// The top file of a V2 checkpoint may be JSON.
    Json(Box<Actions>),
    Parquet {
        footer: ArrowReaderMetadata,
        end: Piece,
        /// Those of each row group, since a commit of many tickets asks about each.
        transactions: Vec<OnceCell<Vec<Transaction>>>,
    },
}

impl Part {
    pub(super) async fn open(
        storage: &dyn StorageOperations,
        file: FileInfo,
    ) -> Result<Self, TableError> {
        let read_end = async |bytes: u64| {
            Piece::read(storage, &file, file.size.saturating_sub(bytes)..file.size).await
        };
        if file.path.ends_with(".json") {
            let actions = Actions::from_json(&file.path, &read_end(file.size).await?.bytes)?;
            let content = Content::Json(Box::new(actions));
            return Ok(Self { file, content, checksums: Checksums::default() });
        }
        let mut end = read_end(END_BYTES).await?;
        if let Some(bytes) = footer_bytes(&end.bytes).filter(|&bytes| bytes > END_BYTES / 2)
            && end.start > 0
        {
            end = read_end(bytes + END_BYTES).await?;
        }
        let checksums = Checksums::read(&end.bytes)
            .and_then(|found| found.check(end.start, &end.bytes).map(|()| found))
            .map_err(|error| TableError::damaged_delta(&file.path, error))?;
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let footer = ArrowReaderMetadata::load(&Pieces(vec![end.clone()]), options)
            .map_err(|error| TableError::damaged_delta(&file.path, error))?;
        let transactions = vec![OnceCell::new(); footer.metadata().num_row_groups()];
        Ok(Self { file, content: Content::Parquet { footer, end, transactions }, checksums })
    }

    pub(super) async fn visit(
        &self,
        storage: &dyn StorageOperations,
        subject: Subject,
        visitor: Visitor<'_>,
    ) -> Result<(), TableError> {
        match &self.content {
            Content::Json(actions) => visitor((**actions).clone()),
            Content::Parquet { footer, end, .. } => {
                let groups = (0..footer.metadata().num_row_groups())
                    .map(|index| self.fetch(storage, footer, end, index, subject));
                // A row group of another writer's files can be large.
                let mut groups = stream::iter(Vec::from_iter(groups)).buffered(4);
                while let Some(group) = groups.try_next().await? {
                    self.decode(group, visitor)?;
                }
                Ok(())
            }
        }
    }

    pub(super) async fn collect(
        &self,
        storage: &dyn StorageOperations,
        subject: Subject,
    ) -> Result<Vec<Actions>, TableError> {
        let mut all = Vec::new();
        let mut keep = |actions| {
            all.push(actions);
            Ok(())
        };
        self.visit(storage, subject, &mut keep).await?;
        Ok(all)
    }

    pub(super) async fn transactions(
        &self,
        storage: &dyn StorageOperations,
        prefix: &str,
    ) -> Result<Vec<Transaction>, TableError> {
        let matching = |all: &[Transaction]| {
            Vec::from_iter(all.iter().filter(|own| own.app_id.starts_with(prefix)).cloned())
        };
        let (footer, end, cells) = match &self.content {
            Content::Json(actions) => return Ok(matching(&actions.transactions)),
            Content::Parquet { footer, end, transactions } => (footer, end, transactions),
        };
        let read = |index: usize| async move {
            let mut all = Vec::new();
            let group = self.fetch(storage, footer, end, index, Subject::Transactions).await?;
            self.decode(group, &mut |actions| {
                all.extend(actions.transactions);
                Ok(())
            })?;
            Ok::<_, TableError>(all)
        };
        let mut groups = Vec::from_iter(0..cells.len());
        groups.retain(|&index| may_have_prefix(footer.metadata().row_group(index), prefix));
        let found = stream::iter(groups).map(|index| async move {
            Ok(matching(cells[index].get_or_try_init(|| read(index)).await?))
        });
        found.buffered(CONCURRENCY).try_concat().await
    }

    /// A reader of a subject's actions in one row group, unless the group has none.
    async fn fetch(
        &self,
        storage: &dyn StorageOperations,
        footer: &ArrowReaderMetadata,
        end: &Piece,
        index: usize,
        subject: Subject,
    ) -> Result<Option<ParquetRecordBatchReaderBuilder<Pieces>>, TableError> {
        let group = footer.metadata().row_group(index);
        let (mut leaves, mut ranges) = (Vec::new(), Vec::new());
        for [action, _] in subject.keys().iter().filter(|key| may_have(group, key)) {
            let chunks = group.columns().iter().enumerate();
            let chunks = chunks.filter(|(_, chunk)| is_needed(chunk.column_path().parts(), action));
            let (own, spans): (Vec<_>, Vec<_>) =
                chunks.map(|(leaf, own)| (leaf, span(own))).unzip();
            leaves.extend(own);
            ranges.extend(spans.into_iter().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)));
        }
        if leaves.is_empty() {
            return Ok(None);
        }
        ranges.retain(|range| range.start < end.start);
        let reads = ranges.into_iter().map(|range| Piece::read(storage, &self.file, range));
        let pieces = try_join_all(reads).await?;
        let checked = pieces.iter().try_for_each(|own| self.checksums.check(own.start, &own.bytes));
        checked.map_err(|error| TableError::damaged_delta(&self.file.path, error))?;
        let pieces = Pieces([pieces, vec![end.clone()]].concat());
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(pieces, footer.clone());
        let columns = ProjectionMask::leaves(footer.parquet_schema(), leaves);
        Ok(Some(reader.with_row_groups(vec![index]).with_projection(columns)))
    }

    fn decode(
        &self,
        group: Option<ParquetRecordBatchReaderBuilder<Pieces>>,
        visitor: Visitor<'_>,
    ) -> Result<(), TableError> {
        let path = &self.file.path;
        let Some(group) = group else { return Ok(()) };
        for batch in group.build().map_err(|error| TableError::damaged_delta(path, error))? {
            let batch = batch.map_err(|error| TableError::damaged_delta(path, error))?;
            visitor(rows::read(batch).map_err(|error| TableError::damaged_delta(path, error))?)?;
        }
        Ok(())
    }
}

/// The fields that end in `_parsed` repeat others, in the table's own types.
fn is_needed(leaf: &[String], action: &str) -> bool {
    matches!(leaf, [own, field, ..] if own == action && !field.ends_with("_parsed"))
}

fn span(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()).unsigned_abs();
    start..start.saturating_add(chunk.compressed_size().unsigned_abs())
}

fn statistics<'a>(group: &'a RowGroupMetaData, key: &[&str; 2]) -> Option<&'a Statistics> {
    group.columns().iter().find(|chunk| chunk.column_path().parts() == key)?.statistics()
}

fn may_have(group: &RowGroupMetaData, key: &[&str; 2]) -> bool {
    statistics(group, key).is_none_or(|own| {
        own.null_count_opt() != Some(group.num_rows().unsigned_abs())
            || own.min_bytes_opt().is_some()
    })
}

fn may_have_prefix(group: &RowGroupMetaData, prefix: &str) -> bool {
    let bounds = statistics(group, &Subject::Transactions.keys()[0])
        .filter(|own| !own.is_min_max_deprecated())
        .and_then(|own| own.min_bytes_opt().zip(own.max_bytes_opt()));
    let prefix = prefix.as_bytes();
    bounds.is_none_or(|(min, max)| max >= prefix && (min <= prefix || min.starts_with(prefix)))
}
