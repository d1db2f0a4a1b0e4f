//! Rewrites a table's small and outdated files, through the same pipeline and commit as a load.

use std::sync::Arc;

use arrow_schema::{DataType, Fields};
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_parquet::is_portable;
use lakeql_partition::{Filter, PartitionPath};
use lakeql_read::{ColumnType, Format, ReadOptions, Reader, Source, footer_fields, storable};
use lakeql_storage::FileInfo;
use parquet::file::metadata::ParquetMetaData;

use super::list::pruner;
use super::retype::{as_refused_type, retyped};
use crate::commit::{Commit, Mode, Rewrite};
use crate::control::Run;
use crate::input::fetch;
use crate::plan::Plan;
use crate::plan::compaction::names_for_hidden;
use crate::plan::names::{resolve, unknown_column};
use crate::plan::target::stored_columns;
use crate::stage::{Attempt, Planner, Stager};
use crate::state::entry::{Action, now};
use crate::state::files::{CONCURRENCY, DataFile, Partitions, read_footer};
use crate::state::log::Log;
use crate::state::staged::Staged;
use crate::state::{Column, Definition, History, fields_of};
use crate::{Catalog, CommitOptions, Control, FileOptions, PipelineError, Table, WriteReport};

/// How often a change of type starts again because loads keep adding files of the old type.
const MAX_TRIES: usize = 3;

/// The settings of [`Table::compact`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompactOptions {
    /// The partitions to look at. By default all.
    pub filter: Filter,
    /// New types for columns. Every file is then rewritten, and no value may change.
    pub column_types: Vec<(String, ColumnType)>,
    /// How the new files are written.
    pub files: FileOptions,
    /// Reads and checks everything, and changes nothing.
    pub dry_run: bool,
    /// Where to register a change of type.
    pub catalog: Option<Catalog>,
    /// Reports progress, and stops the work on request.
    pub control: Control,
}

impl CompactOptions {
    /// Refuses what would otherwise be ignored, or fail after some versions are done.
    fn check(&self, table: &Definition) -> Result<(), PipelineError> {
        let Some(history) = &table.history else {
            let asks_for_more = !self.column_types.is_empty() || !self.files.sort_by.is_empty();
            if table.snapshot.is_none() || !asks_for_more {
                return Ok(());
            }
            return Err(PipelineError::Config(
                "compact leaves latest.parquet alone; give --type or --sort-by to a full_load"
                    .into(),
            ));
        };
        let is_known = |name: &&String| {
            history.versions.iter().any(|version| resolve(&version.columns, name).is_some())
        };
        match self.files.sort_by.iter().find(|name| !is_known(name)) {
            Some(name) => Err(unknown_column("--sort-by", name, table.columns())),
            None => Ok(()),
        }
    }
}

impl Table {
    /// Merges each partition's small files, and rewrites those that lack a column or the wanted
    /// order, or that deployed readers misread. Loads may run meanwhile. If one replaces a file
    /// that is being merged, the compaction fails with [`PipelineError::Conflict`] and changes
    /// nothing.
    pub async fn compact(&self, options: CompactOptions) -> Result<WriteReport, PipelineError> {
        options.files.validate()?;
        Run::detached(self, options.control.clone(), |table, run| async move {
            let (head, _) = Log::of(&table).peek().await?;
            match options.column_types.is_empty() {
                true => table.check_begun(&head.definition).await?,
                false => table.check_exists(&head.definition).await?,
            }
            options.check(&head.definition)?;
            if let Some(catalog) = &options.catalog {
                run.unless_cancelled(catalog.check_reachable()).await?;
            }
            let mut total = WriteReport { dry_run: options.dry_run, ..WriteReport::default() };
            for version in head.definition.history.iter().flat_map(|history| &history.versions) {
                let (table, version, options, run) = (&table, version.number, &options, &run);
                total = total.and(Compaction { table, version, options, run }.run().await?);
            }
            Ok(total)
        })
        .await
    }
}

struct Compaction<'a> {
    table: &'a Table,
    version: u32,
    options: &'a CompactOptions,
    run: &'a Run,
}

