//! Passes over the input.

pub(crate) mod chunk;
mod cursor;
mod keys;
mod pass;
mod start;
pub(crate) mod threads;
