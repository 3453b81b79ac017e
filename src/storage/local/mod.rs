//! The disks of this computer, and its standard input.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "this module is outside the core")]

mod disk;
mod journal;
mod lock;
mod staging;
mod system;

pub use disk::{LocalFileSystem, state_folder};
