//! When a writer commits, and whom it tells.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::report::WriteReport;

/// When a [`Writer`](crate::Writer) commits: at whichever limit comes first.
#[derive(Clone)]
#[non_exhaustive]
pub struct WriterOptions {
    /// How long the oldest record may wait. By default a minute.
    pub max_age: Duration,
    /// How much may wait, as it is held in memory. As much again, or 256 KiB, is held during
    /// commits. By default an eighth of [`FileOptions::memory`](crate::FileOptions::memory), so 64 MiB.
    pub max_bytes: Option<u64>,
    pub(super) listener: Option<Listener>,
}

pub(super) type Listener = Arc<dyn Fn(&Commit) + Send + Sync>;

/// One commit of a [`Writer`](crate::Writer).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Commit {
    /// What it wrote.
    pub report: WriteReport,
    /// The bookmarks that it set.
    pub bookmarks: BTreeMap<String, String>,
    /// How long it took, with any wait for the previous commit.
    pub elapsed: Duration,
}

impl WriterOptions {
    /// The defaults, with another [`max_age`](Self::max_age).
    pub fn commit_every(max_age: Duration) -> Self {
        Self { max_age, max_bytes: None, listener: None }
    }

    /// Calls `listener` after each commit, as for acknowledging messages. It must not block.
    #[must_use]
    pub fn on_commit(self, listener: impl Fn(&Commit) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }
}

impl Default for WriterOptions {
    fn default() -> Self {
        Self::commit_every(Duration::from_secs(60))
    }
}

impl fmt::Debug for WriterOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WriterOptions")
            .field("max_age", &self.max_age)
            .field("max_bytes", &self.max_bytes)
            .finish_non_exhaustive()
    }
}
