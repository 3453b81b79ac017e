//! Runs scripts, statement by statement. The command, the REPL and the library all use a [`Session`].

pub(crate) mod combiner_trial;
pub(crate) mod cost;
mod diagnosis;
mod differences;
mod execute;
mod expect;
#[cfg(feature = "tools")]
pub(crate) mod grading;
#[cfg(feature = "cli")]
pub(crate) mod history;
mod incremental;
mod libraries;
mod listener;
mod parameters;
mod pipeline;
mod pipes;
mod prefix_cache;
mod preview;
mod queries;
mod rejects;
#[cfg(feature = "tools")]
pub(crate) mod render;
pub(crate) mod script_file;
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the default depends on the machine")]
mod settings;
mod sources;
mod statements;

pub use cost::{Cost, JobCost, MapCost, PairCounts, ReduceCost};
pub use diagnosis::{Code, DiagnosedStatement, Diagnosis, Diagnostic, Severity};
pub use libraries::{MAX_LIBRARIES, MAX_LIBRARY_STATEMENTS};
pub use listener::{Outcome, RowListener, StatementSummary, Table};
pub use parameters::Parameter;
pub use pipeline::Pipeline;
pub use prefix_cache::{PrefixCache, may_use};
pub use preview::Preview;
pub use script_file::ScriptFile;
pub use settings::Settings;
pub use sources::{Located, Origin, Sources};
pub use statements::{CheckedStatement, MAX_STATEMENTS, Session};

pub use crate::local::on_large_stack;
