//! Where records come from, and how to get at their bytes.

mod failure;
pub(crate) mod live;
mod local;
pub(crate) mod opened;
pub(crate) mod ranged;
mod spool;
pub(crate) mod stored;
#[cfg(feature = "zip")]
mod zip;

use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::{fmt, iter};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use bytes::Bytes;

use self::failure::Failure;
use self::local::{LocalFile, Pipe, Version};
use self::opened::{Files, Opened};
pub use self::ranged::RangeRead;
use self::ranged::Ranged;
use self::spool::Spool;
use self::stored::{ByteStream, Stored};
use crate::error::ReadError;
use crate::lock::lock;
use crate::options::Format;
use crate::text::piece::TextPiece;

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;
pub(crate) type BatchStream = Box<dyn RecordBatchReader + Send>;

/// One input: a file, a stream of bytes or Arrow batches.
#[derive(Clone)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) content: Content,
    pub(crate) format: Option<Format>,
    /// Whether the format is more than what the name suggests.
    pub(crate) has_stated_format: bool,
    pub(crate) keys: Vec<(String, Option<String>)>,
    pub(crate) renames: Vec<(String, String)>,
    failure: Failure,
}

#[derive(Clone)]
pub(crate) enum Content {
    File { path: PathBuf, seen: Option<Version> },
    Ranged(Arc<Ranged>),
    Bytes(Bytes),
    Stream(Spool),
    Pieces(Arc<[TextPiece]>),
    Batches(SchemaRef, Arc<[RecordBatch]>),
    BatchStream(SchemaRef, ReadOnce),
}

/// A reader of batches, which goes to the first clone that asks for it.
#[derive(Clone)]
pub(crate) struct ReadOnce(Arc<Mutex<Option<BatchStream>>>);

impl ReadOnce {
    pub(crate) fn take(&self) -> Option<BatchStream> {
        lock(&self.0).take()
    }

    /// Takes the reader only when a batch is wanted, so that a look at the schema costs nothing.
    pub(crate) fn into_batches(self) -> Batches {
        let open = move || -> Batches {
            match self.take() {
                Some(reader) => Box::new(reader),
                None => {
                    let why = "they can be read only once".into();
                    Box::new(iter::once(Err(ArrowError::InvalidArgumentError(why))))
                }
            }
        };
        Box::new(iter::once_with(open).flatten())
    }
}

impl Source {
    fn new(name: String, content: Content) -> Self {
        Self {
            format: Format::of_file(&name),
            has_stated_format: false,
            name,
            content,
            keys: Vec::new(),
            renames: Vec::new(),
            failure: Failure::default(),
        }
    }

