//! Layouts that continue directories which another tool wrote.

use super::Layout;
use crate::error::ConfigError;
use crate::hive;
use crate::segment::Transform;
use crate::spelling::{Spelling, normal_key};

impl Layout {
    /// The layout of existing files, whose paths are relative to the data directory: a column for
    /// each key, named as the key is, in the spelling that the directories have.
    ///
    /// It is an error if a directory is not `key=value`, or if two files lie under different keys.
    pub fn of_files(files: &[impl AsRef<str>]) -> Result<Self, ConfigError> {
        let Some(first) = files.first() else { return Ok(Self::flat()) };
        let keys = keys_of(first.as_ref())?;
        for file in files.iter().map(AsRef::as_ref) {
            let found = keys_of(file)?;
            let normal = |key: &&str| normal_key(key);
            if found != keys && !found.iter().map(normal).eq(keys.iter().map(normal)) {
                let problem = "it lies under other partition keys than the files before it";
                return Err(ConfigError::invalid("data file", file, problem));
            }
        }
        let names: Vec<_> = keys.into_iter().map(hive::unescape).collect();
        let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
        Ok(Self::by_columns(&names)?.spelled_like(files))
    }

    /// The same layout, spelled as these files' directories are: see [`Spelling::of_files`]. Date
    /// components lose their padding if a directory has one without.
    #[must_use]
    pub fn spelled_like(&self, files: &[impl AsRef<str>]) -> Self {
        let files = || files.iter().map(AsRef::as_ref);
        let spelled = self.with_spelling(Spelling::of_files(files()));
        let is_component = |key: &Option<String>| {
            let mut segments = self.segments().iter().filter(|segment| segment.key == *key);
            segments.any(|segment| matches!(segment.transform, Transform::Component { .. }))
        };
        let has_unpadded = files().any(|file| {
            spelled.levels.iter().zip(file.split('/')).any(|(level, name)| {
                let value = level.value(name).flatten().filter(|_| is_component(&level.key));
                value.is_some_and(|value| {
                    level.repad(value.clone()).is_some_and(|padded| padded.len() > value.len())
                })
            })
        });
        if has_unpadded { spelled.without_padding() } else { spelled }
    }
}

/// The keys of a file's directories, as they are written.
fn keys_of(file: &str) -> Result<Vec<&str>, ConfigError> {
    let Some((directory, _)) = file.rsplit_once('/') else { return Ok(Vec::new()) };
    let keys = directory.split('/').map(|name| name.split_once('=').map(|(key, _)| key));
    let keys = keys.map(|key| key.filter(|key| !key.is_empty())).collect::<Option<_>>();
    keys.ok_or_else(|| {
        ConfigError::invalid("data file", file, "one of its directories is not named key=value")
    })
}
