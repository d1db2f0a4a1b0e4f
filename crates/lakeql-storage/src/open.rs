//! Turns a location into a store.

use std::sync::Arc;

use crate::config::StorageConfig;
use crate::disk::DiskStorage;
use crate::error::StorageError;
use crate::location::Location;
use crate::operations::StorageOperations;
use crate::{cloud, path};

impl StorageConfig {
    /// Opens the store at `location`: a path, or a `file://`, `s3://`, `s3a://`, `az://`, `abfss://`
    /// or `gs://` URL, taken literally. `None` means `bucket` and `base_path`.
    ///
    /// It creates nothing and sends the store no request. Its errors are all
    /// [configuration errors](StorageError::is_config).
    pub async fn open(
        &self,
        location: Option<&str>,
    ) -> Result<Arc<dyn StorageOperations>, StorageError> {
        let location = location.map_or_else(|| self.bucket_url(), |given| Ok(given.to_owned()))?;
        match Location::parse(&location)? {
            Location::Disk(path) => Ok(Arc::new(DiskStorage::new(path)?)),
            Location::Cloud(bucket) => match cloud::open(self, &bucket).await {
                Ok(storage) => Ok(Arc::new(storage)),
                Err(problem) => Err(StorageError::config(&location, problem)),
            },
        }
    }

    fn bucket_url(&self) -> Result<String, StorageError> {
        let base = self.base_path.as_deref().unwrap_or("");
        match &self.bucket {
            Some(bucket) => Ok(path::join(&format!("s3://{bucket}"), base)),
            None => Err(StorageError::config(base, "give a location, or set `bucket`")),
        }
    }
}
