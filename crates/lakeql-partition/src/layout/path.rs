use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Layout;
use crate::record::Reading;

/// The escaped path of a partition, such as `region=a%2Fb/year=2025`, with no `/` at either end.
///
/// It is empty for a flat layout. Under leaf storage, its last level is the prefix of the file names.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PartitionPath(pub(crate) String);

impl PartitionPath {
    /// The path as it is on storage. It must not be escaped again.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for PartitionPath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for PartitionPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Layout {
    /// Takes escaped text as a partition path, if it has this layout's depth and keys.
    pub fn parse_path(&self, text: &str) -> Option<PartitionPath> {
        self.split(text).map(|_| PartitionPath(text.to_owned()))
    }

    /// The unescaped value of each level, with `None` for the null partition.
    /// `None` if the path has another depth or other keys.
    pub fn values(&self, path: &PartitionPath) -> Option<Vec<Option<String>>> {
        Some(self.split(&path.0)?.into_iter().map(|value| value.map(Cow::into_owned)).collect())
    }

    /// How this layout prints the values of a path that another tool may have padded or escaped differently.
    pub fn respell(&self, path: &PartitionPath) -> Option<PartitionPath> {
        let mut respelled = String::new();
        for (level, value) in self.levels.iter().zip(self.split(&path.0)?) {
            let reading = match value {
                Some(value) => Reading::Text(level.repad(value)?),
                None => Reading::Null,
            };
            level.print(&reading, &mut respelled).ok()?;
            respelled.push('/');
        }
        respelled.pop();
        Some(PartitionPath(respelled))
    }

    fn split<'a>(&self, path: &'a str) -> Option<Vec<Option<Cow<'a, str>>>> {
        let mut names = path.split('/').skip(usize::from(path.is_empty()));
        let values = self.levels.iter().map(|level| level.value(names.next()?)).collect();
        if names.next().is_some() { None } else { values }
    }
}
