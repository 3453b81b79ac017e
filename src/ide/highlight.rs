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
    for token in tokens(text) {
        let is_stage = |follows_pipe| stage_names(follows_pipe).any(|name| name == token.text);
        let is_join_kind = JOIN_KINDS.contains(&token.text);
        let is_command = previous == ":" && token.start == 1;
        let highlight = match token.kind {
            TokenKind::Comment => Highlight::Comment,
            TokenKind::Text => Highlight::Text,
            TokenKind::Number | TokenKind::Regex => Highlight::NumberOrRegex,
            TokenKind::Symbol if token.text == "|" => Highlight::Pipe,
            TokenKind::Word if is_command || is_stage(false) => Highlight::Stage,
            TokenKind::Word if previous == "|" && (is_join_kind || is_stage(true)) => Highlight::Stage,
            TokenKind::Word if RESERVED.contains(&token.text) => Highlight::Keyword,
            _ => Highlight::Plain,
        };
        parts.push((token.text, highlight));
        // `try` and `left` come between the pipe and the name of the stage.
        if token.kind != TokenKind::Space && token.text != "try" && !is_join_kind {
            previous = token.text;
        }
    }
    parts
}
