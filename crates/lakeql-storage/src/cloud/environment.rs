//! Settings from environment variables.

use std::collections::BTreeMap;
use std::str::FromStr;

/// The process's variables. An empty one counts as unset.
#[derive(Clone)]
pub(super) struct Environment(BTreeMap<String, String>);

impl Environment {
    pub(super) fn current() -> Self {
        Self::new(std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }))
    }

    pub(super) fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(variables.into_iter().filter(|(_, value)| !value.is_empty()).collect())
    }

    /// A copy in which these variables have other values.
    #[cfg(feature = "s3")]
    pub(super) fn with(&self, changes: &[(&str, &str)]) -> Self {
        let mut variables = self.0.clone();
        variables.extend(changes.iter().map(|&(name, value)| (name.into(), value.into())));
        Self::new(variables)
    }

    /// The value of the first of these variables that is set.
    pub(super) fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.0.get(*name)).map(String::as_str)
    }

    /// The variables under `prefix` that a client's builder has a setting for.
    pub(super) fn settings<Key: FromStr>(&self, prefix: &str) -> impl Iterator<Item = (Key, &str)> {
        let ours = self.0.iter().filter(move |(name, _)| name.starts_with(prefix));
        ours.filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value.as_str())))
    }
}

/// Whether the clients read a switch's value as on.
pub(super) fn is_true(value: &str) -> bool {
    ["1", "true", "on", "yes", "y"].iter().any(|word| word.eq_ignore_ascii_case(value))
}
