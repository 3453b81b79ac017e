//! Reads numbers, strings and regexes.

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::ErrorKind;

use super::pairs::{Builder, Children, Pair, Rule};
use super::tree::{Expr, ExprKind};
use crate::data::{Number, Value};
use crate::error::{Error, Result, Span};

impl Builder {
    pub fn literal(self, pair: &Pair) -> Result<Value> {
        let written = pair.as_str();
        let span = self.span(pair);
        let unquoted = || &written[1..written.len() - 1];
        match pair.as_rule() {
            Rule::number => Number::parse(&written.replace('_', ""))
                .map(Value::Number)
                .map_err(|error| error.about(written).at(span)),
            Rule::string => Ok(Value::text(&unescape(unquoted(), span.start + 1, false)?)),
            Rule::raw_string => Ok(Value::text(unquoted())),
            Rule::regex => Ok(Value::Regex(regex(written, span, self.regex_bytes)?.into())),
            _ => Ok(written.parse().map_or(Value::Null, Value::Bool)),
        }
    }

    /// The literal texts and the expressions of an f-string, in order.
    pub fn format(self, pair: &Pair) -> Result<Vec<Expr>> {
        let pieces = pair.clone().into_inner().filter(|piece| piece.as_rule() != Rule::format_end);
        pieces.map(|piece| self.format_piece(&piece)).collect()
    }

    fn format_piece(self, piece: &Pair) -> Result<Expr> {
        if piece.as_rule() == Rule::hole {
            let value = self.expr_in(piece)?;
            let Some(spec) = piece.find(Rule::format_spec) else { return Ok(value) };
            let text = ExprKind::Literal(Value::text(&spec.as_str()[1..]));
            let spec = Expr { kind: text, span: self.span(&spec) };
            return Ok(Expr { kind: ExprKind::Formatted(value.into(), spec.into()), span: self.span(piece) });
        }
        let span = self.span(piece);
        Ok(Expr { kind: ExprKind::Literal(Value::text(&unescape(piece.as_str(), span.start, true)?)), span })
    }
}

/// Replaces the escapes in a string. `start` is the position of `written` in the script.
fn unescape(written: &str, start: usize, doubled_braces: bool) -> Result<String> {
    let mut text = String::new();
    let mut rest = written;
    while let Some(first) = rest.chars().next() {
        let (character, length) = match first {
            '\\' => escape(rest).ok_or_else(|| unknown_escape(rest, start + written.len() - rest.len()))?,
            '{' | '}' if doubled_braces => (first, 2),
            _ => (first, first.len_utf8()),
        };
        text.push(character);
        rest = &rest[length..];
    }
    Ok(text)
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let from_hex = |digits: &str| {
        let is_hex = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        if is_hex { char::from_u32(u32::from_str_radix(digits, 16).ok()?) } else { None }
    };
    Some(match text.chars().nth(1)? {
        'n' => ('\n', 2),
        'r' => ('\r', 2),
        't' => ('\t', 2),
        // Hive writes a separator as `\001`. That must not be read as a zero byte and two digits.
        '0' if !text[2..].starts_with(|next: char| next.is_ascii_digit()) => ('\0', 2),
        same @ ('\\' | '"' | '\'') => (same, 2),
        'x' => (from_hex(text.get(2..4)?).filter(char::is_ascii)?, 4),
        'u' => {
            let (digits, _) = text.strip_prefix("\\u{")?.split_once('}')?;
            (from_hex(digits)?, digits.len() + 4)
        }
        _ => return None,
    })
}

fn unknown_escape(text: &str, start: usize) -> Error {
    let escape: String = text.chars().take(2).collect();
    let help = if escape.ends_with(['u', 'x', '0']) {
        r"write a character's code as `\x01` or `\u{4e2d}`; single quotes keep backslashes: 'C:\users'"
    } else {
        r"single quotes keep backslashes, as in 'C:\data'; a regex goes between slashes, as in /\s+/"
    };
    Error::new(format!("`{escape}` is not a valid escape sequence"))
        .at(Span::new(start, start + escape.len()))
        .with_help(help)
}

/// Compiles `/pattern/flags`.
fn regex(written: &str, span: Span, max_bytes: usize) -> Result<Regex> {
    let (pattern, flags) = written[1..].rsplit_once('/').unwrap_or_default();
    // No regex can start with `*`.
    if pattern.starts_with('*') && pattern.ends_with('*') {
        return Err(super::hints::foreign_comment("/*").at(span));
    }
    if let Some(unknown) = flags.chars().find(|flag| !"imsx".contains(*flag)) {
        return Err(Error::new(format!("`{unknown}` is not a regex flag"))
            .at(Span::new(span.end - flags.len(), span.end))
            .with_help(
                r"the flags are `i` (ignore case), `m`, `s` and `x`; a slash inside a regex is `\/`",
            ));
    }
    let prefix = if flags.is_empty() { String::new() } else { format!("(?{flags})") };
    let source = format!("{prefix}{pattern}");
    RegexBuilder::new(&source).size_limit(max_bytes).build().map_err(|_| {
        // The `regex` crate gives its error only as text. Its parser also gives the kind and the position.
        let (problem, place, help) = match regex_syntax::parse(&source) {
            Err(regex_syntax::Error::Parse(error)) => {
                (error.kind().to_string(), *error.span(), regex_help(error.kind()))
            }
            Err(regex_syntax::Error::Translate(error)) => (
                error.kind().to_string(),
                *error.span(),
                r"classes are written like `\d`, `\p{L}` or `\p{Han}`",
            ),
            _ => {
                return Error::new("this regex is too large")
                    .at(span)
                    .with_help("use smaller counts in `{…}`, or fewer regexes in one script");
            }
        };
        let in_script = |offset: usize| span.start + 1 + offset.saturating_sub(prefix.len());
        Error::new(format!("this regex is not valid: {problem}"))
            .at(Span::new(in_script(place.start.offset), in_script(place.end.offset)))
            .with_help(help)
    })
}

fn regex_help(kind: &ErrorKind) -> &'static str {
    match kind {
        ErrorKind::UnsupportedLookAround => {
            "also match the text around it, and put the part that you want in a group, or test a second regex with `and not`"
        }
        ErrorKind::UnsupportedBackreference => {
            "capture both parts with `parse`, then compare them with `where`"
        }
        _ => r"to match a character such as `(`, `*` or `+` itself, put a backslash before it: `\(`",
    }
}
