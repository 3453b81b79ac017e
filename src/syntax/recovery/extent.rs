//! Decides how much of a statement a mistake has broken.
//!
//! The broken part starts with the innermost stage around the mistake. It ends at the next `|` outside its
//! brackets, or where the next statement starts. If a bracket is never closed, the layout decides: a line starts a
//! statement if it is not indented, and does not look like the rest of the line before it.

use std::ops::Range;

use super::tokens::{Line, Token, is_letter, is_space, lines};
use crate::error::Span;
use crate::syntax::RESERVED;
use crate::syntax::pairs::{Pair, Rule};
use crate::syntax::reference::stage_names;

pub struct BrokenPart {
    pub kind: PartKind,
    /// It is never empty.
    pub range: Range<usize>,
    /// Where the parser has noticed the mistake. That may be after `range`.
    pub mistake: usize,
    /// Where the parser has ended the statement, or else the line of the mistake.
    pub statement_end: usize,
    pub has_open_bracket: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PartKind {
    /// All of a statement that comes before its first stage.
    Head,
    Stage,
    /// A `|` with no stage after it.
    LonePipe,
}

/// `statement` comes from a parse of `text[window_start..]`. All other positions count from the start of `text`.
pub fn broken_part(text: &str, statement: &Pair, window_start: usize, mistake: usize) -> BrokenPart {
    let start = window_start + statement.as_span().start();
    let indent = indent_at(text, start);
    let pipes = enclosing_pipes(statement, mistake - window_start);
    let search = |pipe: Option<usize>, is_nested| {
        let pipe = pipe.map(|pipe| Token { text: "|", start: window_start + pipe });
        let search = Search { mistake, indent, is_nested, pipe, ..Search::default() };
        (pipe, search.run(text, pipe.map_or(start, Token::end)))
    };
    // A stage in brackets is the broken part only if those brackets are closed.
    let inner = pipes[1..].iter().rev().find_map(|&pipe| pipe).map(|pipe| search(Some(pipe), true));
    let outer = search(pipes[0], false);
    let is_closed =
        |inner: &Found| !inner.ends_statement && (inner.has_open_bracket || !outer.1.has_open_bracket);
    let (pipe, found) = inner.filter(|(_, found)| is_closed(found)).unwrap_or(outer);
    let (kind, range) = match (pipe, found.range) {
        (Some(_), Some(range)) => (PartKind::Stage, range),
        (Some(pipe), None) => (PartKind::LonePipe, pipe.start..pipe.end()),
        (None, range) => (PartKind::Head, range.unwrap_or(start..text.ceil_char_boundary(start + 1))),
    };
    let line_end = text[mistake..].find(['\n', '\r']).map_or(text.len() - 1, |length| mistake + length);
    let parsed_end = window_start + statement.as_span().end();
    let statement_end = if text[..parsed_end].ends_with('\n') { line_end } else { parsed_end };
    BrokenPart { kind, range, mistake, statement_end, has_open_bracket: found.has_open_bracket }
}

/// The first token of each line of a statement that would start a new statement, if the line before it did not end
/// with `|`, `,` or an operator.
pub fn possible_statement_starts(source: &str, statement: Span) -> Vec<Span> {
    let mut starts = Vec::new();
    if !source[statement.start..statement.end].contains(['\n', '\r']) {
        return starts;
    }
    let indent = indent_at(source, statement.start);
    let mut search = Search::default();
    for line in lines(&source[..statement.end], statement.start) {
        let first = line.tokens[0];
        let is_unfinished =
            search.last.is_some_and(|last| !is_end_of_value(last) && !matches!(last.text, "=" | ";"));
        if is_unfinished && search.open_brackets == 0 && line.indent <= indent && starts_value(first) {
            starts.push(Span::new(first.start, first.end()));
        }
        line.tokens.into_iter().for_each(|token| search.add(token));
    }
    starts
}

/// The indent of the line that has this position.
fn indent_at(text: &str, position: usize) -> usize {
    let line_start = text[..position].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    text[line_start..position].chars().take_while(|&char| is_space(char)).count()
}

/// The last `|` before `position` in the statement itself, and in each bracket or local `let` that is open there.
fn enclosing_pipes(statement: &Pair, position: usize) -> Vec<Option<usize>> {
    let mut levels = vec![None];
    for pair in statement.clone().into_inner().flatten().take_while(|pair| pair.as_span().start() < position)
    {
        match pair.as_rule() {
            Rule::open_round | Rule::open_square | Rule::open_curly | Rule::kw_local => levels.push(None),
            Rule::close_round | Rule::close_square | Rule::close_curly | Rule::semicolon => {
                levels.pop();
            }
            Rule::pipe => {
                levels.pop();
                levels.push(Some(pair.as_span().start()));
            }
            _ => {}
        }
    }
    levels
}

struct Found {
    /// From the first token of the part to its last. It is `None` if there is no token.
    range: Option<Range<usize>>,
    /// Whether another statement, or the end of the script, comes after it.
    ends_statement: bool,
    has_open_bracket: bool,
}

/// Goes through the tokens of a broken part, to find its end.
#[derive(Default)]
struct Search<'a> {
    mistake: usize,
    /// The indent of the statement's first line.
    indent: usize,
    /// Whether the part is inside brackets.
    is_nested: bool,
    /// The `|` before the part, if it is a stage.
    pipe: Option<Token<'a>>,
    first: Option<Token<'a>>,
    last: Option<Token<'a>>,
    open_brackets: usize,
    /// The number of local `let`s that still need their `;`.
    open_lets: usize,
    /// Whether the last `;` was that of a local `let`.
    has_ended_let: bool,
    /// Where the part ends if its open brackets are never closed.
    end_if_never_closed: Option<Found>,
}

