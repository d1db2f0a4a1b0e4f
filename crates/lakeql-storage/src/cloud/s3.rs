use std::net::IpAddr;
use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};

use super::client::{OTHER_CLOUD, build, check_credential, client_options, retries};
use super::environment::{Environment, is_true};
use super::s3_connection::{Connection, DEFAULT_REGION};
use super::transport::Connector;
use crate::config::{Credentials, StorageConfig, StorageType};
use crate::location::{Bucket, is_name};
use crate::object::storage::ObjectStorage;

const ENDPOINT_VARIABLES: &[&str] = &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
/// Any of these gives the client credentials, or a way to get them other than instance metadata.
const CREDENTIAL_VARIABLES: &[&str] = &[
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
];

pub(super) async fn open(
    config: &StorageConfig,
    bucket: &Bucket<'_>,
    environment: &Environment,
) -> Result<ObjectStorage, String> {
    let environment = &with_given_keys(config, environment)?;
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
    builder = builder.with_unsigned_payload(protects_content(endpoint.as_deref()));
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
    let store = Arc::new(build(|| builder.with_http_connector(Connector).build()).await?);
    let url = format!("s3://{}", bucket.name);
    Ok(ObjectStorage::in_bucket(store.clone(), &url, bucket.base).with_multipart(store))
}

/// The environment, with any keys that were given in code in place of its own. Keys in the
/// environment outrank every other source.
fn with_given_keys(
    config: &StorageConfig,
    environment: &Environment,
) -> Result<Environment, String> {
    match &config.credentials {
        None => Ok(environment.clone()),
        Some(Credentials::Aws { access_key_id, secret_access_key, session_token }) => {
            if access_key_id.is_empty() || secret_access_key.is_empty() {
                return Err("the access key's id and secret cannot be empty".into());
            }
            Ok(environment.with(&[
                ("AWS_ACCESS_KEY_ID", access_key_id),
                ("AWS_SECRET_ACCESS_KEY", secret_access_key),
                ("AWS_SESSION_TOKEN", session_token.as_deref().unwrap_or("")),
                ("AWS_TOKEN", ""),
                ("AWS_SKIP_SIGNATURE", ""),
                ("MINIO_ACCESS_KEY_ID", access_key_id),
                ("MINIO_SECRET_ACCESS_KEY", secret_access_key),
            ]))
        }
        Some(_) => Err(OTHER_CLOUD.into()),
    }
}

/// Whether content reaches the server unchanged without a signed hash of it: over TLS, or without
/// leaving this machine. The hash costs both ends a pass over every byte.
fn protects_content(endpoint: Option<&str>) -> bool {
    let Some(endpoint) = endpoint else { return true };
    reqwest::Url::parse(endpoint).is_ok_and(|url| {
        let host = url.host_str().unwrap_or("").trim_matches(['[', ']']);
        url.scheme() == "https"
            || host == "localhost"
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    })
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
    let builder = match &config.credentials {
        Some(Credentials::Aws { session_token: Some(token), .. }) => builder.with_token(token),
        _ => builder,
    };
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

#[test]
fn content_is_signed_only_on_an_open_network() {
    for endpoint in [None, Some("https://lake"), Some("http://127.0.0.1:1"), Some("http://[::1]")] {
        assert!(protects_content(endpoint), "{endpoint:?}");
    }
    for endpoint in ["http://lake:9000", "http://192.0.2.1", "http://localhost.example"] {
        assert!(!protects_content(Some(endpoint)), "{endpoint}");
    }
}
