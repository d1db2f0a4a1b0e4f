//! Inputs that bring their own types: Parquet, Arrow IPC and Arrow batches.

pub(crate) mod chunk;
pub(crate) mod convert;
mod int96;
mod intervals;
mod ipc;
mod narrowing;
mod pages;
pub(crate) mod parquet;
mod range_index;
pub(crate) mod stream;