impl<'a> Search<'a> {
    fn run(mut self, text: &'a str, mut start: usize) -> Found {
        if let Some(length) = foreign_comment_length(&text[start..]) {
            self.add(Token { text: &text[start..start + length], start });
            start += length;
        }
        let first_line_end = start + text[start..].find(['\n', '\r']).unwrap_or_default();
        for line in lines(text, start) {
            if line.tokens[0].start > first_line_end
                && let Some(found) = self.end_before_line(&line)
            {
                return found;
            }
            for (position, &token) in line.tokens.iter().enumerate() {
                if let Some(found) = self.end_before_token(&line, position) {
                    return found;
                }
                self.add(token);
            }
        }
        self.end_here(true)
    }

    fn end_before_line(&mut self, line: &Line) -> Option<Found> {
        let previous = self.last.or(self.pipe)?;
        let is_certain = self.starts_with_keyword(line, previous);
        if !is_certain && !self.looks_like_statement(line, previous) {
            return None;
        }
        let is_past_mistake = line.tokens[0].start >= self.mistake;
        if is_certain || is_past_mistake && (self.open_brackets == 0 || is_end_of_value(previous)) {
            return Some(self.end_here(true));
        }
        self.end_here_if_never_closed(true);
        None
    }

    fn end_before_token(&mut self, line: &Line, position: usize) -> Option<Found> {
        let token = line.tokens[position];
        if token.start < self.mistake || self.last.or(self.pipe).is_none() {
            return None;
        }
        let is_clear = !line.is_unclear || position == 0 || position + 1 == line.tokens.len();
        let ends_part = match token.text {
            "|" => is_clear,
            // After a `;` at the end of a line, the layout decides. A local `let` may have lost its first word.
            ";" => is_clear && self.open_lets == 0 && (self.is_nested || position + 1 < line.tokens.len()),
            _ => token.is_closing_bracket() && self.is_nested && self.open_brackets == 0,
        };
        if !ends_part || token.start == self.mistake && is_stray(line, position) {
            return None;
        }
        // If the parser has stopped at the `|` that starts a line, a later bracket belongs to something else.
        if self.open_brackets == 0 || position == 0 && token.start == self.mistake {
            return Some(self.end_here(false));
        }
        self.end_here_if_never_closed(false);
        None
    }

    fn add(&mut self, token: Token<'a>) {
        match token.text {
            "let" if self.last.or(self.pipe).is_some() => self.open_lets += 1,
            ";" => {
                self.has_ended_let = self.open_lets > 0;
                self.open_lets = self.open_lets.saturating_sub(1);
            }
            _ if token.is_opening_bracket() => self.open_brackets += 1,
            _ if token.is_closing_bracket() => self.open_brackets = self.open_brackets.saturating_sub(1),
            _ => {}
        }
        if self.open_brackets == 0 {
            self.end_if_never_closed = None;
        }
        self.first.get_or_insert(token);
        self.last = Some(token);
    }

