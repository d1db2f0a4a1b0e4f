//! Every operation, broken in every way at every request that it makes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use lakeql_pipeline::LoadStrategy::{Append, FullLoad, FullLoadAppend, Merge, OverwritePartitions};
use lakeql_pipeline::{
    CommitOptions, CompactOptions, DeleteOptions, Effect, PipelineError, Table, TableFormat,
    WriteConfig, execute_write_pipeline,
};

use crate::store::{Verdict, judged};
use crate::support::*;

const OLD: [&[i64]; 2] = [&[11, 12, 13], &[21, 22]];
const NEW: [i64; 2] = [31, 32];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Fail,
    FailAfter,
    /// Also stands for a store that stays down.
    Kill,
    /// The reply to the last request that arrives is lost.
    KillAfter,
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Load,
    FirstLoad,
    CommitTickets,
    Compact,
    /// Replaces 11, deletes 21 and inserts 32.
    MergeRows,
    /// Rewrites the file of 21, and removes that of 13.
    Delete,
}

struct Scenario {
    operation: Operation,
    config: WriteConfig,
    feed: Option<&'static str>,
}

/// The rows, and the number of files, by which a compaction shows.
type State = (Contents, usize);

async fn state(root: &Table) -> State {
    (Contents::of(root).await, read(root).await.len())
}

/// A client with a fault at one request, and whether it has come that far.
fn faulty(root: &Table, fault: Fault, at: usize) -> (Table, Arc<AtomicBool>) {
    let (has_struck, mut numbers) = (Arc::new(AtomicBool::new(false)), 0..);
    let strike = has_struck.clone();
    let client = judged(root, move |_| {
        let number = numbers.next().unwrap();
        strike.store(number >= at, Relaxed);
        match fault {
            Fault::FailAfter | Fault::KillAfter if number == at => Verdict::FailAfter,
            Fault::Fail if number == at => Verdict::Fail,
            Fault::Kill | Fault::KillAfter if number >= at => Verdict::Fail,
            _ => Verdict::Pass,
        }
    });
    (client, has_struck)
}

impl Scenario {
    fn table(&self, root: &Table) -> Table {
        self.feed.map_or(root.clone(), |name| root.feed(name).unwrap())
    }

    async fn prepare(&self) -> Table {
        let (root, mut config) = (memory(), self.config.clone());
        let has_snapshot = self.feed.is_none() && config.table_format.is_none();
        config.strategy = if has_snapshot { FullLoadAppend } else { Append };
        for ids in OLD.into_iter().filter(|_| self.operation != Operation::FirstLoad) {
            execute_write_pipeline(rows(ids), &self.table(&root), config.clone()).await.unwrap();
        }
        if matches!(self.operation, Operation::MergeRows | Operation::Delete) {
            self.table(&root).compact(CompactOptions::default()).await.unwrap();
        }
        root
    }

    async fn run(&self, root: &Table) -> Loaded {
        let (table, mut config) = (self.table(root), self.config.clone());
        match self.operation {
            Operation::Load | Operation::FirstLoad => {
                execute_write_pipeline(rows(&NEW), &table, with_id(config, "new")).await
            }
            Operation::CommitTickets => {
                let tickets = stage(&table, &config, &[&NEW[..1], &NEW[1..]]).await?;
                let mut options = CommitOptions::default();
                options.load_id = Some("new".into());
                table.commit(&tickets, options).await
            }
            Operation::Compact => table.compact(CompactOptions::default()).await,
            Operation::MergeRows => {
                config.key = vec!["id".into()];
                config.delete_when = Some("id = 21".parse().unwrap());
                execute_write_pipeline(rows(&[11, 21, 32]), &table, with_id(config, "new")).await
            }
            Operation::Delete => {
                table.delete("id IN (21, 13)".parse().unwrap(), DeleteOptions::default()).await
            }
        }
    }

    fn expected(&self, mut old: Contents) -> Contents {
        match self.operation {
            Operation::Compact => old,
            Operation::MergeRows => Contents { history: vec![11, 12, 13, 22, 32], ..old },
            Operation::Delete => {
                old.snapshot.retain(|&id| id != 21);
                Contents { history: vec![11, 12, 22], ..old }
            }
            _ => old.after(self.config.strategy, &NEW),
        }
    }

