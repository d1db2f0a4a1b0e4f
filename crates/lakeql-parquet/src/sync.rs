use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic fails the whole write, so a poisoned lock has nothing to protect.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes jobs until none is left. Other threads may take them too.
pub(crate) fn each_of<T, E>(
    jobs: &Mutex<Vec<T>>,
    work: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    std::iter::from_fn(|| lock(jobs).pop()).try_for_each(work)
}
