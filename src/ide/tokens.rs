//! Cuts text into tokens.
//!
//! The grammar cannot do this job: it gives up at the first mistake, and half-typed text is full of them.

/// The words that can come before `join`.
pub const JOIN_KINDS: [&str; 6] = ["asof", "left", "full", "semi", "anti", "cross"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Comment,
    /// A plain word, or a name in backquotes.
    Word,
    Number,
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
}

/// Every character of the text is in one of the tokens.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut start = 0;
    let mut follows_value = false;
    std::iter::from_fn(move || {
        let token = token_at(text, start, follows_value)?;
        start = token.end();
        match token.kind {
            TokenKind::Space => {}
            TokenKind::Symbol => follows_value = matches!(token.text, ")" | "]" | "}"),
            _ => follows_value = true,
        }
        Some(token)
    })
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
        '`' => take_quoted(TokenKind::Word),
        '/' if rest.starts_with("//") => token(TokenKind::Symbol, 2),
        '/' if starts_regex() => take_quoted(TokenKind::Regex),
        '0'..='9' => {
            take_while(TokenKind::Number, |char| char.is_ascii_alphanumeric() || "._".contains(char))
        }
        _ if first.is_whitespace() => take_while(TokenKind::Space, char::is_whitespace),
        _ if is_word_char(first) => take_while(TokenKind::Word, is_word_char),
        _ => token(TokenKind::Symbol, first.len_utf8()),
    })
}

fn is_word_char(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

/// The position of the mark that closes the one with which `text` starts, if it is on the same line.
fn closing_mark(text: &str, mark: char) -> Option<usize> {
    let has_escapes = matches!(mark, '"' | '/');
    let mut is_escaped = false;
    for (position, char) in text.char_indices().skip(1).take_while(|&(_, char)| char != '\n') {
        if char == mark && !is_escaped {
            return Some(position);
        }
        is_escaped = has_escapes && char == '\\' && !is_escaped;
    }
    None
}
