//! The allocator, and how it trades memory for speed.

use std::thread;
use std::time::Duration;

use crate::args::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SMALL_BUDGET_BYTES: u64 = 128 << 20;
/// Of the 32 MiB that the process may take beyond 1.25 times its budget, the part that is in no danger.
const HEADROOM_BYTES: u64 = 10 << 20;

/// Keeps the allocator's spare memory from breaking a small budget.
pub(crate) fn watch_budget(command: &Command) {
    let files = match command {
        Command::Write(write) => &write.files,
        Command::Compact(compact) => &compact.files,
        Command::Delete(delete) => &delete.files,
        _ => return,
    };
    if let Some(budget) = files.memory.filter(|&bytes| bytes <= SMALL_BUDGET_BYTES) {
        // Without the thread the command works all the same.
        _ = thread::Builder::new()
            .spawn(move || keep_no_spare_memory_above(budget + budget / 4 + HEADROOM_BYTES));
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
