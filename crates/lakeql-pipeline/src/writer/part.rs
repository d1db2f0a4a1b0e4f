//! One of a writer's loads. It hands the table's state on as soon as it has committed, so that the
//! next load can encode and stage its files while this one is published.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::channel::oneshot;
use futures::future::{BoxFuture, Either, FutureExt, select};
use lakeql_table::Outdated;

use crate::control::Run;
use crate::error::{PipelineError, internal};
use crate::predecessor::Predecessor;
use crate::report::WriteReport;
use crate::table::Table;
use crate::transaction::{Decision, Operation, Proposal, Transaction};
use crate::write::Load;

/// A state that is older than this is read again, in case the table was removed or made anew.
const FRESH: Duration = Duration::from_secs(10);

/// A load that is committed only while its bookmarks are where the writer last saw them.
pub(super) struct Part {
    pub(super) load: Load,
    pub(super) follows: BTreeMap<String, Option<String>>,
    pub(super) predecessor: Predecessor,
}

/// A load that has committed, or has had nothing to commit.
pub(super) struct Decided {
    /// The table's state after it.
    pub(super) transaction: Transaction,
    /// Only the counts of records are filled in.
    pub(super) counts: WriteReport,
    pub(super) has_committed: bool,
}

/// The rest of a committed load: publishing and registering it.
pub(super) type Publishing = BoxFuture<'static, Result<WriteReport, PipelineError>>;

impl Part {
    /// Runs the load up to its commit. `saved_rejects` is carried from one try to the next.
    pub(super) async fn commit(
        mut self,
        table: Table,
        kept: Option<Transaction>,
        saved_rejects: &mut Option<(u64, u64)>,
    ) -> Result<(Decided, Publishing), PipelineError> {
        self.load.saved_rejects = *saved_rejects;
        let (early_sender, early) = oneshot::channel();
        let control = self.load.config.control.clone();
        let load = |table, run| async move {
            let (transaction, decision) = match Box::pin(self.decide(table, run, kept)).await {
                Ok(decided) => decided,
                Err(error) => {
                    _ = early_sender.send((Err(error), self.load.saved_rejects));
                    // The caller has the real error by now, and does not ask for this one.
                    return Err(PipelineError::Cancelled);
                }
            };
            let (counts, has_committed) = (decision.counts(), decision.has_committed());
            let decided = Decided { transaction: transaction.clone(), counts, has_committed };
            _ = early_sender.send((Ok(decided), self.load.saved_rejects));
            // Freeing the records now keeps at most two loads' records in memory.
            drop(self);
            Box::pin(transaction.finish(decision)).await
        };
        let load = async move { Run::detached(&table, control, load).await }.boxed();
        let (early, publishing) = match select(early, load).await {
            Either::Left((early, load)) => (early, load),
            Either::Right((report, early)) => (early.await, std::future::ready(report).boxed()),
        };
        let Ok((decided, saved)) = early else {
            return Err(publishing
                .await
                .err()
                .unwrap_or_else(|| internal("a load gave no outcome")));
        };
        *saved_rejects = saved;
        Ok((decided?, publishing))
    }

    async fn decide(
        &mut self,
        table: Table,
        run: Run,
        kept: Option<Transaction>,
    ) -> Result<(Transaction, Decision), PipelineError> {
        let is_fresh =
            |kept: &Transaction| kept.head.read_at.elapsed().is_ok_and(|age| age < FRESH);
        let mut transaction = match kept.filter(is_fresh) {
            Some(kept) => Transaction { run, predecessor: self.predecessor.clone(), ..kept },
            None => {
                self.predecessor.finished().await?;
                let settings = Load::commit_settings(&self.load.config, &table)?;
                Transaction::open(table, settings, run).await?
            }
        };
        let decision = transaction.decide(self).await?;
        transaction.format = transaction.format.or(transaction.log.format(&transaction.head));
        Ok((transaction, decision))
    }
}

impl Operation for Part {
    async fn prepare(&mut self, transaction: &Transaction) -> Result<Proposal, PipelineError> {
        let mut proposal = self.load.prepare(transaction).await?;
        proposal
            .change
            .iter_mut()
            .for_each(|change| change.marks.follows.clone_from(&self.follows));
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
