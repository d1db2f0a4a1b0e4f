//! Walks through the sources, one chunk after another.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::pass::Work;
use crate::error::ReadError;
use crate::json::framing::Objects;
use crate::names::Names;
use crate::options::{ChunkSize, Format};
use crate::pending::Pending;
use crate::reader::{Reader, Seen, Typing};
use crate::source::opened::{Files, Opened};
use crate::source::ranged::AHEAD_BYTES;
use crate::source::{Content, Source};
use crate::text::chunk::Grammar;
use crate::text::piece::TextPiece;
use crate::text::stream::TextStream;
use crate::typed::geo::Geometries;
use crate::typed::stream::TypedStream;

#[derive(Default)]
pub(super) struct Cursor {
    /// The source being read, the file of it, and the files after that if it is an archive.
    pub(super) source: usize,
    stream: Option<Stream>,
    files: Option<Files>,
    pub(super) chunks: u64,
    /// The stored bytes of the earlier sources, and of this one so far.
    bytes_before: u64,
    bytes_here: Arc<AtomicU64>,
    pub(super) seen: Seen,
}

enum Stream {
    Text(TextStream),
    Typed(Box<TypedStream>),
    /// With the index of the next one.
    Pieces(Arc<[TextPiece]>, usize),
}

impl Cursor {
    pub(super) fn next(
        &mut self,
        reader: &Reader,
        size: ChunkSize,
    ) -> Result<Option<Work>, ReadError> {
        while let Some(source) = reader.sources.get(self.source) {
            if self.stream.is_none() {
                self.stream = self.open_next(source, reader)?;
            }
            let work = match &mut self.stream {
                Some(Stream::Text(text)) => text.next_chunk(size.batch_bytes)?.map(Work::Text),
                Some(Stream::Typed(typed)) => {
                    if let Some((share, size)) = typed.progress().zip(source.size()) {
                        self.bytes_here.store((share * size as f64) as u64, Relaxed);
                    }
                    typed.next_chunk(size)?.map(Work::Typed)
                }
                Some(Stream::Pieces(pieces, next)) => pieces.get(*next).map(|piece| {
                    *next += 1;
                    self.bytes_here.fetch_add(piece.size() as u64, Relaxed);
                    let is_csv = matches!(piece.grammar, Grammar::Csv(_));
                    let typing = if is_csv { Typing::Csv } else { Typing::Json };
                    self.seen.typing = self.seen.typing.max(typing);
                    self.seen.notes.extend_from_slice(&piece.notes);
                    Work::Text(piece.chunk(&reader.spellings))
                }),
                None => {
                    self.leave(source);
                    None
                }
            };
            if let Some(Work::Text(chunk)) = &work {
                self.seen.repeats.extend(chunk.names().into_iter().flat_map(Names::repeats));
            }
            if work.is_some() {
                return Ok(work);
            }
            self.stream = None;
        }
        Ok(None)
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.bytes_before + self.bytes_here.load(Relaxed)
    }

    fn leave(&mut self, source: &Source) {
        // Every pass starts with the first source, and a sample seldom goes further.
        if self.source > 0 {
            source.release();
        }
        self.bytes_before += self.bytes_here.swap(0, Relaxed);
        (self.source, self.files) = (self.source + 1, None);
    }

    /// Opens the source, or its next file.
    fn open_next(&mut self, source: &Source, reader: &Reader) -> Result<Option<Stream>, ReadError> {
        let unreadable = |error| ReadError::io(&source.name, error);
        let files = match &mut self.files {
            Some(files) => files,
            None if let Some((schema, batches)) = source.open_batches() => {
                self.files = Some(Box::new(std::iter::empty()));
                return self
                    .typed(source, reader, TypedStream::batches(&source.name, schema, batches))
                    .map(Some);
            }
            None if let Content::Pieces(pieces) = &source.content => {
                self.files = Some(Box::new(std::iter::empty()));
                return Ok(Some(Stream::Pieces(pieces.clone(), 0)));
            }
            None => {
                hint_openings(&reader.sources[self.source..]);
                self.files.insert(source.open(self.bytes_here.clone()).map_err(unreadable)?)
            }
        };
        let file = files.next().transpose().map_err(unreadable)?;
        file.map(|file| self.open_file(source, reader, file)).transpose()
    }

    fn open_file(
        &mut self,
        source: &Source,
        reader: &Reader,
        file: Opened,
    ) -> Result<Stream, ReadError> {
        let options = &reader.options;
        let name = &file
            .entry
            .as_ref()
            .map_or(source.name.clone(), |entry| format!("{}/{entry}", source.name));
        let stated = options.format.or(source.format.filter(|_| source.has_stated_format));
        let named = file.entry.as_deref().and_then(Format::of_file).or(source.format);
        let format = stated.or(named).map_or_else(|| Format::guess(name, &file.start), Ok)?;
        self.seen.has_compression |= file.is_compressed;
        let (typing, notes) = (&mut self.seen.typing, &mut self.seen.notes);
        match format {
            Format::Parquet => self.typed(source, reader, TypedStream::parquet(name, file)?),
            Format::Arrow => self.typed(source, reader, TypedStream::ipc(name, file)?),
            Format::Csv | Format::Tsv => {
                *typing = Typing::Csv.max(*typing);
                let pending = Pending::open(name, file.bytes, options)?;
                TextStream::csv(pending, format, options, &reader.spellings, notes)
                    .map(Stream::Text)
            }
            Format::Json | Format::Ndjson => {
                *typing = Typing::Json;
                let pending = Pending::open(name, file.bytes, options)?;
                TextStream::json(pending, Objects::of(format, stated.is_some()), options, notes)
                    .map(Stream::Text)
            }
        }
    }

    fn typed(
        &mut self,
        source: &Source,
        reader: &Reader,
        mut stream: TypedStream,
    ) -> Result<Stream, ReadError> {
        let renamed = |name: &String| {
            let rename = source.renames.iter().find(|(from, _)| *from == name.to_lowercase());
            rename.map_or(name, |(_, to)| to).clone()
        };
        let mut names: Vec<String> = stream.names().map(renamed).collect();
        reader.spellings.respell(&mut names);
        let names: Vec<_> = names
            .into_iter()
            .map(|name| Some(name).filter(|name| reader.shape.wants(name)))
            .collect();
        if let Some(geo) = stream.metadata.get(Geometries::KEY) {
            let read_as =
                |stored: &str| names[stream.names().position(|name| name == stored)?].clone();
            self.seen.geometries.add(geo, read_as).map_err(|column| {
                let why = format!("column {column:?} has another reference system or encoding than in an earlier file");
                ReadError::format(&source.name, why)
            })?;
        }
        self.seen.annotations.add_schema(&stream.metadata);
        for (name, field) in names.iter().zip(&stream.stored) {
            name.iter().for_each(|name| self.seen.annotations.add_field(&[], name, field));
        }
        stream.select(names, &reader.shape, &mut self.seen.notes)?;
        Ok(Stream::Typed(Box::new(stream)))
    }
}

/// Lets the first bytes of many small remote sources be fetched at once.
fn hint_openings(sources: &[Source]) {
    const MAX_SOURCES_AHEAD: usize = 32;
    let mut hinted = 0;
    for source in sources.iter().take(MAX_SOURCES_AHEAD) {
        hinted += source.hint_opening().unwrap_or(0);
        if hinted >= AHEAD_BYTES {
            break;
        }
    }
}
