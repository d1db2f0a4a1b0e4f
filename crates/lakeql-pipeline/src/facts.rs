//! Derives the facts of a data file from its footer.

use arrow_array::temporal_conversions::date32_to_datetime;
use arrow_array::types::{Decimal128Type, DecimalType};
use arrow_schema::Fields;
use chrono::DateTime;
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_parquet::{ParquetVersion, Value, is_portable, summarize};
use lakeql_read::{footer_fields, type_name};
use lakeql_storage::{FileInfo, StorageOperations};
use lakeql_table::paths::CONCURRENCY;
use lakeql_table::{ColumnFacts, DataFile, FileFacts, Partitions, Portability};
use parquet::basic::Compression;
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};
use serde::Serialize;
use uuid::Uuid;

use crate::error::PipelineError;

const MAX_COLUMNS: usize = 32;
const MAX_TEXT_BYTES: usize = 32;

/// A data file that is not valid Parquet.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UnreadableFile {
    /// From the table's root.
    pub path: String,
    /// What is wrong with it.
    pub reason: String,
}

/// Equal for files with the same columns in the same types, in any order.
pub(crate) fn schema_version(fields: &Fields) -> String {
    let mut columns =
        Vec::from_iter(fields.iter().map(|own| (own.name(), type_name(own.data_type()))));
    columns.sort_unstable();
    let hash = Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{columns:?}").as_bytes());
    format!("{:016x}", hash.as_u64_pair().0)
}

/// All but the ranges of the columns.
pub(crate) fn outline(footer: &ParquetMetaData, bytes: u64, schema: String) -> FileFacts {
    let leaves = footer.file_metadata().schema_descr().columns();
    let chunks = footer.row_groups().iter().flat_map(|group| group.columns());
    let codec = chunks.map(|chunk| chunk.compression()).find_map(|codec| match codec {
        Compression::SNAPPY => Some("snappy"),
        Compression::ZSTD(_) => Some("zstd"),
        Compression::GZIP(_) => Some("gzip"),
        _ => None,
    });
    let orders = footer.row_groups().iter().map(|group| group.sorting_columns());
    let order =
        orders.reduce(|all, own| all.filter(|_| all == own)).flatten().into_iter().flatten();
    let ascending = order.take_while(|sorted| !sorted.descending);
    let sorted_by =
        ascending.map_while(|sorted| Some(leaves.get(sorted.column_idx as usize)?.name()));
    FileFacts {
        bytes,
        // Some writers leave the file's own count wrong.
        rows: footer.row_groups().iter().map(|group| group.num_rows() as u64).sum(),
        schema,
        codec: codec.map(Into::into),
        sorted_by: sorted_by.map(Into::into).collect(),
        portability: match [ParquetVersion::V1, ParquetVersion::V2]
            .map(|own| is_portable(footer, own))
        {
            [true, _] => Portability::Everywhere,
            [_, true] => Portability::Version2,
            _ => Portability::Misread,
        },
        columns: Default::default(),
    }
}

/// `facts`, with the ranges of the first columns that lie outside lists and maps.
pub(crate) fn with_ranges(facts: FileFacts, footer: &ParquetMetaData) -> FileFacts {
    let leaves = footer.file_metadata().schema_descr().columns().iter().enumerate();
    // A dot within a name would make its dotted path ambiguous.
    let plain = leaves.filter(|(_, leaf)| {
        leaf.max_rep_level() == 0 && leaf.path().parts().iter().all(|name| !name.contains('.'))
    });
    let ranges = plain.take(MAX_COLUMNS).map(|(index, leaf)| {
        let summary = summarize(footer, index, MAX_TEXT_BYTES);
        let (min, max) = (summary.min.and_then(as_text), summary.max.and_then(as_text));
        (leaf.path().string(), ColumnFacts { min, max, nulls: summary.nulls })
    });
    FileFacts { columns: ranges.collect(), ..facts }
}