    fn end_here(&mut self, ends_statement: bool) -> Found {
        self.end_if_never_closed.take().unwrap_or_else(|| Found {
            range: self.first.zip(self.last).map(|(first, last)| first.start..last.end()),
            ends_statement,
            has_open_bracket: self.open_brackets > 0,
        })
    }

    fn end_here_if_never_closed(&mut self, ends_statement: bool) {
        if self.open_brackets > 0 {
            self.end_if_never_closed = Some(self.end_here(ends_statement));
        }
    }

    /// Whether a line starts with a definition or a `load` that cannot belong to the line before.
    fn starts_with_keyword(&self, line: &Line, previous: Token) -> bool {
        let [first, second, ..] = line.tokens[..] else { return false };
        let is_name = second.is_word() && !RESERVED.contains(&second.text);
        let is_at_margin = line.indent <= self.indent;
        match first.text {
            "fn" | "param" => is_name,
            "use" => second.is_quoted(),
            "let" => is_name && is_at_margin && !line.has(";"),
            "load" => second.is_quoted() && is_at_margin && !matches!(previous.text, "=" | "(" | ";"),
            _ => false,
        }
    }

    fn looks_like_statement(&self, line: &Line, previous: Token) -> bool {
        let (first, last) = (line.tokens[0], line.tokens[line.tokens.len() - 1]);
        let continues = match first.text {
            "try" | "not" | "match" | "true" | "false" | "null" => false,
            "for" | "until" => true,
            // Without `then`, it is a clause of `emit` or `reduce`.
            "if" => !line.has("then"),
            word => RESERVED.contains(&word) || !starts_value(first),
        };
        let count = |test: fn(Token<'_>) -> bool| line.tokens.iter().filter(|&&token| test(token)).count();
        let opens_bracket =
            count(|token| token.is_opening_bracket()) > count(|token| token.is_closing_bracket());
        let is_item_of_list = last.text == "," && !line.has("|") && !opens_bracket;
        if continues || line.indent > self.indent || is_item_of_list {
            return false;
        }
        match previous.text {
            "|" => !first.is_word(),
            "," | "(" | "[" | "{" => line.has("|"),
            "=" => false,
            ";" => !self.has_ended_let,
            _ => true,
        }
    }
}

/// The parser has stopped at a `|`, `;` or closing bracket. Either something is missing before it, or it should not
/// be there. What follows it in its line shows which.
fn is_stray(line: &Line, position: usize) -> bool {
    let Some(next) = line.tokens.get(position + 1).filter(|_| position > 0) else { return false };
    match line.tokens[position].text {
        "|" => !starts_stage(next.text),
        ";" => !matches!(next.text, "let" | "fn" | "param" | "use" | "load" | "range" | "["),
        _ => starts_value(*next) && !matches!(next.text, "on" | "until" | "with" | "and" | "or"),
    }
}

pub fn starts_stage(word: &str) -> bool {
    stage_names().chain(["left", "full", "semi", "anti", "cross", "asof"]).any(|name| name == word)
}

fn starts_value(token: Token) -> bool {
    token.text.starts_with(is_letter) || token.is_word() || token.is_quoted() || token.is_opening_bracket()
}

/// Whether a statement could end with this token.
fn is_end_of_value(token: Token) -> bool {
    token.text.ends_with(|last| is_letter(last) || "\"'`)]}".contains(last))
        && !matches!(token.text, "and" | "or" | "not" | "in" | "if" | "then" | "else")
}

/// The length of the `/* … */` or `""" … """` that a text starts with. It may have several lines.
fn foreign_comment_length(text: &str) -> Option<usize> {
    let (opener, closer) =
        [("/*", "*/"), ("\"\"\"", "\"\"\"")].into_iter().find(|(opener, _)| text.starts_with(opener))?;
    Some(opener.len() + text[opener.len()..].find(closer)? + closer.len())
}
