//! Rewrites some of a dataset's files, to compact them, to change a type, or to take rows out.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use lakeql_partition::PartitionPath;
use lakeql_read::{Fault, Format, ReadError, ReadOptions, Reader, Source, type_name};
use lakeql_storage::{FileInfo, StorageError};
use lakeql_table::schema::{TypeChange, type_changes};
use lakeql_table::{
    Access, Action, Change, Column, ColumnNames, DataFile, Dataset, DatasetChange, Kind, Outdated,
    Partitions, Replaces, Rules, Selection, TableFormat, check_dependencies,
};

use crate::bind::{RewriteRequest, Sieve};
use crate::config::FileOptions;
use crate::error::{PipelineError, Refusal};
use crate::facts::{UnreadableFile, describe_the_rest, read_footer};
use crate::input::stored_source;
use crate::pass::Stamp;
use crate::revision::{InferredInput, PassSettings};
use crate::stage::{Attempt, Stager};
use crate::transaction::Transaction;

/// How much a load rewrites unasked, to give a column that has only been null its first type.
const MOST_BYTES_UNASKED: u64 = 1 << 30;

/// A dataset's files, each with its facts. A file that is not Parquet is an error.
pub(crate) async fn described_files(
    transaction: &Transaction,
    dataset: &Dataset,
    selection: Selection<'_>,
) -> Result<Partitions, PipelineError> {
    let Transaction { log, head, table, settings, run, .. } = transaction;
    run.unless_cancelled(async {
        let mut partitions =
            log.inventory(head, settings.access(), dataset, selection).await?.partitions;
        // Another writer's statistics do not say which columns a file has, or how they are encoded.
        for file in partitions.values_mut().flatten() {
            file.facts.take_if(|facts| facts.schema.is_empty());
        }
        match describe_the_rest(&*table.storage, &mut partitions).await?.into_iter().next() {
            Some(UnreadableFile { path, reason }) => {
                Err(Refusal::UnreadableFile { path, reason }.into())
            }
            None => Ok(partitions),
        }
    })
    .await
}

/// How some of a dataset's files are written again.
pub(crate) struct Rewrite<'a> {
    pub(crate) rules: &'a Rules,
    pub(crate) options: &'a FileOptions,
    /// What leaves rows out.
    pub(crate) sieve: Option<Arc<dyn Sieve>>,
}

