//! Where the server is, and who connects to it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, Url};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::http;

const DEFAULT_USER: &str = "lakeql";

/// Why a [`TrinoClient`](crate::TrinoClient) cannot be set up. No message repeats the URL or a
/// credential.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrinoConfigError {
    /// The URL is unusable.
    #[error("the Trino URL {0}")]
    Url(&'static str),
    /// The user, password or token is unusable.
    #[error("the Trino credentials are unusable: {0}")]
    Credentials(&'static str),
    /// An environment variable does not hold Unicode text.
    #[error("{0} is not valid Unicode")]
    Variable(&'static str),
    /// The CA file is unreadable, or holds no certificate.
    #[error("cannot read PEM certificates from {path:?}: {reason}")]
    CaFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// TLS cannot be set up.
    #[error("cannot set up TLS: {0}; name a valid CA file, as in TRINO_CA_FILE")]
    Tls(String),
}

#[derive(Clone)]
enum Secret {
    Password(String),
    Token(String),
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Password(_) => "Password(***)",
            Self::Token(_) => "Token(***)",
        })
    }
}

/// The settings of a [`TrinoClient`](crate::TrinoClient).
#[derive(Debug, Clone)]
#[must_use]
pub struct TrinoConfig {
    pub(super) url: Url,
    user: Option<String>,
    secret: Option<Secret>,
    ca_file: Option<PathBuf>,
    request_timeout: Duration,
    pub(super) statement_timeout: Duration,
    pub(super) retries: u32,
}

impl TrinoConfig {
    /// Settings for the server at an `http://` or `https://` URL, without credentials.
    pub fn new(url: &str) -> Result<Self, TrinoConfigError> {
        let url = http::parse_url(url)
            .ok_or(TrinoConfigError::Url("must look like http://HOST:PORT or https://HOST"))?;
        if http::may_hold_secret(&url) {
            return Err(TrinoConfigError::Url(
                "must hold no credentials or parameters; use TRINO_USER, TRINO_PASSWORD or TRINO_TOKEN",
            ));
        }
        Ok(Self {
            url,
            user: None,
            secret: None,
            ca_file: None,
            request_timeout: Duration::from_secs(30),
            statement_timeout: Duration::from_secs(600),
            retries: 8,
        })
    }

    /// Like [`new`](Self::new), and reads these variables. An empty one counts as unset.
    ///
    /// | Variable | Sets |
    /// |---|---|
    /// | `TRINO_USER` | [`with_user`](Self::with_user) |
    /// | `TRINO_PASSWORD` | [`with_password`](Self::with_password) |
    /// | `TRINO_TOKEN` | [`with_token`](Self::with_token) |
    /// | `TRINO_CA_FILE` | [`with_ca_file`](Self::with_ca_file) |
    pub fn from_env(url: &str) -> Result<Self, TrinoConfigError> {
        Self::new(url)?.with_variables(|name| std::env::var_os(name))
    }

