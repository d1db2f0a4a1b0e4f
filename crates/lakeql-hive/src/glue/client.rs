//! Glue's protocol: signed JSON over POST.

use std::time::SystemTime;

use reqwest::StatusCode;
use reqwest::header::HeaderValue;
use serde_json::{Value, json};

use super::config::{AwsKeys, GlueConfig, GlueConfigError};
use super::sign::{self, Request};
use crate::error::{GLUE_TRANSIENT, HiveError};
use crate::executor::StatementError;
use crate::name::TableName;
use crate::{backoff, http};

pub(super) const ALREADY_EXISTS: &str = "AlreadyExistsException";
pub(super) const NOT_FOUND: &str = "EntityNotFoundException";

/// What Glue reports when another writer changes the same table at the same time.
const CONFLICTS: &[&str] =
    &[ALREADY_EXISTS, NOT_FOUND, "ConcurrentModificationException", "VersionMismatchException"];
const BAD_CREDENTIALS: &[&str] = &[
    "ExpiredTokenException",
    "IncompleteSignatureException",
    "InvalidSignatureException",
    "UnrecognizedClientException",
];

/// An operation's name, and what it is for.
#[derive(Clone, Copy)]
pub(super) struct Operation(&'static str, &'static str);

impl Operation {
    pub(super) const GET_DATABASE: Self = Self("GetDatabase", "look up the database of");
    pub(super) const CREATE_DATABASE: Self = Self("CreateDatabase", "create the database of");
    pub(super) const GET_TABLE: Self = Self("GetTable", "look up");
    pub(super) const CREATE_TABLE: Self = Self("CreateTable", "create");
    pub(super) const UPDATE_TABLE: Self = Self("UpdateTable", "change");
    pub(super) const LIST_PARTITIONS: Self = Self("GetPartitions", "list the partitions of");
    pub(super) const GET_PARTITIONS: Self = Self("BatchGetPartition", "look up partitions of");
    pub(super) const CREATE_PARTITIONS: Self = Self("BatchCreatePartition", "add partitions to");
    pub(super) const UPDATE_PARTITIONS: Self = Self("BatchUpdatePartition", "change partitions of");
    pub(super) const DELETE_PARTITIONS: Self = Self("BatchDeletePartition", "drop partitions of");

    /// The error which, for one entry of a batch, means that there is nothing left to do.
    fn harmless_error(self) -> &'static str {
        if self.0 == Self::CREATE_PARTITIONS.0 { ALREADY_EXISTS } else { NOT_FOUND }
    }
}

#[derive(Debug)]
pub(super) struct Client {
    pub(super) config: GlueConfig,
    http: reqwest::Client,
}

struct Failure {
    cause: StatementError,
    may_pass: bool,
}

impl Client {
    pub(super) fn new(config: GlueConfig) -> Result<Self, GlueConfigError> {
        let http = http::client(&config.endpoint, config.request_timeout, None);
        Ok(Self { http: http.map_err(GlueConfigError::Tls)?, config })
    }

    /// Makes a call about `table`, and repeats it while it is throttled or fails on the way.
    ///
    /// Repeating is safe: a call that has taken effect then ends in a conflict, or in a harmless
    /// error for each entry of its batch.
    pub(super) async fn call(
        &self,
        operation: Operation,
        table: &TableName,
        input: &Value,
    ) -> Result<Value, HiveError> {
        let (body, mut pauses) = (input.to_string(), backoff::pauses(self.config.retries));
        loop {
            let Failure { cause, may_pass } = match self.send(operation, &body).await {
                Ok(output) => return Ok(output),
                Err(failure) => failure,
            };
            let Some(pause) = pauses.next().filter(|_| may_pass) else {
                return Err(HiveError::of_request(operation.1, table, cause, CONFLICTS));
            };
            tracing::debug!(%cause, ?pause, operation = operation.0, "repeating a request");
            tokio::time::sleep(pause).await;
        }
    }

    pub(super) async fn get_table(&self, name: &TableName) -> Result<Value, HiveError> {
        let input = json!({ "DatabaseName": name.schema(), "Name": name.table() });
        let mut output = self.call(Operation::GET_TABLE, name, &input).await?;
        match output["Table"].take() {
            table @ Value::Object(_) => Ok(table),
            _ => {
                Err(HiveError::UnexpectedAnswer { table: name.clone(), answer: output.to_string() })
            }
        }
    }

