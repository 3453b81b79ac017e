//! The disks of this computer, and its standard input.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "this module is outside the core")]

mod clean_up;
mod disk;
mod in_use;
mod journal;
mod live_pipe;
mod lock;
#[cfg(unix)]
mod named_pipe;
mod staging;
mod system;
#[cfg(not(unix))]
mod threaded_pipe;

pub use clean_up::{CleanUp, ExitDelay, TemporaryFolder, prepare_exit};
pub use disk::{LocalFileSystem, state_folder};
#[cfg(unix)]
pub use named_pipe::becomes_readable;
