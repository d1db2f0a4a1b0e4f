//! Finds Glue's region, endpoint and credentials where AWS's own tools look for them.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::environment::{
    EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider,
};
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use aws_types::service_config::ServiceConfigKey;
use lakeql_hive::{AwsCredentials, AwsKeys, GlueConfig, GlueConfigError, async_trait};
use tokio::sync::Mutex;

const DEFAULT_REGION: Region = Region::from_static("us-east-1");
const RENEWAL_MARGIN: Duration = Duration::from_secs(120);

/// It reads the environment and `~/.aws`. Credentials are fetched with the first request.
pub(super) async fn glue_config(region: Option<&str>) -> Result<GlueConfig, GlueConfigError> {
    let regions = RegionProviderChain::first_try(region.map(|name| Region::new(name.to_owned())))
        .or_else(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::new());
    let region = regions.region().await.unwrap_or(DEFAULT_REGION);
    let client = aws_smithy_http_client::Builder::new()
        .tls_provider(Provider::Rustls(CryptoMode::Ring))
        .build_https();
    let loader = aws_config::defaults(BehaviorVersion::latest()).no_credentials();
    let endpoint =
        endpoint(&loader.region(region.clone()).http_client(client.clone()).load().await);
    let shared = ProviderConfig::without_region()
        .with_region(Some(region.clone()))
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_http_client(client);
    let credentials =
        Renewing { sources: sources(&shared, endpoint.is_none()), last: Mutex::default() };
    let config = GlueConfig::new(region.as_ref(), Arc::new(credentials))?;
    match endpoint {
        Some(url) => config.with_endpoint(&url),
        None => Ok(config),
    }
}

/// The endpoint that is set for Glue, or else for all services.
fn endpoint(settings: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder().service_id("Glue");
    let key = key.env("AWS_ENDPOINT_URL").profile("endpoint_url").build().ok()?;
    let own = settings.service_config().and_then(|services| services.load_config(key));
    own.or_else(|| settings.endpoint_url().map(str::to_owned)).filter(|url| !url.is_empty())
}

/// As for S3, the instance's role is asked for only when the server is AWS itself.
fn sources(shared: &ProviderConfig, is_aws: bool) -> CredentialsProviderChain {
    let chain =
        CredentialsProviderChain::first_try("keys", EnvironmentVariableCredentialsProvider::new())
            .or_else("profile", ProfileFileCredentialsProvider::builder().configure(shared).build())
            .or_else(
                "web identity",
                WebIdentityTokenCredentialsProvider::builder().configure(shared).build(),
            )
            .or_else("container", EcsCredentialsProvider::builder().configure(shared).build());
    let instance = || ImdsCredentialsProvider::builder().configure(shared).build();
    if is_aws { chain.or_else("instance", instance()) } else { chain }
}

/// Keeps credentials until shortly before they expire.
struct Renewing {
    sources: CredentialsProviderChain,
    last: Mutex<Option<Credentials>>,
}

#[async_trait]
impl AwsCredentials for Renewing {
    async fn keys(&self) -> Result<AwsKeys, Box<dyn Error + Send + Sync>> {
        let mut last = self.last.lock().await;
        let soon = SystemTime::now() + RENEWAL_MARGIN;
        let current = match last.take().filter(|own| own.expiry().is_none_or(|end| end > soon)) {
            Some(current) => current,
            None => self.sources.provide_credentials().await.map_err(explain)?,
        };
        let current = last.insert(current);
        Ok(AwsKeys {
            key_id: current.access_key_id().to_owned(),
            secret_key: current.secret_access_key().to_owned(),
            session_token: current.session_token().map(str::to_owned),
        })
    }
}

fn explain(error: CredentialsError) -> String {
    if let CredentialsError::CredentialsNotLoaded(_) = error {
        return "no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
            .into();
    }
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
