//! Shows a flat space of keys as files and directories.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};

use futures::TryStreamExt;
use object_store::ObjectMeta;
use object_store::path::Path as Key;

use super::failure::Failure;
use super::storage::ObjectStorage;
use crate::file::{FileInfo, Listing};

impl ObjectStorage {
    pub(super) fn describe(&self, object: &ObjectMeta) -> FileInfo {
        FileInfo {
            path: self.path_of(&object.location),
            size: object.size,
            modified: object.last_modified.into(),
            // Azure quotes an ETag in a header and not in a listing.
            version: object.e_tag.as_ref().map(|tag| tag.replace('"', "")),
        }
    }

    pub(super) async fn list_below(&self, prefix: &str) -> Result<Vec<FileInfo>, Failure> {
        let key = self.directory_key(prefix)?;
        let objects: Vec<_> = self.store.list(Some(&key)).try_collect().await?;
        Ok(self.sorted_files(&objects, &key))
    }

    pub(super) async fn list_level(&self, directory: &str) -> Result<Listing, Failure> {
        let key = self.directory_key(directory)?;
        let found = self.store.list_with_delimiter(Some(&key)).await?;
        let mut directories: Vec<_> =
            found.common_prefixes.iter().map(|key| self.path_of(key)).collect();
        directories.sort_unstable();
        Ok(Listing { files: self.sorted_files(&found.objects, &key), directories })
    }

    /// Lists one level, after a path. `object_store` takes an offset only for a recursive listing,
    /// so this makes one and reduces deeper files to their top directory.
    pub(super) async fn list_level_after(
        &self,
        directory: &str,
        after: &str,
    ) -> Result<Listing, Failure> {
        let (key, offset) = (self.directory_key(directory)?, self.directory_key(after)?);
        let objects: Vec<_> =
            self.store.list_with_offset(Some(&key), &offset).try_collect().await?;
        let name_start = if directory.is_empty() { 0 } else { directory.len() + 1 };
        let (mut files, mut directories) = (Vec::new(), BTreeSet::new());
        for file in self.sorted_files(&objects, &key) {
            let slash = file.path.match_indices('/').find(|(slash, _)| *slash >= name_start);
            match slash.map(|(slash, _)| &file.path[..slash]) {
                Some(subdirectory) if subdirectory > after => {
                    directories.insert(subdirectory.to_owned());
                }
                // Azurite ignores the offset.
                None if file.path.as_str() > after => files.push(file),
                _ => {}
            }
        }
        Ok(Listing { files, directories: directories.into_iter().collect() })
    }

    fn sorted_files(&self, objects: &[ObjectMeta], directory: &Key) -> Vec<FileInfo> {
        // Consoles and Hadoop mark a directory with an empty object of its own name.
        let directories = LazyCell::new(|| -> HashSet<&str> {
            let keys = objects.iter().map(|object| object.location.as_ref());
            keys.flat_map(|key: &str| key.match_indices('/').map(|(slash, _)| &key[..slash]))
                .collect()
        });
        let is_marker = |object: &ObjectMeta| {
            object.location == *directory
                || (object.size == 0 && directories.contains(object.location.as_ref()))
        };
        let files = objects.iter().filter(|object| !is_marker(object));
        let mut files: Vec<_> = files.map(|object| self.describe(object)).collect();
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        files
    }
}
