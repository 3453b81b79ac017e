//! Locks a mutex, even if a thread has panicked while holding it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock in mrflow guards anything that a panic elsewhere could leave half done and still in use.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
