//! What the chunks of one scan share.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use crate::error::ReadError;
use crate::reader::Reader;
use crate::shape::Shape;
use crate::shape::outline::Outline;
use crate::source::Source;
use crate::text::chunk::TextChunk;
use crate::typed::chunk::TypedChunk;

pub(super) struct Pass {
    pub(super) reader: Reader,
    /// As it was at the start.
    pub(super) outline: Outline,
    /// With what the finished chunks have learned.
    pub(super) shape: Mutex<Shape>,
    /// Whether a value has been met that only the whole input can settle.
    pub(super) needs_survey: AtomicBool,
}

/// A chunk's records.
pub(super) enum Work {
    Text(TextChunk),
    Typed(TypedChunk),
    Failed(Option<ReadError>),
}

/// The Parquet and IPC decoders panic on some corrupt files, and lose the cause of a failed read.
pub(super) fn guarded<T>(
    source: Option<&Source>,
    read: impl FnOnce() -> Result<T, ReadError>,
) -> Result<T, ReadError> {
    let name = source.map_or("the input", |source| &source.name);
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(ReadError::format(name, "decoding failed; is the file corrupt?")))
        .map_err(|error| source.and_then(Source::failure).unwrap_or(error))
}
