//! What the errors of `object_store` mean, and how much of them is safe to show.

use std::error::Error;
use std::{fmt, io};

pub(super) fn if_present<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(error) if is_absent(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// A missing bucket does not count: it is a mistake to report, not an empty table.
fn is_absent(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::NotFound { .. })
        && !matches!(
            element(&error.to_string(), "Code"),
            Some("NoSuchBucket" | "ContainerNotFound")
        )
}

/// Whether a read may have failed because its range starts after the object's end. Stores word
/// that in many ways, so this only rules out what is known to be something else.
pub(super) fn may_be_past_the_end(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::Generic { .. }) && transient_kind(error).is_none()
}

/// Says whether a create-only request created its object.
pub(super) fn if_new<T>(outcome: object_store::Result<T>) -> object_store::Result<bool> {
    use object_store::Error::{AlreadyExists, Precondition};
    match outcome {
        Err(AlreadyExists { .. } | Precondition { .. }) => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

/// An error that is safe to show, and still lacks its operation and path.
#[derive(Debug)]
pub(super) struct Failure(pub(super) io::Error);

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self(error)
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let kind = match error {
            _ if is_absent(&error) => io::ErrorKind::NotFound,
            object_store::Error::PermissionDenied { .. }
            | object_store::Error::Unauthenticated { .. } => io::ErrorKind::PermissionDenied,
            _ => transient_kind(&error).unwrap_or(io::ErrorKind::Other),
        };
        let text = summarize(&error);
        Self(io::Error::new(kind, Summary { text, source: may_be_shown(&error).then_some(error) }))
    }
}

#[derive(Debug)]
struct Summary {
    text: String,
    source: Option<object_store::Error>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Error for Summary {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_ref().map(|error| error as _)
    }
}

/// A server that refuses a request's credentials or form can echo its session token.
fn may_be_shown(error: &object_store::Error) -> bool {
    let text = error.to_string();
    !["400 Bad Request", "401 Unauthorized", "403 Forbidden"].iter().any(|it| text.contains(it))
}

/// The kind of an error that may pass, or `None` for one that will not.
#[cfg(feature = "cloud")]
fn transient_kind(error: &object_store::Error) -> Option<io::ErrorKind> {
    use object_store::RetryError;
    use object_store::client::{HttpError, HttpErrorKind};

    causes(error).find_map(|cause| {
        if let Some(status) = cause.downcast_ref::<RetryError>().and_then(RetryError::status) {
            // S3 can send 200 and then an error, when a copy or a completion fails.
            let is_transient = matches!(status.as_u16(), 200 | 408 | 429 | 500 | 502..);
            return is_transient.then_some(io::ErrorKind::ResourceBusy);
        }
        match cause.downcast_ref::<HttpError>()?.kind() {
            HttpErrorKind::InvalidRequest => None,
            HttpErrorKind::Timeout => Some(io::ErrorKind::TimedOut),
            _ => Some(io::ErrorKind::ConnectionAborted),
        }
    })
}

#[cfg(not(feature = "cloud"))]
fn transient_kind(_: &object_store::Error) -> Option<io::ErrorKind> {
    None
}

pub(super) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// One line about an error. A server's full reply can echo the request, session token included,
/// so only its code and message are kept.
pub(crate) fn summarize(error: &(dyn Error + 'static)) -> String {
    let text = error.to_string();
    if let Some(code) = element(&text, "Code") {
        let message = element(&text, "Message").and_then(|message| message.lines().next());
        return format!("{} ({code})", message.unwrap_or("the server refused"));
    }
    match causes(error).last().map(ToString::to_string) {
        Some(root) if !text.contains(&root) => format!("{text}: {root}"),
        _ => text,
    }
}

fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_cut_down_to_its_code_and_message() {
        let reply = "403: <Error><Code>SignatureDoesNotMatch</Code><Message>Check your key.</Message>\
                     <CanonicalRequest>x-amz-security-token:hunter2</CanonicalRequest></Error>";
        assert_eq!(summarize(&io::Error::other(reply)), "Check your key. (SignatureDoesNotMatch)");
    }
}
