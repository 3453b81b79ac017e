//! Cuts a line into tokens where the grammar cannot read it. Only quotes, brackets and words need to be right.

use pest::Parser;

use crate::syntax::pairs::{Grammar, Rule};

#[derive(Clone, Copy, Default)]
pub struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_word(self) -> bool {
        self.text.starts_with(|first| is_letter(first) && !first.is_numeric() || first == '`')
    }

    pub fn is_quoted(self) -> bool {
        self.text.starts_with(['"', '\''])
    }

    pub fn is_opening_bracket(self) -> bool {
        matches!(self.text, "(" | "[" | "{")
    }

    pub fn is_closing_bracket(self) -> bool {
        matches!(self.text, ")" | "]" | "}")
    }
}

#[derive(Default)]
pub struct Line<'a> {
    /// White space and comments are left out.
    pub tokens: Vec<Token<'a>>,
    /// The number of characters before the first token.
    pub indent: usize,
    /// Whether a quote or a regex is never closed, or there is a comment of another language. Then a `|` or `;`
    /// in the line may be only text.
    pub is_unclear: bool,
}

impl Line<'_> {
    pub fn has(&self, text: &str) -> bool {
        self.tokens.iter().any(|token| token.text == text)
    }
}

/// The lines of `text[start..]` that have tokens.
pub fn lines(text: &str, mut start: usize) -> impl Iterator<Item = Line<'_>> {
    let read = move |line: &str| {
        let range = start..start + line.len();
        start = range.end + 1;
        read_line(&text[range.clone()], range.start)
    };
    text[start..].split(['\n', '\r']).map(read).filter(|line| !line.tokens.is_empty())
}

fn read_line(text: &str, offset: usize) -> Line<'_> {
    let mut line =
        Line { indent: text.chars().take_while(|&char| is_space(char)).count(), ..Line::default() };
    let mut rest = text.trim_start_matches(is_space);
    while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
        let (before, after) = (&text[..text.len() - rest.len()], &rest[first.len_utf8()..]);
        // The slash divides in `a / b` and `a/b`.
        let starts_regex =
            !before.ends_with(|last| is_letter(last) || last == ')') && !after.starts_with(' ');
        let quoted = match first {
            // After one quote is not closed, the later ones say nothing.
            _ if line.is_unclear => None,
            '"' => Some(Rule::string),
            '\'' => Some(Rule::raw_string),
            '`' => Some(Rule::any_name),
            '/' if starts_regex => Some(Rule::regex),
            _ => None,
        };
        let closed = quoted.and_then(|rule| Grammar::parse(rule, rest).ok());
        line.is_unclear |= quoted.is_some() && closed.is_none() || rest.starts_with("--");
        let length = match closed {
            Some(pairs) => pairs.as_str().len(),
            None if is_letter(first) => rest.find(|char| !is_letter(char)).unwrap_or(rest.len()),
            None if first == '|' && after.starts_with(['|', '>']) => 2,
            None => first.len_utf8(),
        };
        line.tokens.push(Token { text: &rest[..length], start: offset + before.len() });
        rest = rest[length..].trim_start_matches(is_space);
    }
    line
}

pub fn is_letter(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

/// As the grammar's `WHITESPACE`.
pub fn is_space(char: char) -> bool {
    matches!(char, ' ' | '\t' | '\u{feff}')
        || char.is_whitespace() && !char.is_control() && !"\u{2028}\u{2029}".contains(char)
}
