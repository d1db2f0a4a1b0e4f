//! Changes to single rows: one record a key, merges and deletes.
//!
//! ```text
//! rule out files by their facts ─ probe the rest ─ rewrite those with a match, without it
//! ```
//!
//! A probe reads only the columns that it needs, and finds rows by their positions.

mod condition;
mod delete;
mod extract;
mod files;
mod lookup;
mod merge;

pub use delete::DeleteOptions;
pub(crate) use merge::{Merge, write_one_record_a_key};
