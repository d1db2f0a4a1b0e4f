//! Rewrites a table's small and outdated files, through the same pass and commit as a load.

use lakeql_partition::{Filter, PartitionPath};
use lakeql_read::ColumnType;
use lakeql_storage::FileInfo;
use lakeql_table::schema::type_changes;
use lakeql_table::{
    Action, Change, DataFile, Dataset, DatasetChange, Definition, FileFacts, Kind, Outdated,
    Partitions, Role, Rules, SchemaChange, Selection, stored_fields,
};

use super::prune::{filtered, is_empty, pruner};
use super::show::{is_unportable, small_file_size};
use crate::bind::{check_directories_stay, rules};
use crate::catalog::Catalog;
use crate::config::FileOptions;
use crate::control::{Control, Run};
use crate::error::{InvalidSetting, PipelineError};
use crate::facts::schema_version;
use crate::remedy::Setting;
use crate::report::WriteReport;
use crate::rewrite::{Rewrite, described_files, with_habits};
use crate::table::Table;
use crate::transaction::{CommitSettings, Operation, Proposal, Transaction};

/// How often a compaction starts again because loads keep changing its files.
const MAX_TRIES: usize = 3;

/// The settings of [`Table::compact`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompactOptions {
    /// The partitions to look at. By default all.
    pub filter: Filter,
    /// New types for columns. Every file is then rewritten, and no value may change.
    pub column_types: Vec<(String, ColumnType)>,
    /// How the new files are written. The table remembers what is stated, as from a load.
    pub files: FileOptions,
    /// Reads and checks everything, and changes nothing.
    pub dry_run: bool,
    /// Where to register a change of type.
    pub catalog: Option<Catalog>,
    /// Reports progress, and stops the work on request.
    pub control: Control,
}

impl CompactOptions {
    /// Refuses what would otherwise be ignored, or fail after some datasets are done.
    fn check(&self, table: &Definition) -> Result<(), InvalidSetting> {
        let Some(main) = table.main() else { return Ok(()) };
        let is_history = main.role != Role::Snapshot && main.role.version().is_none();
        let is_whole_history = is_history && is_empty(&self.filter);
        if !(self.column_types.is_empty() || is_whole_history) {
            return Err(InvalidSetting::PartialTypeChange);
        }
        if !self.files.sort_by.is_empty() && main.role == Role::Snapshot {
            return Err(InvalidSetting::SortedSnapshot);
        }
        let is_unknown =
            |name: &&String| table.datasets.iter().all(|dataset| dataset.column(name).is_none());
        for (names, setting) in [
            (&self.files.sort_by, Setting::SortBy),
            (&self.files.parquet.bloom_filters, Setting::BloomFilters),
        ] {
            if let Some(name) = names.iter().find(is_unknown) {
                return Err(InvalidSetting::unknown_column(setting, name, &main.columns));
            }
        }
        Ok(())
    }
}

impl Table {
    /// Merges each partition's small files, and rewrites those that lack a column or the wanted
    /// order, or that deployed readers misread. Of a snapshot it rewrites only the last kind.
    ///
    /// Loads may run meanwhile. If they keep replacing the files that are being merged, the
    /// compaction fails with [`PipelineError::Conflict`].
    pub async fn compact(&self, options: CompactOptions) -> Result<WriteReport, PipelineError> {
        options.files.validate()?;
        Run::detached(self, options.control.clone(), |table, run| async move {
            let settings = CommitSettings {
                catalog: options.catalog.clone(),
                dry_run: options.dry_run,
                ..CommitSettings::default()
            };
            let mut transaction = Transaction::open(table.clone(), settings, run).await?;
            let definition = transaction.head.definition.clone();
            if definition.datasets.is_empty()
                && (!options.column_types.is_empty()
                    || table.staging().attempts().await?.is_empty())
            {
                return Err(table.absence().await);
            }
            options.check(&definition)?;
            let mut total = WriteReport { dry_run: options.dry_run, ..WriteReport::default() };
            // A snapshot is seldom rewritten. With it first, an error seldom follows a commit.
            let mut datasets = Vec::from_iter(filtered(&definition, &options.filter));
            datasets.sort_by_key(|dataset| dataset.role != Role::Snapshot);
            for dataset in datasets {
                let report = transaction
                    .execute(&mut Compaction { role: &dataset.role, options: &options })
                    .await?;
                if !report.schema.is_empty() {
                    total = total.and(report);
                }
            }
            Ok(total)
        })
        .await
    }
}

/// The compaction of one dataset, which is a commit of its own.
struct Compaction<'a> {
    role: &'a Role,
    options: &'a CompactOptions,
}

