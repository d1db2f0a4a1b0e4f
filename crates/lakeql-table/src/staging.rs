//! Where a writer keeps its files until it commits them.
//!
//! Each pass over an input is an *attempt*, with a directory of its own that no reader looks into.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use futures::{StreamExt, stream};
use lakeql_storage::StorageOperations;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::change::Change;
use crate::document::{format_of, parse, to_json};
use crate::error::TableError;
use crate::format1::OldManifest;
use crate::paths::CONCURRENCY;

const HEARTBEAT: &str = "alive";
const MANIFEST: &str = "manifest.json";

/// The staging directories of a table, or of one feed.
#[derive(Clone, Debug)]
pub struct Staging {
    pub(crate) storage: Arc<dyn StorageOperations>,
    pub(crate) feed: Option<String>,
    touched: Arc<Mutex<BTreeSet<Uuid>>>,
}

/// What a ticket stands for: one worker's share of a load.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// What committing the share alone would do.
    pub change: Change,
    /// The records that it set aside.
    pub records_rejected: u64,
    /// The records that its filter left out.
    pub records_filtered: u64,
}

impl Staging {
    /// The directory that holds the state of each feed.
    pub const FEEDS: &str = "_lakeql/feeds";

    /// The staging of the table at the root of `storage`, or of one of its feeds.
    pub fn new(storage: Arc<dyn StorageOperations>, feed: Option<String>) -> Self {
        Self { storage, feed, touched: Arc::default() }
    }

    /// A path within the directory that holds this table's or this feed's state.
    pub fn state_path(&self, name: &str) -> String {
        match &self.feed {
            Some(feed) => format!("{}/{feed}/{name}", Self::FEEDS),
            None => format!("_lakeql/{name}"),
        }
    }

    pub(crate) fn directory(&self, attempt: Uuid) -> String {
        self.state_path(&format!("staging/{attempt}"))
    }

    pub(crate) fn path(&self, attempt: Uuid, name: &str) -> String {
        format!("{}/{name}", self.directory(attempt))
    }

    /// The files that an attempt may have besides its data.
    pub(crate) fn bookkeeping(&self, attempt: Uuid) -> [String; 2] {
        [HEARTBEAT, MANIFEST].map(|name| self.path(attempt, name))
    }

    /// Shows a recovery that the attempt's writer is alive. A failure is not worth stopping for.
    pub async fn touch(&self, attempt: Uuid) {
        self.touched.lock().unwrap_or_else(PoisonError::into_inner).insert(attempt);
        _ = self.storage.upload_once(&self.path(attempt, HEARTBEAT), Default::default()).await;
    }

    #[cfg(feature = "delta")]
    pub(crate) fn has_touched(&self, attempt: Uuid) -> bool {
        self.touched.lock().unwrap_or_else(PoisonError::into_inner).contains(&attempt)
    }

    /// Saves what the attempt's ticket stands for.
    pub async fn save_manifest(
        &self,
        attempt: Uuid,
        manifest: &Manifest,
    ) -> Result<(), TableError> {
        Ok(self.storage.upload(&self.path(attempt, MANIFEST), to_json(manifest)).await?)
    }

    /// What the attempt's ticket stands for, unless that or one of its files is gone.
    pub async fn manifest(&self, attempt: Uuid) -> Result<Option<Manifest>, TableError> {
        let path = self.path(attempt, MANIFEST);
        let Some(json) = self.storage.get(&path).await? else { return Ok(None) };
        let manifest = match format_of(&path, &json)? {
            1 => {
                let old: OldManifest = parse(&path, &json)?;
                let records_rejected = old.records_rejected;
                let change = old.upgraded(self.feed.as_deref());
                Manifest { change, records_rejected, records_filtered: 0 }
            }
            _ => parse(&path, &json)?,
        };
        // An entry that cannot be published would block every later load.
        let directory = self.directory(attempt);
        let listed = self.storage.list(&directory).await?;
        for file in manifest.change.files() {
            let is_there = match file.staged.starts_with(&directory) {
                true => listed.binary_search_by(|own| own.path.cmp(&file.staged)).is_ok(),
                false => self.storage.head(&file.staged).await?.is_some(),
            };
            if !is_there {
                return Ok(None);
            }
        }
        Ok(Some(manifest))
    }

    /// Removes attempts that nobody can commit. What this fails to remove, a recovery does later.
    pub async fn discard(&self, attempts: &[Uuid]) {
        let remove = |attempt| async move {
            if let Err(error) = self.storage.delete_prefix(&self.directory(attempt)).await {
                tracing::warn!(%error, "staged files are left behind");
            }
        };
        stream::iter(attempts.to_vec()).for_each_concurrent(CONCURRENCY, remove).await;
    }

    /// The attempts that have a directory, and when each last showed life.
    pub async fn attempts(&self) -> Result<BTreeMap<Uuid, SystemTime>, TableError> {
        let root = self.state_path("staging");
        let attempt_of = |path: &str| path.get(root.len() + 1..)?.split('/').next()?.parse().ok();
        let mut attempts = BTreeMap::new();
        for file in self.storage.list(&root).await? {
            if let Some(id) = attempt_of(&file.path) {
                let touched = attempts.entry(id).or_insert(file.modified);
                *touched = file.modified.max(*touched);
            }
        }
        // A disk does not list a half-written file, and that may be all that an attempt left.
        // Elsewhere an empty directory means nothing: Azure's hierarchical accounts keep them all.
        if self.storage.disk().is_some() {
            let directories = self.storage.list_directory(&root, None).await?.directories;
            for id in directories.iter().filter_map(|path| attempt_of(path)) {
                attempts.entry(id).or_insert_with(|| start_time(id));
            }
        }
        Ok(attempts)
    }

    /// The attempts that have shown no life for `age`, and the others.
    pub(crate) async fn abandoned_and_kept(
        &self,
        age: Duration,
    ) -> Result<(Vec<Uuid>, Vec<Uuid>), TableError> {
        let attempts = self.attempts().await?;
        Ok(attempts.keys().partition(|id| attempts[id].elapsed().unwrap_or_default() >= age))
    }
}

pub(crate) fn start_time(attempt: Uuid) -> SystemTime {
    let (seconds, nanoseconds) = attempt.get_timestamp().map_or((0, 0), |time| time.to_unix());
    let since_epoch = Duration::new(seconds, nanoseconds);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch).unwrap_or_else(SystemTime::now)
}
