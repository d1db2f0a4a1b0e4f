//! A dataset's files: what their facts prove, how to probe them, and how to take rows out of them.

use std::sync::Arc;

use arrow_schema::Fields;
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_expr::{ColumnRanges, Verdict};
use lakeql_parquet::Rows;
use lakeql_partition::{PartitionPath, Tz};
use lakeql_read::type_name;
use lakeql_storage::FileInfo;
use lakeql_table::paths::CONCURRENCY;
use lakeql_table::{
    Change, ColumnFacts, DataFile, Dataset, DatasetChange, FileFacts, Partitions, Rules, Selection,
    stored_fields,
};

use super::extract::Extractor;
use super::lookup::{Lookup, Place};
use crate::bind::{Sieve, StoredRows};
use crate::config::FileOptions;
use crate::error::PipelineError;
use crate::facts::{read_footer, schema_version};
use crate::keys::RowSet;
use crate::rewrite::{Rewrite, described_files, with_habits};
use crate::transaction::Transaction;

/// Some of a dataset's files, each with its partition.
#[derive(Clone, Default)]
pub(super) struct Files(pub(super) Vec<(PartitionPath, DataFile)>);

impl Files {
    pub(super) async fn list(
        transaction: &Transaction,
        dataset: &Dataset,
    ) -> Result<Self, PipelineError> {
        let partitions = described_files(transaction, dataset, Selection::All).await?;
        let files = partitions.into_iter().flat_map(|(partition, files)| {
            files.into_iter().map(move |file| (partition.clone(), file))
        });
        Ok(Self(files.collect()))
    }

    /// Those at whose index `is_wanted` is true.
    pub(super) fn only(&self, is_wanted: impl Fn(usize) -> bool) -> Self {
        let wanted = self.0.iter().enumerate().filter(|(index, _)| is_wanted(*index));
        Self(wanted.map(|(_, file)| file.clone()).collect())
    }

    pub(super) fn facts(&self) -> impl Iterator<Item = Option<&FileFacts>> {
        self.0.iter().map(|(_, file)| file.facts.as_ref())
    }

