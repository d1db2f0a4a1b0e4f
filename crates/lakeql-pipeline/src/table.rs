//! A handle on a table.

use std::sync::Arc;

use lakeql_storage::object_store::ObjectStore;
use lakeql_storage::{ObjectStorage, StorageConfig, StorageOperations};
use lakeql_table::{Access, OpenTable, Staging};

use crate::error::{InvalidSetting, PipelineError, Refusal};

/// A table's root, or one feed under a root. Opening it only checks the location.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) storage: Arc<dyn StorageOperations>,
    pub(crate) feed: Option<String>,
}

impl Table {
    /// The table at the root of a store. With the feature `conformance`, `storage::conformance`
    /// tests a store of your own.
    pub fn new(storage: Arc<dyn StorageOperations>) -> Self {
        Self { storage, feed: None }
    }

    /// The table at a path or a URL, with credentials from the environment.
    pub async fn open(location: &str) -> Result<Self, PipelineError> {
        Self::open_with(location, &StorageConfig::default()).await
    }

    /// As [`open`](Self::open), with an endpoint, a region or
    /// [credentials](lakeql_storage::Credentials) that are given in code.
    pub async fn open_with(location: &str, config: &StorageConfig) -> Result<Self, PipelineError> {
        Ok(Self::new(config.open(Some(location)).await?))
    }

    /// The table at `url`, on a client of the `object_store` crate for that URL's bucket. The
    /// client's own credentials and retries apply; see [`ObjectStorage::new`].
    pub fn on_object_store(store: Arc<dyn ObjectStore>, url: &str) -> Result<Self, PipelineError> {
        Ok(Self::new(Arc::new(ObjectStorage::new(store, url)?)))
    }

    /// The versioned feed `parquet/<name>_v<N>/` under this root, with a log and load ids of its own.
    pub fn feed(&self, name: &str) -> Result<Self, PipelineError> {
        let is_allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
        if !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(is_allowed)
            || name.len() > 200
        {
            return Err(InvalidSetting::FeedName(name.to_owned()).into());
        }
        Ok(Self { storage: self.storage.clone(), feed: Some(name.to_owned()) })
    }

    /// The store that holds it.
    pub fn storage(&self) -> &Arc<dyn StorageOperations> {
        &self.storage
    }

    pub(crate) fn staging(&self) -> Staging {
        Staging::new(self.storage.clone(), self.feed.clone())
    }

    /// The table's log and state. The table need not exist.
    pub(crate) async fn state(&self, access: Access) -> Result<OpenTable, PipelineError> {
        Ok(lakeql_table::open(self.staging(), None, access, None).await?)
    }

    /// As [`state`](Self::state), for a table that a first load has at least begun.
    pub(crate) async fn existing(&self, access: Access) -> Result<OpenTable, PipelineError> {
        let state = self.state(access).await?;
        if self.is_begun(&state).await? { Ok(state) } else { Err(self.absence().await) }
    }

    /// Whether a first load has committed, or is staged.
    pub(crate) async fn is_begun(&self, state: &OpenTable) -> Result<bool, PipelineError> {
        Ok(state.head.number > 0 || !self.staging().attempts().await?.is_empty())
    }

    /// The error for a table that is not there.
    pub(crate) async fn absence(&self) -> PipelineError {
        let has_feeds = match self.storage.list_directory(Staging::FEEDS, None).await {
            Ok(listing) => !listing.directories.is_empty(),
            Err(error) => return error.into(),
        };
        Refusal::NoTable { location: self.storage.url(), feed: self.feed.clone(), has_feeds }.into()
    }
}
