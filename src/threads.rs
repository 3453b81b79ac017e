//! The threads and the clock that the core may use. It starts no thread and reads no clock by itself.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::platform::IN_BROWSER;

/// Locks a mutex, even if a thread has panicked while holding it. This is safe because no lock in mrflow guards
/// data that is still used after a panic has left it incomplete.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs one level of a recursion that a script can make very deep. The stack grows if little of it is left.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    // The other recursions, over values and types, must fit in what is left.
    const MIN_FREE_BYTES: usize = 6 << 20;
    if IN_BROWSER { work() } else { stacker::maybe_grow(MIN_FREE_BYTES, 2 * MIN_FREE_BYTES, work) }
}

/// Runs code on a stack of this size. In a browser the one stack is large already, and cannot be changed.
pub fn on_new_stack<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    // Unlike `grow`, this measures the thread's own stack first. On Windows, stacker would otherwise keep the
    // bounds of the new stack, and the parser would later find no room on this thread.
    if IN_BROWSER { work() } else { stacker::maybe_grow(bytes, bytes, work) }
}

/// A fixed number of threads, and a clock to time their tasks with.
pub trait Threads: Send + Sync {
    fn count(&self) -> usize;

    /// Calls `work` once on each thread, with the thread's number, and waits until all calls have ended.
    /// A call from inside such work uses only the calling thread, because the others are busy.
    fn run_on_each(&self, work: &(dyn Fn(usize) + Sync));

    /// The time since some fixed moment.
    fn now(&self) -> Duration;
}

impl dyn Threads + '_ {
    /// Applies `work` to all items in parallel. The results are in the order of the items.
    pub fn map<T: Send, U: Send>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: Send>,
        work: impl Fn(T) -> U + Sync,
    ) -> Vec<U> {
        let items = items.into_iter();
        if let (_, Some(0 | 1)) = items.size_hint() {
            return items.map(work).collect();
        }
        let queue = Mutex::new(items.enumerate());
        let next_item = || lock(&queue).next();
        let results = Mutex::new(Vec::new());
        self.run_on_each(&|_| {
            while let Some((position, item)) = next_item() {
                let result = work(item);
                lock(&results).push((position, result));
            }
        });
        let mut results = std::mem::take(&mut *lock(&results));
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

/// Does all work on the thread that asks for it. Its clock stands still.
pub struct CallingThread;

impl Threads for CallingThread {
    fn count(&self) -> usize {
        1
    }

    fn run_on_each(&self, work: &(dyn Fn(usize) + Sync)) {
        work(0);
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}
