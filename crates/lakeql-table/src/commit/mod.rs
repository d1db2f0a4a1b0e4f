//! The one way from a [`Change`] into a table, for every operation and every format.

mod backoff;
mod draft;
mod outdated;
mod reconcile;

use futures::{StreamExt, TryStreamExt, stream};

pub use self::backoff::Backoff;
use self::draft::draft;
pub use self::outdated::{Outdated, check_dependencies};
pub use self::reconcile::combine_shares;
use crate::change::Change;
use crate::entry::{Entry, Receipt};
use crate::error::TableError;
use crate::log::{Access, Head, Log};
use crate::paths::CONCURRENCY;

/// What became of a [`Change`].
#[derive(Debug)]
pub enum Outcome {
    /// It is in the log as this entry, and is still to be [published](Log::publish).
    Committed(Box<Entry>),
    /// The table has its load id already.
    AlreadyLoaded(Receipt),
    /// Another writer has changed something that it depends on. It must be made again.
    Outdated(Outdated),
    /// The caller stopped it first.
    Stopped,
}

/// Checks `change` against what has been committed since it was made, and commits it.
///
/// `head` need not be current. When another writer takes the next number, `head` moves on and
/// everything is checked again. `should_stop` is asked just before each try.
pub async fn commit(
    log: &dyn Log,
    head: &mut Head,
    change: &Change,
    should_stop: &(dyn Fn() -> bool + Sync),
) -> Result<Outcome, TableError> {
    let load_id = change.marks.load_id.as_deref();
    let (mut checked, mut backoff) = (change.since, Backoff::start());
    // A writer's own attempt began after it read `head`, so nothing can have closed it by then.
    let mut may_be_closed = change.has_tickets;
    loop {
        if head.earlier_load.is_none()
            && may_be_closed
            && let Some(gone) = first_closed_attempt(log, change).await?
        {
            // A rival with the same tickets and the same id may have committed just now.
            head.earlier_load = log.head(Access::Write, load_id).await?.earlier_load;
            head.earlier_load.as_ref().ok_or(gone)?;
        }
        if let Some(receipt) = head.earlier_load.clone() {
            return Ok(Outcome::AlreadyLoaded(receipt));
        }
        if let Some(outdated) = check_dependencies(log, change, checked, head.number).await? {
            return Ok(Outcome::Outdated(outdated));
        }
        let entry = match preview(log, head, change).await? {
            Ok(entry) => entry,
            Err(outdated) => return Ok(Outcome::Outdated(outdated)),
        };
        if should_stop() {
            return Ok(Outcome::Stopped);
        }
        if log.append(head, &entry).await? {
            tracing::debug!(entry.number, files = entry.added.len(), "committed");
            return Ok(Outcome::Committed(Box::new(entry)));
        }
        backoff.wait().await;
        (checked, may_be_closed) = (head.number, true);
        *head = log.head(Access::Write, load_id).await?;
    }
}

/// The entry that `change` would commit after `head`. Nothing is written.
pub async fn preview(
    log: &dyn Log,
    head: &Head,
    change: &Change,
) -> Result<Result<Entry, Outdated>, TableError> {
    let mut follows = change.marks.follows.iter();
    if let Some((name, _)) =
        follows.find(|(name, value)| head.bookmarks.get(*name) != value.as_ref())
    {
        return Ok(Err(Outdated::BookmarkMoved(name.clone())));
    }
    let Some(definition) = reconcile::reconcile(&head.definition, change) else {
        return Ok(Err(Outdated::Definition));
    };
    let entry = draft(log, head, change, definition).await?;
    log.check(head, change, &entry).await?;
    Ok(Ok(entry))
}

async fn first_closed_attempt(
    log: &dyn Log,
    change: &Change,
) -> Result<Option<TableError>, TableError> {
    let attempts = stream::iter(change.attempts.clone());
    let receipts = attempts.map(|attempt| log.closing_entry(attempt)).buffered(CONCURRENCY);
    let receipts: Vec<Option<Receipt>> = receipts.try_collect().await?;
    let first = change.attempts.iter().zip(receipts).find(|(_, receipt)| receipt.is_some());
    Ok(first.map(|(&attempt, closed_by)| TableError::AttemptGone { attempt, closed_by }))
}
