//! The inputs of one load, and what is known of their columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::{DataType, Fields, Schema, SchemaRef};
use foldhash::HashSet;
use lakeql_partition::Tz;

use crate::column_type::ColumnType;
use crate::error::{OptionError, ReadError};
use crate::notes;
use crate::options::ReadOptions;
use crate::remedy::Note;
use crate::shape::Shape;
use crate::source::{Content, Source};
use crate::spellings::Spellings;
use crate::typed::annotations::Annotations;
use crate::typed::geo::Geometries;
use crate::types::TypeOrigin;

/// Reads several sources as one table, matching their columns by name.
///
/// The schema starts from a sample and is exact over the whole input: a [`Scan`](crate::Scan) that meets a
/// value it cannot hold says so, and is run again.
#[derive(Clone, Debug)]
pub struct Reader {
    pub(crate) sources: Arc<[Source]>,
    pub(crate) options: ReadOptions,
    pub(crate) shape: Shape,
    pub(crate) spellings: Spellings,
    pub(crate) seen: Seen,
    pub(crate) restarts: u32,
    /// Whether the shape has seen the whole input.
    pub(crate) is_surveyed: bool,
}

/// What opening the sources has shown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seen {
    pub(crate) notes: Vec<Note>,
    pub(crate) typing: Typing,
    pub(crate) has_compression: bool,
    pub(crate) geometries: Geometries,
    pub(crate) annotations: Annotations,
    pub(crate) repeats: BTreeMap<String, String>,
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
        self.shape.fields()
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
        let mut readings = Vec::new();
        self.shape.walk(&[], &mut |path, shape| {
            readings.extend(shape.reading_name().map(|name| (path.to_vec(), name.to_owned())));
        });
        readings
    }

    /// Reads the column at `path` as an earlier input's was, by a text from
    /// [`readings`](Self::readings). A date in the other order is then a fault. A number that can be
    /// read in only one way is still read in that way.
    pub fn set_reading(&mut self, path: &[String], reading: &str) -> Result<(), ReadError> {
        let is_known = self.shape.at(path).innermost_item().hints.recall(reading);
        if is_known { Ok(()) } else { Err(OptionError::Reading(reading.to_owned()).into()) }
    }

    /// The Arrow metadata of the sources read so far.
    pub fn annotations(&self) -> &Annotations {
        &self.seen.annotations
    }

    /// The columns whose names a header has repeated, and which are therefore numbered: for
    /// `ssn,ssn`, it maps `ssn_2` to `ssn`.
    pub fn repeated_names(&self) -> &BTreeMap<String, String> {
        &self.seen.repeats
    }

    /// The GeoParquet metadata of the sources read so far, for the columns that are read. It has each
    /// one's encoding and reference system, and no bounds or list of geometry types.
    pub fn geo_metadata(&self) -> Option<serde_json::Value> {
        self.seen.geometries.metadata()
    }

    /// Reads the column at `path` as `column_type`, unless a higher origin has set its type.
    /// The path names struct fields and passes through lists. A struct type need not be complete.
    /// For a list, a scalar type other than text is that of its items. `Null` imposes nothing.
    pub fn set_type(&mut self, path: &[String], column_type: ColumnType, origin: TypeOrigin) {
        self.shape.at(path).pin(column_type, origin);
    }

    /// Keeps `3.1` and `3.10` apart in a CSV column whose values are keys, as those of partitions are.
    /// A fraction that a double would spell otherwise makes the column text, or is a fault if the table
    /// has doubles there. A type that the user has named outranks this.
    pub fn keep_spelling(&mut self, path: &[String]) {
        self.shape.at(path).rules.keeps_spelling = true;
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
        self.seen.typing
    }

    /// After a whole [`scan_with_rejects`](Self::scan_with_rejects), types the top-level columns that
    /// only rejected records have made text. Returns whether there are any, and so a pass to redo.
    pub fn forget_rejects(&mut self) -> bool {
        let (is_replayable, members) = (self.is_replayable(), self.shape.members.iter_mut());
        is_replayable && members.fold(false, |any, member| member.shape.narrow_to_kept() | any)
    }

    /// How many sources it reads.
    pub fn source_count(&self) -> usize {
        self.sources.len()
    }

    /// The size of all sources as stored, if it is known.
    pub fn size(&self) -> Option<u64> {
        self.sources.iter().map(Source::size).sum()
    }

    /// About what the records take uncompressed, if the sources are batches or have so far been
    /// plain text.
    pub fn plain_size(&self) -> Option<u64> {
        let is_plain_text = self.seen.typing != Typing::Declared && !self.seen.has_compression;
        let size = |source: &Source| match &source.content {
            Content::Batches(_, batches) => {
                Some(batches.iter().map(|batch| batch.get_array_memory_size() as u64).sum())
            }
            _ => source.size().filter(|_| is_plain_text),
        };
        self.sources.iter().map(size).sum()
    }

    /// Whether the input can be scanned more than once.
    pub fn is_replayable(&self) -> bool {
        !self.sources.iter().any(|source| matches!(source.content, Content::BatchStream(..)))
    }

    /// Whether records that have not been read could still add a column or change a type.
    pub fn may_widen(&self) -> bool {
        self.is_replayable() && (self.seen.typing != Typing::Declared || self.sources.len() > 1)
    }

    /// Whether a header or a schema lists the columns. In plain JSON, any key may be left out.
    pub fn declares_columns(&self) -> bool {
        self.seen.typing != Typing::Json || self.options.json_schema.is_some()
    }

    /// The dotted names of the columns that have shown no value, and so have no type of their own.
    pub fn empty_columns(&self) -> Vec<String> {
        notes::empty_columns(&self.shape)
    }

    /// What the user should know about how the input was read.
    pub fn notes(&self) -> Vec<Note> {
        [notes::on_files(&self.seen.notes), notes::on_columns(&self.shape)].concat()
    }
}
