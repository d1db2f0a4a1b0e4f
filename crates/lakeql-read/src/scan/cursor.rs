//! Walks through the sources, one chunk after another.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Work;
use crate::options::ChunkSize;
use crate::reader::Reader;
use crate::remedy::Note;
use crate::source::ranged::AHEAD_BYTES;
use crate::source::{Batches, Content, Source};
use crate::spellings::Spellings;
use crate::text::stream::TextStream;
use crate::typed::stream::TypedStream;
use crate::{Format, ReadError, Typing};

#[derive(Default)]
pub(super) struct Cursor {
    /// The source being read.
    pub(super) source: usize,
    stream: Option<Stream>,
    pub(super) chunks: u64,
    /// The stored bytes of the earlier sources, and of this one so far.
    bytes_before: u64,
    bytes_here: Arc<AtomicU64>,
    pub(super) notes: Vec<Note>,
    pub(super) typing: Typing,
    pub(super) has_compression: bool,
    spellings: Spellings,
}

enum Stream {
    Text(TextStream),
    Typed(Box<TypedStream>),
}

impl Cursor {
    pub(super) fn new(spellings: Spellings) -> Self {
        Self { spellings, ..Self::default() }
    }

    pub(super) fn next(
        &mut self,
        reader: &Reader,
        size: ChunkSize,
    ) -> Result<Option<Work>, ReadError> {
        while let Some(source) = reader.sources.get(self.source) {
            let stream = match self.stream.take() {
                Some(stream) => stream,
                None => {
                    hint_openings(&reader.sources[self.source..]);
                    self.open(source, reader)?
                }
            };
            let work = match self.stream.insert(stream) {
                Stream::Text(text) => text.next_chunk(size.batch_bytes)?.map(Work::Text),
                Stream::Typed(typed) => {
                    if let Some((share, size)) = typed.progress().zip(source.size()) {
                        self.bytes_here.store((share * size as f64) as u64, Relaxed);
                    }
                    typed.next_chunk(size)?.map(Work::Typed)
                }
            };
            if work.is_some() {
                return Ok(work);
            }
            // Every pass starts with the first source, and a sample seldom goes further.
            if self.source > 0 {
                source.release();
            }
            self.bytes_before += self.bytes_here.swap(0, Relaxed);
            (self.source, self.stream) = (self.source + 1, None);
        }
        Ok(None)
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.bytes_before + self.bytes_here.load(Relaxed)
    }

    fn open(&mut self, source: &Source, reader: &Reader) -> Result<Stream, ReadError> {
        let name = &source.name;
        let (schema, batches): (_, Batches) = match &source.content {
            Content::Batches(schema, all) => {
                let all = all.clone();
                (schema, Box::new((0..all.len()).map(move |index| Ok(all[index].clone()))))
            }
            Content::BatchStream(schema, reader) => (schema, reader.clone().into_batches()),
            _ => return self.open_bytes(source, reader),
        };
        self.typed(source, reader, TypedStream::batches(name, schema, batches))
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
        self.spellings.respell(&mut names);
        let wanted =
            names.into_iter().map(|name| Some(name).filter(|name| reader.shape.wants(name)));
        stream.select(wanted.collect(), &mut self.notes)?;
        Ok(Stream::Typed(Box::new(stream)))
    }

    fn open_bytes(&mut self, source: &Source, reader: &Reader) -> Result<Stream, ReadError> {
        let (name, options) = (&source.name, &reader.options);
        let bytes_here = self.bytes_here.clone();
        let meter = move |count| _ = bytes_here.fetch_add(count as u64, Relaxed);
        let opened = source.open(meter).map_err(|error| ReadError::io(name, error))?;
        let format = match options.format.or(source.format) {
            Some(format) => format,
            None => source.guess_format(&opened.start)?,
        };
        self.has_compression |= opened.is_compressed;
        self.typing = self.typing.max(match format {
            Format::Csv | Format::Tsv => Typing::Csv,
            Format::Json | Format::Ndjson => Typing::Json,
            Format::Parquet | Format::Arrow => Typing::Declared,
        });
        Ok(match format {
            Format::Parquet => self.typed(source, reader, TypedStream::parquet(name, opened)?)?,
            Format::Arrow => self.typed(source, reader, TypedStream::ipc(name, opened)?)?,
            _ => Stream::Text(TextStream::open(
                name,
                opened.bytes,
                format,
                options,
                &mut self.notes,
                &mut self.spellings,
            )?),
        })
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
