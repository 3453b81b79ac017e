//! Answers an editor's questions about the language, and about the text that was typed so far.

use super::tokens::code_tokens;
use crate::error::Kind;
use crate::functions::{aggregates, functions};
use crate::plan::FORMS;
use crate::syntax::{Help, STAGES, comment_above, parse};

/// The help of every function, list method and aggregate.
pub fn callables() -> impl Iterator<Item = &'static Help> {
    let functions = functions().map(|function| &function.help);
    let aggregates = aggregates().map(|aggregate| &aggregate.help);
    functions.chain(aggregates).chain(&FORMS)
}

/// The comment above the `let`, `param` or `fn` whose name starts at `position`.
pub(super) fn help_of_definition(text: &str, position: usize) -> String {
    let before = text.get(..position).unwrap_or_default().trim_end();
    let start = ["let", "param", "fn"].iter().find_map(|word| before.strip_suffix(word));
    start.map_or(String::new(), |start| comment_above(text, start.len()))
}

/// Every name for which there is help.
pub fn help_topics() -> impl Iterator<Item = &'static str> {
    STAGES.iter().chain(callables()).map(|help| help.name)
}

/// The names of the stages that come after a `|`, or else of those that start a pipeline.
pub fn stage_names(follows_pipe: bool) -> impl Iterator<Item = &'static str> {
    STAGES.iter().filter(move |stage| stage.follows_pipe() == follows_pipe).map(|stage| stage.name)
}

/// If the text ends with the name of a stage and a space, this is the rest of that stage's usage.
pub fn usage_hint(text: &str) -> Option<&'static str> {
    let tokens: Vec<_> = code_tokens(text).collect();
    let (last, earlier) = tokens.split_last()?;
    if &text[last.end()..] != " " {
        return None;
    }
    let follows_pipe = earlier.last().is_some_and(|token| token.text == "|");
    let stage =
        STAGES.iter().find(|stage| stage.name == last.text && stage.follows_pipe() == follows_pipe)?;
    let (_, rest) = stage.usage.split_once(&format!("{} ", stage.name))?;
    Some(rest)
}

/// Whether the text adds stages to an earlier pipeline.
pub fn starts_with_pipe(text: &str) -> bool {
    code_tokens(text).next().is_some_and(|token| token.text == "|")
}

/// Whether the text stops in the middle of a statement. The parser needs a large stack.
pub fn is_incomplete(text: &str) -> bool {
    let script = if starts_with_pipe(text) { format!("rows {text}") } else { text.into() };
    parse(&script, 0).is_err_and(|error| error.kind == Kind::Incomplete)
}
