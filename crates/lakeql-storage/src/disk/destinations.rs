//! Finds what would make a move fail, before anyone commits to it.

use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::path::Path;

use foldhash::HashMap;

use super::lookup::{if_present, parent};
use super::root::Disk;
use crate::error::StorageError;
use crate::path::{self, Limits};

impl Disk {
    /// Checks the paths as text, and the directories that are to hold them.
    pub(super) fn check_directories(&self, paths: &[String]) -> Result<(), StorageError> {
        let home = self.root.ancestors().find_map(|ancestor| fs::metadata(ancestor).ok());
        let base = self.root.to_string_lossy();
        let mut checked = HashMap::default();
        paths.iter().try_for_each(|path| {
            let file = self.root.join(path);
            Limits::DISK
                .check(&base, path)
                .and_then(|()| check_directory(parent(&file), home.as_ref(), &mut checked))
                .map_err(self.fail("write", path))
        })
    }

    pub(super) fn check_no_directory_at(&self, paths: &[String]) -> Result<(), StorageError> {
        match paths.iter().find(|path| self.root.join(path).is_dir()) {
            Some(path) => Err(self.fail("write", path)(path::invalid("a directory has that name"))),
            None => Ok(()),
        }
    }
}

/// Checks `directory`, or its nearest ancestor that exists: the rest would be created in that.
/// `checked` says which of the directories seen so far exist.
fn check_directory(
    directory: &Path,
    home: Option<&Metadata>,
    checked: &mut HashMap<OsString, bool>,
) -> io::Result<()> {
    // If its parent is missing, the ancestor that they share has been checked.
    if checked.get(parent(directory).as_os_str()) == Some(&false) {
        return Ok(());
    }
    for directory in directory.ancestors() {
        let Entry::Vacant(exists) = checked.entry(directory.into()) else { break };
        let found = if_present(fs::symlink_metadata(directory))?;
        exists.insert(found.is_some());
        let Some(mut found) = found else { continue };
        if found.is_symlink() {
            found = if_present(fs::metadata(directory))?.unwrap_or(found);
        }
        let problem = if found.is_dir() {
            obstacle(directory, &found, home)
        } else {
            Some("is not a directory; move it out of the way")
        };
        return problem.map_or(Ok(()), |why| Err(path::invalid(format!("{directory:?} {why}"))));
    }
    Ok(())
}

#[cfg(unix)]
fn obstacle(directory: &Path, found: &Metadata, home: Option<&Metadata>) -> Option<&'static str> {
    use std::os::unix::fs::MetadataExt;

    use rustix::fs::{Access, access};

    if home.is_some_and(|home| home.dev() != found.dev()) {
        Some("is on another file system than the root, so files cannot be moved into it")
    } else {
        access(directory, Access::WRITE_OK | Access::EXEC_OK).err().map(|_| "is not writable")
    }
}

#[cfg(not(unix))]
fn obstacle(_: &Path, _: &Metadata, _: Option<&Metadata>) -> Option<&'static str> {
    None
}
