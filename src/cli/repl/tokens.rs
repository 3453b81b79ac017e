//! Cuts half-typed text into tokens, for colours and completion. The parser wants whole statements.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Space,
    Comment,
    /// A plain word, or a name in backquotes.
    Word,
    Number,
    Text,
    Regex,
    Sign,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    /// Whether it is a quote or regex that has not been closed.
    pub is_open: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// Every character of the text is in one of the tokens.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut start, mut follows_value) = (0, false);
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let first = rest.chars().next()?;
        let run = |fits: fn(char) -> bool| (rest.find(|char| !fits(char)).unwrap_or(rest.len()), false);
        // `a / b` divides, and `split /,/` or `line ~ / x/` does not.
        let is_regex =
            || !follows_value || text[..start].ends_with(' ') && !rest[1..].starts_with([' ', '/']);
        let (kind, (length, is_open)) = match first {
            '#' => (Kind::Comment, run(|char| char != '\n')),
            '"' | '\'' => (Kind::Text, quoted(rest, first)),
            '`' => (Kind::Word, quoted(rest, first)),
            '/' if rest.starts_with("//") => (Kind::Sign, (2, false)),
            '/' if is_regex() => (Kind::Regex, quoted(rest, first)),
            '0'..='9' => (Kind::Number, run(|char| char.is_ascii_alphanumeric() || "._".contains(char))),
            _ if first.is_whitespace() => (Kind::Space, run(char::is_whitespace)),
            _ if is_letter(first) => (Kind::Word, run(is_letter)),
            _ => (Kind::Sign, (first.len_utf8(), false)),
        };
        let token = Token { kind, text: &rest[..length], start, is_open };
        if kind != Kind::Space {
            follows_value = kind != Kind::Sign || ")]}".contains(first);
        }
        start += length;
        Some(token)
    })
}

/// The tokens but for white space and comments.
pub fn significant(text: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(text).filter(|token| !matches!(token.kind, Kind::Space | Kind::Comment))
}

fn is_letter(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

/// The length up to the closing mark or the end of the line, and whether the mark is missing.
fn quoted(text: &str, mark: char) -> (usize, bool) {
    let mut is_escaped = false;
    for (position, char) in text.char_indices().skip(1) {
        match char {
            '\n' => return (position, true),
            _ if char == mark && !is_escaped => return (position + 1, false),
            _ => is_escaped = char == '\\' && !is_escaped && matches!(mark, '"' | '/'),
        }
    }
    (text.len(), true)
}
