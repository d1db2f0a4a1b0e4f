//! Object stores, and memory, through `object_store`.

pub(crate) mod failure;
mod listing;
mod multipart;
mod operations;
mod pending;
mod publish;
mod read;
pub(crate) mod storage;
