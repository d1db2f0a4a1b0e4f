//! Looking at a table, and looking after it.

mod check;
mod compact;
mod history;
mod list;
mod prune;
mod recover;
mod show;
mod structure;

pub use check::Findings;
pub use compact::CompactOptions;
pub use history::CommitInfo;
pub use show::{DirectoryInfo, LoadInfo, PartitionInfo, TableInfo};
