//! Drains the buffer: backlogs are sorted if need be, become row groups, and leave in files.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use arrow_select::take::take;

use crate::assemble::OpenFile;
use crate::backlog::Backlog;
use crate::buffer::{Job, Partition};
use crate::encode::{Encoder, Workspace};
use crate::error::{Error, Result};
use crate::filing::Filing;
use crate::group::Group;
use crate::input::Input;
use crate::merge::Merger;
use crate::pack::Piece;
use crate::sink::{FileId, Sink};
use crate::sort::Sorter;
use crate::spill::Spill;
use crate::sync::{each_of, lock};
use crate::unpack::{Text, Unpacker};
use crate::workers::{State, Workers};

impl<I: Input<Error: From<Error>>, S: Sink<Error = I::Error>> Workers<'_, I, S> {
    /// Sorts the partitions of several backlogs. One alone is sorted as it is encoded.
    pub(crate) fn sort_large_partitions(&self, threads: usize) -> Result<(), I::Error> {
        let (mut mergers, mut backlogs) = (BTreeMap::new(), Vec::new());
        for (id, output, own) in lock(&self.state).buffer.take_unsorted() {
            let encoder = &self.encoders[output];
            let sorter = Sorter::new(encoder.output, &encoder.vocabularies)?;
            mergers.insert(id, Merger::new(sorter, own.len(), self.limits.group_bytes, self.spill));
            backlogs
                .extend(own.into_iter().enumerate().map(|(place, backlog)| (id, place, backlog)));
        }
        let check = || self.check(&lock(&self.state));

        let (backlogs, runs) = (Mutex::new(backlogs), Mutex::new(BTreeMap::new()));
        self.on_threads(threads, || {
            each_of(&backlogs, |(id, place, backlog)| {
                check()?;
                let run = mergers[&id].sorted_run(backlog)?;
                lock(&runs).insert((id, place), run);
                Ok(())
            })
        })?;

        lock(&self.state).merges_left = mergers.len();
        let mergers = Mutex::new(Vec::from_iter(mergers));
        self.on_threads(threads, || {
            each_of(&mergers, |(id, merger)| {
                let own = lock(&runs)
                    .extract_if((id, 0)..(id + 1, 0), |_, _| true)
                    .map(|(_, run)| run)
                    .collect();
                merger.merge_all(own, check, &mut |piece| self.add_merged(id, piece))?;
                lock(&self.state).merges_left -= 1;
                self.advanced.notify_all();
                Ok::<_, I::Error>(())
            })?;
            self.encode_while_others_merge()
        })
    }

    fn add_merged(&self, id: usize, piece: Piece) -> Result<(), I::Error> {
        let mut state = lock(&self.state);
        self.check(&state)?;
        state.buffer.add(id, piece);
        if state.buffer.may_have_job() {
            self.advanced.notify_one();
        }
        Ok(state.buffer.make_room()?)
    }

    /// A merge is one thread's work, so with few partitions the others would be idle.
    fn encode_while_others_merge(&self) -> Result<(), I::Error> {
        let mut workspace = Workspace::default();
        loop {
            self.encode_ready(&mut workspace)?;
            let is_idle = |state: &mut State<'_, I, S>| {
                state.failure.is_none() && state.merges_left > 0 && !state.buffer.may_have_job()
            };
            let state = self.advanced.wait_while(lock(&self.state), is_idle);
            if state.unwrap_or_else(PoisonError::into_inner).merges_left == 0 {
                return Ok(());
            }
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
    if !is_sorted {
        let sorter = Sorter::new(encoder.output, &encoder.vocabularies)?;
        let (columns, order) = sorter.order(&loaded, Text::Quickest)?;
        drop(loaded);
        let columns = columns.into_iter().map(|column| Ok(take(&column, &order, None)?));
        return encoder.encode(columns, packed_bytes, workspace);
    }
    let mut unpacker = Unpacker::new(pieces, &encoder.vocabularies);
    let columns = encoder.output.schema.fields().iter().map(|field| {
        let (column, rows) =
            (unpacker.next_column(field.data_type(), Text::Quickest)?, &loaded.rows);
        Ok(if rows.len() == column.len() { column } else { column.slice(rows.start, rows.len()) })
    });
    encoder.encode(columns, packed_bytes, workspace)
}
