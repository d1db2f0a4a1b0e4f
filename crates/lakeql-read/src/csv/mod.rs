//! Separated values.

mod backslashes;
pub(crate) mod dialect;
pub(crate) mod header;
mod quoting;
mod repeats;
mod rows;
mod sample;
pub(crate) mod tokenizer;
