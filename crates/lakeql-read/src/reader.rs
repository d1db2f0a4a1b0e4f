//! The inputs of one load, and what is known of their columns.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Fields, Schema, SchemaRef};
use foldhash::HashSet;

use crate::column_type::ColumnType;
use crate::evidence::Evidence;
use crate::options::ChunkSize;
use crate::remedy::Note;
use crate::scan::Scan;
use crate::shape::{Kind, Member, Shape};
use crate::source::{Content, Source};
use crate::spellings::Spellings;
use crate::text::stream::encoding;
use crate::typed::chunk::has_nanos;
use crate::typed::stream::spooled;
use crate::types::TypeOrigin;
use crate::{ReadError, ReadOptions, RowFault, Tz, json_schema, notes};

/// Reads several sources as one table, matching their columns by name.
///
/// The schema starts from a sample and is exact over the whole input: a [`Scan`] that meets a
/// value it cannot hold says so, and is run again.
#[derive(Clone, Debug)]
pub struct Reader {
    pub(crate) sources: Arc<[Source]>,
    pub(crate) options: ReadOptions,
    pub(crate) shape: Shape,
    pub(crate) spellings: Spellings,
    pub(crate) notes: Vec<Note>,
    pub(crate) typing: Typing,
    pub(crate) has_compression: bool,
    pub(crate) restarts: u32,
    /// Whether the shape has seen the whole input.
    pub(crate) is_surveyed: bool,
    pub(crate) void_as_text: bool,
}

/// How much an input says about its own types. Of several sources, the later variant counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Typing {
    /// Parquet and Arrow name every column's type.
    #[default]
    Declared,
    /// Every value is text that may look like something else.
    Csv,
    /// Numbers, booleans and strings differ, and any key may be absent.
    Json,
}

impl Reader {
    /// Checks the options and samples the first records.
    pub fn open(mut sources: Vec<Source>, options: ReadOptions) -> Result<Self, ReadError> {
        encoding(&options)?;
        let mut shape = match &options.json_schema {
            Some(schema) => json_schema::record_shape(schema)?,
            None => Shape::default(),
        };
        shape.fixed = Some((DataType::Struct(Fields::empty()).into(), TypeOrigin::Input));
        let spellings =
            Spellings::declaring(shape.members.iter().map(|member| member.name.clone()).collect());
        let mut of_keys = spellings.clone();
        for (name, _) in sources.iter_mut().flat_map(|source| &mut source.keys) {
            of_keys.respell(std::slice::from_mut(name));
        }
        let sources = sources.into_iter().map(replayable_if_needed).collect::<Result<_, _>>()?;
        let scan = Self {
            sources,
            options,
            shape,
            spellings,
            notes: Vec::new(),
            typing: Typing::default(),
            has_compression: false,
            restarts: 0,
            is_surveyed: false,
            void_as_text: false,
        }
        .scan();
        scan.sample()?;
        Ok(scan.finish())
    }

    /// The columns as known so far. All are nullable.
    pub fn schema(&self) -> Result<SchemaRef, ReadError> {
        match self.shape.overflow() {
            Some(column) => {
                Err(ReadError::TooManyColumns(Some(column).filter(|name| !name.is_empty())))
            }
            None => Ok(Arc::new(Schema::new(self.fields()))),
        }
    }

    /// The columns as known so far, even if there are too many. One that has had no value is `Null`.
    pub fn fields(&self) -> Fields {
        match self.void_as_text {
            true => self.shape.fields().iter().map(void_as_text).collect(),
            false => self.shape.fields(),
        }
    }

    /// Gives text in place of `Null`, for a caller that has no use for a column without a type.
    #[doc(hidden)]
    pub fn with_void_as_text(self) -> Self {
        Self { void_as_text: true, ..self }
    }

    /// Reads only the top-level columns of these names, in any case. The others are not typed or
    /// checked, and those of Parquet are not even fetched.
    pub fn keep_columns(&mut self, names: &[String]) {
        let names = names.iter().map(|name| name.to_lowercase());
        let wanted: HashSet<String> = names.filter(|name| self.shape.wants(name)).collect();
        self.shape.members.retain(|member| wanted.contains(&member.name.to_lowercase()));
        self.shape.wanted = Some(Arc::new(wanted));
    }

    /// Whether the schema is final: every record has been seen, or none can change it.
    pub fn is_fully_read(&self) -> bool {
        self.is_surveyed || !(self.may_widen() || self.is_replayable() && self.may_need_nanos())
    }

    fn may_need_nanos(&self) -> bool {
        let mut has_times = false;
        self.shape.walk(&[], &mut |_, shape| {
            has_times |=
                shape.fixed.is_none() && matches!(shape.declared, Some(DataType::Timestamp(..)));
        });
        has_times
    }

    /// How the values have settled the reading of each column whose dates or numbers could be read in
    /// two ways, by the column's path. The text is for [`set_reading`](Self::set_reading).
    pub fn readings(&self) -> Vec<(Vec<String>, String)> {
        Vec::new()
    }

    /// Reads the column at `path` as an earlier input's was, by a text from
    /// [`readings`](Self::readings). A value that contradicts it is a fault.
    pub fn set_reading(&mut self, _path: &[String], reading: &str) -> Result<(), ReadError> {
        Err(crate::error::OptionError::Reading(reading.to_owned()).into())
    }

