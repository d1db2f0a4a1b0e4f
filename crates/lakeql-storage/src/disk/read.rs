use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::time::UNIX_EPOCH;

use bytes::Bytes;

use super::lookup::if_present;
use super::root::Disk;
use super::write::is_draft;
use crate::error::StorageError;
use crate::file::{FileInfo, Listing};
use crate::path::{self, Changed};

impl Disk {
    pub(super) fn get(&self, path: &str) -> io::Result<Option<Bytes>> {
        Ok(if_present(fs::read(self.resolve(path)?))?.map(Bytes::from))
    }

    pub(super) fn get_range(&self, listed: &FileInfo, range: Range<u64>) -> io::Result<Bytes> {
        let mut file = File::open(self.resolve(&listed.path)?)?;
        if range.start > range.end || range.end > listed.size {
            return Err(path::out_of_range(&range));
        }
        let mut bytes =
            vec![0; usize::try_from(range.end - range.start).map_err(io::Error::other)?];
        let read =
            file.seek(SeekFrom::Start(range.start)).and_then(|_| file.read_exact(&mut bytes));
        // Compared after the read, so that a write during the read is seen too.
        let now = version(&file.metadata()?)?;
        if listed.version.as_ref().is_some_and(|listed| *listed != now) {
            return Err(io::Error::other(Changed));
        }
        read.map(|()| bytes.into())
    }

    pub(super) fn head(&self, path: &str) -> io::Result<Option<FileInfo>> {
        let metadata = if_present(fs::metadata(self.resolve(path)?))?.filter(Metadata::is_file);
        metadata.map(|metadata| describe(path.to_owned(), &metadata)).transpose()
    }

    pub(super) fn list(&self, prefix: String) -> Result<Vec<FileInfo>, StorageError> {
        let mut files = Vec::new();
        let mut pending = vec![prefix];
        while let Some(directory) = pending.pop() {
            let listing =
                self.list_directory(&directory, "").map_err(self.fail("list", &directory))?;
            files.extend(listing.files);
            pending.extend(listing.directories);
        }
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    pub(super) fn list_directory(&self, directory: &str, after: &str) -> io::Result<Listing> {
        let entries = if_present(fs::read_dir(self.resolve_directory(directory)?))?;
        let mut listing = Listing::default();
        for entry in entries.into_iter().flatten() {
            let Some(entry) = if_present(entry)? else { break };
            let name = entry.file_name().into_string();
            let name = name.map_err(|name| path::invalid(format!("{name:?} is not UTF-8")))?;
            let path = path::join(directory, &name);
            if is_draft(&name) || path.as_str() <= after {
                continue;
            }
            let metadata = match if_present(entry.file_type())? {
                Some(kind) if kind.is_dir() => {
                    listing.directories.push(path);
                    continue;
                }
                Some(kind) if kind.is_symlink() => fs::metadata(entry.path()),
                _ => entry.metadata(),
            };
            match if_present(metadata)? {
                Some(found) if found.is_dir() => listing.directories.push(path),
                Some(found) if found.is_file() => listing.files.push(describe(path, &found)?),
                _ => {}
            }
        }
        listing.files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        listing.directories.sort_unstable();
        Ok(listing)
    }
}

fn describe(path: String, metadata: &Metadata) -> io::Result<FileInfo> {
    let (size, modified) = (metadata.len(), metadata.modified()?);
    Ok(FileInfo { path, size, modified, version: Some(version(metadata)?) })
}

fn version(metadata: &Metadata) -> io::Result<String> {
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let inode = 0;
    let age = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_else(|it| it.duration());
    Ok(format!("{:x}-{:x}-{inode:x}", metadata.len(), age.as_nanos()))
}
