//! Several clients at once, one request at a time, in a generated order.

use std::time::Duration;

use lakeql_pipeline::LoadStrategy::{self, Append, FullLoad, FullLoadAppend, OverwritePartitions};
use lakeql_pipeline::{
    CommitOptions, CompactOptions, Effect, PipelineError, Table, WriteConfig,
    execute_write_pipeline,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use tokio::sync::{mpsc, oneshot};

use crate::store::{Request, Verdict, gated};
use crate::support::*;

#[derive(Clone, Debug, PartialEq)]
struct Load {
    strategy: LoadStrategy,
    ids: Vec<i64>,
}

#[derive(Clone, Debug)]
enum Job {
    Write(Load),
    CommitTickets(Load),
    Compact,
    Recover { older_than: Duration },
}

#[derive(Clone, Debug)]
struct Actor {
    job: Job,
    /// Its first copy hangs until this many others are done.
    stalls_for: usize,
    /// The requests after which it is killed.
    lifetime: Option<usize>,
}

fn config(strategy: LoadStrategy, is_numbered: bool) -> WriteConfig {
    if is_numbered { numbered(strategy, true) } else { by_day(strategy) }
}

impl Job {
    fn load(&self) -> Option<&Load> {
        match self {
            Self::Write(load) | Self::CommitTickets(load) => Some(load),
            _ => None,
        }
    }

    /// Equal loads have one id.
    async fn run(&self, table: &Table, is_numbered: bool) -> Result<(), PipelineError> {
        let load_id = format!("{:?}", self.load());
        match self {
            Self::Write(Load { strategy, ids }) => {
                let config = with_id(config(*strategy, is_numbered), &load_id);
                execute_write_pipeline(rows(ids), table, config).await.map(drop)
            }
            Self::CommitTickets(Load { strategy, ids }) => {
                let shares: Vec<_> = ids.chunks(1).collect();
                let tickets = stage(table, &config(*strategy, is_numbered), &shares).await?;
                let mut options = CommitOptions::default();
                options.load_id = Some(load_id);
                table.commit(&tickets, options).await.map(drop)
            }
            Self::Compact => table.compact(CompactOptions::default()).await.map(drop),
            Self::Recover { older_than } => table.recover(*older_than).await.map(drop),
        }
    }
}

fn actors() -> impl Strategy<Value = Vec<Actor>> {
    let strategies =
        select(vec![Append, OverwritePartitions, OverwritePartitions, FullLoad, FullLoadAppend]);
    let load = (strategies, subsequence(vec![1, 2, 3], 1..=3))
        .prop_map(|(strategy, ids)| Load { strategy, ids });
    let ages = select(vec![Duration::ZERO, Duration::MAX]);
    let job = prop_oneof![
        5 => load.clone().prop_map(Job::Write),
        2 => load.prop_map(Job::CommitTickets),
        3 => Just(Job::Compact),
        1 => ages.prop_map(|older_than| Job::Recover { older_than }),
    ];
    let actor =
        (job, prop_oneof![Just(0), 1..4usize], proptest::option::weighted(0.15, 5..30usize))
            .prop_map(|(job, stalls_for, lifetime)| Actor { job, stalls_for, lifetime });
    (vec(actor, 3..=6), any::<bool>()).prop_map(|(mut actors, has_twins)| {
        for (actor, tens) in actors.iter_mut().zip(3..) {
            if let Job::Write(load) | Job::CommitTickets(load) = &mut actor.job {
                load.ids.iter_mut().for_each(|day| *day += 10 * tens);
            }
        }
        if has_twins {
            actors[1].job = actors[0].job.clone();
        }
        actors
    })
}

enum Event {
    Waits(Request, oneshot::Sender<Verdict>),
    Done(Result<(), PipelineError>),
}

/// An actor between two requests.
struct Running {
    actor: Actor,
    events: mpsc::UnboundedReceiver<Event>,
    last: Event,
}

impl Running {
    async fn start(actor: Actor, root: &Table, is_numbered: bool) -> Self {
        let (sender, mut events) = mpsc::unbounded_channel();
        let (announcer, job) = (sender.clone(), actor.job.clone());
        let client = gated(root, move |call| {
            let (reply, verdict) = oneshot::channel();
            _ = announcer.send(Event::Waits(call.request, reply));
            Box::pin(async { verdict.await.unwrap_or(Verdict::Fail) })
        });
        tokio::spawn(
            async move { _ = sender.send(Event::Done(job.run(&client, is_numbered).await)) },
        );
        Self { actor, last: events.recv().await.unwrap(), events }
    }

    fn is_done(&self) -> bool {
        matches!(self.last, Event::Done(_))
    }

    fn is_stalled(&self) -> bool {
        self.actor.stalls_for > 0 && matches!(self.last, Event::Waits(Request::CopyLands, _))
    }

    /// Lets the waiting request through, and waits for the next.
    async fn step(&mut self) {
        let verdict = if self.actor.lifetime == Some(0) { Verdict::Fail } else { Verdict::Pass };
        self.actor.lifetime = self.actor.lifetime.map(|left| left.saturating_sub(1));
        if let Event::Waits(_, reply) = std::mem::replace(&mut self.last, Event::Done(Ok(()))) {
            _ = reply.send(verdict);
        }
        self.last = self.events.recv().await.unwrap();
    }
}

/// Gives each turn's actor that many requests, round and round until all are done.
async fn interleave(all: &mut [Running], turns: &[(Index, usize)]) {
    for (choice, requests) in turns.iter().cycle() {
        let mut ready: Vec<_> = (0..all.len()).filter(|&place| !all[place].is_done()).collect();
        if ready.is_empty() {
            return;
        }
        if ready.iter().any(|&place| !all[place].is_stalled()) {
            ready.retain(|&place| !all[place].is_stalled());
        }
        let running = &mut all[*choice.get(&ready)];
        if running.is_stalled() {
            running.actor.stalls_for = 0;
        }
        for _ in 0..*requests {
            if !running.is_done() && !running.is_stalled() {
                running.step().await;
            }
        }
        if running.is_done() {
            for other in all.iter_mut().filter(|other| other.is_stalled()) {
                other.actor.stalls_for -= 1;
            }
        }
    }
}

/// Whether some order of the loads gives `found`. Each says whether it must be among them.
fn is_serial(state: &Contents, loads: &[(&Load, bool)], found: &Contents) -> bool {
    let goes_next = |&(load, _): &(&Load, bool)| {
        let rest: Vec<_> = loads.iter().copied().filter(|(other, _)| *other != load).collect();
        is_serial(&state.clone().after(load.strategy, &load.ids), &rest, found)
    };
    (state == found && loads.iter().all(|(_, is_certain)| !is_certain))
        || loads.iter().any(goes_next)
}

async fn check(actors: Vec<Actor>, turns: &[(Index, usize)], is_numbered: bool) {
    let root = memory();
    for ids in [[11, 12], [21, 22]] {
        execute_write_pipeline(rows(&ids), &root, config(FullLoadAppend, is_numbered))
            .await
            .unwrap();
    }
    let before = Contents::of(&root).await;
    let may_abort =
        actors.iter().any(|actor| matches!(actor.job, Job::Recover { older_than: Duration::ZERO }));
    let mut all = Vec::new();
    for actor in actors {
        all.push(Running::start(actor, &root, is_numbered).await);
    }
    interleave(&mut all, turns).await;

    let mut loads = Vec::new();
    for Running { actor, last, .. } in &all {
        let Event::Done(result) = last else { unreachable!() };
        let is_certain = match (result, &actor.job) {
            (Ok(()), _) => true,
            (Err(error), _) if actor.lifetime == Some(0) => match error.effect() {
                Effect::Committed => !matches!(error, PipelineError::OutcomeUnknown(_)),
                _ => continue,
            },
            (Err(PipelineError::Conflict(_)), Job::Compact) => continue,
            (Err(error), _) if may_abort && error.to_string().contains("abandoned") => continue,
            (Err(error), job) => panic!("{job:?} failed for no reason: {error}"),
        };
        loads.extend(actor.job.load().map(|load| (load, is_certain)));
    }
    // Only a killed client may leave anything to recover.
    if all.iter().any(|running| running.actor.lifetime == Some(0)) {
        recover(&root).await;
    }
    let found = Contents::of(&root).await;
    assert!(is_serial(&before, &loads, &found), "no order of {loads:?} gives {found:?}");
    recover(&root).await;
    assert_eq!((Contents::of(&root).await, staged_paths(&root).await), (found, vec![]));
}

proptest! {
    #![proptest_config(proptest_config(128))]

    #[test]
    fn the_result_is_that_of_some_serial_order(
        actors in actors(),
        turns in vec((any::<Index>(), prop_oneof![1..4usize, 1..40usize]), 8..60),
        is_numbered in any::<bool>(),
    ) {
        block_on(check(actors, &turns, is_numbered));
    }
}
