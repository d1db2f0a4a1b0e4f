//! The live rows of a Delta table, for an input or for a rewrite of the table's own files.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, ListArray, MapArray, RecordBatch, RecordBatchIterator,
    StructArray, new_null_array,
};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take;
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_read::{ChunkSize, Format, ReadError, ReadOptions, Reader, Scan, Source, Tz, convert};
use lakeql_storage::StorageOperations;
use lakeql_table::delta::{Contents, DeletedRows};
use lakeql_table::paths::CONCURRENCY;
use lakeql_table::{Column, DataFile, Kind, stored_fields};

use super::stored::stored_source;
use crate::error::PipelineError;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The sources of a table's files, led by one without rows that puts its columns in order.
pub(super) async fn table_sources(
    storage: &Arc<dyn StorageOperations>,
    Contents { mut columns, computed_keys, files, is_plain, .. }: Contents,
) -> Result<Vec<Source>, PipelineError> {
    // A load that computes such a key anew leaves it out, as only a key can be.
    columns.retain(|column| !computed_keys.contains(&column.name));
    let leader = Source::batches(Schema::new(stored_fields(&columns)).into(), Vec::new());
    let (files, values): (Vec<_>, Vec<_>) = files.into_iter().unzip();
    let sources = if is_plain {
        // These are decoded by all threads at once, and can be read again.
        files.into_iter().map(|file| parquet_source(storage, file)).collect()
    } else {
        let keys = values.first().map_or(&[][..], Vec::as_slice);
        columns
            .retain(|column| keys.iter().all(|(key, _)| !key.eq_ignore_ascii_case(&column.name)));
        live_rows(storage, columns, files).await?
    };
    let sources = sources.into_iter().zip(values).map(|(own, values)| own.with_keys(values));
    Ok([leader.named(storage.url())].into_iter().chain(sources).collect())
}

fn parquet_source(storage: &Arc<dyn StorageOperations>, file: DataFile) -> Source {
    stored_source(storage, file.info).with_format(Format::Parquet)
}

/// For each file, the rows that are not deleted, in exactly these columns. The source of a column
/// is its name in the files.
pub(crate) async fn live_rows(
    storage: &Arc<dyn StorageOperations>,
    columns: Vec<Column>,
    files: Vec<DataFile>,
) -> Result<Vec<Source>, PipelineError> {
    let schema = Arc::new(Schema::new(stored_fields(&columns)));
    let columns: Arc<[Column]> = columns.into();
    let source = |file: DataFile| {
        let (schema, columns) = (schema.clone(), columns.clone());
        async move {
            let deleted = match &file.deletion_vector {
                Some(vector) => Some(vector.read(&**storage).await?),
                None => None,
            };
            let stored = parquet_source(storage, file);
            let name = stored.name().to_owned();
            let file = LiveRows { schema: schema.clone(), columns, deleted };
            let batches = file.batches(stored).map(|own| own.map_err(ArrowError::ExternalError));
            Ok(Source::batch_reader(RecordBatchIterator::new(batches, schema)).named(name))
        }
    };
    stream::iter(files).map(source).buffered(CONCURRENCY).try_collect().await
}

/// How one file's batches become the table's rows.
struct LiveRows {
    schema: SchemaRef,
    columns: Arc<[Column]>,
    deleted: Option<DeletedRows>,
}

impl LiveRows {
    /// The file is opened only when its first batch is wanted.
    fn batches(self, stored: Source) -> impl Iterator<Item = Result<RecordBatch, Cause>> + Send {
        let (mut stored, mut scan) = (Some(stored), None);
        let mut next_chunk = move || {
            if let Some(stored) = stored.take() {
                scan = Some(Reader::open(vec![stored], ReadOptions::default())?.scan());
            }
            scan.as_ref().map_or(Ok(None), |scan| self.next_chunk(scan))
        };
        std::iter::from_fn(move || next_chunk().transpose()).flat_map(|chunk| match chunk {
            Ok(batches) => Vec::from_iter(batches.into_iter().map(Ok)),
            Err(error) => vec![Err(error)],
        })
    }

