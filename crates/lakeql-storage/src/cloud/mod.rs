//! Builds each cloud's client from the configuration and the environment.
//!
//! Errors are plain sentences: the caller adds the location and marks them as configuration errors.

#[cfg(feature = "aws-profile")]
mod aws_profile;
#[cfg(feature = "azure")]
mod azure;
#[cfg(any(feature = "s3", feature = "azure", feature = "gcs"))]
mod client;
#[cfg(any(feature = "s3", feature = "azure", feature = "gcs"))]
mod environment;
#[cfg(feature = "gcs")]
mod gcs;
#[cfg(any(feature = "s3", feature = "azure", feature = "gcs"))]
mod http_settings;
#[cfg(feature = "s3")]
mod s3;
#[cfg(feature = "s3")]
mod s3_connection;
#[cfg(any(feature = "s3", feature = "azure", feature = "gcs"))]
mod transport;

#[cfg(all(test, feature = "s3", feature = "azure", feature = "gcs"))]
mod tests;

use crate::config::StorageConfig;
use crate::location::{Bucket, Cloud};
use crate::object::storage::ObjectStorage;

#[cfg_attr(not(any(feature = "s3", feature = "azure", feature = "gcs")), expect(unused_variables))]
pub(crate) async fn open(
    config: &StorageConfig,
    bucket: &Bucket<'_>,
) -> Result<ObjectStorage, String> {
    match bucket.cloud {
        #[cfg(feature = "s3")]
        Cloud::S3 => s3::open(config, bucket, &environment::Environment::current()).await,
        #[cfg(not(feature = "s3"))]
        Cloud::S3 => Err("this build lacks the `s3` feature".into()),
        #[cfg(feature = "azure")]
        Cloud::Azure => azure::open(config, bucket, &environment::Environment::current()).await,
        #[cfg(not(feature = "azure"))]
        Cloud::Azure => Err("this build lacks the `azure` feature".into()),
        #[cfg(feature = "gcs")]
        Cloud::Gcs => gcs::open(config, bucket, &environment::Environment::current()).await,
        #[cfg(not(feature = "gcs"))]
        Cloud::Gcs => Err("this build lacks the `gcs` feature".into()),
    }
}
