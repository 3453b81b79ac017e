//! What an editor needs while a script is being typed. The REPL and the language server both use it.
//!
//! Nothing here knows about terminals or the protocol, and files are reached only through a `FileSystem`.
//! There are two ways to look at a script:
//!
//! - `symbols` and `occurrences` find the definition of each name in the syntax tree. Navigation and rename use that.
//! - `context` reads the tokens around the cursor, and `probe` plans the pipeline up to there. Completion and hover
//!   learn the fields in that way.

mod candidates;
mod catalog;
mod completion;
mod context;
mod diagnostics;
mod document;
mod guessed_input;
mod highlight;
mod hints;
mod hover;
mod navigation;
mod occurrences;
mod options;
mod paths;
mod probe;
mod rename;
mod symbols;
mod tokens;
mod workspace;

pub use candidates::{Candidate, CandidateKind, Completions};
pub use completion::Completer;
pub use diagnostics::{Problem, Report};
pub use document::Document;
pub use highlight::{Highlight, highlight};
pub use hints::{callables, help_topics, is_incomplete, stage_names, starts_with_pipe, usage_hint};
pub use hover::{Block, Hover};
pub use navigation::FileSpan;
pub use paths::complete_path;
pub use rename::FileEdits;
pub use tokens::code_tokens;
pub use workspace::Workspace;
