//! Feeds a writer from a stream that stays open.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures::future::{Either, select};
use lakeql_read::{LiveStream, Piece};

use super::Writer;
use crate::error::{InvalidSetting, PipelineError, internal};
use crate::input::{InMemory, Input};
use crate::threads;

/// How long reading goes on after a request to stop, for the records that are in a pipe by then.
const GRACE: Duration = Duration::from_millis(100);

impl Writer {
    /// Loads one open stream until it ends or `stop` completes, and then closes the writer.
    ///
    /// The input is standard input, a named pipe, a [`Source::stream`](lakeql_read::Source::stream)
    /// of JSON, CSV or Arrow IPC, or a reader or a stream of batches. After `stop`, the whole
    /// records that were read are committed, and an unfinished one is left out. The input's
    /// bookmarks are set only if it is read to its end.
    ///
    /// It returns the number of records committed. If it fails after it has committed some, the
    /// error is [`PipelineError::PartlyLoaded`].
    pub async fn follow(
        mut self,
        input: Input,
        stop: impl Future<Output = ()>,
    ) -> Result<u64, PipelineError> {
        let read = self.read(input, stop).await;
        // What was read before a fault in the stream cannot be read again, so it is committed.
        let outcome = match self.commit().await {
            Ok(_) | Err(PipelineError::WriterEnded) => read,
            Err(error) => Err(error),
        };
        match (outcome, self.state.borrow().committed) {
            (Ok(()), records) => Ok(records),
            (Err(error), 0) => Err(error),
            (Err(error), records) => {
                Err(PipelineError::PartlyLoaded { records, cause: error.into() })
            }
        }
    }

    async fn read(
        &mut self,
        mut input: Input,
        stop: impl Future<Output = ()>,
    ) -> Result<(), PipelineError> {
        let bookmarks = input.take_bookmarks();
        let opened = input.open(&self.table, &self.config).await?;
        let source = match <[_; 1]>::try_from(opened.sources) {
            Ok([source]) if source.is_stream() => source,
            _ => return Err(InvalidSetting::NotOneStream.into()),
        };
        let (options, is_stopped) = (self.config.read.clone(), AtomicBool::new(false));
        let mut deadline = pin!(async {
            stop.await;
            is_stopped.store(true, Relaxed);
            tokio::time::sleep(GRACE).await;
        });
        let next = |mut stream: LiveStream| Ok((stream.next().transpose()?, stream));
        let mut reading = threads::spawn(move || next(LiveStream::open(source, &options)?))?;
        loop {
            let (read, is_late) = match self.unless_failed(select(&mut deadline, reading)).await? {
                Either::Left((_, reading)) if !reading.is_finished() => return Ok(()),
                Either::Left((_, reading)) => (reading.await, true),
                Either::Right((read, _)) => (read, false),
            };
            // The signal that stops the load may have killed the producer within a record.
            let is_stopped = is_stopped.load(Relaxed);
            let (piece, stream) = match read.map_err(internal)? {
                Ok((Some(Piece::Text(text)), _)) if is_stopped && text.is_last() => return Ok(()),
                Ok((Some(piece), stream)) => (piece, stream),
                _ if is_stopped => return Ok(()),
                Ok((None, _)) => {
                    return self.hold(|held| held.add(InMemory::Batches(Vec::new()), bookmarks));
                }
                Err(error) => return Err(PipelineError::Read(error)),
            };
            self.hold(|held| held.add(InMemory::Piece(piece), BTreeMap::new()))?;
            if is_late {
                return Ok(());
            }
            self.room().await?;
            reading = threads::spawn(move || next(stream))?;
        }
    }
}
