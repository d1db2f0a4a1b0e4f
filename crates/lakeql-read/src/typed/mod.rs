//! Inputs that bring their own types: Parquet, Arrow IPC and Arrow batches.

pub(crate) mod chunk;
pub(crate) mod convert;
pub(crate) mod parquet;
pub(crate) mod stream;
