//! Parses a script that has mistakes, and finds all of them.
//!
//! The grammar stops at the first mistake. So this finds the stage that has the mistake (`extent`), overwrites it
//! with a placeholder of the same length, and parses the statement again. If the mistake is not in a stage, the
//! *head* of the statement is overwritten: all that comes before its first `|`. In the tree, each placeholder
//! becomes a hole (`skipped`).

mod extent;
mod skipped;
mod tokens;

use std::ops::Range;

use pest::Parser;

pub use self::extent::possible_statement_starts;
use self::extent::{BrokenPart, PartKind};
use super::pairs::{Builder, Children, Grammar, Pair, Rule};
use super::tree::Statement;
use super::{MAX_SCRIPT_BYTES, mistakes, parse};
use crate::error::{Error, Kind, Span};

/// The most errors that are reported for one script.
pub const MAX_ERRORS: usize = 100;

/// The most text that is parsed in all. A very long statement is parsed again after each of its mistakes.
const MAX_PARSED_BYTES: usize = 8 * MAX_SCRIPT_BYTES;
/// A mistake swallows all the text after it, so the parser is given only a *window* of about this size.
const WINDOW_BYTES: usize = 2048;
/// A mistake that is this near to the end of a window may only be a result of the missing text.
const MARGIN_BYTES: usize = 256;

/// All that can be read of a script.
#[derive(Debug, Default)]
pub struct Parsed {
    /// Each statement. One with a mistake has a hole in the place of the broken part, and still defines its name.
    pub statements: Vec<Statement>,
    /// The first is the error of [`parse`]. The others are in the order of the statements.
    pub errors: Vec<SyntaxError>,
    /// The text that the holes stand for.
    pub skipped: Vec<Span>,
    /// Whether the parser gave up before the end, because there are too many mistakes.
    pub is_cut_short: bool,
}

#[derive(Clone, Debug)]
pub struct SyntaxError {
    /// The error at the place where the parser could not go on.
    pub error: Error,
    /// If the cause is an earlier line that is not finished, the error for that line.
    pub cause: Option<Error>,
}

/// As [`parse`], but it goes on after a mistake.
pub fn parse_all(source: &str, start: usize) -> Parsed {
    let first = match parse(source, start) {
        Ok(statements) => return Parsed { statements, ..Parsed::default() },
        Err(error) => error,
    };
    let script = source.get(start..).unwrap_or_default();
    let mut parsed = if script.len() > MAX_SCRIPT_BYTES {
        Parsed::default()
    } else {
        Recovery { source, offset: start, text: format!("{script}\n"), ..Recovery::default() }.run()
    };
    // `parse` looks for mistakes in literals only at the end, so its error need not be the earliest.
    match parsed.errors.iter().position(|found| found.error.span == first.span) {
        Some(position) => {
            parsed.errors[position].error = first;
            parsed.errors[..=position].rotate_right(1);
        }
        None => parsed.errors.insert(0, SyntaxError { error: first, cause: None }),
    }
    parsed.errors.truncate(MAX_ERRORS);
    parsed
}

/// Positions count from the start of the script.
#[derive(Default)]
struct Recovery<'a> {
    source: &'a str,
    /// The position of the script in `source`.
    offset: usize,
    /// The script with its placeholders.
    text: String,
    /// Where the current statement starts. Those before it are finished.
    position: usize,
    /// The parts of the current statement that have been overwritten.
    broken_parts: Vec<BrokenPart>,
    /// Whether the last broken part had a bracket that was still open.
    has_lost_bracket: bool,
    /// The position among the statements of the one that had that part.
    last_broken_statement: Option<usize>,
    /// The number of regexes so far. They share one memory limit.
    regexes: usize,
    parsed: Parsed,
}

/// What is left to do after a window has been parsed.
enum Next {
    Repair(Error, BrokenPart),
    /// The window did not hold a whole statement.
    Widen,
    Continue,
    Finish,
}

