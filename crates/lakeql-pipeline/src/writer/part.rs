//! One of a writer's loads.
//!
//! It stages its files while the previous load is still under way, and commits when that has been
//! published. Files that the previous load has outdated are staged again.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use lakeql_read::Source;
use lakeql_table::Outdated;
use tokio::sync::watch;

use super::basis::Basis;
use super::held::Held;
use super::state::State;
use super::turn::Turn;
use crate::config::WriteConfig;
use crate::control::Run;
use crate::error::{Effect, PipelineError};
use crate::pass::Stamp;
use crate::report::WriteReport;
use crate::transaction::{Decision, Operation, Proposal, Transaction};
use crate::write::Load;

/// The pauses before a commit is tried again. The records of a pipe cannot be had a second time.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(2), Duration::from_secs(10)];

/// A load, and the state that it is to commit on.
type Try = (Load, Transaction);

pub(super) struct Part<'a> {
    sources: Vec<Source>,
    /// The writer's, with the bookmarks of these records.
    config: WriteConfig,
    stamp: Stamp,
    state: &'a watch::Sender<State>,
    run: &'a Run,
}

impl<'a> Part<'a> {
    /// Returns the report and the bookmarks that are stored, or `None` if an earlier load has failed.
    pub(super) async fn load(
        mut held: Held,
        turn: &mut Turn,
        config: &WriteConfig,
        state: &'a watch::Sender<State>,
        run: &'a Run,
    ) -> Result<Option<(WriteReport, BTreeMap<String, String>)>, PipelineError> {
        if held.since.is_none() {
            return Ok(turn.comes().await.then(Default::default));
        }
        let sources = held.take_sources()?;
        let config = WriteConfig { bookmarks: held.bookmarks, ..config.clone() };
        let part = Self { sources, config, stamp: turn.stamp.clone(), state, run };
        let Continue(ahead) = Box::pin(part.stage_ahead(turn)).await else {
            return Ok(None);
        };
        let (basis, decision) = Box::pin(part.commit(ahead)).await?;
        let (Self { sources, config, .. }, basis) = (part, Arc::new(basis));
        drop(sources);
        state.send_if_modified(|state| {
            state.basis = basis.clone();
            state.has_large_load &= !turn.is_large;
            turn.is_large
        });
        // A Delta table cannot store a bookmark before it has a record.
        let keeps_bookmarks = decision.has_committed() || config.dry_run;
        let bookmarks = if keeps_bookmarks { config.bookmarks } else { BTreeMap::new() };
        Ok(Some((Box::pin(basis.transaction.finish(decision)).await?, bookmarks)))
    }

    fn basis(&self) -> Arc<Basis> {
        self.state.borrow().basis.clone()
    }

    fn new_load(&self, basis: &Basis) -> Load {
        Load::part_of_stream(
            self.sources.clone(),
            basis.config(self.config.clone()),
            self.stamp.clone(),
        )
    }

    /// Waits for its turn, and returns what it has staged meanwhile if that is still of use.
    async fn stage_ahead(&self, turn: &mut Turn) -> ControlFlow<(), Option<Try>> {
        let earlier = self.basis();
        // A writer's first records may still change its settings, or adopt another tool's files.
        if turn.has_come() || !earlier.has_written || !earlier.is_fresh() {
            return if turn.comes().await { Continue(None) } else { Break(()) };
        }
        let mut load = self.new_load(&earlier);
        let mut transaction = earlier.transaction.resumed(self.run);
        let staging = async { (load.stage_ahead(&transaction).await, turn.comes().await) };
        let (staged, has_come) = transaction.workspace.keeping_alive(staging).await;

        // An error in staging may be due to the earlier state. If it is not, it comes again.
        let basis = self.basis();
        if has_come && staged.is_ok() && basis.agrees_with(&transaction) {
            transaction.head.clone_from(&basis.transaction.head);
            return Continue(Some((load, transaction)));
        }
        transaction.workspace.discard_all().await;
        if has_come { Continue(None) } else { Break(()) }
    }

    /// Commits the records in as many tries as are worth it, and returns the next load's basis.
    async fn commit(&self, ahead: Option<Try>) -> Result<(Basis, Decision), PipelineError> {
        let basis = self.basis();
        let resumed = || (self.new_load(&basis), basis.transaction.resumed(self.run));
        let mut kept = ahead.or_else(|| basis.is_fresh().then(resumed));
        let (mut pauses, mut saved_rejects) = (PAUSES.into_iter(), None);
        loop {
            let was_kept = kept.is_some();
            let one_try = async {
                let one_try = match kept.take() {
                    Some(kept) => kept,
                    None => (self.new_load(&basis), basis.transaction.reopened(self.run).await?),
                };
                try_to_commit(one_try, &basis, &mut saved_rejects).await
            };
            match one_try.await {
                Ok(committed) => return Ok(committed),
                Err(error) if error.effect() == Effect::Committed => return Err(error),
                // Another writer may have changed the table so that the records now fit.
                Err(_) if was_kept => {}
                Err(error) => {
                    let pause = pauses.next().filter(|_| error.is_transient()).ok_or(error)?;
                    self.run.pause(pause).await?;
                }
            }
        }
    }
}

/// `saved_rejects` is carried from one try to the next.
async fn try_to_commit(
    (mut load, mut transaction): Try,
    basis: &Basis,
    saved_rejects: &mut Option<(u64, u64)>,
) -> Result<(Basis, Decision), PipelineError> {
    (load.saved_rejects, load.earlier) = (*saved_rejects, Some(basis.tally));
    let mut follower = Follower { load, bookmarks: &basis.bookmarks };
    let decided = transaction.decide(&mut follower).await;
    *saved_rejects = follower.load.saved_rejects;
    // Files that were staged ahead are left if the catalog stops the try before it gets to them.
    transaction.workspace.discard_all().await;
    let decision = decided?;
    Ok((basis.after(&follower.load, &decision, transaction), decision))
}

/// A load that is committed only while its bookmarks are where the writer last saw them.
struct Follower<'a> {
    load: Load,
    bookmarks: &'a BTreeMap<String, String>,
}

impl Operation for Follower<'_> {
    async fn prepare(&mut self, transaction: &Transaction) -> Result<Proposal, PipelineError> {
        let mut proposal = self.load.prepare(transaction).await?;
        if let Some(change) = &mut proposal.change {
            let last_seen = |name: &String| (name.clone(), self.bookmarks.get(name).cloned());
            change.marks.follows = change.marks.bookmarks.keys().map(last_seen).collect();
        }
        Ok(proposal)
    }

    async fn is_unaffected_by_new_files(
        &mut self,
        transaction: &Transaction,
    ) -> Result<bool, PipelineError> {
        Box::pin(self.load.is_unaffected_by_new_files(transaction)).await
    }

    fn outdated(&mut self, why: Outdated, count: usize) -> Result<(), PipelineError> {
        match why {
            Outdated::BookmarkMoved(_) => Err(why.into()),
            _ => self.load.outdated(why, count),
        }
    }
}