impl Rewrite<'_> {
    /// Adds the rewriting of `files` to one of a change's parts, and returns how many rows they hold.
    ///
    /// They get the columns of that part's dataset. A column that only they have joins it.
    pub(crate) async fn add_to(
        &self,
        transaction: &Transaction,
        change: &mut Change,
        part: usize,
        files: Vec<(PartitionPath, FileInfo)>,
    ) -> Result<u64, PipelineError> {
        if files.is_empty() {
            return Ok(0);
        }
        check_no_file_is_linked_twice(transaction, &files)?;
        let part = &mut change.datasets[part];
        part.removed.extend(files.iter().map(|(_, file)| file.path.clone()));
        part.applies_deletion_vectors = true;
        // What a Delta table's files hold besides its columns is not data.
        let is_closed = transaction.format == Some(TableFormat::Delta);
        let mut attempt = self.pass(transaction, part.clone(), files, is_closed).await?;
        let rewritten = attempt.take_changes(&transaction.workspace).remove(0);
        change.attempts.push(attempt.id);
        part.dataset = rewritten.dataset;
        // Older rows go first, as they were.
        part.added.splice(..0, rewritten.added);
        Ok(attempt.written.records_read)
    }

    /// Reads only these `columns` of the files, for a sieve that lets no row through.
    pub(crate) async fn scan(
        &self,
        transaction: &Transaction,
        part: &DatasetChange,
        files: Vec<(PartitionPath, FileInfo)>,
        columns: Vec<Column>,
    ) -> Result<(), PipelineError> {
        if !files.is_empty() {
            let dataset = Dataset { columns, ..part.dataset.clone() };
            let part = DatasetChange::new(part.base.clone(), dataset, part.schema_change);
            self.pass(transaction, part, files, true).await?;
        }
        Ok(())
    }

    /// With `is_closed`, the columns that the part's dataset lacks are not read.
    async fn pass(
        &self,
        transaction: &Transaction,
        mut part: DatasetChange,
        files: Vec<(PartitionPath, FileInfo)>,
        is_closed: bool,
    ) -> Result<Attempt, PipelineError> {
        let (partitions, files): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        part.read.extend(files.iter().map(|file| file.path.clone()));
        let request = RewriteRequest {
            dataset: part.dataset.clone(),
            rules: self.rules.clone(),
            metadata: self.options.parquet.metadata.clone(),
            partitions,
            sieve: self.sieve.clone(),
        };

        let Transaction { table, workspace, run, log, head, .. } = transaction;
        let hidden = request.hidden_columns();
        let source = |source| {
            hidden.iter().fold(source, |source: Source, (key, name)| source.with_renamed(key, name))
        };
        let sources = own_sources(transaction, &part, files).await?;
        let sources = sources.into_iter().map(source).collect();
        let columns = request.dataset.stored_columns().into_iter().map(|column| column.name);
        let only = is_closed.then(|| Vec::from_iter(columns));
        let settings = PassSettings {
            planner: Arc::new(request),
            options: self.options.clone(),
            takes_rejects: false,
            load_id: None,
            stamp: Stamp::new(None),
            run: run.clone(),
        };
        let staging = async {
            let open = move || {
                let mut reader = Reader::open(sources, ReadOptions::default())?;
                only.iter().for_each(|names| reader.keep_columns(names));
                Ok(reader)
            };
            let reader = run.blocking(open).await?;
            Stager { storage: &*table.storage, workspace, settings }
                .stage(InferredInput::new(reader))
                .await
        };
        match staging.await {
            // Two writers that publish one commit may both copy a file.
            Err(PipelineError::Read(ReadError::Changed { file })) => {
                Err(Outdated::FileRemoved(file).into())
            }
            Err(PipelineError::Read(ReadError::Io { file, source }))
                if source
                    .get_ref()
                    .and_then(|cause| cause.downcast_ref())
                    .is_some_and(StorageError::is_changed) =>
            {
                Err(Outdated::FileRemoved(file).into())
            }
            // A file that cannot be read may have been replaced meanwhile. The log tells whether it was.
            Err(error @ PipelineError::Read(_)) => {
                let last = log.head(Access::Read, None).await?.number;
                let reading =
                    Change { datasets: vec![part], ..Change::new(Action::Compact, head.number) };
                let outdated = check_dependencies(&**log, &reading, head.number, last).await?;
                Err(outdated.map_or_else(|| as_lossy_type(error), Into::into))
            }
            attempt => attempt,
        }
    }
}

/// A source for each of a dataset's files, without the rows that a deletion vector has deleted.
async fn own_sources(
    transaction: &Transaction,
    #[cfg_attr(not(feature = "delta"), expect(unused_variables))] part: &DatasetChange,
    files: Vec<FileInfo>,
) -> Result<Vec<Source>, PipelineError> {
    let storage = &transaction.table.storage;
    #[cfg(feature = "delta")]
    if let (Some(TableFormat::Delta), Some(base)) = (transaction.format, &part.base) {
        let all = transaction.log.files(&transaction.head, base, Selection::All).await?;
        let all = all.into_values().flatten().filter(|file| file.deleted_rows() > 0);
        let mut with_deletions = HashMap::from_iter(all.map(|file| (file.info.path.clone(), file)));
        if files.iter().any(|file| with_deletions.contains_key(&file.path)) {
            // Such sources can be read only once, so all must have the same columns from the start.
            let file = |info: FileInfo| {
                with_deletions.remove(&info.path).unwrap_or_else(|| DataFile::new(info))
            };
            let files = files.into_iter().map(file).collect();
            let fields = lakeql_table::stored_fields(&base.stored_columns());
            let columns = ColumnNames::Preserve.name_columns(&fields, &[], &[]);
            return crate::input::delta::live_rows(storage, columns, files).await;
        }
    }
    Ok(files
        .into_iter()
        .map(|file| stored_source(storage, file).with_format(Format::Parquet))
        .collect())
}

/// Where a table remembers no codec or order, the one that all its files have stays.
pub(crate) fn with_habits(mut rules: Rules, partitions: &Partitions) -> Rules {
    fn shared<'a, T: PartialEq>(mut values: impl Iterator<Item = &'a T>) -> Option<&'a T> {
        values.next().filter(|first| values.all(|other| other == *first))
    }
    let facts = || partitions.values().flatten().filter_map(|file| file.facts.as_ref());
    rules.compression =
        rules.compression.or_else(|| shared(facts().filter_map(|own| own.codec.as_ref())).cloned());
    if rules.sort_by.is_empty() {
        rules.sort_by = shared(facts().map(|own| &own.sorted_by)).cloned().unwrap_or_default();
    }
    rules
}

