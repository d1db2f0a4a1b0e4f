//! One of a writer's loads.
//!
//! It stages its files while the previous load is still under way, and commits when that has been
//! published. Files that are outdated by then are staged again.

use std::collections::BTreeMap;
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

pub(super) struct WriterLoad<'a> {
    sources: Vec<Source>,
    /// The writer's, with the bookmarks of these records.
    config: WriteConfig,
    stamp: Stamp,
    state: &'a watch::Sender<State>,
    run: &'a Run,
}

/// A load, and the state that it is to commit on.
struct Prepared {
    load: Load,
    transaction: Transaction,
}

impl<'a> WriterLoad<'a> {
    /// Returns the report and the bookmarks that are stored, or `None` if an earlier load has failed.
    pub(super) async fn run(
        mut held: Held,
        turn: &mut Turn,
        config: &WriteConfig,
        state: &'a watch::Sender<State>,
        run: &'a Run,
    ) -> Result<Option<(WriteReport, BTreeMap<String, String>)>, PipelineError> {
        let sources = match held.take_sources() {
            Ok(sources) if held.since.is_some() => sources,
            // Even with nothing to load, the previous load's outcome is told first.
            nothing => {
                let outcome = nothing.map(|_| Default::default());
                return turn.wait_for_previous().await.then_some(outcome).transpose();
            }
        };
        let config = WriteConfig { bookmarks: held.bookmarks, ..config.clone() };
        let load = Self { sources, config, stamp: turn.stamp.clone(), state, run };
        let ahead = Box::pin(load.stage_ahead(turn)).await;
        if !turn.wait_for_previous().await {
            return Ok(None);
        }
        let (basis, decision) = Box::pin(load.commit(ahead)).await?;
        let (Self { sources, config, .. }, basis) = (load, Arc::new(basis));
        drop(sources);
        state.send_if_modified(|state| state.committed_load(held.bytes, basis.clone()));
        // A Delta table cannot store a bookmark before it has a record.
        let keeps_bookmarks = decision.has_committed() || config.dry_run;
        let bookmarks = if keeps_bookmarks { config.bookmarks } else { BTreeMap::new() };
        Ok(Some((Box::pin(basis.transaction.finish(decision)).await?, bookmarks)))
    }

    fn basis(&self) -> Arc<Basis> {
        self.state.borrow().basis.clone()
    }

    fn prepared(&self, basis: &Basis, transaction: Transaction) -> Prepared {
        let config = basis.config(self.config.clone());
        let load = Load::for_writer(self.sources.clone(), config, self.stamp.clone());
        Prepared { load, transaction }
    }

    /// Stages the records while the previous load is under way, and returns them if they are still
    /// of use when that has ended.
    async fn stage_ahead(&self, turn: &mut Turn) -> Option<Prepared> {
        let earlier = self.basis();
        // A writer's first records may still change its settings, or adopt another tool's files.
        if turn.previous_has_succeeded() || !earlier.has_written || !earlier.is_fresh() {
            return None;
        }
        let Prepared { mut load, mut transaction } =
            self.prepared(&earlier, earlier.transaction.at_same_head(self.run));
        // An error in staging may be due to the earlier state. If it is not, it comes again.
        let staging =
            async { load.stage_ahead(&transaction).await.is_ok() & turn.wait_for_previous().await };
        let has_succeeded = transaction.workspace.keeping_alive(staging).await;

        let basis = self.basis();
        if has_succeeded && basis.agrees_with(&transaction) {
            transaction.head.clone_from(&basis.transaction.head);
            return Some(Prepared { load, transaction });
        }
        transaction.workspace.discard_all().await;
        None
    }

    /// Commits the records in as many tries as are worth it, and returns the next load's basis.
    async fn commit(&self, ahead: Option<Prepared>) -> Result<(Basis, Decision), PipelineError> {
        let basis = self.basis();
        let on_basis = || self.prepared(&basis, basis.transaction.at_same_head(self.run));
        let mut kept = ahead.or_else(|| basis.is_fresh().then(on_basis));
        let (mut pauses, mut saved_rejects) = (PAUSES.into_iter(), None);
        loop {
            let was_kept = kept.is_some();
            let one_try = async {
                let prepared = match kept.take() {
                    Some(kept) => kept,
                    None => {
                        self.prepared(&basis, basis.transaction.at_current_head(self.run).await?)
                    }
                };
                prepared.commit(&basis, &mut saved_rejects).await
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

impl Prepared {
    /// `saved_rejects` is carried from one try to the next.
    async fn commit(
        self,
        basis: &Basis,
        saved_rejects: &mut Option<(u64, u64)>,
    ) -> Result<(Basis, Decision), PipelineError> {
        let Self { mut load, mut transaction } = self;
        (load.saved_rejects, load.earlier) = (*saved_rejects, Some(basis.tally));
        let mut guarded = BookmarkGuard { load, bookmarks: &basis.bookmarks };
        let decided = transaction.decide(&mut guarded).await;
        *saved_rejects = guarded.load.saved_rejects;
        // Files that were staged ahead are left if the catalog stops the try before it gets to them.
        transaction.workspace.discard_all().await;
        let decision = decided?;
        Ok((basis.after(&guarded.load, &decision, transaction), decision))
    }
}

/// A load that is committed only while its bookmarks are where the writer last saw them.
struct BookmarkGuard<'a> {
    load: Load,
    bookmarks: &'a BTreeMap<String, String>,
}

impl Operation for BookmarkGuard<'_> {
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
