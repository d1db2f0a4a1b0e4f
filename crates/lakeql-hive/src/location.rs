use crate::definition_error::DefinitionError;

/// How a catalog spells S3 locations.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum S3Scheme {
    /// `s3a://`, which Trino, Spark and Hive all read.
    #[default]
    S3a,
    /// `s3://`, for catalogs that Athena or EMR also read.
    S3,
}

/// The location that a catalog needs for `directory` under a table's `root`.
///
/// The root is an absolute path, or a URL such as `file:///data`, `s3://bucket/base`,
/// `abfss://container@account.dfs.core.windows.net/base` or `gs://bucket/base`. Catalogs take paths
/// literally, so nothing is percent-encoded or decoded.
pub fn build_external_location(
    root: &str,
    directory: &str,
    s3_scheme: S3Scheme,
) -> Result<String, DefinitionError> {
    validate(root)?;
    let (scheme, rest) = split(root);
    let path = join(rest, directory);
    let location = match (scheme.as_str(), s3_scheme) {
        ("s3", S3Scheme::S3a) => format!("s3a://{path}"),
        ("file", _) => format!("file:///{path}"),
        _ => format!("{scheme}://{path}"),
    };
    validate(&location)?;
    Ok(location)
}

pub(crate) fn validate(location: &str) -> Result<(), DefinitionError> {
    let (scheme, rest) = split(location);
    let is_absolute = if scheme == "file" {
        ["/", "file:/"].iter().any(|start| location.starts_with(start))
    } else {
        !rest.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric())
    };
    let reason = if !is_absolute {
        "is neither an absolute path nor a URL such as s3://bucket/base"
    } else if matches!(scheme.as_str(), "az" | "azure") {
        "lacks the account; write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH"
    } else if location.contains(char::is_control) {
        "holds a control character"
    } else if rest.contains("//") || rest.split('/').any(|part| matches!(part, "." | "..")) {
        "holds an empty, `.` or `..` segment; resolve it first"
    } else {
        return Ok(());
    };
    Err(DefinitionError::Location { location: location.to_owned(), reason })
}

/// Whether two spellings name one directory, as `file:/a/` and `/a`, or `s3://b` and `s3a://b` do.
pub(crate) fn is_same(one: &str, other: &str) -> bool {
    normal(one) == normal(other)
}

/// One spelling for all that name a directory.
pub(crate) fn normal(location: &str) -> String {
    let (scheme, rest) = split(location);
    format!("{scheme}://{rest}/")
}

#[cfg(feature = "glue")]
pub(crate) fn is_within(location: &str, parent: &str) -> bool {
    normal(location).starts_with(&normal(parent))
}

pub(crate) fn join(parent: &str, child: &str) -> String {
    match (parent.trim_end_matches('/'), child.trim_matches('/')) {
        ("", only) | (only, "") => only.to_owned(),
        (parent, child) => format!("{parent}/{child}"),
    }
}

/// Splits off the scheme, under one name for each store, and trims the slashes around the rest.
fn split(location: &str) -> (String, &str) {
    let (scheme, rest) = match location.split_once(":/") {
        Some(parts) if !location.starts_with('/') => parts,
        _ => ("file", location),
    };
    let scheme = match scheme.to_ascii_lowercase().as_str() {
        "s3a" | "s3n" => "s3".to_owned(),
        other => other.to_owned(),
    };
    (scheme, rest.trim_matches('/'))
}
