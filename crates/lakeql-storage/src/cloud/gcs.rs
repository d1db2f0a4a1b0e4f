use std::sync::Arc;

use object_store::gcp::GoogleCloudStorageBuilder;

use super::client::{Environment, build, client_options, retries};
use crate::location::Bucket;
use crate::object::storage::ObjectStorage;

pub(super) async fn open(
    bucket: &Bucket<'_>,
    environment: &Environment,
) -> Result<ObjectStorage, String> {
    let mut builder = GoogleCloudStorageBuilder::new().with_client_options(client_options(None)?);
    for (setting, value) in environment.settings("GOOGLE_") {
        builder = builder.with_config(setting, value);
    }
    builder = builder.with_bucket_name(bucket.name).with_retry(retries());
    let store = build(|| builder.build()).await?;
    Ok(ObjectStorage::in_bucket(Arc::new(store), &format!("gs://{}", bucket.name), bucket.base))
}
