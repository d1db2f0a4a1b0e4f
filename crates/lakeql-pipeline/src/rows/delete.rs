//! Removes the rows for which a condition is true, from all of a table's datasets in one commit.

use std::sync::Mutex;

use lakeql_expr::{Context, Expression, RowError, Verdict};
use lakeql_parquet::Rows;
use lakeql_table::{
    Access, Action, Change, Dataset, DatasetChange, Outdated, SchemaChange, TableFormat, now,
};

use super::condition::Condition;
use super::extract::Extractor;
use super::files::Files;
use crate::bind::{Sieve, StoredRows, rules};
use crate::catalog::Catalog;
use crate::config::FileOptions;
use crate::control::{Control, Run};
use crate::error::{PipelineError, Refusal};
use crate::keys::RowSet;
use crate::remedy::{Note, Upkeep};
use crate::report::WriteReport;
use crate::sync::lock;
use crate::table::Table;
use crate::transaction::{CommitSettings, Operation, Proposal, Transaction};

/// How often a delete starts again because other writers keep replacing its files.
const MAX_TRIES: usize = 32;

/// The settings of [`Table::delete`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeleteOptions {
    /// How the files that keep some of their rows are written again.
    pub files: FileOptions,
    /// Counts the rows, and changes nothing.
    pub dry_run: bool,
    /// Where to drop the partitions that become empty.
    pub catalog: Option<Catalog>,
    /// Reports progress, and stops the work on request.
    pub control: Control,
}

impl Table {
    /// Removes exactly the rows for which `rows` is true: from the snapshot and the history, or from
    /// every version of a feed. The condition is Spark SQL, in which NaN is above every number. It may
    /// name directory keys, such as `year`.
    ///
    /// Only files with such rows are replaced. In a Delta table, older versions still hold the rows
    /// until they expire.
    ///
    /// ```
    /// # use lakeql_pipeline::{DeleteOptions, Input, LoadStrategy, Table, WriteConfig};
    /// # use lakeql_pipeline::{execute_write_pipeline, serde_json::json, storage::ObjectStorage};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let table = Table::new(std::sync::Arc::new(ObjectStorage::memory()));
    /// let users = vec![json!({ "id": 1, "name": "Ada" }), json!({ "id": 2, "name": "Bo" })];
    /// let append = WriteConfig::new(LoadStrategy::Append);
    /// execute_write_pipeline(Input::records(users), &table, append).await?;
    ///
    /// let report = table.delete("name = 'Bo'".parse()?, DeleteOptions::default()).await?;
    /// assert_eq!(report.records_deleted, 1);
    /// # Ok(())
    /// # }
    /// ```
    pub async fn delete(
        &self,
        rows: Expression,
        options: DeleteOptions,
    ) -> Result<WriteReport, PipelineError> {
        options.files.validate()?;
        Run::detached(self, options.control.clone(), |table, run| async move {
            let DeleteOptions { files, dry_run, catalog, .. } = options;
            let settings = CommitSettings { catalog, dry_run, ..CommitSettings::default() };
            let mut transaction = Transaction::open(table.clone(), settings, run).await?;
            let definition = &transaction.head.definition;
            if definition.datasets.is_empty() {
                return Err(table.absence().await);
            }
            let context = Context { time_zone: definition.time_zone(), now: now() };
            transaction.execute(&mut Delete { rows, context, options: files }).await
        })
        .await
    }
}

struct Delete {
    rows: Expression,
    context: Context,
    options: FileOptions,
}

impl Operation for Delete {
    async fn prepare(&mut self, transaction: &Transaction) -> Result<Proposal, PipelineError> {
        let Transaction { head, log, format, .. } = transaction;
        let (table, mut datasets) = (&head.definition, Vec::new());
        for dataset in &table.datasets {
            let condition = Condition::bind(&self.rows, table, dataset, self.context)?;
            datasets.push((dataset, condition, Files::list(transaction, dataset).await?));
        }
        // While another commit is published, a listing can miss both a file and its replacement.
        // A later commit does no harm: if it replaces a file with a match, that outdates this one.
        if log.head(Access::Read, None).await?.number != head.number {
            return Err(Outdated::Listing.into());
        }

        let (mut change, mut report) =
            (Change::new(Action::Delete, head.number), WriteReport::default());
        let remembered = rules::to_remember(&table.rules, &self.options)?;
        change.rules = (remembered != table.rules).then(|| (table.rules.clone(), remembered));
        for (dataset, condition, files) in datasets {
            report.records_deleted +=
                self.delete_from(transaction, &mut change, dataset, condition, &files).await?;
        }
        change.datasets.retain(|part| !part.removed.is_empty());
        if *format == Some(TableFormat::Delta) && report.records_deleted > 0 {
            let text = "the table's older versions hold the deleted rows until they expire".into();
            report.notes.push(Note::with(text, Upkeep::Recover.to("then remove their files")));
        }
        Ok(Proposal { change: (!change.datasets.is_empty()).then_some(change), report })
    }

    fn outdated(&mut self, why: Outdated, count: usize) -> Result<(), PipelineError> {
        if count < MAX_TRIES { Ok(()) } else { Err(why.into()) }
    }
}

impl Delete {
    /// Adds a part for `dataset` to the change, and returns how many rows it deletes.
    async fn delete_from(
        &self,
        transaction: &Transaction,
        change: &mut Change,
        dataset: &Dataset,
        condition: Condition,
        files: &Files,
    ) -> Result<u64, PipelineError> {
        let lookups = condition.lookups.clone();
        let ranges = files.ranges(transaction, dataset, &lookups).await?;
        let verdicts = condition.judge(&ranges, files.0.len());
        let [whole, unsure] = [Verdict::EveryRow, Verdict::Unknown]
            .map(|verdict| files.only(|index| verdicts[index] == verdict));

        let mut part =
            DatasetChange::new(Some(dataset.clone()), dataset.clone(), SchemaChange::Extend);
        let paths = unsure.paths().collect();
        let probe = |extractor| Probe { extractor, condition, paths, found: Mutex::default() };
        let probe = unsure.probe(transaction, &part, (&lookups, &self.options), probe).await?;
        let found = std::mem::take(&mut *lock(&probe.found));

        part.removed.extend(whole.paths());
        change.datasets.push(part);
        let index = change.datasets.len() - 1;
        let in_part =
            unsure.remove_rows(transaction, (change, index), found, &self.options).await?;
        Ok(whole.rows() + in_part)
    }
}

/// Collects the rows for which the condition is true.
struct Probe {
    extractor: Extractor,
    condition: Condition,
    /// That of each file, for errors.
    paths: Vec<String>,
    found: Mutex<RowSet>,
}

impl Sieve for Probe {
    fn sift(&self, rows: &StoredRows<'_>, partitions: &mut [u32]) -> Result<(), PipelineError> {
        partitions.fill(Rows::SKIP);
        let matches = self.condition.test(self.extractor.extract(rows)?, rows.count)?.map_err(
            |RowError { row, message, .. }| Refusal::ConditionFails {
                path: self.paths[rows.first.unit as usize].clone(),
                row: u64::from(rows.first.plus(row).row) + 1,
                message,
            },
        )?;
        let mut found = lock(&self.found);
        matches.set_indices().for_each(|row| _ = found.insert(rows.first.plus(row)));
        Ok(())
    }
}
