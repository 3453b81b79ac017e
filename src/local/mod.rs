//! What this machine gives the core: threads, a clock and child processes.

mod thread_pool;

pub use thread_pool::{ThreadPool, on_large_stack};
