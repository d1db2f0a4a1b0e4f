//! How much may be on its way to storage.

use crate::config::FileOptions;

const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    memory: usize,
    /// The files that may be on their way to storage. Each holds a descriptor.
    pub(super) open_files: usize,
    /// Those of them that may stream while they wait for rows.
    pub(super) streams: usize,
    /// The bytes that may be on their way.
    pub(super) upload_bytes: usize,
}

impl Limits {
    /// The most files that are stored in one piece at a time. On a disk each may take a thread.
    pub(super) const WHOLE_FILES: usize = 40;

    pub(crate) fn new(options: &FileOptions, is_disk: bool) -> Self {
        let memory = usize::try_from(options.memory).unwrap_or(usize::MAX);
        // A stream to a disk holds only its descriptor, and one to an object store holds three parts.
        let (streams, most_open) = if is_disk {
            (usize::MAX, 256)
        } else {
            ((memory / (128 * MIB)).min(4), Self::WHOLE_FILES)
        };
        let open_files = (descriptor_limit() / 4).clamp(4, most_open);
        let streams = streams.min(open_files * 4 / 5).min(open_files - 2);
        // An object store keeps each file waiting for several requests in a row.
        let upload_bytes = (memory / if is_disk { 64 } else { 8 }).clamp(2 * MIB, 256 * MIB);
        Self { memory, open_files, streams, upload_bytes }
    }

    /// What the store may hold of one file that streams.
    pub(super) fn stream_buffer_bytes(&self) -> usize {
        (self.memory / 16).clamp(16 * MIB, 64 * MIB)
    }
}

#[cfg(unix)]
fn descriptor_limit() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}

#[cfg(not(unix))]
fn descriptor_limit() -> usize {
    usize::MAX
}
