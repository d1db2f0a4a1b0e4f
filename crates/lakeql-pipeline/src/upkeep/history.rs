//! A table's commits, newest first.

use chrono::{DateTime, Utc};
use futures::future::ready;
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_table::paths::CONCURRENCY;
use lakeql_table::{Access, Entry, OpenTable};
use serde::Serialize;

use crate::error::PipelineError;
use crate::table::Table;

/// One commit of a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CommitInfo {
    /// Its place in the log.
    pub number: u64,
    /// When it was made.
    pub time: DateTime<Utc>,
    /// A load's strategy, or another operation such as `compact`.
    pub action: String,
    /// Its load's id.
    pub load_id: Option<String>,
    /// The records that it wrote.
    pub records_written: u64,
    /// The files that it added.
    pub files_written: usize,
    /// The files that it removed.
    pub files_removed: usize,
}

impl From<Entry> for CommitInfo {
    fn from(entry: Entry) -> Self {
        Self {
            number: entry.number,
            time: entry.time,
            action: entry.action.to_string(),
            load_id: entry.load_id,
            records_written: entry.records,
            files_written: entry.added.len(),
            files_removed: entry.removed.len(),
        }
    }
}

impl Table {
    /// The last `limit` commits, newest first, as far as they have not expired.
    pub async fn log(&self, limit: u64) -> Result<Vec<CommitInfo>, PipelineError> {
        let entries = last_entries(&self.existing(Access::Read).await?, limit).await?;
        Ok(entries.into_iter().map(Into::into).collect())
    }
}

pub(super) async fn last_entries(
    state: &OpenTable,
    limit: u64,
) -> Result<Vec<Entry>, PipelineError> {
    let numbers =
        stream::iter((state.head.number.saturating_sub(limit) + 1..=state.head.number).rev());
    let entries = numbers.map(|number| state.log.entry(number)).buffered(CONCURRENCY);
    let entries = entries.try_take_while(|entry| ready(Ok(entry.is_some())));
    Ok(entries.try_filter_map(|entry| ready(Ok(entry))).try_collect().await?)
}
