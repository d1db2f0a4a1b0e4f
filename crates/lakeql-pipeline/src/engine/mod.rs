//! Runs a plan over the input: the source and the sink of [`lakeql_parquet::write`].

mod limits;
mod partitions;
mod pass;
mod route;
pub(crate) mod upload;

pub(crate) use limits::Limits;
pub(crate) use pass::{Pass, Written};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic fails the whole pass, so a poisoned lock has nothing to protect.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
