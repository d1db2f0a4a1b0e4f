use std::sync::Arc;

use lakeql_partition::Layout;
use lakeql_storage::{StorageConfig, StorageOperations};

use crate::PipelineError;
use crate::state::History;
use crate::state::files::DataDirectory;

/// A table's root, or one feed under a root. Opening it reads and creates nothing.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) storage: Arc<dyn StorageOperations>,
    pub(crate) feed: Option<String>,
}

impl Table {
    pub(crate) const FEEDS: &str = "parquet";
    pub(crate) const HISTORY: &str = "all.parquet";
    pub(crate) const SNAPSHOT: &str = "latest.parquet";

    /// The table at the root of a store.
    pub fn new(storage: Arc<dyn StorageOperations>) -> Self {
        Self { storage, feed: None }
    }

    /// The table at a path or a URL, with credentials from the environment.
    pub async fn open(location: &str) -> Result<Self, PipelineError> {
        Ok(Self::new(StorageConfig::default().open(Some(location)).await?))
    }

    /// The versioned feed `parquet/<name>_v<N>/` under this root, with a log and load ids of its own.
    pub fn feed(&self, name: &str) -> Result<Self, PipelineError> {
        let is_allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
        if !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(is_allowed)
            || name.len() > 200
        {
            return Err(PipelineError::Config(format!(
                "{name:?} cannot name a feed: use up to 200 letters, digits, `_`, `-` and `.`, \
                 starting with a letter or a digit"
            )));
        }
        Ok(Self { storage: self.storage.clone(), feed: Some(name.to_owned()) })
    }

    /// The store that holds it.
    pub fn storage(&self) -> &Arc<dyn StorageOperations> {
        &self.storage
    }

    pub(crate) fn history_directory(&self, version: u32) -> String {
        match &self.feed {
            Some(feed) => format!("{}/{feed}_v{version}", Self::FEEDS),
            None => Self::HISTORY.to_owned(),
        }
    }

    pub(crate) fn history(&self, history: &History, version: u32) -> DataDirectory<'_> {
        DataDirectory {
            storage: &*self.storage,
            path: self.history_directory(version),
            layout: history.layout().clone(),
        }
    }

    pub(crate) fn snapshot(&self) -> DataDirectory<'_> {
        DataDirectory {
            storage: &*self.storage,
            path: Self::SNAPSHOT.to_owned(),
            layout: Layout::flat(),
        }
    }
}
