//! Turns staged files into a log entry, again after each clash with another writer.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use lakeql_partition::{FileName, FileNaming, Layout, PartitionPath};
use uuid::Uuid;

use super::entry::{Action, Entry, now};
use super::files::{DataDirectory, join};
use super::log::{Head, Log};
use super::staged::{Staged, StagedFile};
use super::{Area, Column, Definition, History};
use crate::control::Run;
use crate::plan::columns::{agree, joined};
use crate::{LoadStrategy, PipelineError, Table, WriteReport};

pub(crate) struct Commit<'a> {
    pub(crate) table: &'a Table,
    pub(crate) staged: &'a Staged,
    pub(crate) load_id: Option<&'a str>,
    /// Whether others hold tickets for the attempts.
    pub(crate) is_ticketed: bool,
    pub(crate) rewrite: Option<&'a Rewrite>,
}

/// What a compaction has read.
pub(crate) struct Rewrite {
    pub(crate) inputs: Vec<String>,
    /// The last entry before the inputs were listed.
    pub(crate) since: u64,
    /// Whether a column's type changes, so that no other file may have come since.
    pub(crate) changes_types: bool,
}

pub(crate) enum Outcome {
    Committed {
        number: u64,
        entry: Box<Entry>,
    },
    AlreadyLoaded,
    /// The table has changed so that the files no longer fit. Staging them again will do.
    Stale,
}

