//! Drains the buffer: backlogs are sorted if need be, become row groups, and leave in files.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_select::take::take;

use crate::assemble::OpenFile;
use crate::backlog::Backlog;
use crate::buffer::{Job, Partition};
use crate::encode::{Encoder, Workspace};
use crate::error::{Error, Result};
use crate::filing::Filing;
use crate::group::Group;
use crate::input::Input;
use crate::sink::{FileId, Sink};
use crate::sort::Sorter;
use crate::spill::Spill;
use crate::sync::lock;
use crate::unpack::{Text, Unpacker};
use crate::workers::Workers;

impl<I: Input<Error: From<Error>>, S: Sink<Error = I::Error>> Workers<'_, I, S> {
    /// Sorts the partitions of several backlogs. One alone is sorted as it is encoded.
    pub(crate) fn sort_large_partitions(&self, next: &AtomicUsize) -> Result<(), I::Error> {
        loop {
            let id = next.fetch_add(1, Relaxed);
            let mut state = lock(&self.state);
            let Some(&Partition { output, .. }) = state.buffer.partitions.get(id) else {
                return Ok(());
            };
            let Some(sorter) = sorter(&self.encoders[output])? else { continue };
            let Some(backlogs) = state.buffer.take_unsorted(id) else { continue };
            drop(state);
            sorter.sort::<I::Error>(
                backlogs,
                self.limits.group_bytes,
                self.spill,
                &mut |piece| {
                    let mut state = lock(&self.state);
                    self.check(&state)?;
                    state.buffer.add(id, piece);
                    Ok(state.buffer.make_room()?)
                },
            )?;
        }
    }

    /// Encodes the full backlogs, and sends the files that they complete.
    pub(crate) fn encode_ready(&self, workspace: &mut Workspace) -> Result<(), I::Error> {
        loop {
            let mut state = lock(&self.state);
            self.check(&state)?;
            let Some(Job { partition: id, group: index, backlog, spills }) =
                state.buffer.next_job()
            else {
                return Ok(());
            };
            let Partition { output, is_sorted, .. } = state.buffer.partitions[id];
            drop(state);

            let mut group =
                encode(&self.encoders[output], backlog, is_sorted, self.spill, workspace)?;
            if spills {
                group.content.spill(self.spill)?;
            }
            lock(&self.state).buffer.add_group(id, index, group);
            self.send_files(id)?;
            lock(&self.state).buffer.make_room()?;
        }
    }

    /// Sends those of a partition's row groups that are due.
    pub(crate) fn send_files(&self, id: usize) -> Result<(), I::Error> {
        let (spill, sink) = (self.spill, self.sink);
        loop {
            let mut state = lock(&self.state);
            let Some(Filing { mut groups, file, index, is_complete }) =
                state.buffer.next_filing(id)
            else {
                return Ok(());
            };
            let Partition { output, number, .. } = state.buffer.partitions[id];
            let file_id = FileId { output, partition: number, index };
            drop(state);

            // A row group that is alone in its file needs no assembly.
            if file.is_none() && is_complete && groups.len() == 1 {
                let (whole, footer) = groups.remove(0).content.load(spill)?;
                sink.put(file_id, whole, &footer)?;
                continue;
            }
            let mut file = file.map_or_else(|| OpenFile::new(sink, file_id), Ok)?;
            groups.into_iter().try_for_each(|group| file.append(sink, group, spill))?;
            match is_complete {
                true => file.finish(sink, &self.encoders[output].footer)?,
                false => lock(&self.state).buffer.partitions[id].outbox.keep_open(file),
            }
        }
    }
}

fn sorter<'a>(encoder: &'a Encoder<'_>) -> Result<Option<Sorter<'a>>> {
    let sorts = !encoder.output.sort_by.is_empty();
    sorts.then(|| Sorter::new(encoder.output, &encoder.vocabularies)).transpose()
}

fn encode(
    encoder: &Encoder<'_>,
    backlog: Backlog,
    is_sorted: bool,
    spill: &Spill,
    workspace: &mut Workspace,
) -> Result<Group> {
    let loaded = backlog.load(spill)?;
    let pieces = loaded.pieces();
    let packed_bytes = pieces.iter().map(|piece| piece.len()).sum();
    if let Some(sorter) = sorter(encoder)?.filter(|_| !is_sorted) {
        let (columns, order) = sorter.order(&loaded, Text::Quickest)?;
        drop(loaded);
        let columns = columns.into_iter().map(|column| Ok(take(&column, &order, None)?));
        return encoder.encode(columns, packed_bytes, workspace);
    }
    let mut unpacker = Unpacker::new(pieces, &encoder.vocabularies);
    let columns = encoder.output.schema.fields().iter().map(|field| {
        Ok(unpacker
            .next_column(field.data_type(), Text::Quickest)?
            .slice(loaded.rows.start, loaded.rows.len()))
    });
    encoder.encode(columns, packed_bytes, workspace)
}
