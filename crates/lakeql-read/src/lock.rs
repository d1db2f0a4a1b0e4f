use std::sync::{Mutex, MutexGuard, PoisonError};

/// A decoder's panic is reported as an error, so the other threads need not panic too.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