impl Commit<'_> {
    /// Commits and publishes. `head` may be out of date.
    pub(crate) async fn run(&self, mut head: Head, run: &Run) -> Result<Outcome, PipelineError> {
        let log = Log::of(self.table);
        // A load's own attempt began after `head` was read, so nothing can have closed it by then.
        let mut may_be_closed = self.is_ticketed;
        loop {
            if may_be_closed {
                if log.has_load(self.load_id).await? {
                    return Ok(Outcome::AlreadyLoaded);
                }
                self.check_open(&log).await?;
            }
            let Some(entry) = self.entry(&head).await? else { return Ok(Outcome::Stale) };
            let destinations: Vec<String> = entry.moves.iter().map(|(_, to)| to.clone()).collect();
            self.table.storage.check_destinations(&destinations).await?;
            self.check_case(&entry).await?;
            run.check()?;

            let number = head.number + 1;
            if log.try_append(number, &entry).await? {
                tracing::debug!(number, files = entry.moves.len(), "committed");
                log.finish(number, entry.clone())
                    .await
                    .map_err(|error| PipelineError::PublishPending(Box::new(error)))?;
                return Ok(Outcome::Committed { number, entry: Box::new(entry) });
            }
            (head, may_be_closed) = (log.settle().await?, true);
        }
    }

    async fn check_open(&self, log: &Log) -> Result<(), PipelineError> {
        for &attempt in &self.staged.attempts {
            if log.is_closed(attempt).await? {
                return Err(closed(attempt));
            }
        }
        Ok(())
    }

    /// The entry that would follow `head`, unless the files no longer fit the table.
    pub(crate) async fn entry(&self, head: &Head) -> Result<Option<Entry>, PipelineError> {
        let Some(definition) = self.definition(head).await? else { return Ok(None) };
        let mut entry = Entry {
            id: Uuid::now_v7(),
            time: now(),
            action: self.staged.action,
            load_id: self.load_id.map(str::to_owned),
            attempts: self.staged.attempts.clone(),
            closes_attempts: self.is_ticketed,
            records: self.staged.records_read - self.staged.records_rejected,
            definition,
            moves: Vec::new(),
            deletes: self.rewrite.map(|rewrite| rewrite.inputs.clone()).unwrap_or_default(),
        };
        let mut by_directory = BTreeMap::<_, Vec<&StagedFile>>::new();
        if matches!(self.staged.action, Action::Load(strategy) if strategy.writes_snapshot()) {
            by_directory.entry((Area::Snapshot, 1)).or_default();
        }
        for file in &self.staged.files {
            by_directory.entry((file.area, file.version)).or_default().push(file);
        }
        for ((area, version), files) in by_directory {
            let directory = match (area, &entry.definition.history) {
                (Area::History, Some(history)) => self.table.history(history, version),
                _ => self.table.snapshot(),
            };
            self.place(&directory, area, &files, &mut entry).await?;
        }
        Ok(Some(entry))
    }

    /// Names the files of one data directory, and finds those that they replace.
    async fn place(
        &self,
        directory: &DataDirectory<'_>,
        area: Area,
        files: &[&StagedFile],
        entry: &mut Entry,
    ) -> Result<(), PipelineError> {
        let (layout, naming) = (&directory.layout, directory.layout.naming());
        let replaces = area == Area::Snapshot
            || self.staged.action == Action::Load(LoadStrategy::OverwritePartitions);
        let existing = match area {
            Area::Snapshot => directory.files(None).await?,
            _ if replaces || naming.first_number().is_some() => {
                directory.files_of(&files.iter().map(|file| &file.partition).collect()).await?
            }
            _ => Default::default(),
        };
        if replaces {
            entry.deletes.extend(existing.values().flatten().map(|file| file.info.path.clone()));
        }

        let mut counts = HashMap::<&PartitionPath, u32>::default();
        for file in files {
            let count = counts.entry(&file.partition).or_default();
            let name = match naming.first_number() {
                // Past the files being replaced too: a name is never used twice.
                Some(first) => {
                    let last = existing
                        .get(&file.partition)
                        .and_then(|files| files.iter().filter_map(|file| file.number).max());
                    FileName::Number(
                        last.map_or(first, |last| last.saturating_add(1))
                            .saturating_add((*count).into()),
                    )
                }
                None if naming == FileNaming::Feed => FileName::FeedPart {
                    id: entry.id,
                    load_time: self.staged.load_time,
                    part: *count,
                    codec: self.staged.compression.parquet_name(),
                },
                None => FileName::Uuid(Uuid::now_v7()),
            };
            *count += 1;
            entry.moves.push((
                file.path.clone(),
                join(&directory.path, &layout.file_path(&file.partition, name)),
            ));
        }
        Ok(())
    }

    async fn definition(&self, head: &Head) -> Result<Option<Definition>, PipelineError> {
        let (table, staged) = (&head.definition, &self.staged.definition);
        if let Some(rewrite) = self.rewrite
            && self.check_rewrite(rewrite, head).await?
            && rewrite.changes_types
        {
            return Ok(None);
        }
        let history = match (&table.history, &staged.history) {
            (Some(_), Some(staged))
                if self.rewrite.is_some_and(|rewrite| rewrite.changes_types) =>
            {
                Some(staged.clone())
            }
            (Some(table), Some(staged)) => match self.merged(table, staged) {
                None => return Ok(None),
                merged => merged,
            },
            (table, staged) => table.as_ref().or(staged.as_ref()).cloned(),
        };
        Ok(Some(Definition {
            snapshot: staged.snapshot.as_ref().or(table.snapshot.as_ref()).cloned(),
            history,
        }))
    }

    fn merged(&self, table: &History, staged: &History) -> Option<History> {
        table
            .partitioning
            .check_same(&staged.partitioning)
            .ok()
            .filter(|()| table.layout() == staged.layout())?;
        if self.table.feed.is_some() {
            let is_on_last = staged.versions.starts_with(&table.versions);
            return if self.rewrite.is_some() {
                Some(table.clone())
            } else {
                is_on_last.then(|| staged.clone())
            };
        }
        let (known, new) = (&table.current().columns, &staged.current().columns);
        let mut merged = History { column_names: staged.column_names, ..table.clone() };
        merged.current_mut().columns = joined(known, new);
        agree(known, new, staged.column_names).then_some(merged)
    }

    /// Fails if an input has been replaced. Returns whether any file has been added.
    async fn check_rewrite(&self, rewrite: &Rewrite, head: &Head) -> Result<bool, PipelineError> {
        let inputs: HashSet<&String> = rewrite.inputs.iter().collect();
        let mut has_new_files = false;
        for number in rewrite.since + 1..=head.number {
            let Some(entry) = Log::of(self.table).entry(number).await? else { break };
            if let Some(gone) = entry.deletes.iter().find(|path| inputs.contains(path)) {
                return Err(PipelineError::Conflict(format!(
                    "compaction gave up, since another writer has replaced {gone}; nothing changed, so run it again"
                )));
            }
            has_new_files |= !entry.moves.is_empty();
        }
        Ok(has_new_files)
    }

    /// Where the file system folds case, `de` and `DE` would share a directory.
    async fn check_case(&self, entry: &Entry) -> Result<(), PipelineError> {
        let Some(history) = &entry.definition.history else { return Ok(()) };
        let directories = self.cased_directories(history.layout(), history);
        let Some(probe) = self.staged.files.first().filter(|_| !directories.is_empty()) else {
            return Ok(());
        };
        if self
            .table
            .storage
            .head(&probe.path.replacen("/staging/", "/STAGING/", 1))
            .await?
            .is_none()
        {
            return Ok(());
        }
        let parents: BTreeSet<&str> =
            directories.iter().filter_map(|path| Some(path.rsplit_once('/')?.0)).collect();
        let mut spellings = HashMap::default();
        for parent in parents {
            let existing = self.table.storage.list_directory(parent).await?.directories;
            spellings.extend(existing.into_iter().map(|path| (path.to_lowercase(), path)));
        }
        for path in &directories {
            let other = spellings.entry(path.to_lowercase()).or_insert_with(|| path.clone());
            if other != path {
                return Err(PipelineError::Refused(format!(
                    "{path:?} and {other:?} would be one directory, since this file system ignores case; \
                     partition by lower(...) with --partition-column, or use another file system"
                )));
            }
        }
        Ok(())
    }

    /// The directories, at every level, whose values have letters.
    fn cased_directories(&self, layout: &Layout, history: &History) -> BTreeSet<String> {
        let has_case = |path: &&str| {
            path.rsplit(['=', '/'])
                .next()
                .is_some_and(|value| value.to_lowercase() != value.to_uppercase())
        };
        let root = self.table.history_directory(history.current().number);
        let paths = self.staged.files.iter().map(|file| layout.directory(&file.partition));
        let levels = paths
            .flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]));
        levels.filter(has_case).map(|path| join(&root, path)).collect()
    }

    pub(crate) fn report(&self, entry: &Entry) -> WriteReport {
        let staged = self.staged;
        let partitions: HashSet<_> = staged
            .files
            .iter()
            .filter(|file| file.area == Area::History)
            .map(|file| &file.partition)
            .collect();
        let written = if staged.definition.history.is_some() {
            &entry.definition
        } else {
            &staged.definition
        };
        WriteReport {
            records_read: staged.records_read,
            records_written: entry.records,
            records_rejected: staged.records_rejected,
            files_written: entry.moves.iter().map(|(_, to)| to.clone()).collect(),
            files_removed: entry.deletes.clone(),
            partitions: partitions.len(),
            bytes_written: staged.files.iter().map(|file| file.bytes).sum(),
            schema: written.columns().iter().map(Column::info).collect(),
            renamed: staged.renamed.clone(),
            feed_version: self
                .table
                .feed
                .as_ref()
                .and(written.history.as_ref())
                .map(|history| history.current().number),
            notes: staged.notes.clone(),
            ..WriteReport::default()
        }
    }
}

pub(crate) fn closed(attempt: Uuid) -> PipelineError {
    PipelineError::Refused(format!(
        "the staged files of attempt {attempt} are gone: another load has committed them, or `lakeql recover` has removed them as abandoned"
    ))
}
