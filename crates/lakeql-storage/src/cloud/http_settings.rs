//! The timeouts, proxy and TLS of an HTTP client.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use object_store::{ClientConfigKey as Key, ClientOptions};
use reqwest::{Client, NoProxy, Proxy};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use rustls_platform_verifier::BuilderVerifierExt;

use super::environment::is_true;

const USER_AGENT: &str = concat!("lakeql/", env!("CARGO_PKG_VERSION"));

/// The options of `object_store` that the transport obeys, checked.
pub(super) struct HttpSettings {
    timeout: Option<Duration>,
    connect_timeout: Option<Duration>,
    read_timeout: Option<Duration>,
    proxy: Option<Proxy>,
    allows_http: bool,
}

impl HttpSettings {
    pub(super) fn read(options: &ClientOptions) -> Result<Self, String> {
        let get = |key| options.get_config_value(&key);
        let is_on = |key| get(key).as_deref().is_some_and(is_true);
        if is_on(Key::AllowInvalidCertificates)
            || is_on(Key::NoSystemCertificates)
            || get(Key::ProxyCaCertificate).is_some()
        {
            return Err("to choose the certificates to trust, name them in SSL_CERT_FILE".into());
        }
        let duration = |key| {
            let refuse = |text| format!("a timeout must be like 30s or 5m, not {text:?}");
            get(key).map(|text| parse_duration(&text).ok_or_else(|| refuse(text))).transpose()
        };
        let proxy = get(Key::ProxyUrl).map(Proxy::all).transpose();
        let proxy = proxy.map_err(|_| "the proxy must be a URL like http://host:3128")?;
        let excluded = get(Key::ProxyExcludes).as_deref().and_then(NoProxy::from_string);
        Ok(Self {
            timeout: duration(Key::Timeout)?,
            connect_timeout: duration(Key::ConnectTimeout)?,
            read_timeout: duration(Key::ReadTimeout)?,
            proxy: proxy.map(|proxy| proxy.no_proxy(excluded)),
            allows_http: is_on(Key::AllowHttp),
        })
    }

    /// A client for `https://`, or one for `http://` that trusts no certificate and so reads none.
    pub(super) fn client(&self, is_secure: bool) -> Result<Client, Box<dyn Error + Send + Sync>> {
        let tls = match is_secure {
            true => tls()?.with_platform_verifier()?,
            false => tls()?.with_root_certificates(Arc::new(RootCertStore::empty())),
        };
        // HTTP/2 would put every transfer on one connection. A decompressed reply would not have
        // the object's size.
        let mut builder =
            Client::builder().http1_only().no_gzip().no_brotli().no_zstd().no_deflate();
        builder = builder.tls_backend_preconfigured(tls.with_no_client_auth());
        if let Some(timeout) = self.timeout {
            builder = builder.timeout(timeout);
        }
        if let Some(timeout) = self.connect_timeout {
            builder = builder.connect_timeout(timeout);
        }
        if let Some(timeout) = self.read_timeout {
            builder = builder.read_timeout(timeout);
        }
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(proxy.clone());
        }
        Ok(builder.https_only(!self.allows_http).user_agent(USER_AGENT).build()?)
    }
}

/// Uses the provider that the program has installed, or else ring, and installs none.
#[cfg(feature = "ring")]
fn tls() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, rustls::Error> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster")]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let provider = rustls::crypto::CryptoProvider::get_default().map_or_else(ring, Arc::clone);
    ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()
}

/// Leaves the choice to rustls: the installed provider, or the one that the program's features name.
#[cfg(not(feature = "ring"))]
fn tls() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, rustls::Error> {
    #[allow(deprecated, reason = "only this call finds the provider that the features name")]
    Ok(ClientConfig::builder())
}

/// Reads whole numbers with units, such as `30s`, `2 min` or `1m 30s`.
fn parse_duration(text: &str) -> Option<Duration> {
    let (mut rest, mut total) = (text.trim(), Duration::ZERO);
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let (unit, tail) =
            tail.split_at(tail.find(|c: char| c.is_ascii_digit()).unwrap_or(tail.len()));
        let milliseconds = match unit.trim() {
            "ms" => 1,
            "s" | "sec" | "secs" | "second" | "seconds" => 1000,
            "m" | "min" | "mins" | "minute" | "minutes" => 60_000,
            "h" | "hour" | "hours" => 3_600_000,
            _ => return None,
        };
        total = total.checked_add(Duration::from_millis(milliseconds) * number.parse().ok()?)?;
        rest = tail;
    }
    Some(total).filter(|total| !total.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_a_unit() {
        for (text, milliseconds) in [("30s", 30_000), ("1m 30s", 90_000), ("2 min", 120_000)] {
            assert_eq!(parse_duration(text), Some(Duration::from_millis(milliseconds)));
        }
        for text in ["", "30", "s", "0s", "-1s", "1.5s", "3 weeks", "99999999999h", "1é"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
