//! The HTTP client that Trino and Glue share.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, Url, redirect};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use rustls_platform_verifier::BuilderVerifierExt;

const QUOTED_BODY_CHARS: usize = 200;

/// A client for the server at `url`, which trusts `roots` if they are given, or else the system.
pub(crate) fn client(
    url: &Url,
    timeout: Duration,
    roots: Option<RootCertStore>,
) -> Result<Client, String> {
    // Plain HTTP must work on a machine that has no certificate store.
    let roots = roots.or_else(|| (url.scheme() == "http").then(RootCertStore::empty));
    let tls = tls().and_then(|tls| match roots {
        Some(roots) => Ok(tls.with_root_certificates(roots)),
        None => tls.with_platform_verifier(),
    });
    let builder = Client::builder()
        .tls_backend_preconfigured(tls.map_err(|error| error.to_string())?.with_no_client_auth())
        .user_agent(concat!("lakeql/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(timeout.min(Duration::from_secs(10)))
        .timeout(timeout);
    if is_loopback(url) { builder.no_proxy() } else { builder }.build().map_err(describe)
}

/// Uses the provider that the program has installed, or else ring, and installs none.
#[cfg(feature = "ring")]
fn tls() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, rustls::Error> {
    #[allow(deprecated, reason = "ring lacks post-quantum algorithms, but builds far faster")]
    let ring = || rustls::crypto::ring::default_provider().into();
    let provider = rustls::crypto::CryptoProvider::get_default().map_or_else(ring, Clone::clone);
    ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()
}

/// Leaves the choice to rustls: the installed provider, or the one that the program's features name.
#[cfg(not(feature = "ring"))]
fn tls() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, rustls::Error> {
    Ok(ClientConfig::builder())
}

/// An `http://` or `https://` URL.
pub(crate) fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Whether a URL holds a login or parameters, which messages would repeat.
pub(crate) fn may_hold_secret(url: &Url) -> bool {
    !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some()
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The status and the start of the body, for a message.
pub(crate) fn quote(status: reqwest::StatusCode, body: &str) -> String {
    let start: String = body.chars().take(QUOTED_BODY_CHARS).collect();
    format!("HTTP {status} {start:?}")
}

/// The innermost cause, which is the informative one. A URL can be a capability, so it is left out.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}
