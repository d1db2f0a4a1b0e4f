//! A client of Trino's REST protocol.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde_json::Value;

use super::config::{TrinoConfig, TrinoConfigError};
use crate::backoff;
use crate::executor::{Row, StatementError, StatementExecutor};
use crate::http::{self, describe};

const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

/// Runs statements on a Trino server.
///
/// It follows `nextUri` to the last page and reports an error on any of them. It repeats a request
/// that gets 429, 502, 503 or 504, honouring `Retry-After`. A statement that times out, or whose
/// future is dropped, is cancelled on the server. Credentials go only to the configured origin, and
/// never appear in errors, logs or `Debug` output.
///
/// Statements share no session, so `USE` and `SET SESSION` have no lasting effect.
#[derive(Debug, Clone)]
pub struct TrinoClient {
    config: TrinoConfig,
    http: Client,
    identity: HeaderMap,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    /// Required, so that some other service's JSON does not pass for a finished statement.
    id: String,
    next_uri: Option<String>,
    data: Option<Vec<Vec<Value>>>,
    error: Option<Failure>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Failure {
    error_name: String,
    message: Option<String>,
}

struct Answer {
    status: StatusCode,
    retry_after: Duration,
    body: Vec<u8>,
}

/// The request that cancels the running statement, if there is one. It is sent on drop.
struct Cancellation(Option<RequestBuilder>);

impl Drop for Cancellation {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(request.send());
        }
    }
}

impl TrinoClient {
    /// Checks the settings without connecting.
    pub fn new(config: TrinoConfig) -> Result<Self, TrinoConfigError> {
        Ok(Self { identity: config.identity_headers()?, http: config.http_client()?, config })
    }

    /// A client with the settings of [`TrinoConfig::from_env`].
    pub fn from_env(url: &str) -> Result<Self, TrinoConfigError> {
        Self::new(TrinoConfig::from_env(url)?)
    }

    async fn read_pages(
        &self,
        sql: &str,
        cancellation: &mut Cancellation,
    ) -> Result<Vec<Row>, StatementError> {
        let mut url = self.config.url.clone();
        url.set_path(&format!("{}/v1/statement", url.path().trim_end_matches('/')));
        let mut page = self.fetch(&url, Some(sql)).await?;
        let mut rows = Vec::new();
        loop {
            cancellation.0 = None;
            if let Some(Failure { error_name, message }) = page.error {
                let code = error_name.replace(char::is_control, " ");
                let message = self.config.sanitize(&message.unwrap_or_default());
                tracing::debug!(
                    query = self.config.sanitize(&page.id),
                    code,
                    "Trino reports a failure"
                );
                return Err(StatementError::Rejected { code, message });
            }
            let data = page.data.into_iter().flatten();
            rows.extend(data.map(|row| row.into_iter().map(into_text).collect::<Row>()));
            let Some(next) = page.next_uri else { return Ok(rows) };
            let next = url.join(&next).map_err(|_| self.protocol_error("nextUri is not a URL"))?;
            cancellation.0 = Some(self.request(Method::DELETE, &next).timeout(CANCEL_TIMEOUT));
            page = self.fetch(&next, None).await?;
        }
    }

    /// Posts `sql`, or gets a later page. Repeating either is safe: a statement starts only when
    /// its first `nextUri` is fetched, and a page can be fetched again.
    async fn fetch(&self, url: &Url, sql: Option<&str>) -> Result<Page, StatementError> {
        let mut pauses = backoff::pauses(self.config.retries);
        loop {
            let request = match sql {
                Some(sql) => self.request(Method::POST, url).body(sql.to_owned()),
                None => self.request(Method::GET, url),
            };
            let (reason, retry_after) = match send(request).await {
                Ok(answer) if matches!(answer.status.as_u16(), 429 | 502 | 503 | 504) => {
                    (self.quote(&answer), answer.retry_after)
                }
                Ok(answer) => return self.parse(&answer),
                // A server that is down, or has the wrong certificate, is reported at once.
                Err(error) if sql.is_some() && (error.is_connect() || error.is_timeout()) => {
                    return Err(self.unreachable(&describe(error)));
                }
                Err(error) => (describe(error), Duration::ZERO),
            };
            let pause = pauses.next().ok_or_else(|| self.unreachable(&reason))?.max(retry_after);
            tracing::debug!(reason = self.config.sanitize(&reason), ?pause, "repeating a request");
            tokio::time::sleep(pause).await;
        }
    }

    fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        let request = self.http.request(method, url.clone()).header("x-trino-source", "lakeql");
        // Behind a gateway `nextUri` may name another host. The URL itself is the permission there.
        if url.origin() == self.config.url.origin() {
            request.headers(self.identity.clone())
        } else {
            request
        }
    }

    fn parse(&self, answer: &Answer) -> Result<Page, StatementError> {
        if matches!(answer.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            let remedy = "check TRINO_USER, and TRINO_PASSWORD or TRINO_TOKEN";
            let reason = format!("{}; {remedy}", self.quote(answer));
            return Err(StatementError::Unauthorized { server: self.server(), reason });
        }
        match serde_json::from_slice(&answer.body) {
            Ok(page) if answer.status == StatusCode::OK => Ok(page),
            _ => Err(self.protocol_error(&self.quote(answer))),
        }
    }

    fn quote(&self, answer: &Answer) -> String {
        http::quote(answer.status, &self.config.sanitize(&String::from_utf8_lossy(&answer.body)))
    }

    fn unreachable(&self, reason: &str) -> StatementError {
        StatementError::Unreachable { server: self.server(), reason: self.config.sanitize(reason) }
    }

    fn protocol_error(&self, reason: &str) -> StatementError {
        StatementError::Protocol { server: self.server(), reason: reason.to_owned() }
    }

    fn server(&self) -> String {
        self.config.url.as_str().trim_end_matches('/').to_owned()
    }
}

#[async_trait]
impl StatementExecutor for TrinoClient {
    fn server(&self) -> &str {
        self.config.url.as_str()
    }

    async fn execute(&self, sql: &str) -> Result<Vec<Row>, StatementError> {
        let (limit, mut cancellation) = (self.config.statement_timeout, Cancellation(None));
        let result = tokio::time::timeout(limit, self.read_pages(sql, &mut cancellation)).await;
        // Awaited here because a program that exits on the error would not run a spawned task.
        if let Some(request) = cancellation.0.take()
            && request.send().await.is_err()
        {
            tracing::debug!("cannot cancel a statement");
        }
        result.unwrap_or(Err(StatementError::TimedOut(limit)))
    }
}

async fn send(request: RequestBuilder) -> reqwest::Result<Answer> {
    let response = request.send().await?;
    let seconds =
        response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let (status, retry_after) = (response.status(), Duration::from_secs(seconds.unwrap_or(0)));
    Ok(Answer { status, retry_after, body: response.bytes().await?.into() })
}

fn into_text(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}
