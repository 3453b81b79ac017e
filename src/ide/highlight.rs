//! Decides which parts of a text stand out. The editor chooses their colours.

use super::hints::stage_names;
use super::tokens::{JOIN_KINDS, TokenKind, tokens};
use crate::syntax::RESERVED;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Highlight {
    Plain,
    Comment,
    Text,
    NumberOrRegex,
    Pipe,
    /// The name of a stage, or of a command of the REPL.
    Stage,
    Keyword,
}

/// Cuts a text into parts that together are the whole text.
pub fn highlight(text: &str) -> Vec<(&str, Highlight)> {
    let mut parts = Vec::new();
    let mut previous = "";
    let mut expects_stage = false;
    for token in tokens(text) {
        let is_command = previous == ":" && token.start == 1;
        // `use` is an ordinary name unless a path follows.
        let is_start = stage_names(false).any(|name| name == token.text)
            && (token.text != "use" || text[token.end()..].trim_start().starts_with(['"', '\'']));
        let highlight = match token.kind {
            TokenKind::Comment => Highlight::Comment,
            TokenKind::Text => Highlight::Text,
            TokenKind::Number | TokenKind::Regex => Highlight::NumberOrRegex,
            TokenKind::Symbol if token.text == "|" => Highlight::Pipe,
            // Any name after a pipe may be a stage of the user's own.
            TokenKind::Word if is_command || is_start || expects_stage => Highlight::Stage,
            TokenKind::Word if RESERVED.contains(&token.text) => Highlight::Keyword,
            _ => Highlight::Plain,
        };
        parts.push((token.text, highlight));
        if matches!(token.kind, TokenKind::Space | TokenKind::Comment) {
            continue;
        }
        // `try`, `left` and a prefix with its dot come between the pipe and the name of the stage.
        let comes_between = ["try", "."].contains(&token.text)
            || JOIN_KINDS.contains(&token.text)
            || text[token.end()..].starts_with('.');
        expects_stage = token.text == "|" || expects_stage && comes_between;
        previous = token.text;
    }
    parts
}
