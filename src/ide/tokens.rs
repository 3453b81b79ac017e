//! Cuts text into tokens.
//!
//! The grammar cannot do this job: it gives up at the first mistake, and half-typed text is full of them.

use unicode_normalization::char::is_combining_mark;

use crate::error::Span;
use crate::syntax::tree::Name;

/// The words that can come before `join`.
pub const JOIN_KINDS: [&str; 6] = ["asof", "left", "full", "semi", "anti", "cross"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Comment,
    /// A plain word, or a name in backquotes.
    Word,
    Number,
    /// A text in quotes. An `f"…"` has one of these before, between and after its values, with their braces.
    Text,
    Regex,
    /// An operator, a bracket or other punctuation.
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
    /// Whether the closing quote or slash is missing.
    pub is_unclosed: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn span(&self) -> Span {
        Span::new(self.start, self.end())
    }

    /// The name that a word spells.
    pub fn as_name(&self) -> Name {
        Name::new(without_backquotes(self.text), self.span())
    }

    pub fn is_text(&self) -> bool {
        self.kind == TokenKind::Text
    }

    pub fn is_word(&self) -> bool {
        self.kind == TokenKind::Word
    }

    pub fn opens_bracket(&self) -> bool {
        matches!(self.text, "(" | "[" | "{")
    }

    pub fn closes_bracket(&self) -> bool {
        matches!(self.text, ")" | "]" | "}")
    }
}

pub fn without_backquotes(written: &str) -> String {
    match written.strip_prefix('`') {
        Some(rest) => rest.strip_suffix('`').unwrap_or(rest).replace("``", "`"),
        None => written.into(),
    }
}

/// Every character of the text is in one of the tokens.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut start = 0;
    let mut follows_value = false;
    // For each value of an `f"…"` around this place, the number of brackets that are open in it.
    let mut format_values: Vec<usize> = Vec::new();
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let ends_value = format_values.last() == Some(&0) && rest.starts_with(['}', ':']);
        if ends_value || rest.starts_with("f\"") {
            if ends_value {
                format_values.pop();
            }
            let (token, starts_value) = format_text(rest, start);
            format_values.extend(starts_value.then_some(0));
            (start, follows_value) = (token.end(), !starts_value);
            return Some(token);
        }
        let token = token_at(text, start, follows_value)?;
        start = token.end();
        match format_values.last_mut() {
            Some(brackets) if token.opens_bracket() => *brackets += 1,
            Some(brackets) if token.closes_bracket() => *brackets = brackets.saturating_sub(1),
            Some(_) if token.text.contains('\n') => format_values.clear(),
            _ => {}
        }
        match token.kind {
            TokenKind::Space => {}
            TokenKind::Symbol => follows_value = token.closes_bracket(),
            _ => follows_value = true,
        }
        Some(token)
    })
}

/// The part of an `f"…"` with which `rest` starts, and whether a value follows it.
fn format_text(rest: &str, start: usize) -> (Token<'_>, bool) {
    let token = |length: usize, is_unclosed| Token {
        kind: TokenKind::Text,
        text: &rest[..length],
        start,
        is_unclosed,
    };
    let mut chars = rest.char_indices().skip(if rest.starts_with('f') { 2 } else { 1 }).peekable();
    while let Some((position, char)) = chars.next() {
        match char {
            '\n' => return (token(position, true), false),
            '"' => return (token(position + 1, false), false),
            '\\' if rest[position..].starts_with("\\u{") => _ = chars.nth(1),
            '\\' => _ = chars.next_if(|&(_, next)| next != '\n'),
            '{' if chars.next_if(|&(_, next)| next == '{').is_none() => {
                return (token(position + 1, false), true);
            }
            _ => {}
        }
    }
    (token(rest.len(), true), false)
}

/// The tokens that are neither white space nor comments.
pub fn code_tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(text).filter(|token| !matches!(token.kind, TokenKind::Space | TokenKind::Comment))
}

fn token_at(text: &str, start: usize, follows_value: bool) -> Option<Token<'_>> {
    let rest = &text[start..];
    let first = rest.chars().next()?;
    let token = |kind, length: usize| Token { kind, text: &rest[..length], start, is_unclosed: false };
    let take_while =
        |kind, belongs: fn(char) -> bool| token(kind, rest.find(|char| !belongs(char)).unwrap_or(rest.len()));
    let take_quoted = |kind| match closing_mark(rest, first) {
        Some(position) => token(kind, position + 1),
        None => Token { is_unclosed: true, ..take_while(kind, |char| char != '\n') },
    };
    // The slash divides in `a / b`, but it starts a regex in `split /,/` and in `line ~ / x/`.
    let starts_regex = || !follows_value || text[..start].ends_with(' ') && !rest[1..].starts_with(' ');
    Some(match first {
        '#' => take_while(TokenKind::Comment, |char| char != '\n'),
        '"' | '\'' => take_quoted(TokenKind::Text),
        // An editor adds the closing backquote at once, before there is a name.
        '`' if rest.starts_with("``") && !rest.starts_with("```") => token(TokenKind::Word, 2),
        '`' => take_quoted(TokenKind::Word),
        '/' if rest.starts_with("//") => token(TokenKind::Symbol, 2),
        '=' if rest.starts_with("=>") => token(TokenKind::Symbol, 2),
        '/' if starts_regex() => take_quoted(TokenKind::Regex),
        '0'..='9' => {
            take_while(TokenKind::Number, |char| char.is_ascii_alphanumeric() || "._".contains(char))
        }
        _ if is_space(first) => take_while(TokenKind::Space, is_space),
        _ if is_word_char(first) => take_while(TokenKind::Word, is_word_char),
        _ => token(TokenKind::Symbol, first.len_utf8()),
    })
}

fn is_space(char: char) -> bool {
    char.is_whitespace() || char == '\u{feff}'
}

/// Accents and the vowel signs of some scripts are not letters, but they are parts of words.
fn is_word_char(char: char) -> bool {
    char.is_alphanumeric() || char == '_' || is_combining_mark(char)
}

/// The position of the mark that closes the one with which `text` starts, if it is on the same line.
fn closing_mark(text: &str, mark: char) -> Option<usize> {
    let has_escapes = matches!(mark, '"' | '/');
    let mut is_escaped = false;
    for (position, char) in text.char_indices().skip(1).take_while(|&(_, char)| char != '\n') {
        // In a name, two backquotes stand for one.
        let is_escape =
            if mark == '`' { text[position..].starts_with("``") } else { has_escapes && char == '\\' };
        if char == mark && !is_escaped && !is_escape {
            return Some(position);
        }
        is_escaped = is_escape && !is_escaped;
    }
    None
}