/// A reader's advice on a value that does not fit is to change the type, which is what has failed.
fn as_lossy_type(error: PipelineError) -> PipelineError {
    let PipelineError::Read(ReadError::Record { position, fault }) = &error else { return error };
    let Fault::Misfit { column, expected, value, .. } = &**fault else { return error };
    let (position, column, value) = (position.clone(), column.clone(), value.clone());
    Refusal::LossyType { position, column, wanted: type_name(expected), value }.into()
}

/// Through a link to another partition, a file would be merged once for each of its paths.
fn check_no_file_is_linked_twice(
    transaction: &Transaction,
    files: &[(PartitionPath, FileInfo)],
) -> Result<(), Refusal> {
    let Some(disk) = transaction.table.storage.disk() else { return Ok(()) };
    let mut seen = HashMap::default();
    for (_, FileInfo { path, .. }) in files {
        let real = disk.local_path(path).and_then(|path| path.canonicalize().ok());
        if let Some(first) = real.and_then(|real| seen.insert(real, path)) {
            return Err(Refusal::LinkedFile { first: first.clone(), second: path.clone() });
        }
    }
    Ok(())
}

/// Where a change gives a column a new type, rewrites the older files that hold it in the old one,
/// so that all of a dataset's files agree. `is_asked` lifts the limit on how many.
pub(crate) async fn retype_older_files(
    transaction: &Transaction,
    change: &mut Change,
    options: &FileOptions,
    is_asked: bool,
) -> Result<(), PipelineError> {
    let rules = change
        .rules
        .as_ref()
        .map_or(&transaction.head.definition.rules, |(_, rules)| rules)
        .clone();
    for index in 0..change.datasets.len() {
        let part = &change.datasets[index];
        let Some(base) = part.base.as_ref().filter(|base| base.role == part.dataset.role) else {
            continue;
        };
        let changes = type_changes(&base.columns, &part.dataset.columns);
        if changes.is_empty() || part.replaces == Replaces::Everything {
            continue;
        }
        let mut partitions = described_files(transaction, base, Selection::All).await?;
        partitions.retain(|partition, _| !part.replaces.covers(partition));
        let affected = schemas_with(transaction, &partitions, &changes).await?;
        let removed = BTreeSet::from_iter(&part.removed);
        let is_affected = |file: &DataFile| {
            !removed.contains(&file.info.path)
                && file.facts.as_ref().is_none_or(|own| affected.contains(&own.schema))
        };
        let files = partitions.into_iter().flat_map(|(partition, files)| {
            files.into_iter().filter(is_affected).map(move |file| (partition.clone(), file.info))
        });
        let files = Vec::from_iter(files);

        let bytes = files.iter().map(|(_, file)| file.size).sum();
        let untyped = changes.iter().find(|change| change.from == Kind::UNTYPED);
        if let Some(TypeChange { path, .. }) =
            untyped.filter(|_| bytes > MOST_BYTES_UNASKED && !is_asked)
        {
            return Err(Refusal::LargeRewrite { column: path.join("."), bytes }.into());
        }
        change.datasets[index].needs_all_files = true;
        Rewrite { rules: &rules, options, sieve: None }
            .add_to(transaction, change, index, files)
            .await?;
    }
    Ok(())
}

/// The schema versions that have one of the changed columns. One footer of each is read.
async fn schemas_with(
    transaction: &Transaction,
    partitions: &Partitions,
    changes: &[TypeChange],
) -> Result<BTreeSet<String>, PipelineError> {
    let examples = partitions
        .values()
        .flatten()
        .filter_map(|file| Some((&file.facts.as_ref()?.schema, &file.info)));
    let mut affected = BTreeSet::new();
    for (schema, file) in HashMap::from_iter(examples) {
        let footer = match read_footer(&*transaction.table.storage, file).await {
            Err(PipelineError::Storage(error)) if error.is_not_found() => None,
            footer => footer?.ok(),
        };
        let columns =
            footer.map(|(_, fields)| ColumnNames::Preserve.name_columns(&fields, &[], &[]));
        let has = |columns: &Vec<_>, change: &TypeChange| {
            ColumnNames::Preserve.resolve(columns, &change.path.join(".")).is_some()
        };
        if columns.is_none_or(|columns| changes.iter().any(|change| has(&columns, change))) {
            affected.insert(schema.clone());
        }
    }
    Ok(affected)
}
