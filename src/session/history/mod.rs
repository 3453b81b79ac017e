//! The job history: a record of each of the latest runs, and the text and web pages that show them.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "it uses files and the clock")]

mod files;
mod pages;
mod record;
mod redact;
mod tables;
mod text;

pub use files::{add, make_private_folder, read, run_numbers};
pub use pages::write_pages;
pub use record::{Ending, RunRecord};
pub use text::{describe_run, list_runs};
