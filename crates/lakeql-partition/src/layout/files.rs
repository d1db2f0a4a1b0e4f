use super::naming::{EXTENSION, FileName, FileNaming};
use super::{Layout, PartitionPath};

impl Layout {
    /// The directory that holds a partition's files. Under leaf storage, its neighbours' are there too.
    pub fn directory<'a>(&self, path: &'a PartitionPath) -> &'a str {
        match self.naming() {
            FileNaming::Leaf => split_last(path.as_str()).0,
            _ => path.as_str(),
        }
    }

    /// The path of one of a partition's files, relative to the data directory.
    pub fn file_path(&self, path: &PartitionPath, name: FileName) -> String {
        let separator = match self.naming() {
            FileNaming::Leaf => "_",
            _ if path.as_str().is_empty() => "",
            _ => "/",
        };
        [path.as_str(), separator, &name.stem(), EXTENSION].concat()
    }

    /// The inverse of [`file_path`](Self::file_path): a file's partition, and its number if files have one.
    ///
    /// `None` if the file is at another depth or under other keys. Only leaf storage restricts the file's name.
    pub fn locate(&self, file_path: &str) -> Option<(PartitionPath, Option<u64>)> {
        let (directory, name) = split_last(file_path);
        let (path, number) = match self.naming() {
            _ if name.is_empty() => return None,
            FileNaming::Leaf => {
                let (path, name) = file_path.rsplit_once('_')?;
                (path, Some(file_number(name)?))
            }
            FileNaming::Bucket => (directory, file_number(name)),
            FileNaming::Uuid | FileNaming::Feed => (directory, None),
        };
        Some((self.parse_path(path)?, number))
    }
}

fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn file_number(name: &str) -> Option<u64> {
    name.strip_suffix(EXTENSION).filter(|stem| !stem.starts_with('+'))?.parse().ok()
}