    /// A file on disk, as it is now: reading fails with [`ReadError::Changed`] if it is written to or
    /// replaced. A named pipe is read as a [`stream`](Self::stream).
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.display().to_string();
        let found = path.metadata().ok();
        let is_pipe = found.as_ref().is_some_and(|file| !file.is_file() && !file.is_dir());
        if is_pipe {
            return Self::stream(name, Pipe { path, file: None });
        }
        Self::new(name, Content::File { path, seen: found.as_ref().map(Version::of) })
    }

    /// `size` bytes that are fetched by ranges as they are needed, with no temporary copy.
    /// `name` shows in messages, and its extension gives the format.
    pub fn ranged(name: impl Into<String>, size: u64, reader: Arc<dyn RangeRead>) -> Self {
        let failure = Failure::default();
        let content = Content::Ranged(Arc::new(Ranged::new(size, reader, failure.clone())));
        Self { failure, ..Self::new(name.into(), content) }
    }

    /// A file's content. `name` shows in messages, and its extension gives the format.
    pub fn bytes(name: impl Into<String>, content: impl Into<Bytes>) -> Self {
        Self::new(name.into(), Content::Bytes(content.into()))
    }

    /// Bytes that can be read only once. They are copied to a temporary file as they pass,
    /// since a late value can change a column's type.
    pub fn stream(name: impl Into<String>, stream: impl Read + Send + 'static) -> Self {
        let failure = Failure::default();
        let content = Content::Stream(Spool::new(Box::new(stream), failure.clone()));
        Self { failure, ..Self::new(name.into(), content) }
    }

    /// Records that a [`LiveStream`](crate::LiveStream) has cut from its text.
    pub fn pieces(pieces: Vec<TextPiece>) -> Self {
        let name = pieces.first().map(|piece| piece.start.file.clone()).unwrap_or_default();
        Self::new(name, Content::Pieces(pieces.into()))
    }

    /// Arrow batches of one schema.
    pub fn batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self::new("the Arrow batches".into(), Content::Batches(schema, batches.into()))
    }

    /// Arrow batches that can be read only once.
    pub fn batch_reader(reader: impl RecordBatchReader + Send + 'static) -> Self {
        let schema = reader.schema();
        let reader = ReadOnce(Arc::new(Mutex::new(Some(Box::new(reader)))));
        Self::new("the Arrow batches".into(), Content::BatchStream(schema, reader))
    }

    /// Sets the name that messages show, and the format if the name has a known extension.
    pub fn named(self, name: impl Into<String>) -> Self {
        let name = name.into();
        Self { format: Format::of_file(&name).or(self.format), name, ..self }
    }

    /// Sets the format.
    pub fn with_format(self, format: Format) -> Self {
        Self { format: Some(format), has_stated_format: true, ..self }
    }

    /// Adds columns with one value for all records, such as the keys of a Hive directory.
    pub fn with_keys(self, keys: Vec<(String, Option<String>)>) -> Self {
        Self { keys, ..self }
    }

    /// Reads a top-level column of Parquet or Arrow, named in any case, under another name.
    pub fn with_renamed(mut self, from: &str, to: &str) -> Self {
        self.renames.push((from.to_lowercase(), to.to_owned()));
        self
    }

    /// The name that messages show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether reading it may wait for a producer.
    pub fn is_stream(&self) -> bool {
        matches!(self.content, Content::Stream(_) | Content::BatchStream(..))
    }

    /// The size as stored, where it is known.
    pub(crate) fn size(&self) -> Option<u64> {
        match &self.content {
            Content::File { seen, .. } => seen.map(|version| version.size),
            Content::Ranged(ranged) => Some(ranged.size),
            Content::Bytes(bytes) => Some(bytes.len() as u64),
            Content::Stream(spool) => spool.size(),
            Content::Pieces(pieces) => Some(pieces.iter().map(|piece| piece.size() as u64).sum()),
            Content::Batches(..) | Content::BatchStream(..) => None,
        }
    }

    /// Writes a file's bytes as they are stored, still compressed. Other sources have none.
    ///
    /// A [`ranged`](Self::ranged) source of up to `keep_up_to` bytes stays in memory until a scan has
    /// read it, and so is fetched only once.
    pub fn copy_stored_bytes(
        &self,
        to: &mut impl io::Write,
        keep_up_to: u64,
    ) -> Result<(), ReadError> {
        let copied = match &self.content {
            Content::Ranged(ranged) if ranged.size <= keep_up_to => {
                ranged.fetch_and_keep(0..ranged.size).and_then(|bytes| to.write_all(&bytes))
            }
            _ => {
                let mut copy =
                    || self.stored()?.map_or(Ok(0), |own| io::copy(&mut own.reader(0), to));
                let copied = copy().map(drop);
                self.release();
                copied
            }
        };
        copied.map_err(|source| {
            self.failure().unwrap_or(ReadError::Io { file: self.name.clone(), source })
        })
    }

    fn stored(&self) -> io::Result<Option<Stored>> {
        Ok(match &self.content {
            Content::File { path, seen } => {
                Some(Stored::File(Arc::new(LocalFile::open(path, *seen, &self.failure)?)))
            }
            Content::Bytes(bytes) => Some(Stored::Bytes(bytes.clone())),
            Content::Ranged(ranged) => Some(Stored::Ranged(ranged.clone())),
            _ => None,
        })
    }

    /// Opens the bytes and undoes their compression. `meter` counts those that are read in order.
    pub(crate) fn open(&self, meter: Arc<AtomicU64>) -> io::Result<Files> {
        let stored = self.stored()?;
        let bytes: ByteStream = match (&stored, &self.content) {
            (Some(stored), _) if self.is_named_parquet() && stored.ends_with(b"PAR1")? => {
                return Ok(Opened::parquet(stored.clone(), &self.failure));
            }
            (Some(stored), _) => Box::new(stored.reader(0)),
            (None, Content::Stream(spool)) => Box::new(spool.clone()),
            (None, _) => Box::new(io::empty()),
        };
        Opened::files(bytes, stored, &self.failure, meter)
    }

    /// The schema and the batches of a source that is not bytes.
    pub(crate) fn open_batches(&self) -> Option<(&SchemaRef, Batches)> {
        match &self.content {
            Content::Batches(schema, all) => {
                let all = all.clone();
                Some((schema, Box::new((0..all.len()).map(move |index| Ok(all[index].clone())))))
            }
            Content::BatchStream(schema, reader) => Some((schema, reader.clone().into_batches())),
            _ => None,
        }
    }

    fn is_named_parquet(&self) -> bool {
        self.format == Some(Format::Parquet)
    }

    /// Hints at what [`open`](Self::open) fetches. Returns its length, if the source is remote.
    pub(crate) fn hint_opening(&self) -> Option<u64> {
        let Content::Ranged(ranged) = &self.content else { return None };
        let Range { start, end } =
            if self.is_named_parquet() { ranged.tail() } else { ranged.block(0) };
        ranged.hint(start..end);
        Some(end - start)
    }

    /// Lets go of what [`open`](Self::open) has fetched.
    pub(crate) fn release(&self) {
        if let Content::Ranged(ranged) = &self.content {
            ranged.release();
        }
    }

    /// Why the bytes could not be had, which outranks what a decoder makes of that.
    pub(crate) fn failure(&self) -> Option<ReadError> {
        self.failure.take(&self.name)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}
