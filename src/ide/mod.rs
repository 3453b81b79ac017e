//! What an editor needs while a script is being typed: completion, highlighting and hints.
//!
//! Nothing here knows about terminals. The REPL decides how to show the answers.

mod completion;
mod highlight;
mod hints;
mod tokens;

pub use completion::{Completer, Completions, complete_path};
pub use highlight::{Highlight, highlight};
pub use hints::{callables, help_topics, is_incomplete, stage_names, starts_with_pipe, usage_hint};
pub use tokens::code_tokens;
