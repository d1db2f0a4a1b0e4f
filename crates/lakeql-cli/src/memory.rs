//! The allocator, and whether it may use huge pages.
//!
//! They make a large load a tenth quicker. But each is cleared whole when it is first touched, and
//! on a virtual machine that can take longer than all of a small load. They also add about
//! 15 MiB to the peak, which a small budget cannot spare.

use std::path::Path;

use crate::args::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SMALL_INPUT_BYTES: u64 = 2 << 20;
const SMALL_BUDGET_BYTES: u64 = 128 << 20;

/// Huge pages that the process was allowed at its start, and does without for now.
pub(crate) struct HugePages(());

impl HugePages {
    pub(crate) fn hold_back() -> Option<Self> {
        set_allowed(false).then_some(Self(()))
    }

    pub(crate) fn allow_if_large(self, command: &Command) {
        let (files, input_bytes) = match command {
            Command::Write(write) => {
                (&write.files, write.inputs.iter().map(|input| file_size(input)).sum())
            }
            Command::Compact(compact) => (&compact.files, None),
            _ => return,
        };
        if input_bytes.is_none_or(|bytes: u64| bytes > SMALL_INPUT_BYTES)
            && files.memory.is_none_or(|bytes| bytes > SMALL_BUDGET_BYTES)
        {
            set_allowed(true);
        }
    }
}

fn file_size(location: &str) -> Option<u64> {
    Path::new(location).metadata().ok().filter(|found| found.is_file()).map(|file| file.len())
}

/// Returns whether that changed anything.
#[cfg(target_os = "linux")]
fn set_allowed(is_allowed: bool) -> bool {
    use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};

    transparent_huge_pages_are_disabled() == Ok(is_allowed)
        && disable_transparent_huge_pages(!is_allowed).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn set_allowed(_: bool) -> bool {
    false
}
