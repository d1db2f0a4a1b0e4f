//! Keeps one record a key within a load, and for a merge finds the rows that the records replace.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use lakeql_expr::{ColumnRanges, Verdict};
use lakeql_parquet::Rows;
use lakeql_table::schema::type_changes;
use lakeql_table::{Change, DatasetChange};

use super::extract::Extractor;
use super::files::Files;
use super::lookup::Lookup;
use crate::bind::{Sieve, StoredRows};
use crate::config::{FileOptions, LoadStrategy, WriteConfig};
use crate::error::{PipelineError, internal};
use crate::guards;
use crate::keys::{KeyFilter, KeyStore, Keys, Outcome, RowSet, Values, settle};
use crate::report::WriteReport;
use crate::stage::{Attempt, Stager};
use crate::sync::lock;
use crate::transaction::Transaction;

/// Writes those of an attempt's held records that count, and puts their numbers in `report`.
/// An attempt without a key is returned as it is.
pub(crate) async fn write_one_record_a_key(
    transaction: &Transaction,
    stager: &Stager<'_>,
    mut attempt: Attempt,
    config: &WriteConfig,
    report: &mut WriteReport,
) -> Result<(Attempt, Option<Merge>), PipelineError> {
    let (Some(held), Some(keying)) = (attempt.written.held.take(), &attempt.plan.keying) else {
        return Ok((attempt, None));
    };
    let (records, options) = (Arc::new(held.keys), &config.files);
    let (outcome, merge) = if config.strategy == LoadStrategy::Merge {
        let part = attempt.plan.targets[0].change.clone();
        let lookups = keying.stored_places().map(|places| Lookup::column(&part.dataset, places));
        let (keys, length, memory) = (records.clone(), keying.key_length(), options.memory / 16);
        let filter =
            transaction.run.blocking(move || KeyFilter::new(&keys, length, memory)).await?;
        let search = Search {
            lookups: lookups.collect(),
            key_length: length,
            filter: Arc::new(filter),
            options: options.clone(),
            records,
            part,
        };
        let all = search.list(transaction).await?;
        let (probed, mut outcome) = search.among(transaction, &all).await?;
        (report.records_inserted, report.records_updated) = (outcome.inserted, outcome.updated);
        report.records_deleted = outcome.deleted;
        let (seen, removed) = (all.paths().collect(), std::mem::take(&mut outcome.removed));
        (outcome, Some(Merge { search, seen, rows_before: all.rows(), probed, removed }))
    } else {
        (contest(transaction, records, KeyStore::new(0), options).await?, None)
    };
    let count = outcome.inserted + outcome.updated;
    (report.records_written, report.records_superseded) = (count, outcome.records_superseded);
    Ok((stager.release(attempt, held.records, outcome.superseded, count).await?, merge))
}

async fn contest(
    transaction: &Transaction,
    records: Arc<KeyStore>,
    rows: KeyStore,
    options: &FileOptions,
) -> Result<Outcome, PipelineError> {
    let (resources, run) = (options.resources(), transaction.run.clone());
    transaction.run.blocking(move || settle(&records, &rows, resources, &run)).await
}

/// What a merge does to the rows that the table has already.
pub(crate) struct Merge {
    search: Search,
    /// The files that have been searched, or ruled out.
    seen: BTreeSet<String>,
    rows_before: u64,
    probed: Files,
    /// The rows that go, in the files of `probed`.
    removed: RowSet,
}

impl Merge {
    /// Adds the removal of the replaced and deleted rows to a change that adds the new ones.
    pub(crate) async fn add_to(
        &mut self,
        transaction: &Transaction,
        change: &mut Change,
        config: &WriteConfig,
    ) -> Result<(), PipelineError> {
        let Search { part, options, .. } = &self.search;
        // A load without new rows has no part yet, and leaves the columns as they are.
        if change.datasets.is_empty() {
            let current = transaction.head.definition.dataset(&part.dataset.role);
            let Some(base) = current.or(part.base.as_ref()) else { return Ok(()) };
            change.datasets.push(DatasetChange::new(
                Some(base.clone()),
                base.clone(),
                part.schema_change,
            ));
        }
        change.datasets[0].needs_all_files = true;
        let (rows, added) = (std::mem::take(&mut self.removed), change.records);
        let removed = self.probed.remove_rows(transaction, (change, 0), rows, options).await?;
        let after = (self.rows_before + added).saturating_sub(removed);
        guards::check_row_counts(self.rows_before, after, config.max_shrink)
    }