    fn with_variables(
        self,
        variable: impl Fn(&str) -> Option<std::ffi::OsString>,
    ) -> Result<Self, TrinoConfigError> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let text = |name| {
            let text = variable(name).map(|value| value.into_string());
            text.transpose().map_err(|_| TrinoConfigError::Variable(name))
        };
        let secret = match (text("TRINO_PASSWORD")?, text("TRINO_TOKEN")?) {
            (Some(_), Some(_)) => {
                let reason = "set only one of TRINO_PASSWORD and TRINO_TOKEN";
                return Err(TrinoConfigError::Credentials(reason));
            }
            (password, token) => password.map(Secret::Password).or(token.map(Secret::Token)),
        };
        let (user, ca_file) = (text("TRINO_USER")?, variable("TRINO_CA_FILE").map(PathBuf::from));
        Ok(Self { user, secret, ca_file, ..self })
    }

    /// Sets the user. The default is `lakeql`, or the owner of the token.
    pub fn with_user(self, user: impl Into<String>) -> Self {
        Self { user: Some(user.into()), ..self }
    }

    /// Uses basic authentication, which needs `https` unless the server is on this machine.
    pub fn with_password(self, password: impl Into<String>) -> Self {
        Self { secret: Some(Secret::Password(password.into())), ..self }
    }

    /// Uses a bearer token, which needs `https` unless the server is on this machine.
    pub fn with_token(self, token: impl Into<String>) -> Self {
        Self { secret: Some(Secret::Token(token.into())), ..self }
    }

    /// Trusts the certificates in a PEM file instead of the system's.
    pub fn with_ca_file(self, path: impl Into<PathBuf>) -> Self {
        Self { ca_file: Some(path.into()), ..self }
    }

    /// Limits each HTTP request. The default is 30 seconds.
    pub fn with_request_timeout(self, request_timeout: Duration) -> Self {
        Self { request_timeout, ..self }
    }

    /// Limits each statement, with all its pages and retries. The default is 10 minutes.
    pub fn with_statement_timeout(self, statement_timeout: Duration) -> Self {
        Self { statement_timeout, ..self }
    }

    /// Sets how often one request is repeated. The default, 8, waits 6 to 13 seconds in all.
    pub fn with_retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    pub(super) fn identity_headers(&self) -> Result<HeaderMap, TrinoConfigError> {
        let header = |text: &str| {
            HeaderValue::from_str(text)
                .map_err(|_| TrinoConfigError::Credentials("they hold a control character"))
        };
        let mut headers = HeaderMap::new();
        // Beside a token, any user but its owner would be an attempt to impersonate.
        if self.user.is_some() || !matches!(self.secret, Some(Secret::Token(_))) {
            headers.insert("x-trino-user", header(self.user())?);
        }
        if let Some((scheme, credential)) = self.authorization() {
            if self.url.scheme() == "http" && !http::is_loopback(&self.url) {
                return Err(TrinoConfigError::Credentials(
                    "a password or token needs an https URL",
                ));
            }
            let mut value = header(&format!("{scheme} {credential}"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        Ok(headers)
    }

    pub(super) fn http_client(&self) -> Result<Client, TrinoConfigError> {
        let roots = self.ca_file.as_deref().map(read_certificates).transpose()?;
        http::client(&self.url, self.request_timeout, roots).map_err(TrinoConfigError::Tls)
    }

    /// Makes text from the server fit for a message: a gateway may echo a request's headers.
    pub(super) fn sanitize(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if let (Some((_, sent)), Some(Secret::Password(plain) | Secret::Token(plain))) =
            (self.authorization(), &self.secret)
        {
            for secret in [&sent, plain].into_iter().filter(|secret| !secret.is_empty()) {
                text = text.replace(secret, "***");
            }
        }
        text.replace(char::is_control, " ").trim().to_owned()
    }

    fn user(&self) -> &str {
        self.user.as_deref().unwrap_or(DEFAULT_USER)
    }

    fn authorization(&self) -> Option<(&'static str, String)> {
        Some(match self.secret.as_ref()? {
            Secret::Password(password) => {
                ("Basic", BASE64.encode(format!("{}:{password}", self.user())))
            }
            Secret::Token(token) => ("Bearer", token.trim().to_owned()),
        })
    }
}

fn read_certificates(path: &Path) -> Result<RootCertStore, TrinoConfigError> {
    let error = |reason| TrinoConfigError::CaFile { path: path.to_owned(), reason };
    let pem = std::fs::read(path).map_err(|cause| error(cause.to_string()))?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&pem).flatten());
    if roots.is_empty() { Err(error("it holds none".to_owned())) } else { Ok(roots) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(variables: &[(&str, &str)]) -> Result<TrinoConfig, TrinoConfigError> {
        let lookup = |name: &str| Some(variables.iter().find(|(key, _)| *key == name)?.1.into());
        TrinoConfig::new("https://localhost")?.with_variables(lookup)
    }

    #[test]
    fn variables_give_the_credentials() {
        let basic = [("TRINO_USER", "u"), ("TRINO_PASSWORD", "p"), ("TRINO_TOKEN", "")];
        assert_eq!(
            config(&basic).unwrap().identity_headers().unwrap()[AUTHORIZATION],
            "Basic dTpw"
        );

        let bearer = config(&[("TRINO_TOKEN", "t\n"), ("TRINO_CA_FILE", "ca.pem")]).unwrap();
        assert_eq!(bearer.identity_headers().unwrap()[AUTHORIZATION], "Bearer t");
        assert_eq!(bearer.ca_file, Some("ca.pem".into()));

        let both = config(&[("TRINO_PASSWORD", "p"), ("TRINO_TOKEN", "t")]);
        assert!(matches!(both, Err(TrinoConfigError::Credentials(_))));
    }

    #[test]
    fn a_secret_needs_tls_beyond_this_machine() {
        let headers = |url| TrinoConfig::new(url).unwrap().with_token("t").identity_headers();
        assert!(headers("http://trino.invalid").is_err());
        assert!(headers("https://trino.invalid").is_ok());
        assert!(headers("http://[::1]:8080").is_ok());
    }
}
