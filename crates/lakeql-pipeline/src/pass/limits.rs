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
}

impl Limits {
    pub(crate) fn new(options: &FileOptions, is_disk: bool) -> Self {
        let memory = usize::try_from(options.memory).unwrap_or(usize::MAX);
        let open_files = (descriptor_limit() / 4).clamp(4, 40);
        // A stream to an object store holds three parts.
        let streams = if is_disk { memory / (16 * MIB) } else { (memory / (128 * MIB)).min(4) };
        Self { memory, open_files, streams: streams.min(open_files * 4 / 5).min(open_files - 2) }
    }

    /// What the store may hold of one file that streams.
    pub(super) fn stream_buffer_bytes(&self) -> usize {
        (self.memory / 16).clamp(16 * MIB, 64 * MIB)
    }

    pub(super) fn upload_bytes(&self) -> usize {
        (self.memory / 16).min(256 * MIB)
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
