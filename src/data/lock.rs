//! Locks a mutex, even if a thread has panicked while holding it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// This is safe because no lock in mrflow guards data that is still used after a panic has left it
/// incomplete.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
