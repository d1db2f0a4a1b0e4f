//! What follows an operation's commit: publishing it, registering it, and reporting on it.

use std::collections::BTreeSet;

use chrono::SubsecRound;
use lakeql_table::{Change, Entry, Log, Receipt, Role};

use super::settings::CommitSettings;
use crate::catalog::{self, Registrations};
use crate::error::PipelineError;
use crate::report::{ColumnInfo, WriteReport};
use crate::table::Table;

/// How one round of preparing and committing has ended.
pub(super) enum Round {
    Committed(Box<Entry>, Box<Change>, WriteReport),
    Done(WriteReport),
    AlreadyLoaded(Receipt),
}

/// An operation that has committed or has nothing to commit, and is still to be finished.
pub(crate) struct Decision {
    pub(super) round: Round,
    pub(super) registrations: Registrations,
}

impl Decision {
    pub(crate) fn has_committed(&self) -> bool {
        matches!(self.round, Round::Committed(..))
    }

    /// A report with only the operation's own counts and notes.
    pub(crate) fn counts(&self) -> WriteReport {
        match &self.round {
            Round::Committed(.., report) | Round::Done(report) => report.clone(),
            Round::AlreadyLoaded(_) => WriteReport::default(),
        }
    }

    pub(super) async fn carry_out(
        self,
        table: &Table,
        log: &dyn Log,
        settings: &CommitSettings,
    ) -> Result<WriteReport, PipelineError> {
        let report = match self.round {
            Round::Committed(entry, change, report) => {
                log.publish(&entry)
                    .await
                    .map_err(|error| PipelineError::PublishPending(Box::new(error.into())))?;
                let (report, catalog) =
                    (described(report, &change, &entry), settings.catalog.as_ref());
                catalog::after_commit(
                    (table, log),
                    catalog,
                    self.registrations,
                    (&change, &entry),
                    report,
                )
                .await?
            }
            Round::AlreadyLoaded(Receipt { time, records, .. }) => {
                let catalog = settings.catalog.as_ref().filter(|_| !settings.dry_run);
                let (time, unit) =
                    (time.trunc_subsecs(0), if records == 1 { "record" } else { "records" });
                let note =
                    format!("this load id was first loaded at {time}, with {records} {unit}");
                WriteReport { notes: vec![note.into()], ..catalog::catch_up(table, catalog).await? }
            }
            // The load that brought these records may have stopped before it registered them.
            Round::Done(report) if report.already_loaded && !settings.dry_run => {
                let caught_up = catalog::catch_up(table, settings.catalog.as_ref()).await?;
                WriteReport { notes: report.notes, ..caught_up }
            }
            Round::Done(report) => report,
        };
        Ok(WriteReport { dry_run: settings.dry_run, ..report })
    }
}

/// `report`, with what the entry says about files and columns.
pub(super) fn described(report: WriteReport, change: &Change, entry: &Entry) -> WriteReport {
    let partitioned = change.datasets.iter().filter(|part| part.dataset.role != Role::Snapshot);
    let partitions =
        BTreeSet::from_iter(partitioned.flat_map(|part| &part.added).map(|file| &file.partition));
    let dataset =
        change.datasets.first().and_then(|part| entry.definition.dataset(&part.dataset.role));
    WriteReport {
        records_written: entry.records,
        files_written: entry.added.iter().map(|file| file.path.clone()).collect(),
        files_removed: entry.removed.clone(),
        partitions: partitions.len(),
        bytes_written: change.files().map(|file| file.facts.bytes).sum(),
        schema: dataset.map(|dataset| ColumnInfo::of(&dataset.columns)).unwrap_or_default(),
        feed_version: dataset.and_then(|dataset| dataset.role.version()),
        ..report
    }
}
