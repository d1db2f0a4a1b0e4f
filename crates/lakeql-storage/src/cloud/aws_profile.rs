//! Credentials, region and endpoint from `~/.aws`, which `object_store` does not read.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig, meta::region::ProvideRegion};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use aws_types::service_config::ServiceConfigKey;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use tokio::sync::Mutex;

use super::environment::Environment;
use super::s3_connection::{Connection, DEFAULT_REGION};
use crate::object::failure::summarize;

const REFRESH_MARGIN: Duration = Duration::from_secs(120);

/// Fills in what the configuration and the environment left open.
pub(super) async fn apply(
    mut connection: Connection,
    environment: &Environment,
) -> Result<Connection, String> {
    let named = environment.first(&["AWS_PROFILE"]).is_some();
    if !named && !has_profile_files(environment) {
        return Ok(connection);
    }
    if connection.region.is_none() {
        let region = ProfileFileRegionProvider::new().region().await;
        connection.region = region.map(|region| region.to_string());
    }
    let region = Region::new(connection.region.clone().unwrap_or(DEFAULT_REGION.into()));
    let client = aws_smithy_http_client::Builder::new()
        .tls_provider(Provider::Rustls(CryptoMode::Ring))
        .build_https();
    if connection.endpoint.is_none() {
        let loader = aws_config::defaults(BehaviorVersion::latest()).no_credentials();
        let loader = loader.region(region.clone()).http_client(client.clone());
        connection.endpoint = s3_endpoint(&loader.load().await);
    }
    // As in AWS's own tools, keys in the environment outrank a profile.
    let has_keys = environment.first(&["AWS_ACCESS_KEY_ID"]).is_some();
    if connection.has_credentials && (has_keys || !named) {
        return Ok(connection);
    }

    let shared = ProviderConfig::without_region()
        .with_region(Some(region))
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_http_client(client);
    let source = ProfileFileCredentialsProvider::builder().configure(&shared).build();
    let current = match source.provide_credentials().await {
        Ok(credentials) => Mutex::new(credentials),
        Err(CredentialsError::CredentialsNotLoaded(_)) if !named => return Ok(connection),
        Err(error) => return Err(explain(&error)),
    };
    connection.builder = connection.builder.with_credentials(Arc::new(Profile { source, current }));
    connection.has_credentials = true;
    Ok(connection)
}

/// The endpoint for S3 in the profile's `services` section, or else its endpoint for all services.
fn s3_endpoint(profile: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder().service_id("S3");
    let key = key.env("AWS_ENDPOINT_URL").profile("endpoint_url").build().ok()?;
    let of_service = profile.service_config().and_then(|services| services.load_config(key));
    of_service.or_else(|| profile.endpoint_url().map(str::to_owned))
}

fn has_profile_files(environment: &Environment) -> bool {
    let home = environment.first(&["HOME", "USERPROFILE"]);
    environment.first(&["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"]).is_some()
        || home.is_some_and(|home| Path::new(home).join(".aws").is_dir())
}

fn explain(error: &CredentialsError) -> String {
    format!(
        "the AWS profile gave no credentials (for SSO, run `aws sso login`): {}",
        summarize(error)
    )
}

/// A profile's credentials, renewed shortly before they expire.
struct Profile {
    source: ProfileFileCredentialsProvider,
    current: Mutex<Credentials>,
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile").finish_non_exhaustive()
    }
}

#[async_trait]
impl CredentialProvider for Profile {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut current = self.current.lock().await;
        if current.expiry().is_some_and(|expiry| expiry < SystemTime::now() + REFRESH_MARGIN) {
            *current = self.source.provide_credentials().await.map_err(|error| {
                object_store::Error::Generic { store: "S3", source: explain(&error).into() }
            })?;
        }
        Ok(Arc::new(AwsCredential {
            key_id: current.access_key_id().to_owned(),
            secret_key: current.secret_access_key().to_owned(),
            token: current.session_token().map(str::to_owned),
        }))
    }
}
