//! Carries the cause of a failed read past the decoders, which keep only its message.

use std::io;
use std::sync::{Arc, Mutex};

use crate::error::ReadError;
use crate::lock::lock;

pub(crate) enum Cause {
    Io(io::Error),
    Temporary(io::Error),
    Changed,
}

/// The last failure to get at one source's bytes.
#[derive(Clone, Default)]
pub(crate) struct Failure(Arc<Mutex<Option<Cause>>>);

impl Failure {
    /// Keeps `cause`, and returns an error that stands for it.
    pub(crate) fn keep(&self, cause: Cause) -> io::Error {
        let stand_in = match &cause {
            Cause::Io(error) | Cause::Temporary(error) => io::Error::other(error.to_string()),
            Cause::Changed => io::Error::other("it changed while it was being read"),
        };
        *lock(&self.0) = Some(cause);
        stand_in
    }

    pub(super) fn take(&self, file: &str) -> Option<ReadError> {
        let (cause, file) = (lock(&self.0).take()?, file.to_owned());
        Some(match cause {
            Cause::Io(source) => ReadError::Io { file, source },
            Cause::Temporary(source) => ReadError::Temporary { file, source },
            Cause::Changed => ReadError::Changed { file },
        })
    }
}