    /// Whether none of the files that other writers have added holds one of the merge's keys.
    pub(crate) async fn is_unaffected(
        &mut self,
        transaction: &Transaction,
    ) -> Result<bool, PipelineError> {
        // New files may lack the types in which the keys are compared.
        let dataset = &self.search.part.dataset;
        let current = transaction
            .head
            .definition
            .dataset(&dataset.role)
            .filter(|_| self.search.part.base.is_some());
        if current.is_none_or(|own| !type_changes(&own.columns, &dataset.columns).is_empty()) {
            return Ok(false);
        }
        let mut new = self.search.list(transaction).await?;
        new.0.retain(|(_, file)| self.seen.insert(file.info.path.clone()));
        Ok(!self.search.among(transaction, &new).await?.1.has_matches)
    }
}

/// The search for a load's keys in a dataset.
struct Search {
    /// The dataset as it is, and with the types that the load's keys have.
    part: DatasetChange,
    /// The key's columns, and then any that orders.
    lookups: Vec<Lookup>,
    key_length: usize,
    records: Arc<KeyStore>,
    filter: Arc<KeyFilter>,
    options: FileOptions,
}

impl Search {
    async fn list(&self, transaction: &Transaction) -> Result<Files, PipelineError> {
        match &self.part.base {
            Some(base) => Files::list(transaction, base).await,
            None => Ok(Files::default()),
        }
    }

    /// Returns those of `files` that had to be probed, and the outcome in terms of those.
    async fn among(
        &self,
        transaction: &Transaction,
        files: &Files,
    ) -> Result<(Files, Outcome), PipelineError> {
        let key = &self.lookups[..self.key_length];
        let ranges = files.ranges(transaction, &self.part.dataset, key).await?;
        let mut may_match = vec![true; files.0.len()];
        for (column, range) in ranges.iter().enumerate() {
            self.rule_out(column, range, &mut may_match)?;
        }
        let probed = files.only(|index| may_match[index]);
        let probe = |extractor| Probe {
            extractor,
            key_length: self.key_length,
            filter: self.filter.clone(),
            found: Mutex::new(KeyStore::new(self.options.memory / 8)),
        };
        let probe =
            probed.probe(transaction, &self.part, (&self.lookups, &self.options), probe).await?;
        let found = std::mem::replace(&mut *lock(&probe.found), KeyStore::new(0));
        Ok((probed, contest(transaction, self.records.clone(), found, &self.options).await?))
    }

    /// Clears the flag of each file whose range in one column holds no key.
    fn rule_out(
        &self,
        column: usize,
        range: &ColumnRanges,
        may_match: &mut [bool],
    ) -> Result<(), PipelineError> {
        let (least, greatest, nulls) = match range {
            ColumnRanges::Constant(values) => (values, values, &[][..]),
            ColumnRanges::Between { least, greatest, nulls } => (least, greatest, &nulls[..]),
        };
        let [least, greatest] = [least, greatest].map(|own| Values::new(own).map_err(internal));
        let (least, greatest) = (least?, greatest?);
        for (file, may_match) in may_match.iter_mut().enumerate() {
            *may_match &= nulls.get(file) != Some(&Verdict::EveryRow)
                && self.filter.overlaps(column, least.bytes(file), greatest.bytes(file));
        }
        Ok(())
    }
}

/// Collects the rows that may have one of a load's keys.
struct Probe {
    extractor: Extractor,
    key_length: usize,
    filter: Arc<KeyFilter>,
    found: Mutex<KeyStore>,
}

impl Sieve for Probe {
    fn sift(&self, rows: &StoredRows<'_>, partitions: &mut [u32]) -> Result<(), PipelineError> {
        partitions.fill(Rows::SKIP);
        let columns = self.extractor.extract(rows)?.into_iter().map(|own| Values::new(&own));
        let mut columns: Vec<Values> = columns.collect::<Result<_, _>>().map_err(internal)?;
        let order = columns.split_off(self.key_length).pop();
        let keys = Keys::new(columns, order, rows.count);
        let candidates = self.filter.candidates(&keys).into_iter().map(|row| (row, false));
        lock(&self.found).add(&keys, rows.first, candidates)
    }
}
