//! A script as an editor holds it: some of its statements parse, and others are half typed.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::tokens::{Token, code_tokens};
use crate::error::Span;
use crate::syntax::tree::Statement;
use crate::syntax::{Parsed, parse_all};

/// One version of a script. It is parsed when that is first needed, and the parser needs a large stack.
pub struct Document {
    pub path: PathBuf,
    pub text: String,
    parsed: OnceLock<Parsed>,
}

impl Document {
    pub fn new(path: PathBuf, text: String) -> Self {
        Self { path, text, parsed: OnceLock::new() }
    }

    fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| {
            let mut parsed = parse_all(&self.text, 0);
            if parsed.is_cut_short || parsed.statements.is_empty() && !parsed.errors.is_empty() {
                let end = parsed.statements.last().map_or(0, |last| last.span.end);
                parsed.skipped.push(Span::new(end.min(self.text.len()), self.text.len()));
            }
            parsed
        })
    }

    /// A statement that has a mistake has a hole in its place.
    pub(super) fn statements(&self) -> &[Statement] {
        &self.parsed().statements
    }

    /// The parts of the text that the parser could not read.
    pub(super) fn skipped(&self) -> &[Span] {
        &self.parsed().skipped
    }

    /// What messages call the file.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// The file and the line of a span, for a message.
    pub(super) fn place(&self, span: Span) -> String {
        format!("{}, line {}", self.name(), span.line_in(&self.text))
    }

    /// Whether it has something that looks like a `use`. This does not parse it.
    pub fn may_use_libraries(&self) -> bool {
        code_tokens(&self.text).any(|token| token.text == "use")
    }

    /// The token at a position. A cursor directly after a word is still at that word.
    pub(super) fn token_at(&self, position: usize) -> Option<Token<'_>> {
        let near = self.tokens_in(self.line_around(position));
        let touches = |token: &&Token| (token.start..=token.end()).contains(&position);
        near.iter().filter(touches).max_by_key(|token| token.is_word()).copied()
    }

    /// No token goes past the end of its line, so a line can be cut into tokens by itself.
    pub(super) fn line_around(&self, position: usize) -> Range<usize> {
        let (before, after) = self.text.split_at(position);
        before.rfind('\n').map_or(0, |end| end + 1)..position + after.find('\n').unwrap_or(after.len())
    }

    /// The statement to which something typed at `position` would belong. It is empty if that would start a new one.
    pub(super) fn statement_at(&self, position: usize) -> Range<usize> {
        let statements = self.statements();
        let earlier = &statements[..statements.partition_point(|statement| statement.span.start <= position)];
        let Some(Statement { span, .. }) = earlier.last() else { return position..position };
        let range = span.start..span.end.max(position);
        if position <= span.end {
            return range;
        }
        let last = self.tokens_in(range.clone()).pop();
        let is_broken = self.skipped().iter().any(|skipped| range.contains(&skipped.start));
        let is_ended = last.is_none_or(|last| match last.text {
            // After a mistake, a semicolon may be that of a local `let`.
            ";" => !is_broken,
            _ => self.text[last.end()..position].contains('\n') && !(is_broken && needs_more(last)),
        });
        if is_ended { position..position } else { range }
    }

    /// The tokens in a part of the text. Their positions count from the start of the whole text.
    pub(super) fn tokens_in(&self, range: Range<usize>) -> Vec<Token<'_>> {
        let tokens = code_tokens(self.text.get(range.clone()).unwrap_or_default());
        tokens.map(|token| Token { start: token.start + range.start, ..token }).collect()
    }
}

/// Whether the next line continues a statement that stops at this token.
fn needs_more(token: Token) -> bool {
    const ENDINGS: &str = "| , = => < > ~ ? + - * / // % and or not in if then else";
    token.opens_bracket() || ENDINGS.split(' ').any(|ending| ending == token.text)
}
