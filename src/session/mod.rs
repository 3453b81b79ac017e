//! Runs scripts, statement by statement. The command line, the REPL and the tests all come through here.

mod differences;
mod execute;
mod expect;
pub mod grading;
pub mod history;
mod incremental;
mod listener;
mod outcome;
mod settings;
mod statements;

pub use listener::{Listener, Ran};
pub use outcome::{Outcome, Table};
pub use settings::Settings;
pub use statements::{Checked, MAX_STATEMENTS, Session};

pub use crate::local::on_large_stack;
