//! Reads a format spec such as `>10,.2f`. It is Python's: `[[fill]align][sign][z][#][0][width][,][.precision][type]`.

use crate::error::{Error, Result};
use crate::wording::quote;

/// The largest width and the largest precision.
pub const MAX_WIDTH: usize = 1000;

const HELP: &str = "write a spec such as `06`, `>10`, `,.2f` or `.1%`; its parts are \
                    [[fill]align][sign][#][0][width][,][.precision][type]";

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub fill: char,
    /// One of `<`, `>`, `^` and `=`.
    pub align: Option<char>,
    /// What stands before a number that is not negative: `+`, a space, or `-` for nothing.
    pub sign: Option<char>,
    /// Whether it has `#`, which asks for a prefix such as `0x`, or for a point even if no digit follows.
    pub is_alternate: bool,
    pub pads_with_zeros: bool,
    pub width: usize,
    /// The mark between groups of digits.
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    /// The letter at the end, or `%`.
    pub style: Option<char>,
}

/// Removes the first character of a text if it is one of `choices`.
fn take(rest: &mut &str, choices: &str) -> Option<char> {
    let first = rest.chars().next().filter(|&first| choices.contains(first))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

fn take_count(rest: &mut &str) -> Option<usize> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    if digits.is_empty() { None } else { Some(digits.parse().unwrap_or(usize::MAX)) }
}

impl Spec {
    pub fn parse(text: &str) -> Result<Self> {
        let refuse =
            |problem: &str| Err(Error::new(format!("the format {} {problem}", quote(text))).with_help(HELP));
        let rest = &mut &*text;
        let mut chars = text.chars();
        let fill = match (chars.next(), chars.next()) {
            (Some(fill), Some('<' | '>' | '^' | '=')) => Some(fill),
            _ => None,
        };
        *rest = &rest[fill.map_or(0, char::len_utf8)..];
        let align = take(rest, "<>^=");
        let sign = take(rest, "+- ");
        // `z` asks that a zero has no minus sign, which is always so.
        take(rest, "z");
        let is_alternate = take(rest, "#").is_some();
        let pads_with_zeros = take(rest, "0").is_some();
        let width = take_count(rest).unwrap_or(0);
        let grouping = take(rest, ",_");
        let precision = take(rest, ".").map(|_| take_count(rest));
        let style = take(rest, "sdboxXeEfFgG%");
        if !rest.is_empty() {
            return refuse(&format!("cannot have {} there", quote(rest)));
        }
        if precision == Some(None) {
            return refuse("needs digits after its point");
        }
        let precision = precision.flatten();
        let fill = fill.unwrap_or(if pads_with_zeros { '0' } else { ' ' });
        let spec =
            Self { fill, align, sign, is_alternate, pads_with_zeros, width, grouping, precision, style };
        match style {
            _ if width.max(precision.unwrap_or(0)) > MAX_WIDTH => {
                refuse(&format!("has a width or precision above {MAX_WIDTH}"))
            }
            Some('s') if spec.needs_number() => {
                refuse("is for text, but has a part that is only for numbers")
            }
            Some('d' | 'b' | 'o' | 'x' | 'X') if precision.is_some() => {
                refuse("is for whole numbers, which have no precision")
            }
            Some('b' | 'o' | 'x' | 'X') if grouping == Some(',') => {
                refuse("can group its digits only with `_`")
            }
            _ => Ok(spec),
        }
    }

    /// Whether it has a part that text cannot have.
    pub fn needs_number(&self) -> bool {
        self.style.is_some_and(|style| style != 's')
            || self.sign.is_some()
            || self.grouping.is_some()
            || self.is_alternate
            || self.align == Some('=')
    }
}