    async fn send(&self, operation: Operation, body: &str) -> Result<Value, Failure> {
        let GlueConfig { endpoint: url, region, credentials, .. } = &self.config;
        let keys =
            credentials.keys().await.map_err(|error| lasting(StatementError::Other(error)))?;
        let request = Request { url, region, operation: operation.0, body };
        let mut post = self.http.post(url.clone()).body(body.to_owned());
        for (name, value) in sign::headers(&request, &keys, SystemTime::now().into()) {
            let mut value = HeaderValue::from_str(&value)
                .map_err(|_| self.unauthorized("they hold a control character"))?;
            value.set_sensitive(true);
            post = post.header(name, value);
        }
        let unreachable = |error: reqwest::Error| Failure {
            // A server that is down, or has the wrong certificate, is reported at once.
            may_pass: !error.is_connect(),
            cause: self.unreachable(http::describe(error)),
        };
        let response = post.send().await.map_err(unreachable)?;
        let status = response.status();
        let body = response.bytes().await.map_err(unreachable)?;
        self.read(operation, status, &String::from_utf8_lossy(&body), &keys)
    }

    fn read(
        &self,
        operation: Operation,
        status: StatusCode,
        body: &str,
        keys: &AwsKeys,
    ) -> Result<Value, Failure> {
        let output: Value = if body.is_empty() { "{}" } else { body }.parse().unwrap_or_default();
        let is_busy = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        if status.is_success() && output.is_object() {
            return self.failure_in_batch(operation, &output, keys).map_or(Ok(output), Err);
        }
        if let Some(kind) = output["__type"].as_str() {
            let code = kind.rsplit('#').next().unwrap_or(kind);
            let message = output.get("Message").unwrap_or(&output["message"]);
            let failure = self.rejection(code, message, keys);
            return Err(Failure { may_pass: failure.may_pass || is_busy, ..failure });
        }
        let reason = http::quote(status, &sanitize(body, keys));
        Err(match is_busy {
            true => Failure { cause: self.unreachable(reason), may_pass: true },
            false => lasting(StatementError::Protocol { server: self.server(), reason }),
        })
    }

    /// A batch can fail in part with status 200. A lasting failure is reported before a passing one.
    fn failure_in_batch(
        &self,
        operation: Operation,
        output: &Value,
        keys: &AwsKeys,
    ) -> Option<Failure> {
        let failures = output["Errors"].as_array()?.iter().filter_map(|error| {
            let detail = &error["ErrorDetail"];
            let code = detail["ErrorCode"].as_str().unwrap_or_default();
            (code != operation.harmless_error())
                .then(|| self.rejection(code, &detail["ErrorMessage"], keys))
        });
        failures.min_by_key(|failure| failure.may_pass)
    }

    fn rejection(&self, code: &str, message: &Value, keys: &AwsKeys) -> Failure {
        let (code, message) =
            (sanitize(code, keys), sanitize(message.as_str().unwrap_or_default(), keys));
        if BAD_CREDENTIALS.contains(&code.as_str()) {
            return self.unauthorized(&format!("{message} ({code})"));
        }
        let may_pass = GLUE_TRANSIENT.contains(&code.as_str());
        Failure { cause: StatementError::Rejected { code, message }, may_pass }
    }

    fn unauthorized(&self, reason: &str) -> Failure {
        lasting(StatementError::Unauthorized { server: self.server(), reason: reason.to_owned() })
    }

    fn unreachable(&self, reason: String) -> StatementError {
        StatementError::Unreachable { server: self.server(), reason }
    }

    fn server(&self) -> String {
        self.config.endpoint.as_str().trim_end_matches('/').to_owned()
    }
}

fn lasting(cause: StatementError) -> Failure {
    Failure { cause, may_pass: false }
}

/// Makes text from the server fit for a message. A refusal of a signature quotes the session token.
fn sanitize(text: &str, keys: &AwsKeys) -> String {
    let token = keys.session_token.as_deref().filter(|token| !token.is_empty());
    let text = token.map_or_else(|| text.to_owned(), |token| text.replace(token, "***"));
    text.replace(char::is_control, " ")
}
