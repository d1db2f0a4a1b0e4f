use std::sync::Arc;

use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Setting};

use super::client::{OTHER_CLOUD, build, client_options, retries};
use super::environment::Environment;
use super::transport::Connector;
use crate::config::{Credentials, StorageConfig};
use crate::location::Bucket;
use crate::object::storage::ObjectStorage;

pub(super) async fn open(
    config: &StorageConfig,
    bucket: &Bucket<'_>,
    environment: &Environment,
) -> Result<ObjectStorage, String> {
    // The configured endpoint may be meant for an S3 location of the same load, and must not be
    // sent Google's tokens.
    if config.endpoint.is_some() {
        return Err("an endpoint cannot be used with gs://; name a server like GCS in \
                    GOOGLE_BASE_URL, or one like S3 in AWS_ENDPOINT_URL"
            .into());
    }
    let endpoint = environment.first(&["GOOGLE_BASE_URL"]);
    if endpoint.is_none() && environment.first(&["STORAGE_EMULATOR_HOST"]).is_some() {
        return Err("STORAGE_EMULATOR_HOST is set; name that endpoint in GOOGLE_BASE_URL".into());
    }
    let mut builder =
        GoogleCloudStorageBuilder::new().with_client_options(client_options(endpoint)?);
    for (setting, value) in environment.settings("GOOGLE_") {
        if config.credentials.is_none() || matches!(setting, Setting::BaseUrl | Setting::Client(_))
        {
            builder = builder.with_config(setting, value);
        }
    }
    builder = match &config.credentials {
        None => builder,
        Some(Credentials::GoogleServiceAccount { key }) => builder.with_service_account_key(key),
        Some(_) => return Err(OTHER_CLOUD.into()),
    };
    builder = builder.with_bucket_name(bucket.name).with_retry(retries());
    let store = Arc::new(build(|| builder.with_http_connector(Connector).build()).await?);
    Ok(ObjectStorage::in_bucket(store, &format!("gs://{}", bucket.name), bucket.base))
}
