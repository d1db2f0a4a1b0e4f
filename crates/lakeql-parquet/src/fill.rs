//! Fills the buffer from the input, in the input's order.

use std::sync::PoisonError;

use crate::encode::Workspace;
use crate::error::Error;
use crate::input::{Chunk, Input, Rows};
use crate::sink::Sink;
use crate::sync::lock;
use crate::workers::{PackedChunk, State, Workers};

impl<I: Input<Error: From<Error>>, S: Sink<Error = I::Error>> Workers<'_, I, S> {
    /// Reads chunks until none is left. Encoding comes first, since it frees memory.
    pub(crate) fn fill(&self, encodes_early: bool) -> Result<(), I::Error> {
        let lanes = self.encoders.iter().map(|encoder| (encoder.output, &encoder.vocabularies[..]));
        let (mut rows, mut worker) = (Rows::new(lanes), self.input.worker());
        lock(&self.state).fillers += 1;
        let mut workspace = Workspace::default();
        loop {
            if encodes_early {
                self.encode_ready(&mut workspace)?;
            }
            let is_far_ahead = |state: &mut State<'_, I, S>| {
                state.failure.is_none() && state.early.len() >= self.limits.chunks_ahead()
            };
            let mut state = self
                .advanced
                .wait_while(lock(&self.state), is_far_ahead)
                .unwrap_or_else(PoisonError::into_inner);
            self.check(&state)?;
            if state.fillers > state.buffer.affordable_threads() {
                state.fillers -= 1;
                return Ok(());
            }
            let size = self.limits.chunk_size(state.buffer.partitions.len());
            state.readers += 1;
            drop(state);

            let chunk = self.input.read(&mut worker, size, &mut rows);
            let mut state = lock(&self.state);
            state.readers -= 1;
            self.advanced.notify_all();
            let is_at_end = chunk.is_none();
            if let Some(Chunk { number, payload }) = chunk {
                let chunk = PackedChunk { payload, pieces: rows.take() };
                if state.early.insert(number, chunk).is_some() || number < state.chunks_joined {
                    return Err(Error::Input(format!("two chunks have the number {number}")).into());
                }
            }
            // The failure is set under this lock, so that no later chunk can fail first.
            if state.failure.is_none() {
                state.failure = self.join_chunks(&mut state).err();
            }
            if is_at_end {
                return Ok(());
            }
        }
    }

    fn join_chunks(&self, state: &mut State<'_, I, S>) -> Result<(), I::Error> {
        while let Some(PackedChunk { payload, pieces }) = state.early.remove(&state.chunks_joined) {
            self.input.accept(payload?)?;
            state.buffer.add_chunk(pieces);
            state.buffer.make_room()?;
            state.chunks_joined += 1;
        }
        // With no thread reading, the chunk that the others wait for cannot come.
        if state.readers == 0 && !state.early.is_empty() {
            let missing = state.chunks_joined;
            return Err(Error::Input(format!("no chunk has the number {missing}")).into());
        }
        Ok(())
    }
}
