//! Refuses a load by what its pass has shown: no records, many rejects, or far fewer rows.

use std::collections::BTreeSet;

use lakeql_table::{Action, Change, Replaces, Selection};

use crate::config::WriteConfig;
use crate::error::{PipelineError, Refusal};
use crate::limit::Limit;
use crate::pass::Written;
use crate::rewrite::described_files;
use crate::transaction::Transaction;

/// Whether a change does anything. A replacement without records is an error, unless it is allowed.
pub(crate) fn is_worth_committing(
    change: &Change,
    allow_empty: bool,
) -> Result<bool, PipelineError> {
    if change.records == 0 && change.action.is_replacement() && !allow_empty {
        return Err(PipelineError::Empty);
    }
    let changes_rules = change.rules.as_ref().is_some_and(|(before, after)| before != after);
    Ok(!change.datasets.is_empty()
        || changes_rules && change.since > 0
        || !change.marks.bookmarks.is_empty()
        || !change.marks.inputs.is_empty())
}

/// The records that a writer has read so far, and those of them that it has set aside.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) read: u64,
    pub(crate) rejected: u64,
}

/// A writer's limit is for all its commits together, and one of them may well hold only rejects.
pub(crate) fn check_rejects(
    config: &WriteConfig,
    written: &Written,
    earlier: Option<Tally>,
) -> Result<(), PipelineError> {
    let Tally { read, rejected } = earlier.unwrap_or_default();
    let (rejected, read) = (rejected + written.rejects.count, read + written.records_read);
    let first = written.rejects.first.clone();
    let limit = match config.max_rejects {
        _ if rejected > 0 && rejected == read && earlier.is_none() => {
            return Err(PipelineError::AllRejected { count: rejected, first });
        }
        Some(limit) if !limit.allows(rejected, read) => limit.to_string(),
        // The rows that a replacement deletes are gone, whatever becomes of its rejects.
        None if config.strategy.action().is_replacement() && rejected > written.records_taken() => {
            format!("the {} that would replace the table's", written.records_taken())
        }
        _ => return Ok(()),
    };
    Err(Refusal::TooManyRejects { rejected, read, limit, first }.into())
}

pub(crate) async fn check_shrinking(
    transaction: &Transaction,
    change: &Change,
    limit: Option<Limit>,
) -> Result<(), PipelineError> {
    if limit.is_none() || change.action == Action::Merge {
        return Ok(());
    }
    for part in change.datasets.iter().filter(|part| part.base.is_some()) {
        let selection = match &part.replaces {
            Replaces::Partitions(partitions) => Selection::Only(partitions),
            Replaces::Nothing if part.removed.is_empty() => continue,
            _ => Selection::All,
        };
        let (partitions, removed) = (
            described_files(transaction, &part.dataset, selection).await?,
            BTreeSet::from_iter(&part.removed),
        );
        let files = partitions.values().flatten();
        let replaced = files
            .filter(|file| part.replaces != Replaces::Nothing || removed.contains(&file.info.path));
        let before: u64 = replaced.filter_map(|file| Some(file.facts.as_ref()?.rows)).sum();
        check_row_counts(before, change.records, limit)?;
    }
    Ok(())
}

pub(crate) fn check_row_counts(
    before: u64,
    after: u64,
    limit: Option<Limit>,
) -> Result<(), PipelineError> {
    match limit.filter(|limit| !limit.allows(before.saturating_sub(after), before)) {
        Some(limit) => Err(Refusal::Shrinks { before, after, limit: limit.to_string() }.into()),
        None => Ok(()),
    }
}
