//! A Delta log names files by URIs, and storage takes paths literally.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::error::TableError;

/// All but the characters that are never special in a URI.
const SPECIAL: AsciiSet = NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A path from the table's root as a relative URI.
pub(super) fn of_path(path: &str) -> String {
    const ESCAPED: &AsciiSet = &SPECIAL.remove(b'/').remove(b'=');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// Text as one half of a `key=value` directory name.
pub(super) fn escape(text: &str) -> String {
    utf8_percent_encode(text, &SPECIAL).to_string()
}

pub(super) fn decode(uri: &str) -> Cow<'_, str> {
    percent_decode_str(uri).decode_utf8_lossy()
}

/// The path from the root of the table at `root`. A file elsewhere, as in a shallow clone, is an
/// error: whoever wrote the log is not to choose what lakeql opens.
pub(super) fn to_path(root: &str, uri: &str) -> Result<String, TableError> {
    let decoded = decode(uri);
    let path = match without_scheme(uri).and(without_scheme(&decoded)) {
        None => Some(&*decoded),
        Some(absolute) => {
            without_scheme(root).and_then(|root| absolute.strip_prefix(root)?.strip_prefix('/'))
        }
    };
    let is_within = |path: &&str| path.split('/').all(|name| !matches!(name, "" | "." | ".."));
    let outside = || TableError::delta_feature(format!("a file outside its directory ({uri})"));
    path.filter(is_within).map(str::to_owned).ok_or_else(outside)
}

/// What follows the scheme of an absolute URI. Tools differ in that, as with `s3` and `s3a`.
fn without_scheme(uri: &str) -> Option<&str> {
    let rest = uri.split_once(":/").filter(|(scheme, _)| !scheme.contains(['/', '=']));
    let rest = rest.map(|(_, rest)| rest).or(uri.strip_prefix('/'))?;
    Some(rest.trim_start_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_survives_its_uri_and_stays_in_the_table() {
        let path = "k=a%20b:+ö/x.parquet";
        assert_eq!(of_path(path), "k=a%2520b%3A%2B%C3%B6/x.parquet");
        assert_eq!(to_path("s3://lake/t", &of_path(path)).unwrap(), path);
        assert_eq!(to_path("s3://lake/t", "s3a://lake/t/k=1/x").unwrap(), "k=1/x");
        assert_eq!(to_path("file:///a b/t", "file:/a%20b/t/x").unwrap(), "x");
        for outside in ["s3://lake/t2/x", "/etc/x", "../t2/x", "%2E%2E/x", "%2Fx"] {
            assert!(to_path("s3://lake/t", outside).is_err(), "{outside}");
        }
    }
}