impl Operation for Compaction<'_> {
    async fn prepare(&mut self, transaction: &Transaction) -> Result<Proposal, PipelineError> {
        let (options, table) = (self.options, &transaction.head.definition);
        let nothing = Proposal { change: None, report: WriteReport::default() };
        let Some(base) = table.dataset(self.role) else { return Ok(nothing) };
        let dataset = if base.role == Role::Snapshot {
            base.clone()
        } else {
            retyped(base, &options.column_types)?
        };
        let pruner = pruner(base, &options.filter)?;
        let partitions = described_files(
            transaction,
            base,
            pruner.as_ref().map_or(Selection::All, Selection::Matching),
        )
        .await?;

        let remembered = rules::to_remember(&table.rules, &options.files)?;
        let rules = with_habits(remembered.clone(), &partitions);
        let files = worth_rewriting(partitions, base, &dataset, &remembered)?;
        let changes_types = dataset != *base;
        // Settings hold for later loads also if no file needs them now.
        let changes_rules = remembered != table.rules;
        let is_main = table.main().is_some_and(|main| main.role == base.role);
        if files.is_empty() && !changes_types && !(changes_rules && is_main) {
            return Ok(nothing);
        }
        let mut change = Change::new(Action::Compact, transaction.head.number);
        change.rules = changes_rules.then(|| (table.rules.clone(), remembered));
        let part = DatasetChange::new(Some(base.clone()), dataset, SchemaChange::Extend);
        change.datasets.push(DatasetChange { needs_all_files: changes_types, ..part });
        let rewrite = Rewrite { rules: &rules, options: &options.files, sieve: None };
        change.records = rewrite.add_to(transaction, &mut change, 0, files).await?;
        let report = WriteReport { records_read: change.records, ..WriteReport::default() };
        Ok(Proposal { change: Some(change), report })
    }

    fn outdated(&mut self, why: Outdated, count: usize) -> Result<(), PipelineError> {
        if count < MAX_TRIES { Ok(()) } else { Err(why.into()) }
    }
}

fn worth_rewriting(
    partitions: Partitions,
    base: &Dataset,
    dataset: &Dataset,
    rules: &Rules,
) -> Result<Vec<(PartitionPath, FileInfo)>, PipelineError> {
    let (settings, stored) = (rules::output(rules)?, dataset.stored_columns());
    let schema = schema_version(&stored_fields(&stored));
    let sorted_by = rules
        .sort_by
        .iter()
        .filter_map(|name| dataset.column(name))
        .filter(|own| !dataset.is_key(own));
    let sorted_by = Vec::from_iter(sorted_by.map(|column| column.name.clone()));
    // A footer does not show whether a nested timestamp keeps its nanoseconds.
    let is_retyped = !type_changes(&base.stored_columns(), &stored).is_empty();
    let is_current = |facts: &FileFacts| {
        !is_retyped && facts.schema == schema && facts.sorted_by.starts_with(&sorted_by)
    };
    let is_snapshot = dataset.role == Role::Snapshot;
    let is_outdated = |file: &DataFile| {
        is_unportable(file, settings.version)
            || file.deleted_rows() > 0
            || !is_snapshot && !file.facts.as_ref().is_some_and(is_current)
    };

    let mut chosen = Vec::new();
    for (partition, mut files) in partitions {
        files.retain(|file| {
            is_outdated(file)
                || !is_snapshot && file.info.size < small_file_size(settings.file_size)
        });
        if files.len() > 1 || files.iter().any(is_outdated) {
            chosen.extend(files.into_iter().map(|file| (partition.clone(), file.info)));
        }
    }
    Ok(chosen)
}

fn retyped(
    base: &Dataset,
    column_types: &[(String, ColumnType)],
) -> Result<Dataset, InvalidSetting> {
    let (mut dataset, setting) = (base.clone(), Setting::ColumnTypes);
    for (name, column_type) in column_types {
        let places = base.column_names.resolve(&base.columns, name);
        let places =
            places.ok_or_else(|| InvalidSetting::unknown_column(setting, name, &base.columns))?;
        let mut kind = &mut dataset.columns[places[0]].kind;
        for &place in &places[1..] {
            kind = &mut kind.members_mut()[place].kind;
        }
        while let Kind::List(item) = kind {
            kind = item;
        }
        if !matches!(kind, Kind::Scalar(_))
            || column_type.data_type().is_nested() && *kind != Kind::UNTYPED
        {
            let problem = "is nested, or is to be: name one of its fields and a scalar type";
            return Err(InvalidSetting::UnsuitableColumn { setting, name: name.clone(), problem });
        }
        *kind = base.column_names.name_kind(column_type.data_type(), None);
    }
    type_changes(&base.columns, &dataset.columns)
        .iter()
        .try_for_each(|change| check_directories_stay(base, change))?;
    Ok(dataset)
}
