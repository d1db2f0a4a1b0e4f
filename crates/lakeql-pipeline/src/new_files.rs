//! Chooses the input files that a table has not loaded yet.
//!
//! A file is known by its absolute path or its URL. Its size and version show cheaply that it is as
//! it was. Where the version differs, as after a second upload, a hash of the content decides.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::io;

use futures::{StreamExt, TryStreamExt, stream};
use lakeql_read::Source;
use lakeql_table::InputFile;
use lakeql_table::paths::CONCURRENCY;
use twox_hash::XxHash64;

use crate::config::{ChangedFiles, WriteConfig};
use crate::control::Run;
use crate::error::{InvalidSetting, PipelineError, Refusal};
use crate::input::Opened;
use crate::remedy::Note;
use crate::transaction::Transaction;

/// The files among which a load chooses. It chooses again whenever another writer was first.
pub(crate) struct Candidates(Vec<Candidate>);

struct Candidate {
    name: String,
    file: InputFile,
    source: Source,
}

/// What a load is to read, and to commit along with its rows.
#[derive(Default)]
pub(crate) struct Choice {
    pub(crate) sources: Vec<Source>,
    pub(crate) marks: BTreeMap<String, InputFile>,
    /// How many files the table has loaded before.
    pub(crate) old: usize,
    pub(crate) notes: Vec<Note>,
}

impl Candidates {
    /// Refuses a strategy under which the new files would replace the rows of the old ones.
    pub(crate) fn check_settings(config: &WriteConfig) -> Result<(), InvalidSetting> {
        if config.strategy.action().is_replacement() {
            Err(InvalidSetting::NewFilesReplace)
        } else {
            Ok(())
        }
    }

    /// Takes the sources out of `input`. An empty file has not arrived yet.
    pub(crate) fn take(input: &mut Opened) -> Result<Self, InvalidSetting> {
        if input.files.len() != input.sources.len() {
            return Err(InvalidSetting::NewFilesWithoutNames);
        }
        let pairs = input.files.drain(..).zip(input.sources.drain(..));
        let all = pairs.map(|((name, file), source)| Candidate { name, file, source });
        Ok(Self(all.filter(|candidate| candidate.file.bytes > 0).collect()))
    }

    pub(crate) async fn choose(
        &mut self,
        transaction: &Transaction,
        config: &WriteConfig,
    ) -> Result<Choice, PipelineError> {
        let Transaction { log, head, settings, run, .. } = transaction;
        let changed_files = config.changed_files;
        let loaded = log.inputs(head, settings.access()).await?;
        let is_untouched = |own: &Candidate| {
            loaded.get(&own.name).is_some_and(|known| {
                own.file.version.is_some() && own.file.version == known.version
            })
        };
        let is_resized = |own: &Candidate| {
            loaded.get(&own.name).is_some_and(|known| known.bytes != own.file.bytes)
        };
        let needs_digest = |own: &&mut Candidate| {
            let is_left_out = is_resized(own) && changed_files != ChangedFiles::Load;
            own.file.digest.is_none() && !is_untouched(own) && !is_left_out
        };
        add_digests(self.0.iter_mut().filter(needs_digest).collect(), config.files.memory / 8, run)
            .await?;

        let (mut choice, mut changed) = (Choice::default(), Vec::new());
        for candidate @ Candidate { name, file, source } in &self.0 {
            match loaded.get(name) {
                Some(_) if is_untouched(candidate) => {
                    choice.old += 1;
                    continue;
                }
                // Its new version is recorded, so that later runs need not read it again.
                Some(known) if !is_resized(candidate) && known.digest == file.digest => {
                    choice.old += 1;
                }
                Some(_) if changed_files != ChangedFiles::Load => {
                    changed.push(source.name());
                    continue;
                }
                Some(_) => {
                    let text =
                        format!("{} is loaded again, and its earlier rows stay", source.name());
                    choice.notes.push(text.into());
                    choice.sources.push(source.clone());
                }
                None => choice.sources.push(source.clone()),
            }
            choice.marks.insert(name.clone(), file.clone());
        }
        if let Some(&first) = changed.first() {
            let refusal = Refusal::ChangedFiles { first: first.to_owned(), count: changed.len() };
            if changed_files == ChangedFiles::Refuse {
                return Err(refusal.into());
            }
            choice.notes.push(format!("skipped: {refusal}").into());
        }
        Ok(choice)
    }
}

/// Reads the files on several threads, since each may wait for a store. Those that fit in `room` stay
/// in memory for the load.
async fn add_digests(
    mut files: Vec<&mut Candidate>,
    mut room: u64,
    run: &Run,
) -> Result<(), PipelineError> {
    let mut with_room = |own: &&mut Candidate| {
        let left = room.checked_sub(own.file.bytes).unwrap_or(room);
        (own.source.clone(), std::mem::replace(&mut room, left))
    };
    let share = files.len().div_ceil(CONCURRENCY).max(1);
    let shares = files.chunks(share).map(|own| Vec::from_iter(own.iter().map(&mut with_room)));
    let digests: Vec<String> = stream::iter(Vec::from_iter(shares))
        .map(|sources| {
            run.blocking(move || sources.iter().map(digest).collect::<Result<Vec<_>, _>>())
        })
        .buffered(CONCURRENCY)
        .try_concat()
        .await?;
    files.iter_mut().zip(digests).for_each(|(own, digest)| own.file.digest = Some(digest));
    Ok(())
}

fn digest((source, room): &(Source, u64)) -> Result<String, PipelineError> {
    struct Digest(XxHash64);
    impl io::Write for Digest {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut digest = io::BufWriter::with_capacity(256 << 10, Digest(XxHash64::default()));
    source.copy_stored_bytes(&mut digest, *room)?;
    io::Write::flush(&mut digest)?;
    Ok(format!("{:016x}", digest.get_ref().0.finish()))
}
