//! The threads of a write. They take whatever work is ready, so none has a fixed role.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, mpsc};

use crate::assemble::OpenFile;
use crate::buffer::Buffer;
use crate::encode::Encoder;
use crate::error::Error;
use crate::input::{Input, PartitionKey};
use crate::limits::Limits;
use crate::pack::Piece;
use crate::sink::Sink;
use crate::spill::Spill;
use crate::sync::lock;

/// What the threads share. [`fill`](crate::fill) and [`drain`](crate::drain) have their work.
pub(crate) struct Workers<'a, I: Input, S: Sink> {
    pub(crate) input: &'a I,
    pub(crate) sink: &'a S,
    pub(crate) check_stop: &'a (dyn Fn() -> Result<(), I::Error> + Sync),
    pub(crate) limits: Limits,
    /// One for each output.
    pub(crate) encoders: &'a [Encoder<'a>],
    pub(crate) spill: &'a Spill,
    pub(crate) state: Mutex<State<'a, I, S>>,
    /// Signalled when rows join the buffer, a merge ends, or the write fails.
    pub(crate) advanced: Condvar,
}

pub(crate) struct State<'a, I: Input, S: Sink> {
    pub(crate) buffer: Buffer<'a, Box<OpenFile<S::Stream>>>,
    /// The threads that have started to fill the buffer, and not given way to save memory.
    pub(crate) fillers: usize,
    /// Those of them that are reading a chunk.
    pub(crate) readers: usize,
    /// The partitions whose sorted runs are still to be merged.
    pub(crate) merges_left: usize,
    /// Chunks join the buffer in the input's order.
    pub(crate) chunks_joined: u64,
    /// The chunks that are done, and wait for earlier ones.
    pub(crate) early: BTreeMap<u64, PackedChunk<I>>,
    pub(crate) failure: Option<I::Error>,
}

pub(crate) struct PackedChunk<I: Input> {
    pub(crate) payload: Result<I::Payload, I::Error>,
    pub(crate) pieces: Vec<(PartitionKey, Piece)>,
}

impl<I: Input<Error: From<Error>>, S: Sink> Workers<'_, I, S> {
    /// Runs `work` on `count` threads, of which this is one, and returns the first failure.
    pub(crate) fn on_threads(
        &self,
        count: usize,
        work: impl Fn() -> Result<(), I::Error> + Sync,
    ) -> Result<(), I::Error> {
        let work = || {
            let done = catch_unwind(AssertUnwindSafe(&work));
            if let Err(error) = done.unwrap_or_else(|panic| Err(panicked(&*panic).into())) {
                lock(&self.state).failure.get_or_insert(error);
                self.advanced.notify_all();
            }
        };
        std::thread::scope(|scope| {
            let (starting, all_started) = mpsc::channel::<()>();
            for starting in std::iter::repeat_n(starting, count - 1) {
                let start = move || {
                    drop(starting);
                    work();
                };
                // Fewer threads do the same work.
                _ = std::thread::Builder::new().name("lakeql".into()).spawn_scoped(scope, start);
            }
            // A new thread can queue behind its parent for milliseconds, while a core is idle.
            _ = all_started.recv();
            work();
        });
        lock(&self.state).failure.take().map_or(Ok(()), Err)
    }

    /// Fails once the work is pointless.
    pub(crate) fn check(&self, state: &State<'_, I, S>) -> Result<(), I::Error> {
        match state.failure {
            // The caller gets the first failure, and never this one.
            Some(_) => Err(Error::Internal("another thread has failed".into()).into()),
            None => (self.check_stop)(),
        }
    }
}

fn panicked(panic: &(dyn Any + Send)) -> Error {
    let message = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| panic.downcast_ref().copied());
    Error::Internal(message.unwrap_or("a worker thread panicked").into())
}
