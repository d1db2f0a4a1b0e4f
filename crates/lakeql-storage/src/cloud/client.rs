//! What the clouds' clients share.

use std::time::Duration;

use object_store::{BackoffConfig, ClientOptions, ObjectStore, RetryConfig};

use crate::object::failure::summarize;

/// Long enough for a server to copy a file of several gigabytes.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);
/// No new try starts after this, which leaves room for three that time out. A request is signed
/// once, and S3 accepts a signature for 15 minutes.
const RETRY_TIMEOUT: Duration = Duration::from_secs(11 * 60);

/// The refusal of credentials that were given in code for another cloud.
pub(super) const OTHER_CLOUD: &str = "the credentials that were given are for another cloud";

pub(super) fn client_options(endpoint: Option<&str>) -> Result<ClientOptions, String> {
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
    RetryConfig { backoff, retry_timeout: RETRY_TIMEOUT, ..RetryConfig::default() }
}

/// Builds a client off the runtime, since that may read key files.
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
