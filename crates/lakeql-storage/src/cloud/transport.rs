//! Sends the requests of the clouds' clients.
//!
//! The transport that comes with `object_store` needs a process-wide TLS provider, and reads the
//! system's certificates even for a server on plain HTTP. It also gives up on a reply that is cut
//! short, and on a timeout of anything but a read or a plain put. Every request that this crate
//! makes can be repeated, so this transport reports all such failures as ones to retry.

use std::error::Error;
use std::sync::Arc;
use std::{fmt, io};

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use reqwest::header::ETAG;
use reqwest::{Client, Method, StatusCode};
use tokio::sync::OnceCell;

use super::http_settings::HttpSettings;
use crate::object::storage::{OneTry, Throttled};

#[derive(Debug)]
pub(super) struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let refuse = |problem: String| object_store::Error::Generic {
            store: "HTTP",
            source: problem.into(),
        };
        let settings = Arc::new(HttpSettings::read(options).map_err(refuse)?);
        Ok(HttpClient::new(Transport { settings, plain: OnceCell::new(), secure: OnceCell::new() }))
    }
}

/// Each client is built by the first request that needs it.
struct Transport {
    settings: Arc<HttpSettings>,
    plain: OnceCell<Client>,
    secure: OnceCell<Client>,
}

// A proxy's URL can hold a password.
impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        use HttpErrorKind::{InvalidRequest, Request, Unknown};

        // `object_store` always retries the kind `Request`, and never the kind `Unknown`.
        let has_one_try = request.extensions().get::<OneTry>().is_some();
        let throttled = request.extensions().get::<Throttled>().copied();
        match self.exchange(request).await {
            Ok(reply)
                if let Some(error) = throttled
                    && reply.status() == StatusCode::TOO_MANY_REQUESTS =>
            {
                Err(HttpError::new(Unknown, error))
            }
            Ok(reply) if has_one_try && invites_retry(reply.status()) => {
                let problem = format!("the server replied {}", reply.status());
                Err(HttpError::new_boxed(Unknown, problem.into()))
            }
            Err(error) if is_bad_certificate(&error) => {
                Err(HttpError::new(InvalidRequest, Broken(error)))
            }
            Err(error) if error.kind() != InvalidRequest => {
                Err(HttpError::new(if has_one_try { Unknown } else { Request }, Broken(error)))
            }
            outcome => outcome,
        }
    }
}

impl Transport {
    /// Sends a request once, and reads the whole reply unless it is a large object's content.
    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        const LARGE_BYTES: u64 = 1 << 20;

        let client = self.client(request.uri().scheme_str() != Some("http")).await;
        let client =
            client.map_err(|why| HttpError::new_boxed(HttpErrorKind::InvalidRequest, why))?;
        let is_get = request.method() == Method::GET;
        let reply = client.call(request).await?;
        let length = reply.headers().get("content-length").and_then(|it| it.to_str().ok());
        let is_large = length.and_then(|it| it.parse().ok()) > Some(LARGE_BYTES);
        // `object_store` resumes such a download itself, from where it broke off.
        if is_get && is_large && reply.headers().contains_key(ETAG) {
            return Ok(reply);
        }
        let (head, body) = reply.into_parts();
        Ok(HttpResponse::from_parts(head, body.bytes().await?.into()))
    }

    async fn client(&self, is_secure: bool) -> Result<&Client, Box<dyn Error + Send + Sync>> {
        let cell = if is_secure { &self.secure } else { &self.plain };
        cell.get_or_try_init(|| async {
            // Off the runtime, since it may read the system's certificates.
            let settings = Arc::clone(&self.settings);
            tokio::task::spawn_blocking(move || settings.client(is_secure)).await?
        })
        .await
    }
}

fn invites_retry(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
}

fn is_bad_certificate(error: &(dyn Error + 'static)) -> bool {
    // The `source` of an `io::Error` skips the error that it wraps.
    let next = match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => error.source(),
    };
    matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        || next.is_some_and(is_bad_certificate)
}

/// An exchange that broke off. It stands for the error inside, whose kind cannot be changed.
#[derive(Debug)]
struct Broken(HttpError);

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.0.source().unwrap_or(&self.0), f)
    }
}

impl Error for Broken {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}