impl Compaction<'_> {
    async fn run(&self) -> Result<WriteReport, PipelineError> {
        for _ in 0..MAX_TRIES {
            if let Some(report) = self.try_once().await? {
                return Ok(report);
            }
        }
        Err(PipelineError::Conflict(
            "compaction gave up, since loads keep changing the table; run it again when they pause"
                .into(),
        ))
    }

    async fn try_once(&self) -> Result<Option<WriteReport>, PipelineError> {
        let (table, options, log) = (self.table, self.options, Log::of(self.table));
        let head = if options.dry_run { log.peek().await?.0 } else { log.settle().await? };
        let Some(before) = &head.definition.history else {
            return Ok(Some(WriteReport::default()));
        };
        let pruner = pruner(before, &options.filter)?;
        if !options.column_types.is_empty() && (pruner.is_some() || table.feed.is_some()) {
            return Err(PipelineError::Config(
                "--type changes a whole table: it takes no filter, and a feed starts a new \
                 version instead"
                    .into(),
            ));
        }
        let history = retyped(before, &options.column_types)?;
        let mut rewrite =
            Rewrite { inputs: Vec::new(), since: head.number, changes_types: history != *before };

        let mut partitions = table.history(before, self.version).files(pruner.as_ref()).await?;
        // Merging a late copy of a replaced file would bring its rows back for good.
        let strays = log.strays(std::slice::from_ref(&partitions), head.number).await?;
        for files in partitions.values_mut() {
            files.retain(|file| !strays.contains(&file.info.path));
        }
        let staged = self.choose_and_stage(before, &history, partitions, &mut rewrite).await;
        let staged = match staged {
            Ok(Some(staged)) => staged,
            Ok(None) => return Ok(Some(WriteReport::default())),
            // A file may have gone, or come with a newer schema, under the compaction's feet.
            Err(error)
                if !matches!(error, PipelineError::Cancelled)
                    && log.peek().await?.0.number > head.number =>
            {
                return Ok(None);
            }
            Err(error) if rewrite.changes_types => return Err(as_refused_type(error)),
            Err(error) => return Err(error),
        };
        let mode = Mode::direct_unless(options.dry_run);
        let options =
            &CommitOptions { catalog: options.catalog.clone(), ..CommitOptions::default() };
        Commit { table, staged: &staged, mode, options, rewrite: Some(&rewrite) }
            .run(head, self.run)
            .await
    }

    async fn choose_and_stage(
        &self,
        before: &History,
        history: &History,
        partitions: Partitions,
        rewrite: &mut Rewrite,
    ) -> Result<Option<Staged>, PipelineError> {
        let columns = history
            .versions
            .iter()
            .find(|version| version.number == self.version)
            .map_or(&[][..], |version| &version.columns);
        let stored = stored_columns(history.layout(), columns);
        let stored = &stored[..];
        let is_retyped = rewrite.changes_types
            && stored != stored_columns(before.layout(), &before.current().columns);
        let chosen = stream::iter(partitions)
            .map(|(path, files)| self.choose(path, files, stored, is_retyped))
            .buffered(CONCURRENCY / 4);
        let chosen: Vec<_> = self.run.unless_cancelled(chosen.try_concat()).await?;
        if chosen.is_empty() && !rewrite.changes_types {
            return Ok(None);
        }
        let (paths, files): (Vec<PartitionPath>, Vec<FileInfo>) = chosen.into_iter().unzip();
        rewrite.inputs = files.iter().map(|file| file.path.clone()).collect();
        self.check_no_file_is_linked_twice(&rewrite.inputs)?;

        let mut downloads = None;
        let sources =
            self.run.unless_cancelled(fetch(&*self.table.storage, &files, &mut downloads)).await?;
        let hidden = names_for_hidden(history.layout(), columns);
        let renamed = |source| {
            hidden.iter().fold(source, |source: Source, (key, name)| source.with_renamed(key, name))
        };
        let sources = sources.into_iter().map(renamed).collect();
        let mut options = ReadOptions::default();
        (options.format, options.time_zone) =
            (Some(Format::Parquet), history.partitioning.time_zone);
        let reader = self
            .run
            .blocking(move || Ok(Reader::open(sources, options)?.with_void_as_text()))
            .await?;
        // A feed's other versions may have columns that this one lacks.
        let mut sort_by = self.options.files.sort_by.clone();
        sort_by.retain(|name| resolve(columns, name).is_some());
        let (history, version) = (history.clone(), self.version);
        let planner: Planner = Arc::new(move |reader, _| {
            Plan::for_compaction(&history, version, paths.clone(), &sort_by, reader)
        });
        let stager = Stager {
            table: self.table,
            planner,
            options: &self.options.files,
            takes_rejects: false,
            dry_run: self.options.dry_run,
            run: self.run,
        };
        let Attempt { id, plan, written, .. } = stager.stage(reader).await?;
        Ok(Some(Staged {
            attempts: vec![id],
            action: Action::Compact,
            load_time: now(),
            compression: self.options.files.compression,
            definition: Definition { snapshot: None, ..plan.definition },
            files: written.files,
            records_read: written.records_read,
            records_rejected: 0,
            renamed: Vec::new(),
            notes: Vec::new(),
        }))
    }

    /// Through a link to another partition, a file would be merged once for each of its paths.
    fn check_no_file_is_linked_twice(&self, paths: &[String]) -> Result<(), PipelineError> {
        let mut seen = HashMap::default();
        for path in paths {
            let real = self
                .table
                .storage
                .disk()
                .and_then(|disk| disk.local_path(path)?.canonicalize().ok());
            if let Some(other) = real.and_then(|real| seen.insert(real, path)) {
                return Err(PipelineError::Refused(format!(
                    "{other} and {path} are one file; remove the symbolic link between them"
                )));
            }
        }
        Ok(())
    }

    /// The files of a partition that are worth rewriting.
    async fn choose(
        &self,
        path: PartitionPath,
        files: Vec<DataFile>,
        stored: &[Column],
        is_retyped: bool,
    ) -> Result<Vec<(PartitionPath, FileInfo)>, PipelineError> {
        let fields = &fields_of(stored);
        let order: Vec<&str> = self
            .options
            .files
            .sort_by
            .iter()
            .filter_map(|name| Some(resolve(stored, name)?[0].name.as_str()))
            .collect();
        let order = &order[..];
        let inspect = |DataFile { info, .. }| async move {
            let footer = read_footer(&*self.table.storage, &info).await?;
            let footer = footer.map_err(|why| {
                PipelineError::Refused(format!(
                    "{} cannot be read: {why}; restore or remove it",
                    info.path
                ))
            })?;
            let may_stay = !is_retyped && is_portable(&footer, self.options.files.parquet_version);
            Ok::<_, PipelineError>((may_stay && is_current(footer, fields, order), info))
        };
        let mut files: Vec<(bool, FileInfo)> =
            stream::iter(files).map(inspect).buffered(4).try_collect().await?;
        files.retain(|(is_current, file)| {
            !is_current || file.size < self.options.files.small_file_size()
        });
        if let [(true, _)] = files[..] {
            files.clear();
        }
        Ok(files.into_iter().map(|(_, file)| (path.clone(), file)).collect())
    }
}

/// Whether a file has all the table's columns, and is sorted by `order`.
fn is_current(footer: ParquetMetaData, fields: &Fields, order: &[&str]) -> bool {
    let schema = footer.file_metadata().schema_descr();
    let is_sorted = footer.row_groups().iter().all(|group| {
        let sorted_by = group
            .sorting_columns()
            .into_iter()
            .flatten()
            .map(|sorted| Some(schema.columns().get(sorted.column_idx as usize)?.name()));
        sorted_by.take(order.len()).eq(order.iter().map(|&name| Some(name)))
    });
    let has_columns = |own: Fields| {
        fields.iter().all(|field| {
            own.find(field.name())
                .is_some_and(|(_, own)| is_alike(own.data_type(), field.data_type()))
        })
    };
    is_sorted && footer_fields(footer).is_ok_and(has_columns)
}

/// A footer does not show whether a nested timestamp keeps its nanoseconds.
fn is_alike(in_footer: &DataType, in_table: &DataType) -> bool {
    in_footer == in_table || (in_table.is_nested() && *in_footer == storable(in_table))
}
