//! Turns a script's text into a syntax tree.
//!
//! The grammar, `grammar/mr.pest`, turns the text into a parse tree. The parser library, pest, calls a node of
//! that tree a *pair*: a rule and the text that it matched. If there is a syntax error, `mistakes` explains the
//! first one. Otherwise `statements`, `stages`, `expressions` and `literals` build the syntax tree.
//! `recovery` goes on after a mistake, to find all of them.

mod comments;
mod definition_hints;
mod emit;
mod expressions;
mod format;
mod hints;
mod holes;
mod literals;
mod mapreduce_hints;
mod mistakes;
mod operators;
mod pairs;
pub mod parts;
mod recovery;
mod reference;
mod stages;
mod statements;
pub mod tree;

use pest::Parser;

use crate::error::{Error, Result, Span};
pub use comments::comment_above;
pub(crate) use definition_hints::mention_let_in;
pub use format::format;
pub(crate) use hints::unknown_stage;
pub(crate) use mapreduce_hints::help_for_mapreduce_name;
use pairs::{Builder, Grammar, Rule};
pub(crate) use recovery::possible_statement_starts;
pub use recovery::{MAX_ERRORS, Parsed, SyntaxError, parse_all};
pub use reference::{Help, STAGES};

/// The longest script, in bytes.
pub const MAX_SCRIPT_BYTES: usize = 1 << 20;

/// The most brackets that may be open at once. `too_deep` in the grammar enforces it.
pub const MAX_NESTING: usize = 200;

/// The most operators and stages that may be chained, counting those of the enclosing expressions.
/// Later passes recurse on the tree, so this bounds their stacks.
pub const MAX_DEPTH: usize = 2000;

/// The most stages in one pipeline.
pub const MAX_STAGES: usize = 1000;

/// The keywords. To use one as a name, a script must put it in backquotes.
pub const RESERVED: &[&str] = &[
    "by", "overall", "on", "as", "with", "per", "into", "in", "and", "or", "not", "if", "then", "else",
    "match", "try", "true", "false", "null",
];

/// Parses `source[start..]`. Spans count from the beginning of `source`, so that a REPL can keep
/// appending to one text. An error is `Kind::Incomplete` when a further line could finish the statement.
pub fn parse(source: &str, start: usize) -> Result<Vec<tree::Statement>> {
    let script = source.get(start..).unwrap_or_default();
    if script.len() > MAX_SCRIPT_BYTES {
        return Err(Error::new(format!("the script is longer than {} MiB", MAX_SCRIPT_BYTES >> 20))
            .with_help("put the data in a separate file, and `load` it"));
    }
    // With a line break at the end, the grammar shows whether the last statement is unfinished.
    let text = format!("{script}\n");
    let pairs = Grammar::parse(Rule::script, &text).map_err(|_| {
        // The grammar accepts any text, so pest gives up only when it runs short of stack.
        Error::new("the script is nested too deeply").at(Span::new(start, start))
    })?;
    mistakes::check(pairs.clone(), &text, source, start)?;
    // The regexes of a script share one memory limit, so the builder must know how many there are.
    let regexes = pairs.clone().flatten().filter(|pair| pair.as_rule() == Rule::regex).count();
    Builder::new(start, regexes).statements(pairs)
}

/// A name as a script has to spell it: in backquotes, unless it is a plain word.
pub fn name_as_written(name: &str) -> String {
    if !name.is_empty() && pairs::first_word(name) == name && !RESERVED.contains(&name) {
        name.to_owned()
    } else {
        format!("`{}`", name.replace('`', "``"))
    }
}