fn as_text(bound: Value) -> Option<String> {
    const NANOS_PER_SECOND: i128 = 1_000_000_000;
    Some(match bound {
        Value::Boolean(value) => value.to_string(),
        Value::Integer(value) => value.to_string(),
        Value::Float(value) => format!("{value:?}"),
        Value::Decimal { unscaled, scale } => Decimal128Type::format_decimal(
            unscaled,
            Decimal128Type::MAX_PRECISION,
            scale.try_into().ok()?,
        ),
        Value::Date(days) => date32_to_datetime(days)?.date().to_string(),
        Value::Timestamp(nanos) => {
            let seconds = nanos.div_euclid(NANOS_PER_SECOND).try_into().ok()?;
            let time =
                DateTime::from_timestamp(seconds, nanos.rem_euclid(NANOS_PER_SECOND) as u32)?;
            format!("{:?}", time.naive_utc())
        }
        Value::Text(text) => text,
        _ => return None,
    })
}

/// A file's footer and its columns, or why it is not Parquet.
pub(crate) async fn read_footer(
    storage: &dyn StorageOperations,
    file: &FileInfo,
) -> Result<Result<(ParquetMetaData, Fields), UnreadableFile>, PipelineError> {
    const FIRST_READ: u64 = 32 << 10;
    const TAIL: usize = 8;
    let unreadable = |reason: String| UnreadableFile { path: file.path.clone(), reason };
    let last = |length: u64| storage.get_range(file, file.size.saturating_sub(length)..file.size);
    if file.size < TAIL as u64 {
        return Ok(Err(unreadable("it is too short to be Parquet".into())));
    }
    let mut end = last(FIRST_READ).await?;
    let length = match FooterTail::try_from(&end[end.len() - TAIL..]) {
        Ok(tail) if (tail.metadata_length() + TAIL) as u64 <= file.size => {
            tail.metadata_length() + TAIL
        }
        _ => return Ok(Err(unreadable("it does not end with a Parquet footer".into()))),
    };
    if length > end.len() {
        end = last(length as u64).await?;
    }
    let footer = ParquetMetaDataReader::decode_metadata(&end[end.len() - length..end.len() - TAIL]);
    let parsed = footer.map_err(|error| error.to_string()).and_then(|footer| {
        let fields = footer_fields(footer.clone()).map_err(|error| error.to_string())?;
        Ok((footer, fields))
    });
    Ok(parsed.map_err(unreadable))
}

/// Gives facts to the files that the log has none for, by reading their footers.
///
/// Returns those that cannot be read. They stay without facts, as do files that have just gone or changed.
pub(crate) async fn describe_the_rest(
    storage: &dyn StorageOperations,
    partitions: &mut Partitions,
) -> Result<Vec<UnreadableFile>, PipelineError> {
    let mut unknown: Vec<&mut DataFile> = partitions.values_mut().flatten().collect();
    unknown.retain(|file| file.facts.is_none());
    let infos = Vec::from_iter(unknown.iter().map(|file| file.info.clone()));
    let describe = |info: FileInfo| async move {
        match read_footer(storage, &info).await {
            Err(PipelineError::Storage(error)) if error.is_not_found() || error.is_changed() => {
                Ok(None)
            }
            footer => Ok::<_, PipelineError>(Some(footer?.map(|(footer, fields)| {
                with_ranges(outline(&footer, info.size, schema_version(&fields)), &footer)
            }))),
        }
    };
    let described: Vec<_> =
        stream::iter(infos).map(describe).buffered(CONCURRENCY).try_collect().await?;

    let mut unreadable = Vec::new();
    for (file, described) in unknown.into_iter().zip(described) {
        match described {
            Some(Ok(mut facts)) => {
                if file.deleted_rows() > 0 {
                    facts.rows = facts.rows.saturating_sub(file.deleted_rows());
                    facts
                        .columns
                        .values_mut()
                        .for_each(|own| _ = own.nulls.take_if(|nulls| *nulls > 0));
                }
                file.facts = Some(facts);
            }
            Some(Err(problem)) => unreadable.push(problem),
            None => {}
        }
    }
    Ok(unreadable)
}
