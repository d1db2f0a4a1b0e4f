use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};

use super::client::{Environment, build, check_credential, client_options, is_true, retries};
use crate::config::{StorageConfig, StorageType};
use crate::location::{Bucket, is_name};
use crate::object::storage::ObjectStorage;

pub(super) const DEFAULT_REGION: &str = "us-east-1";
const ENDPOINT_VARIABLES: &[&str] = &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
/// Any of these gives the client credentials, or a way to get them other than instance metadata.
const CREDENTIAL_VARIABLES: &[&str] = &[
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
];

/// A client's settings, as they are gathered from the most specific source to the least.
pub(super) struct Connection {
    pub(super) builder: AmazonS3Builder,
    pub(super) endpoint: Option<String>,
    pub(super) region: Option<String>,
    pub(super) has_credentials: bool,
}

pub(super) async fn open(
    config: &StorageConfig,
    bucket: &Bucket<'_>,
    environment: &Environment,
) -> Result<ObjectStorage, String> {
    let connection = match config.kind {
        Some(StorageType::Minio) => minio(config, environment)?,
        Some(StorageType::S3) | None => aws(config, environment).await?,
    };
    let Connection { mut builder, endpoint, region, .. } = connection;
    let region = region.as_deref().unwrap_or(DEFAULT_REGION);
    if !is_name(region) {
        return Err(format!("{region:?} is not the name of a region"));
    }
    builder = builder.with_client_options(client_options(endpoint.as_deref())?);
    if config.kind != Some(StorageType::Minio) {
        for (setting, value) in environment.settings("AWS_") {
            builder = builder.with_config(setting, value);
        }
    }
    if let Some(endpoint) = &endpoint {
        builder = builder.with_config(Setting::S3Endpoint, endpoint.trim_end_matches('/'));
    }
    check_credential("access key id", builder.get_config_value(&Setting::AccessKeyId))?;
    check_credential("session token", builder.get_config_value(&Setting::Token))?;
    builder = builder.with_bucket_name(bucket.name).with_region(region).with_retry(retries());
    let store = Arc::new(build(|| builder.build()).await?);
    let url = format!("s3://{}", bucket.name);
    Ok(ObjectStorage::in_bucket(store.clone(), &url, bucket.base).with_multipart(store))
}

fn minio(config: &StorageConfig, environment: &Environment) -> Result<Connection, String> {
    let endpoint = config.endpoint.clone();
    let endpoint =
        endpoint.ok_or("`type: minio` needs an `endpoint`, such as http://localhost:9000")?;
    let key =
        |name| environment.first(&[name]).ok_or(format!("`type: minio` needs {name} to be set"));
    let builder = AmazonS3Builder::new()
        .with_access_key_id(key("MINIO_ACCESS_KEY_ID")?)
        .with_secret_access_key(key("MINIO_SECRET_ACCESS_KEY")?);
    let region = config.region.clone();
    Ok(Connection { builder, endpoint: Some(endpoint), region, has_credentials: true })
}

async fn aws(config: &StorageConfig, environment: &Environment) -> Result<Connection, String> {
    let setting = |given: &Option<String>, variables| {
        given.as_deref().or(environment.first(variables)).map(str::to_owned)
    };
    let connection = Connection {
        builder: AmazonS3Builder::new(),
        endpoint: setting(&config.endpoint, ENDPOINT_VARIABLES),
        region: setting(&config.region, &["AWS_REGION", "AWS_DEFAULT_REGION"]),
        has_credentials: environment.first(CREDENTIAL_VARIABLES).is_some()
            || environment.first(&["AWS_SKIP_SIGNATURE"]).is_some_and(is_true),
    };
    #[cfg(feature = "aws-profile")]
    let connection = super::aws_profile::apply(connection, environment).await?;

    if connection.has_credentials {
        return Ok(connection);
    }
    if cfg!(not(feature = "aws-profile")) && environment.first(&["AWS_PROFILE"]).is_some() {
        return Err("AWS_PROFILE is set, but this build lacks the `aws-profile` feature".into());
    }
    // Only the instance's role is left. Away from AWS, asking for it is a long wait for nothing.
    let disabled = environment.first(&["AWS_EC2_METADATA_DISABLED"]);
    if connection.endpoint.is_some() || disabled.is_some_and(is_true) {
        return Err("no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into());
    }
    Ok(connection)
}
