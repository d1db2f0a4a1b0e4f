//! The allocator, and how it trades memory for speed.
//!
//! Huge pages make a large load a tenth quicker. But each is cleared whole when it is first touched,
//! and on a virtual machine that can take longer than all of a small load. They also add about
//! 15 MiB to the peak, which a small budget cannot spare.

use std::path::Path;
use std::thread;
use std::time::Duration;

use crate::args::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SMALL_INPUT_BYTES: u64 = 2 << 20;
const SMALL_BUDGET_BYTES: u64 = 128 << 20;
/// Of the 32 MiB that the process may take beyond 1.25 times its budget, the part that is in no danger.
const HEADROOM_BYTES: u64 = 10 << 20;

/// The allocator, before it is known what the command will ask of it.
pub(crate) struct Allocator {
    /// Whether the process was allowed huge pages at its start. It does without them for now.
    may_use_huge_pages: bool,
}

impl Allocator {
    pub(crate) fn start() -> Self {
        Self { may_use_huge_pages: allow_huge_pages(false) }
    }

    pub(crate) fn suit(self, command: &Command) {
        let (files, input_bytes) = match command {
            Command::Write(write) => {
                (&write.files, write.inputs.iter().map(|input| file_size(input)).sum())
            }
            Command::Compact(compact) => (&compact.files, None),
            Command::Delete(delete) => (&delete.files, None),
            _ => return,
        };
        if let Some(budget) = files.memory.filter(|&bytes| bytes <= SMALL_BUDGET_BYTES) {
            // Without the thread the command works all the same.
            _ = thread::Builder::new()
                .spawn(move || keep_no_spare_memory_above(budget + budget / 4 + HEADROOM_BYTES));
        } else if self.may_use_huge_pages
            && input_bytes.is_none_or(|bytes: u64| bytes > SMALL_INPUT_BYTES)
        {
            allow_huge_pages(true);
        }
    }
}

/// The allocator keeps freed memory for later, up to about 70 MiB. Giving it back at once makes a load
/// two thirds slower, so that starts only when the process has grown to `limit`.
fn keep_no_spare_memory_above(limit: u64) -> Option<()> {
    while resident_bytes()? < limit {
        thread::sleep(Duration::from_millis(5));
    }
    mimalloc::collect(true);
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    Some(())
}

/// Only Linux tells.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    Some(kib.trim().parse::<u64>().ok()? << 10)
}

fn file_size(location: &str) -> Option<u64> {
    Path::new(location).metadata().ok().filter(|found| found.is_file()).map(|file| file.len())
}

/// Returns whether that changed anything.
#[cfg(target_os = "linux")]
fn allow_huge_pages(is_allowed: bool) -> bool {
    use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};

    transparent_huge_pages_are_disabled() == Ok(is_allowed)
        && disable_transparent_huge_pages(!is_allowed).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn allow_huge_pages(_: bool) -> bool {
    false
}