    fn next_chunk(&self, scan: &Scan) -> Result<Option<Vec<RecordBatch>>, Cause> {
        let size = ChunkSize { max_bytes: 8 << 20, ..ChunkSize::default() };
        let Some(mut chunk) = scan.next_chunk(size) else { return Ok(None) };
        let mut batches = Vec::new();
        while let Some(batch) = chunk.next_batch()? {
            if let Some(bad) = batch.faults.into_iter().next() {
                let (position, fault) = (chunk.position(bad.row), Box::new(bad.fault));
                return Err(ReadError::Record { position, fault }.into());
            }
            let mut records = batch.records;
            if let Some((deleted, first)) = self.deleted.as_ref().zip(chunk.first_row()) {
                let live = deleted.are_live(first..first + records.num_rows() as u64);
                records = filter_record_batch(&records, &BooleanArray::from_iter(live))?;
            }
            batches.push(self.in_table_columns(&records.into())?);
        }
        Ok(Some(batches))
    }

    fn in_table_columns(&self, stored: &StructArray) -> Result<RecordBatch, Cause> {
        let mut arrays = Vec::new();
        for (column, field) in self.columns.iter().zip(self.schema.fields()) {
            let values = member(stored, column)?;
            let (array, faults) = convert(&values, field.data_type(), &column.name, Tz::UTC);
            if let Some(bad) = faults.first() {
                return Err(bad.fault.to_string().into());
            }
            arrays.push(match array.as_any_dictionary_opt() {
                Some(text) => take(text.values(), text.keys(), None)?,
                None => array,
            });
        }
        Ok(RecordBatch::try_new(self.schema.clone(), arrays)?)
    }
}

/// The values of a column. A file that is older than the column has only nulls.
fn member(stored: &StructArray, column: &Column) -> Result<ArrayRef, ArrowError> {
    let in_any_case = || {
        let is_it = |name: &&str| name.to_lowercase() == column.source.to_lowercase();
        stored.column_by_name(stored.column_names().into_iter().find(is_it)?)
    };
    match stored.column_by_name(&column.source).or_else(in_any_case) {
        Some(array) => renamed(array, &column.kind),
        None => Ok(new_null_array(&column.kind.stored_type(), stored.len())),
    }
}

/// `array`, with the struct fields of `kind` and no others.
fn renamed(array: &ArrayRef, kind: &Kind) -> Result<ArrayRef, ArrowError> {
    let like =
        |field: &Field, array: &dyn Array| field.clone().with_data_type(array.data_type().clone());
    Ok(match (kind, array.data_type()) {
        (Kind::Struct(members), DataType::Struct(_)) => {
            let arrays = members.iter().map(|own| member(array.as_struct(), own));
            let arrays: Vec<ArrayRef> = arrays.collect::<Result<_, _>>()?;
            let field = |(own, array): (&Column, &ArrayRef)| {
                Field::new(&own.name, array.data_type().clone(), true)
            };
            let fields: Fields = members.iter().zip(&arrays).map(field).collect();
            Arc::new(StructArray::try_new_with_length(
                fields,
                arrays,
                array.nulls().cloned(),
                array.len(),
            )?)
        }
        (Kind::List(kind), DataType::List(_)) => {
            let (item, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            let items = renamed(&items, kind)?;
            Arc::new(ListArray::try_new(like(&item, &items).into(), offsets, items, nulls)?)
        }
        (Kind::Map(key, value), DataType::Map(..)) => {
            let (entry, offsets, pairs, nulls, _) = array.as_map().clone().into_parts();
            let arrays = vec![renamed(pairs.column(0), key)?, renamed(pairs.column(1), value)?];
            let fields =
                pairs.fields().iter().zip(&arrays).map(|(field, array)| like(field, array));
            let pairs = StructArray::try_new(fields.collect(), arrays, None)?;
            Arc::new(MapArray::try_new(like(&entry, &pairs).into(), offsets, pairs, nulls, false)?)
        }
        _ => array.clone(),
    })
}
