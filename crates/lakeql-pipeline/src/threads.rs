//! The threads for blocking work.
//!
//! They are not those of the caller's runtime. It waits for its own at shutdown, though a read of
//! standard input may never return; and it has a limit, though these wait for one another.

use std::cell::Cell;
use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use crate::error::{PipelineError, internal};

thread_local!(static IS_OURS: Cell<bool> = const { Cell::new(false) });

static POOL: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_current_thread()
        .thread_name("lakeql")
        .max_blocking_threads(1 << 20)
        .on_thread_start(|| IS_OURS.set(true))
        .build()
});

pub(crate) fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>, PipelineError> {
    Ok(POOL.as_ref().map_err(|error| internal(error.to_string()))?.spawn_blocking(work))
}

pub(crate) fn may_block() -> bool {
    IS_OURS.get()
}

/// Does blocking work that is sure to end soon: right here, if this thread may block.
pub(crate) async fn briefly<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, PipelineError> + Send + 'static,
) -> Result<T, PipelineError> {
    if may_block() { work() } else { spawn(work)?.await.map_err(internal)? }
}
