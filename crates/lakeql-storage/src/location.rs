//! What a path or a URL points at.

use crate::error::StorageError;
use crate::path;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Location<'a> {
    Disk(&'a str),
    Cloud(Bucket<'a>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cloud {
    S3,
    Azure,
    Gcs,
}

/// A prefix in a bucket, or in an Azure container.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Bucket<'a> {
    pub(crate) cloud: Cloud,
    pub(crate) name: &'a str,
    /// What follows the `@` in an Azure URL.
    pub(crate) host: Option<&'a str>,
    pub(crate) base: &'a str,
}

impl<'a> Location<'a> {
    /// Nothing is percent-decoded, so that a store's own URL leads back to it.
    pub(crate) fn parse(text: &'a str) -> Result<Self, StorageError> {
        // One letter is a drive.
        let url =
            text.split_once(":/").filter(|(scheme, _)| scheme.len() > 1 && !scheme.contains('/'));
        let Some((scheme, rest)) = url else { return Ok(Self::Disk(text)) };
        // A URL that is refused may hold a secret, so the error leaves most of it out.
        let shown = if is_name(scheme) { scheme } else { "…" };
        let refuse = |problem| StorageError::config(&format!("{shown}://…"), problem);
        // Path libraries turn `s3://lake` into `s3:/lake`, which must not become a directory here.
        let rest = rest.strip_prefix('/').ok_or_else(|| {
            refuse("a URL needs two slashes after the colon; start a path with ./".into())
        })?;
        let cloud = match scheme.to_ascii_lowercase().as_str() {
            "s3" | "s3a" => Cloud::S3,
            "az" | "abfs" | "abfss" => Cloud::Azure,
            "gs" => Cloud::Gcs,
            "file" => return file_path(rest).map(Self::Disk).map_err(refuse),
            _ => return Err(refuse("use a path, or a file, s3, s3a, az, abfss or gs URL".into())),
        };
        Bucket::parse(cloud, rest).map(Self::Cloud).map_err(refuse)
    }
}

fn file_path(rest: &str) -> Result<&str, String> {
    let path = rest.strip_prefix("localhost").unwrap_or(rest);
    match path.strip_prefix('/') {
        Some(from_drive) if cfg!(windows) => Ok(from_drive),
        Some(_) => Ok(path),
        None => Err("a file URL needs an absolute path, as in file:///data/table".into()),
    }
}

impl<'a> Bucket<'a> {
    fn parse(cloud: Cloud, rest: &'a str) -> Result<Self, String> {
        let (authority, base) = rest.split_once('/').unwrap_or((rest, ""));
        let (name, host) = match authority.split_once('@') {
            Some((container, host)) if cloud == Cloud::Azure => (container, Some(host)),
            _ => (authority, None),
        };
        if !is_name(name) || !host.is_none_or(is_name) {
            return Err("the URL must start with a bucket's name; credentials and endpoints \
                        belong in the environment or the configuration"
                .into());
        }
        let query = base.split_once('?').map(|(_, query)| query.to_ascii_lowercase());
        if query.is_some_and(|query| query.contains("sig=") || query.contains("signature=")) {
            return Err("a signed URL cannot be used; put credentials in the environment".into());
        }
        let base = base.trim_matches('/');
        path::validate_directory(base).map_err(|error| error.to_string())?;
        Ok(Self { cloud, name, host, base })
    }
}

/// Whether text can stand in a request's URL as a bucket, an account, a region or a host.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '$')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._$".contains(&byte))
}
