//! What the clouds' clients share.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use object_store::{BackoffConfig, ClientOptions, ObjectStore, RetryConfig};

use crate::object::failure::summarize;

/// Long enough for a server to copy a file of several gigabytes.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);

/// The process's variables. An empty one counts as unset.
pub(super) struct Environment(BTreeMap<String, String>);

impl Environment {
    pub(super) fn current() -> Self {
        Self::new(std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }))
    }

    pub(super) fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(variables.into_iter().filter(|(_, value)| !value.is_empty()).collect())
    }

    /// The value of the first of these variables that is set.
    #[cfg(any(feature = "s3", feature = "azure"))]
    pub(super) fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.0.get(*name)).map(String::as_str)
    }

    /// The variables under `prefix` that a client's builder has a setting for.
    pub(super) fn settings<Key: FromStr>(&self, prefix: &str) -> impl Iterator<Item = (Key, &str)> {
        let ours = self.0.iter().filter(move |(name, _)| name.starts_with(prefix));
        ours.filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value.as_str())))
    }
}

/// Whether the clients read a switch's value as on.
#[cfg(any(feature = "s3", feature = "azure"))]
pub(super) fn is_true(value: &str) -> bool {
    ["1", "true", "on", "yes", "y"].iter().any(|word| word.eq_ignore_ascii_case(value))
}

pub(super) fn client_options(endpoint: Option<&str>) -> Result<ClientOptions, String> {
    // This fails only if the application has chosen a provider already, and that one should stand.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster")]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let options = ClientOptions::new().with_timeout(REQUEST_TIMEOUT);
    let Some(endpoint) = endpoint else { return Ok(options) };
    let url = reqwest::Url::parse(endpoint).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && endpoint.bytes().all(|byte| byte.is_ascii_graphic() && !b"@?#\"<>\\".contains(&byte))
    });
    let url = url.ok_or(
        "the endpoint must be like http://host:9000 or https://host, with no credentials in it",
    )?;
    Ok(options.with_allow_http(url.scheme() == "http"))
}

/// Rides out a blip, but reports a server that is down within about ten seconds.
pub(super) fn retries() -> RetryConfig {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(4), ..BackoffConfig::default() };
    RetryConfig { backoff, ..RetryConfig::default() }
}

/// Builds a client off the runtime, since that reads certificates and key files.
pub(super) async fn build<Store: ObjectStore>(
    builder: impl FnOnce() -> object_store::Result<Store> + Send + 'static,
) -> Result<Store, String> {
    let built = tokio::task::spawn_blocking(builder).await;
    built.map_err(|error| error.to_string())?.map_err(|error| summarize(&error))
}

/// Refuses a credential that cannot go in a header, such as one with a stray line break.
#[cfg(any(feature = "s3", feature = "azure"))]
pub(super) fn check_credential(what: &str, value: Option<String>) -> Result<(), String> {
    match value {
        Some(value) if value.contains(char::is_control) => {
            Err(format!("the {what} has a line break or another control character in it"))
        }
        _ => Ok(()),
    }
}
