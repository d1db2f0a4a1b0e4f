//! Inputs that bring their own types: Parquet, Arrow IPC and Arrow batches.

pub(crate) mod annotations;
mod calendar;
pub(crate) mod chunk;
pub(crate) mod convert;
pub(crate) mod geo;
mod int96;
mod intervals;
pub(crate) mod ipc;
mod meaning;
mod narrowing;
mod pacing;
mod pages;
pub(crate) mod parquet;
mod range_index;
pub(crate) mod stream;
