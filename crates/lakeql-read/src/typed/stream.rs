//! Hands out a typed input in chunks.

use std::io::Seek;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, new_empty_array};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields, Metadata, SchemaRef};

use super::calendar::LegacyCalendar;
use super::chunk::TypedChunk;
use super::convert::used_items;
use super::ipc;
use super::meaning::Meaning;
use super::parquet::{ParquetFile, Slice};
use crate::error::ReadError;
use crate::options::{ChunkSize, Format};
use crate::remedy::{Note, Remedy};
use crate::shape::Shape;
use crate::source::opened::Opened;
use crate::source::{BatchStream, Batches, Source};
use crate::types::storable;

pub(crate) struct TypedStream {
    file: String,
    /// The columns as the batches name them, and as they are read.
    pub(crate) stored: Fields,
    fields: Fields,
    /// The index in `stored` of each of `fields`.
    columns: Vec<usize>,
    meanings: Arc<[Meaning]>,
    pub(crate) metadata: Metadata,
    parquet: Option<ParquetFile>,
    /// Batches that have to be read in turn, and the unread part of the current one.
    in_turn: Batches,
    rest: Option<RecordBatch>,
    rows: u64,
    has_started: bool,
}

impl TypedStream {
    pub(crate) fn batches(file: &str, schema: &SchemaRef, in_turn: Batches) -> Self {
        let fields = schema.fields().clone();
        Self {
            file: file.to_owned(),
            stored: fields.clone(),
            meanings: Arc::new([]),
            metadata: schema.metadata().clone(),
            columns: (0..fields.len()).collect(),
            fields,
            parquet: None,
            in_turn,
            rest: None,
            rows: 0,
            has_started: false,
        }
    }

    pub(crate) fn parquet(file: &str, opened: Opened) -> Result<Self, ReadError> {
        let stored = opened.into_stored().map_err(|error| ReadError::io(file, error))?;
        let parquet = ParquetFile::open(stored, file)?;
        let stream = Self::batches(file, &parquet.schema(), Box::new(std::iter::empty()));
        Ok(Self { metadata: parquet.metadata(), parquet: Some(parquet), ..stream })
    }

    pub(crate) fn ipc(file: &str, opened: Opened) -> Result<Self, ReadError> {
        let (schema, batches) = ipc::open(opened)
            .map_err(|error| ReadError::decode(file, "not readable as Arrow IPC", error))?;
        Ok(Self::batches(file, &schema, batches))
    }

