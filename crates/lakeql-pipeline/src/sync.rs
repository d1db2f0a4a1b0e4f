//! Locks for the state that an operation's threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic fails the whole operation, so a poisoned lock has nothing to protect.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