impl Recovery<'_> {
    fn run(mut self) -> Parsed {
        let mut window_bytes = WINDOW_BYTES;
        let mut parsed_bytes = 0;
        while parsed_bytes <= MAX_PARSED_BYTES && self.parsed.errors.len() <= MAX_ERRORS {
            let rest = &self.text[self.position..];
            let line_end = rest.bytes().skip(window_bytes).position(|byte| byte == b'\n');
            let window = rest[..line_end.map_or(rest.len(), |end| window_bytes + end + 1)].to_owned();
            parsed_bytes += window.len();
            match self.parse_window(&window) {
                Next::Repair(error, part) => self.repair(error, part),
                Next::Widen => window_bytes = window.len() * 4,
                Next::Continue => window_bytes = WINDOW_BYTES,
                Next::Finish => return self.parsed,
            }
        }
        Parsed { is_cut_short: true, ..self.parsed }
    }

    /// Takes the statements of a window, up to the first one that has a mistake or may go on after the window.
    fn parse_window(&mut self, window: &str) -> Next {
        let start = self.position;
        let is_last = start + window.len() == self.text.len();
        // pest fails only if it runs short of stack, which `parse` has reported.
        let Ok(pairs) = Grammar::parse(Rule::script, window) else { return Next::Finish };
        let mistake = mistakes::first_position(pairs.clone());
        let mut statements: Vec<_> = pairs.clone().flat_map(|script| statements_of(&script)).collect();
        let unfinished = if mistake.is_some() || !is_last { statements.pop() } else { None };
        for statement in statements {
            self.position = start + statement.as_span().start();
            if let Err(error) = self.add_statement(&statement, start) {
                let place = error.span.map_or(self.position, |span| span.start - self.offset);
                return Next::Repair(error, extent::broken_part(&self.text, &statement, start, place));
            }
        }
        let Some(statement) = unfinished else { return if is_last { Next::Finish } else { Next::Widen } };
        self.position = start + statement.as_span().start();
        if let Some(place) = mistake
            && (is_last || place + MARGIN_BYTES <= window.len())
            && let Err(error) = mistakes::check(pairs, window, self.source, self.offset + start)
        {
            return Next::Repair(error, extent::broken_part(&self.text, &statement, start, start + place));
        }
        if self.position == start { Next::Widen } else { Next::Continue }
    }

    fn add_statement(&mut self, pair: &Pair, window_start: usize) -> Result<(), Error> {
        let inner = pair.clone().into_inner();
        let regexes =
            self.regexes + inner.clone().flatten().filter(|pair| pair.as_rule() == Rule::regex).count();
        for pair in inner {
            let statement = Builder::new(self.offset + window_start, regexes).statement(&pair)?;
            let parts = std::mem::take(&mut self.broken_parts);
            skipped::add_with_holes(&mut self.parsed.statements, statement, &parts, self.source, self.offset);
        }
        self.regexes = regexes;
        Ok(())
    }

    /// Records an error, and overwrites the part that has it.
    fn repair(&mut self, error: Error, mut part: BrokenPart) {
        let mistake = part.mistake;
        if self.broken_parts.iter().any(|earlier| earlier.mistake == mistake) {
            // The mistake is in no single part. For example, the statement has too many stages.
            let end = part.statement_end.max(part.range.end);
            part = BrokenPart { kind: PartKind::Head, range: self.position..end, ..part };
        } else if !self.follows_from_repair(mistake) {
            let cause = self.unfinished_line(&part);
            self.parsed.errors.push(SyntaxError { error, cause });
        }
        self.has_lost_bracket = part.has_open_bracket;
        self.last_broken_statement = Some(self.parsed.statements.len());
        let Range { start, end } = part.range;
        let placeholder = if part.kind == PartKind::LonePipe { " " } else { "_" };
        self.text.replace_range(start..end, &(placeholder.to_owned() + &" ".repeat(end - start - 1)));
        self.parsed.skipped.push(Span::new(self.offset + start, self.offset + end));
        self.broken_parts.push(part);
    }

    /// Whether a mistake is at a placeholder, or is only a closing bracket that an earlier mistake has left over.
    fn follows_from_repair(&self, mistake: usize) -> bool {
        let is_left_over = if mistake == self.position {
            self.last_broken_statement.is_some_and(|broken| broken + 1 == self.parsed.statements.len())
        } else {
            self.has_lost_bracket && !self.broken_parts.is_empty()
        };
        is_left_over && self.text[mistake..].starts_with([')', ']', '}'])
            || self.broken_parts.iter().any(|part| part.range.start == mistake)
    }

    /// If the parser has noticed a mistake only in a line after the broken part, the error for that part alone.
    fn unfinished_line(&self, part: &BrokenPart) -> Option<Error> {
        let Range { start, end } = part.range;
        if !self.text.get(end..part.mistake)?.contains(['\n', '\r']) {
            return None;
        }
        if part.kind == PartKind::LonePipe {
            let span = Span::new(self.offset + start, self.offset + end);
            return Some(
                Error::new("no stage follows this `|`")
                    .at(span)
                    .with_help("add a stage after it, or remove it"),
            );
        }
        let text = format!("{}\n", &self.text[self.position..end]);
        let pairs = Grammar::parse(Rule::script, &text).ok()?;
        Some(
            mistakes::check(pairs, &text, self.source, self.offset + self.position)
                .err()?
                .with_kind(Kind::Failure),
        )
    }
}

fn statements_of<'a>(script: &Pair<'a>) -> Vec<Pair<'a>> {
    script.all(Rule::statement).collect()
}