    /// Reads the column at `path` as `column_type`, unless a higher origin has set its type.
    /// The path names struct fields and passes through lists. A struct type need not be complete.
    /// For a list, a scalar type other than text is that of its items. `Null` imposes nothing.
    pub fn set_type(&mut self, path: &[String], column_type: ColumnType, origin: TypeOrigin) {
        let mut shape = &mut self.shape;
        for name in path {
            while matches!(shape.kind(), Kind::List) {
                shape = shape.item_mut();
            }
            let place = shape.place(name, 0);
            shape = &mut shape.members[place].shape;
        }
        let is_for_items = !column_type.data_type.is_nested() && !column_type.data_type.is_string();
        while is_for_items && matches!(shape.kind(), Kind::List) {
            shape = shape.item_mut();
        }
        shape.fix(column_type, origin);
    }

    /// Reads the given top-level columns in those types, as [`set_type`](Self::set_type) does.
    pub fn set_types(&mut self, fields: &Fields, origin: TypeOrigin) {
        self.shape.fix_members(fields, origin);
    }

    /// Leaves out a column that [`Source::with_keys`] has added.
    pub fn drop_key(&mut self, name: &str) {
        if self.sources.iter().flat_map(|source| &source.keys).any(|(key, _)| key == name) {
            let sources = Arc::make_mut(&mut self.sources);
            sources.iter_mut().for_each(|source| source.keys.retain(|(key, _)| key != name));
            self.shape.members.retain(|member| member.name != name);
        }
    }

    /// Changes [`ReadOptions::time_zone`].
    pub fn set_time_zone(&mut self, zone: Tz) {
        self.options.time_zone = zone;
    }

    /// How much the sources read so far say about their types.
    pub fn typing(&self) -> Typing {
        self.typing
    }

    /// Starts a pass over the input.
    pub fn scan(self) -> Scan {
        Scan::new(self)
    }

    /// Starts a pass whose chunks are told what is rejected, through [`Chunk::reject`](crate::Chunk::reject).
    pub fn scan_with_rejects(mut self) -> Scan {
        for Member { shape, .. } in &mut self.shape.members {
            shape.kept = shape.is_mixed().then_some(Evidence::NONE);
        }
        self.scan()
    }

    /// After a whole [`scan_with_rejects`](Self::scan_with_rejects), types the top-level columns that
    /// only rejected records have made text. Returns whether there are any, and so a pass to redo.
    pub fn forget_rejects(&mut self) -> bool {
        let (is_replayable, members) = (self.is_replayable(), self.shape.members.iter_mut());
        is_replayable && members.fold(false, |any, member| member.shape.narrow_to_kept() | any)
    }

    /// Reads everything into memory, on this thread. The first faulty record is an error.
    pub fn read_all(self) -> Result<Vec<RecordBatch>, ReadError> {
        self.read_in_chunks(ChunkSize::default())
    }

    /// As [`read_all`](Self::read_all), with batches of a chosen size.
    pub fn read_in_chunks(mut self, size: ChunkSize) -> Result<Vec<RecordBatch>, ReadError> {
        loop {
            self.schema()?;
            let scan = self.scan();
            match collect(&scan, size) {
                Err(ReadError::Widened) => self = scan.settle(1, &|| false)?,
                batches => return batches,
            }
        }
    }

    /// The size of all sources as stored, if it is known.
    pub fn size(&self) -> Option<u64> {
        self.sources.iter().map(Source::size).sum()
    }

    /// As [`size`](Self::size), if the sources read so far are plain text.
    pub fn text_size(&self) -> Option<u64> {
        let is_plain_text = self.typing != Typing::Declared && !self.has_compression;
        if is_plain_text { self.size() } else { None }
    }

    /// Whether the input can be scanned more than once.
    pub fn is_replayable(&self) -> bool {
        !self.sources.iter().any(|source| matches!(source.content, Content::BatchStream(..)))
    }

    /// Whether records that have not been read could still add a column or change a type.
    pub fn may_widen(&self) -> bool {
        self.is_replayable() && (self.typing != Typing::Declared || self.sources.len() > 1)
    }

    /// Whether a header or a schema lists the columns. In plain JSON, any key may be left out.
    pub fn declares_columns(&self) -> bool {
        self.typing != Typing::Json || self.options.json_schema.is_some()
    }

    /// The dotted names of the columns that have shown no value, and so have no type of their own.
    pub fn empty_columns(&self) -> Vec<String> {
        notes::empty_columns(&self.shape)
    }

    /// What the user should know about how the input was read.
    pub fn notes(&self) -> Vec<Note> {
        [notes::on_files(&self.notes), notes::on_columns(&self.shape)].concat()
    }
}

/// Only the values tell whether nanoseconds are needed, which can take a second pass.
fn replayable_if_needed(source: Source) -> Result<Source, ReadError> {
    let Content::BatchStream(schema, reader) = &source.content else { return Ok(source) };
    if !has_nanos(&DataType::Struct(schema.fields().clone())) {
        return Ok(source);
    }
    match reader.take() {
        Some(reader) => spooled(&source.name, reader),
        None => Ok(source),
    }
}

fn collect(scan: &Scan, size: ChunkSize) -> Result<Vec<RecordBatch>, ReadError> {
    let mut batches = Vec::new();
    while let Some(mut chunk) = scan.next_chunk(size) {
        while let Some(batch) = chunk.next_batch()? {
            if let Some(RowFault { row, fault }) = batch.faults.into_iter().next() {
                return Err(ReadError::Record {
                    position: chunk.position(row),
                    fault: Box::new(fault),
                });
            }
            if batch.records.num_rows() > 0 {
                batches.push(batch.records);
            }
        }
    }
    Ok(batches)
}

pub(crate) fn void_as_text(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Null => DataType::Utf8,
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(void_as_text).collect()),
        DataType::List(item) => DataType::List(void_as_text(item)),
        DataType::Map(entries, sorted) => DataType::Map(void_as_text(entries), *sorted),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
