//! Where Glue is, and who calls it.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::Url;

use crate::http;

/// Why a [`GlueMetastore`](crate::GlueMetastore) cannot be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GlueConfigError {
    /// The region's name is unusable.
    #[error("{0:?} is not the name of a region")]
    Region(String),
    /// The endpoint is unusable.
    #[error(
        "Glue's endpoint must be like https://HOST or http://HOST:PORT, with nothing else in it"
    )]
    Endpoint,
    /// TLS cannot be set up.
    #[error("cannot set up TLS: {0}")]
    Tls(String),
}

/// The keys that sign a request. `Debug` shows none of them.
#[derive(Clone)]
pub struct AwsKeys {
    /// The access key's id.
    pub key_id: String,
    /// The secret access key.
    pub secret_key: String,
    /// The token of temporary credentials.
    pub session_token: Option<String>,
}

impl fmt::Debug for AwsKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AwsKeys").finish_non_exhaustive()
    }
}

/// Gives the keys for each request, so that temporary ones can be renewed. [`AwsKeys`] gives itself.
#[async_trait]
pub trait AwsCredentials: Send + Sync {
    /// Keys that are valid now.
    async fn keys(&self) -> Result<AwsKeys, Box<dyn Error + Send + Sync>>;
}

#[async_trait]
impl AwsCredentials for AwsKeys {
    async fn keys(&self) -> Result<AwsKeys, Box<dyn Error + Send + Sync>> {
        Ok(self.clone())
    }
}

/// The settings of a [`GlueMetastore`](crate::GlueMetastore).
#[derive(Clone)]
#[must_use]
pub struct GlueConfig {
    pub(super) region: String,
    pub(super) endpoint: Url,
    pub(super) credentials: Arc<dyn AwsCredentials>,
    pub(super) request_timeout: Duration,
    pub(super) retries: u32,
}

impl GlueConfig {
    /// Settings for the Data Catalog of the credentials' own account, in `region`.
    pub fn new(
        region: &str,
        credentials: Arc<dyn AwsCredentials>,
    ) -> Result<Self, GlueConfigError> {
        let is_name = region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let endpoint = http::parse_url(&format!("https://glue.{region}.{domain}"))
            .filter(|_| is_name && !region.is_empty())
            .ok_or_else(|| GlueConfigError::Region(region.to_owned()))?;
        let request_timeout = Duration::from_secs(60);
        Ok(Self { region: region.to_owned(), endpoint, credentials, request_timeout, retries: 8 })
    }

    /// Sends requests to `url` in place of the region's own endpoint.
    pub fn with_endpoint(self, url: &str) -> Result<Self, GlueConfigError> {
        let endpoint = http::parse_url(url).filter(|url| !http::may_hold_secret(url));
        Ok(Self { endpoint: endpoint.ok_or(GlueConfigError::Endpoint)?, ..self })
    }

    /// Limits each HTTP request. The default is 60 seconds.
    pub fn with_request_timeout(self, request_timeout: Duration) -> Self {
        Self { request_timeout, ..self }
    }

    /// Sets how often one request is repeated. The default, 8, waits 6 to 13 seconds in all.
    pub fn with_retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }
}

impl fmt::Debug for GlueConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GlueConfig")
            .field("region", &self.region)
            .field("endpoint", &self.endpoint.as_str())
            .finish_non_exhaustive()
    }
}