    /// The names of the columns as stored.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.stored.iter().map(|field| field.name())
    }

    /// Reads each column under its new name, or not at all if it has none.
    pub(crate) fn select(
        &mut self,
        names: Vec<Option<String>>,
        record: &Shape,
        notes: &mut Vec<Note>,
    ) -> Result<(), ReadError> {
        self.columns = (0..names.len()).filter(|&column| names[column].is_some()).collect();
        if let Some(parquet) = &mut self.parquet {
            parquet.select(&self.columns, &self.file, notes)?;
            self.stored = parquet.schema().fields().clone();
            self.columns = (0..self.stored.len()).collect();
        }
        let mut leaves =
            self.parquet.as_ref().map(ParquetFile::leaves).unwrap_or_default().into_iter();
        let calendar = LegacyCalendar::of(|key| self.metadata.get(key));
        let (mut fields, mut meanings) = (Vec::new(), Vec::new());
        for (&column, name) in self.columns.iter().zip(names.into_iter().flatten()) {
            let stored = &self.stored[column];
            let keeps_storage = |stored: &DataType| record.has_set(&name, &storable(stored));
            let meaning = Meaning::of(stored, &mut leaves, calendar, &keeps_storage).map_err(
                |frequency| {
                    let why = format!(
                        "column {name:?} has pandas periods of {frequency:?}, which cannot be read"
                    );
                    ReadError::ambiguous(
                        &self.file,
                        why,
                        [Remedy::ChangeInput("write them as dates or text")],
                    )
                },
            )?;
            let data_type = match &meaning {
                Meaning::Plain => stored.data_type().clone(),
                _ => (meaning.restate(&new_empty_array(stored.data_type())))
                    .map_err(|error| {
                        ReadError::decode(&self.file, "a column's type is not supported", error)
                    })?
                    .data_type()
                    .clone(),
            };
            fields.push(Field::new(name, data_type, true));
            meanings.push(meaning);
        }
        (self.fields, self.meanings) = (fields.into(), meanings.into());
        Ok(())
    }

    /// The first chunk has no rows: it shows the columns, also of an empty input.
    pub(crate) fn next_chunk(&mut self, size: ChunkSize) -> Result<Option<TypedChunk>, ReadError> {
        if !std::mem::replace(&mut self.has_started, true) {
            return Ok(Some(self.chunk(Box::new(std::iter::empty()), 0)));
        }
        loop {
            if let Some(batch) = self.next_in_turn(size.batch_bytes)? {
                let rows = batch.num_rows();
                let batch = batch.project(&self.columns);
                return Ok(Some(self.chunk(Box::new(std::iter::once(batch)), rows)));
            }
            match self.parquet.as_mut().and_then(|parquet| parquet.next_slice(size)) {
                Some(Slice::Independent(batches, rows)) => {
                    return Ok(Some(self.chunk(batches, rows)));
                }
                Some(Slice::InTurn(batches)) => self.in_turn = batches,
                None => return Ok(None),
            }
        }
    }

    /// The share of a Parquet file's rows that has been handed out.
    pub(crate) fn progress(&self) -> Option<f64> {
        self.parquet.as_ref().map(|parquet| self.rows as f64 / parquet.rows().max(1) as f64)
    }

    fn chunk(&mut self, batches: Batches, rows: usize) -> TypedChunk {
        let chunk = TypedChunk::new(
            self.fields.clone(),
            self.meanings.clone(),
            batches,
            &self.file,
            self.rows,
        );
        self.rows += rows as u64;
        chunk
    }

    fn next_in_turn(&mut self, batch_bytes: usize) -> Result<Option<RecordBatch>, ReadError> {
        let next = self.rest.take().map(Ok).or_else(|| self.in_turn.next());
        let Some(batch) = next
            .transpose()
            .map_err(|error| ReadError::decode(&self.file, "cannot decode its rows", error))?
        else {
            return Ok(None);
        };
        let same = |(a, b): (&FieldRef, &FieldRef)| {
            a.name() == b.name() && storable(a.data_type()) == storable(b.data_type())
        };
        let fields = batch.schema_ref().fields();
        if fields.len() != self.stored.len() || !fields.iter().zip(&self.stored).all(same) {
            return Err(ReadError::format(
                &self.file,
                "a batch's schema differs from the first one's",
            ));
        }
        let bytes: usize = batch.columns().iter().map(|array| used_bytes(array)).sum();
        let row_bytes = bytes.div_ceil(batch.num_rows().max(1)).max(8 * batch.num_columns()).max(8);
        let rows = (batch_bytes / row_bytes).max(1);
        if batch.num_rows() <= 2 * rows {
            return Ok(Some(batch));
        }
        self.rest = Some(batch.slice(rows, batch.num_rows() - rows));
        Ok(Some(batch.slice(0, rows)))
    }
}

/// A slice of lists or views keeps all its items alive, but uses only some.
fn used_bytes(array: &dyn Array) -> usize {
    if let Some(list) = array.as_list_opt::<i32>() {
        return 4 * list.len() + used_bytes(&used_items(list.offsets(), list.values()).1);
    }
    if let Some(members) = array.as_struct_opt() {
        return members.columns().iter().map(|member| used_bytes(member)).sum();
    }
    match array.data_type() {
        DataType::Utf8 | DataType::Binary => array.to_data().get_slice_memory_size().unwrap_or(0),
        other => array.len() * other.primitive_width().unwrap_or(64),
    }
}

/// Copies batches to a temporary file, so that they can be read twice.
pub(crate) fn spooled(name: &str, reader: BatchStream) -> Result<Source, ReadError> {
    let temporary = |source| ReadError::Temporary { file: name.to_owned(), source };
    let unwritten = |error| match error {
        ArrowError::IoError(_, source) => temporary(source),
        other => ReadError::decode(name, "cannot copy its rows", other),
    };
    let mut file = tempfile::tempfile().map_err(temporary)?;
    let mut writer =
        StreamWriter::try_new_buffered(&mut file, &reader.schema()).map_err(unwritten)?;
    for batch in reader {
        let batch =
            batch.map_err(|error| ReadError::decode(name, "cannot decode its rows", error))?;
        writer.write(&batch).map_err(unwritten)?;
    }
    writer.finish().and_then(|()| writer.flush()).map_err(unwritten)?;
    drop(writer);
    file.rewind().map_err(temporary)?;
    Ok(Source::stream(name, file).with_format(Format::Arrow))
}
