//! Signals and the progress bar, while a load runs.

use std::convert::Infallible;
use std::future::pending;
use std::io::{self, IsTerminal};
use std::pin::Pin;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lakeql_pipeline::{Control, PipelineError};

use crate::failure::Failure;
use crate::output::{self, counted};
use crate::signals::StopSignals;

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
/// How long work may take to stop before the user is told how to stop it at once.
const GRACE: Duration = Duration::from_secs(3);
/// Some supervisors send two signals together, and work that can stop cleanly should get to.
const LAST_CHANCE: Duration = Duration::from_secs(1);

/// Runs `work` under a progress bar.
///
/// A signal stops it, even where it waits for a request that hangs, unless it has begun to
/// commit: then it finishes. A second signal abandons it wherever it is.
pub(crate) async fn supervised<T>(
    control: &Control,
    work: impl Future<Output = T>,
) -> Result<T, Failure> {
    let mut signals = StopSignals::listen()?;
    tokio::select! {
        biased;
        failure = stop_on_signals(control, &mut signals) => Err(failure),
        never = show_progress(control) => match never {},
        result = work => Ok(result),
    }
}

/// Runs `work`, which is given a future that completes at the first signal, and is then left to
/// finish. A second signal abandons it.
pub(crate) async fn until_signal<T>(work: impl AsyncFnOnce(Stop) -> T) -> Result<T, Failure> {
    let (mut for_work, mut signals) = (StopSignals::listen()?, StopSignals::listen()?);
    let abandon = async {
        signals.next().await;
        signals.next().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        biased;
        result = work(Box::pin(async move { for_work.next().await })) => Ok(result),
        () = abandon => Err(Failure::Abandoned),
    }
}

type Stop = Pin<Box<dyn Future<Output = ()>>>;

/// Cancels the work at the first signal, and returns once it is to be abandoned.
async fn stop_on_signals(control: &Control, signals: &mut StopSignals) -> Failure {
    signals.next().await;
    control.cancel();
    if tokio::time::timeout(GRACE, signals.next()).await.is_err() {
        if !control.may_have_committed() {
            return Failure::Pipeline(PipelineError::Cancelled);
        }
        output::warn("note", "work is still under way; send the signal again to abandon it");
        signals.next().await;
    }
    tokio::time::sleep(LAST_CHANCE).await;
    Failure::Abandoned
}

/// Draws a progress bar on a terminal until it is dropped.
async fn show_progress(control: &Control) -> Infallible {
    if !io::stderr().is_terminal() {
        return pending().await;
    }
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    loop {
        tokio::time::sleep(REDRAW_INTERVAL).await;
        let progress = control.progress();
        let template = match progress.bytes_total {
            Some(_) => "{bar:30} {percent:>3}%  {msg}",
            None => "{spinner} {msg}",
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        bar.set_length(progress.bytes_total.unwrap_or(0));
        bar.set_position(progress.bytes_read);
        let (records, files) =
            (counted(progress.records, "record"), counted(progress.files, "file"));
        bar.set_message(format!("{records} read, {files} written"));
    }
}