    async fn sweep(&self, faults: &[Fault], new_table: impl AsyncFn() -> Table) {
        let base = self.prepare().await;
        let (old, healthy) = (state(&base).await, copy(&**base.storage(), memory()).await);
        self.run(&healthy).await.unwrap();
        let new = state(&healthy).await;
        assert_eq!(new.0, self.expected(old.0.clone()));
        assert_ne!(new, old);

        for &fault in faults {
            for at in 0.. {
                let root = copy(&**base.storage(), new_table().await).await;
                let (client, has_struck) = faulty(&root, fault, at);
                let result = self.run(&client).await;
                if !has_struck.load(Relaxed) {
                    assert!(result.is_ok() && at > 10);
                    break;
                }
                let case = format!("{fault:?} at request {at}: {result:?}");
                // A kill after one request leaves what a kill before the next does, so between
                // them the two try both remedies on every state.
                if fault != Fault::KillAfter {
                    self.check_recovery(&root, &result, [&old, &new], &case).await;
                }
                self.run(&root).await.unwrap_or_else(|error| panic!("{error}, after {case}"));
                assert_eq!(state(&root).await, new, "the retry after {case}");
            }
        }
    }

    async fn check_recovery(
        &self,
        root: &Table,
        result: &Loaded,
        [old, new]: [&State; 2],
        case: &str,
    ) {
        let (possible, is_settled) = match result {
            Ok(_) => (vec![new], true),
            Err(PipelineError::OutcomeUnknown(_)) => (vec![old, new], false),
            Err(error) if error.effect() == Effect::Committed => (vec![new], false),
            Err(_) => (vec![old], true),
        };
        assert!(!is_settled || state(root).await == *possible[0], "{case}");
        recover(&self.table(root)).await;
        let found = state(root).await;
        assert!(possible.contains(&&found), "{found:?} after {case}");
        assert_eq!(staged_paths(root).await, [""; 0], "{case}");
    }
}

macro_rules! sweeps {
    ($($name:ident: $operation:ident, $config:expr, $feed:expr;)*) => {$(
        #[tokio::test]
        async fn $name() {
            let scenario = Scenario { operation: Operation::$operation, config: $config, feed: $feed };
            let faults = [Fault::Fail, Fault::FailAfter, Fault::Kill, Fault::KillAfter];
            scenario.sweep(&faults, async || memory()).await;
        }
    )*};
}

sweeps! {
    first_load: FirstLoad, by_day(FullLoadAppend), None;
    append: Load, by_day(Append), None;
    full_load: Load, by_day(FullLoad), None;
    full_load_append: Load, by_day(FullLoadAppend), None;
    overwrite_partitions: Load, by_day(OverwritePartitions), None;
    append_to_leaves: Load, numbered(Append, true), None;
    overwrite_leaves: Load, numbered(OverwritePartitions, true), None;
    append_to_buckets: Load, numbered(Append, false), None;
    overwrite_buckets: Load, numbered(OverwritePartitions, false), None;
    append_to_a_feed: Load, by_day(Append), Some("orders");
    overwrite_in_a_feed: Load, by_day(OverwritePartitions), Some("orders");
    tickets_that_append: CommitTickets, numbered(Append, true), None;
    tickets_that_replace: CommitTickets, by_day(FullLoadAppend), None;
    compaction: Compact, by_day(Append), None;
    compaction_of_leaves: Compact, numbered(Append, true), None;
    compaction_of_a_feed: Compact, by_day(Append), Some("orders");
    merge: MergeRows, by_day(Merge), None;
    merge_into_leaves: MergeRows, numbered(Merge, true), None;
    merge_into_delta: MergeRows, in_delta(by_day(Merge)), None;
    delete: Delete, by_day(Append), None;
    delete_from_a_feed: Delete, by_day(Append), Some("orders");
    delete_from_delta: Delete, in_delta(by_day(Append)), None;
}

fn in_delta(mut config: WriteConfig) -> WriteConfig {
    config.table_format = Some(TableFormat::Delta);
    config
}

#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn killed_on_minio() {
    let config = numbered(OverwritePartitions, true);
    let scenario = Scenario { operation: Operation::Load, config, feed: None };
    scenario.sweep(&[Fault::Kill, Fault::KillAfter], on_minio).await;
}