    pub(super) fn rows(&self) -> u64 {
        self.facts().flatten().map(|facts| facts.rows).sum()
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(_, file)| file.info.path.clone())
    }

    fn located(&self) -> Vec<(PartitionPath, FileInfo)> {
        self.0.iter().map(|(partition, file)| (partition.clone(), file.info.clone())).collect()
    }

    /// What the directories and the facts say about each of these columns of `dataset`.
    pub(super) async fn ranges(
        &self,
        transaction: &Transaction,
        dataset: &Dataset,
        lookups: &[Lookup],
    ) -> Result<Vec<ColumnRanges>, PipelineError> {
        let schemas = self.schemas(transaction, dataset).await?;
        let range = |lookup: &Lookup| {
            let partitions = self.0.iter().map(|(partition, _)| partition);
            if let Some(values) = lookup.constants(dataset, partitions)? {
                return Ok(ColumnRanges::Constant(values));
            }
            // Bounds of another type may be in another order, as 9 and 10 are as text.
            let trusted = self.facts().map(|facts| {
                let facts = facts.filter(|own| has_same_type(schemas.get(&own.schema), lookup))?;
                Some((facts.rows, facts.columns.get(&lookup.name)?))
            });
            Ok(between(lookup, &Vec::from_iter(trusted)))
        };
        lookups.iter().map(range).collect()
    }

    /// The columns of each schema version. One footer is read of each but the current one.
    async fn schemas(
        &self,
        transaction: &Transaction,
        dataset: &Dataset,
    ) -> Result<HashMap<String, Fields>, PipelineError> {
        let current = stored_fields(&dataset.stored_columns());
        let mut schemas = HashMap::from_iter([(schema_version(&current), current)]);
        let examples = self.0.iter().filter_map(|(_, file)| {
            let schema = &file.facts.as_ref()?.schema;
            (!schemas.contains_key(schema)).then(|| (schema.clone(), file.info.clone()))
        });
        let read = |(schema, file): (String, FileInfo)| async move {
            match read_footer(&*transaction.table.storage, &file).await {
                Err(PipelineError::Storage(error)) if error.is_not_found() => Ok(None),
                footer => footer.map(|footer| footer.ok().map(|(_, fields)| (schema, fields))),
            }
        };
        let older = stream::iter(HashMap::from_iter(examples)).map(read).buffered(CONCURRENCY);
        schemas.extend(older.try_collect::<Vec<_>>().await?.into_iter().flatten());
        Ok(schemas)
    }

    /// Shows these columns of every row to a sieve, in the types of the dataset of `part`.
    /// The units of the rows' ids are the files' indexes.
    pub(super) async fn probe<S: Sieve + 'static>(
        &self,
        transaction: &Transaction,
        part: &DatasetChange,
        (lookups, options): (&[Lookup], &FileOptions),
        sieve: impl FnOnce(Extractor) -> S,
    ) -> Result<Arc<S>, PipelineError> {
        let partitions = Vec::from_iter(self.0.iter().map(|(partition, _)| partition.clone()));
        let (dataset, mut columns) = (&part.dataset, Vec::new());
        let sieve = Arc::new(sieve(Extractor::new(lookups, dataset, &partitions, &mut columns)?));
        if columns.is_empty() {
            // Some column must be read for there to be rows.
            columns.extend(dataset.stored_columns().into_iter().take(1));
        }
        let rewrite = Rewrite { rules: &Rules::default(), options, sieve: Some(sieve.clone()) };
        rewrite.scan(transaction, part, self.located(), columns).await?;
        Ok(sieve)
    }

    /// Adds to one of a change's parts the removal of `rows`. Returns how many there are.
    ///
    /// A file that has none of them is left alone, and one that has no others is not read.
    pub(super) async fn remove_rows(
        &self,
        transaction: &Transaction,
        (change, part): (&mut Change, usize),
        rows: RowSet,
        options: &FileOptions,
    ) -> Result<u64, PipelineError> {
        // Facts and positions both count only the rows that no deletion vector has deleted.
        change.datasets[part].applies_deletion_vectors = true;
        let (mut count, mut rewritten, mut omitted) = (0, Self::default(), Vec::new());
        for (index, rows) in rows.into_units() {
            let located @ (_, file) = &self.0[index];
            count += rows.len();
            if file.facts.as_ref().is_some_and(|facts| facts.rows == rows.len()) {
                change.datasets[part].removed.push(file.info.path.clone());
            } else {
                rewritten.0.push(located.clone());
                omitted.push(rows);
            }
        }
        let mut partitions = Partitions::new();
        for (partition, file) in rewritten.0.iter().cloned() {
            partitions.entry(partition).or_default().push(file);
        }
        let table_rules = &transaction.head.definition.rules;
        let rules = change.rules.as_ref().map_or(table_rules, |(_, wanted)| wanted);
        let rules = with_habits(rules.clone(), &partitions);
        let sieve = Arc::new(Without(omitted.into_iter().collect()));
        let rewrite = Rewrite { rules: &rules, options, sieve: Some(sieve) };
        rewrite.add_to(transaction, change, part, rewritten.located()).await?;
        Ok(count)
    }
}

/// Lets all rows through but these.
struct Without(RowSet);

impl Sieve for Without {
    fn sift(&self, rows: &StoredRows<'_>, partitions: &mut [u32]) -> Result<(), PipelineError> {
        self.0.among(rows.first, rows.count).for_each(|row| partitions[row] = Rows::SKIP);
        Ok(())
    }
}

fn has_same_type(in_file: Option<&Fields>, lookup: &Lookup) -> bool {
    let Place::Stored(root, members) = &lookup.place else { return false };
    let (mut column, mut field) = (&**root, in_file.and_then(|fields| fields.find(&root.name)));
    for &place in members {
        column = &column.kind.members()[place];
        field = field.and_then(|(_, parent)| match parent.data_type() {
            arrow_schema::DataType::Struct(fields) => fields.find(&column.name),
            _ => None,
        });
    }
    field.is_some_and(|(_, field)| type_name(field.data_type()) == type_name(&lookup.data_type))
}

/// The range of a column in files, each given by its rows and its facts about that column.
fn between(lookup: &Lookup, files: &[Option<(u64, &ColumnFacts)>]) -> ColumnRanges {
    let bounds = |bound: fn(&ColumnFacts) -> Option<&String>| {
        lookup.parse(files.iter().map(|file| bound(file.as_ref()?.1)), Tz::UTC).0
    };
    let nulls = files.iter().map(|file| match file.map(|(rows, facts)| (rows, facts.nulls)) {
        Some((_, Some(0))) => Verdict::NoRow,
        Some((rows, Some(nulls))) if nulls == rows => Verdict::EveryRow,
        _ => Verdict::Unknown,
    });
    ColumnRanges::Between {
        least: bounds(|facts| facts.min.as_ref()),
        greatest: bounds(|facts| facts.max.as_ref()),
        nulls: nulls.collect(),
    }
}
