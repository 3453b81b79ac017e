//! Checks JSON and finds its values without copying them. Numbers stay text, so no digit is lost.

use std::borrow::Cow;
use std::sync::Arc;

use memchr::memchr;
use wide::u8x16;

use crate::data::{Slice, TextKind, Value};
use crate::error::{Error, Result};
use crate::wording::quote;

/// How deep lists and records may lie within each other.
pub const MAX_NESTING: usize = 128;

/// The scanner reads this many bytes at once, so its text must have as many after the last record.
pub const PADDING_BYTES: usize = 16;

/// The most values that are built for one record. Each takes far more memory than its text.
pub const MAX_VALUES: usize = 8_000_000;

/// What should have stood where the scanner stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Value,
    Key,
    Colon,
    CommaOrEnd,
    ClosingQuote,
    Escape,
    Digit,
    Nothing,
    LessNesting,
    FewerValues,
}

pub type Scanned<T> = Result<T, Expected>;

/// Reads one record of a chunk. The loops need not test for its end, because a line break or the chunk's
/// padding stops each of them.
pub struct Scanner<'a> {
    pub text: &'a str,
    pub position: usize,
    /// The end of the record.
    pub end: usize,
    /// How many more values may be built for the record.
    pub values_left: usize,
}

impl<'a> Scanner<'a> {
    /// The error for the place where the scanner has stopped.
    pub fn error(&self, expected: Expected) -> Error {
        let expected = match expected {
            Expected::Value => "a value",
            Expected::Key => "a key in double quotes",
            Expected::Colon => "`:`",
            Expected::CommaOrEnd => "`,` or a closing bracket",
            Expected::ClosingQuote => "a closing quote",
            Expected::Escape => "a valid escape after `\\`",
            Expected::Digit => "a digit",
            Expected::Nothing => "the end of the record",
            Expected::FewerValues => {
                return Error::new(format!("a JSON record cannot contain more than {MAX_VALUES} values"))
                    .with_help("write each item of its longest list as a separate record");
            }
            Expected::LessNesting => {
                return Error::new(format!("JSON cannot be nested more than {MAX_NESTING} levels deep"));
            }
        };
        let found = if self.rest().is_empty() { "the end of the record".into() } else { quote(self.rest()) };
        Error::new(format!("this is not JSON: expected {expected}, but found {found}"))
    }

    /// The part of the record that has not been read.
    pub fn rest(&self) -> &'a str {
        self.text.get(self.position..self.end).unwrap_or_default()
    }

    /// Does some work with a copy of the scanner. A scanner that is lent to another function must stay in memory,
    /// but the processor can keep any other in its registers.
    #[inline(always)]
    pub fn with_copy<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = Scanner { ..*self };
        let result = work(&mut copy);
        self.position = copy.position;
        self.values_left = copy.values_left;
        result
    }

    /// The next `N` bytes. The padding makes sure that there are 16.
    #[inline(always)]
    pub fn ahead<const N: usize>(&self) -> Option<&'a [u8; N]> {
        // The compiler then knows that the sum cannot overflow, and one comparison is enough.
        let start = self.position as u32 as usize;
        self.text.as_bytes().get(start..start + N)?.first_chunk()
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.position).copied().unwrap_or(0)
    }

    /// Skips this byte if it is next, and says whether it was.
    #[inline(always)]
    pub fn accept(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.position += 1;
        }
        found
    }

    /// Skips white space, and gives the byte after it.
    #[inline(always)]
    pub fn skip_space(&mut self) -> u8 {
        loop {
            let byte = self.peek();
            if byte > b' ' {
                return byte;
            }
            std::hint::cold_path();
            if self.position >= self.end || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
                return byte;
            }
            self.position += 1;
        }
    }

    /// Skips the string that starts here, and says whether it has escapes.
    #[inline(always)]
    pub fn skip_string(&mut self) -> Scanned<bool> {
        self.position += 1;
        self.skip_plain_characters();
        if self.accept(b'"') { Ok(false) } else { self.with_copy(Self::skip_escaped_string).map(|()| true) }
    }

    #[inline(always)]
    fn skip_plain_characters(&mut self) {
        while let Some(lane) = self.ahead() {
            let lane = u8x16::from_array(*lane);
            // Changing one bit turns a quote into 0x20, just above the control characters, which stay below that.
            let changed = lane ^ u8x16::splat(2);
            let is_quote_or_control = changed.min(u8x16::splat(0x20)).simd_eq(changed);
            let stops = (is_quote_or_control | lane.simd_eq(u8x16::splat(b'\\'))).to_bitmask();
            if stops != 0 {
                self.position += stops.trailing_zeros() as usize;
                return;
            }
            self.position += 16;
        }
    }

    #[inline(never)]
    fn skip_escaped_string(&mut self) -> Scanned<()> {
        while self.accept(b'\\') {
            let code = self.text.as_bytes().get(self.position + 1..self.position + 5);
            let is_code =
                self.peek() == b'u' && code.is_some_and(|code| code.iter().all(u8::is_ascii_hexdigit));
            if !is_code && !matches!(self.peek(), b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') {
                return Err(Expected::Escape);
            }
            self.position += 1;
            self.skip_plain_characters();
        }
        if self.accept(b'"') { Ok(()) } else { Err(Expected::ClosingQuote) }
    }

    /// The text of the string that starts here.
    pub fn read_string(&mut self) -> Scanned<Cow<'a, str>> {
        let start = self.position;
        if !self.skip_string()? {
            return Ok(self.text[start + 1..self.position - 1].into());
        }
        let mut text = String::with_capacity(self.position - start);
        push_unescaped(&self.text[start..self.position], &mut text);
        Ok(text.into())
    }

    #[inline(always)]
    pub fn skip_unsigned_number(&mut self) -> Scanned<()> {
        let start = self.position;
        self.skip_digits()?;
        // No digit may follow a zero at the start.
        if (self.text.as_bytes().get(start) == Some(&b'0')) & (self.position > start + 1) {
            std::hint::cold_path();
            self.position = start + 1;
            return Ok(());
        }
        if self.accept(b'.') {
            self.skip_digits()?;
        }
        if self.peek() | 0x20 == b'e' {
            std::hint::cold_path();
            self.position += 1;
            let _ = self.accept(b'+') || self.accept(b'-');
            self.skip_digits()?;
        }
        Ok(())
    }

    /// Looks at eight bytes at once, because the processor cannot predict where a loop over digits ends.
    #[inline(always)]
    fn skip_digits(&mut self) -> Scanned<()> {
        const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
        let start = self.position;
        while let Some(word) = self.ahead() {
            let values = u64::from_le_bytes(*word) ^ (0x30 * EACH_BYTE);
            // This has the highest bit of each byte that is not a digit.
            let others = (values | values.wrapping_add(0x76 * EACH_BYTE)) & (0x80 * EACH_BYTE);
            if others != 0 {
                self.position += others.trailing_zeros() as usize / 8;
                break;
            }
            self.position += 8;
        }
        if self.position > start { Ok(()) } else { Err(Expected::Digit) }
    }

    /// Skips the `{` or `[` that is here, and says whether an item follows.
    #[inline(always)]
    pub fn enter(&mut self, closing: u8) -> bool {
        self.position += 1;
        self.skip_space();
        !self.accept(closing)
    }

    /// After an item, says whether another follows.
    #[inline(always)]
    pub fn has_more(&mut self, closing: u8) -> Scanned<bool> {
        let byte = self.skip_space();
        if byte != b',' && byte != closing {
            return Err(Expected::CommaOrEnd);
        }
        self.position += 1;
        Ok(byte == b',')
    }

    /// Skips a key and its colon. `read` skips the string between.
    #[inline(always)]
    pub fn read_key<T>(&mut self, read: impl FnOnce(&mut Self) -> Scanned<T>) -> Scanned<T> {
        if self.skip_space() != b'"' {
            return Err(Expected::Key);
        }
        let key = read(self)?;
        self.skip_space();
        if self.accept(b':') { Ok(key) } else { Err(Expected::Colon) }
    }

    /// Skips the object or array that starts here, `depth` brackets deep. `item` is called to skip each item.
    #[inline(always)]
    pub fn for_each_item(
        &mut self,
        closing: u8,
        depth: usize,
        mut item: impl FnMut(&mut Self) -> Scanned<()>,
    ) -> Scanned<()> {
        if depth >= MAX_NESTING {
            return Err(Expected::LessNesting);
        }
        let mut more = self.enter(closing);
        while more {
            item(self)?;
            more = self.has_more(closing)?;
        }
        Ok(())
    }

    /// Checks and skips any value, building nothing.
    #[inline(always)]
    pub fn skip_value(&mut self, depth: usize) -> Scanned<()> {
        // A processor predicts these tests better than the one jump that a `match` would make.
        let first = self.skip_space();
        if first == b'"' {
            self.skip_string().map(drop)
        } else if first.is_ascii_digit() {
            self.skip_unsigned_number()
        } else if first | 0x20 == b'{' {
            self.with_copy(|scanner| scanner.skip_nested(depth))
        } else {
            self.skip_word_or_negative_number()
        }
    }

    #[inline(always)]
    pub fn skip_word_or_negative_number(&mut self) -> Scanned<()> {
        match self.ahead() {
            Some([b'n', b'u', b'l', b'l', _] | [b't', b'r', b'u', b'e', _]) => self.position += 4,
            Some(b"false") => self.position += 5,
            Some([b'-', second, ..]) if !second.is_ascii_alphabetic() => {
                self.position += 1;
                self.skip_unsigned_number()?;
            }
            _ => self.with_copy(Self::skip_special_float)?,
        }
        Ok(())
    }

    /// These are not JSON, but Python and DuckDB write them.
    #[cold]
    fn skip_special_float(&mut self) -> Scanned<()> {
        self.skip_word("NaN")
            .or_else(|_| self.skip_word("-NaN"))
            .or_else(|_| self.skip_word("Infinity"))
            .or_else(|_| self.skip_word("-Infinity"))
    }

    #[inline(never)]
    fn skip_nested(&mut self, depth: usize) -> Scanned<()> {
        self.with_copy(
            #[inline(always)]
            |scanner| match scanner.peek() {
                b'[' => scanner.for_each_item(
                    b']',
                    depth,
                    #[inline(always)]
                    |scanner| scanner.skip_value(depth + 1),
                ),
                _ => scanner.for_each_item(
                    b'}',
                    depth,
                    #[inline(always)]
                    |scanner| {
                        scanner.read_key(Self::skip_string)?;
                        scanner.skip_value(depth + 1)
                    },
                ),
            },
        )
    }

    /// Counts a value within a list or a record that is built.
    #[inline(always)]
    pub fn count_value(&mut self) -> Scanned<()> {
        self.values_left = self.values_left.checked_sub(1).ok_or(Expected::FewerValues)?;
        Ok(())
    }

    /// Skips a value that will be built later. Its parts are counted if they could be too many.
    pub fn count_and_skip_value(&mut self, depth: usize) -> Scanned<()> {
        let could_be_too_many = self.end - self.position > self.values_left;
        if could_be_too_many { self.read_value(depth).map(drop) } else { self.skip_value(depth) }
    }

    /// Reads any value. It stands `depth` brackets deep.
    fn read_value(&mut self, depth: usize) -> Scanned<Value> {
        self.count_value()?;
        let first = self.skip_space();
        let start = self.position;
        match first {
            b'"' => Ok(Value::Text(self.read_string()?.into(), TextKind::Quoted)),
            b'[' => {
                let mut items = Vec::new();
                self.for_each_item(b']', depth, |scanner| {
                    items.push(scanner.read_value(depth + 1)?);
                    Ok(())
                })?;
                Ok(Value::List(items.into()))
            }
            b'{' => {
                let mut fields = Vec::new();
                self.for_each_item(b'}', depth, |scanner| {
                    fields
                        .push((scanner.read_key(Self::read_string)?.into(), scanner.read_value(depth + 1)?));
                    Ok(())
                })?;
                Ok(record(fields))
            }
            _ => self.skip_value(depth).map(|()| match &self.text[start..self.position] {
                "true" | "false" => Value::Bool(first == b't'),
                "null" | "NaN" | "-NaN" => Value::Null,
                number => Value::auto(number),
            }),
        }
    }

    #[inline(always)]
    fn skip_word(&mut self, word: &str) -> Scanned<()> {
        if !self.text.as_bytes()[self.position..].starts_with(word.as_bytes()) {
            return Err(Expected::Value);
        }
        self.position += word.len();
        Ok(())
    }
}

/// Appends the text of a string that has been checked, and that still has its quotes. Half of a surrogate pair, as
/// in an emoji that was cut in two, becomes U+FFFD.
pub fn push_unescaped(string: &str, output: &mut String) {
    let mut rest = &string[1..string.len() - 1];
    while let Some(found) = memchr(b'\\', rest.as_bytes()) {
        output.push_str(&rest[..found]);
        rest = &rest[found..];
        let letter = rest.as_bytes()[1];
        if letter == b'u' {
            let units = std::iter::from_fn(|| {
                let (digits, after) = rest.strip_prefix("\\u")?.split_at(4);
                rest = after;
                u16::from_str_radix(digits, 16).ok()
            });
            output.extend(char::decode_utf16(units).map(|char| char.unwrap_or(char::REPLACEMENT_CHARACTER)));
            continue;
        }
        output.push(match letter {
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            other => char::from(other),
        });
        rest = &rest[2..];
    }
    output.push_str(rest);
}

/// Builds a value that has been checked. `text` is that of a chunk.
pub fn value_at(text: &str, slice: Slice) -> Value {
    if slice.is_null() {
        return Value::Null;
    }
    let mut scanner =
        Scanner { text, position: slice.range().start, end: slice.range().end, values_left: usize::MAX };
    scanner.read_value(0).unwrap_or_default()
}

/// Reads a text that is exactly one JSON value.
pub fn parse_value(text: &str) -> Option<Value> {
    parse_with_buffer(text, &mut String::new()).ok()
}

/// Like [`parse_value`], but it says what is wrong. The text is copied to `buffer`, which many calls can share.
pub fn parse_with_buffer(text: &str, buffer: &mut String) -> Result<Value> {
    buffer.clear();
    buffer.push_str(text);
    buffer.extend(['\0'; PADDING_BYTES]);
    let mut scanner = Scanner { text: buffer, position: 0, end: text.len(), values_left: MAX_VALUES };
    let value = scanner.read_value(0).map_err(|expected| scanner.error(expected))?;
    scanner.skip_space();
    if scanner.position == text.len() { Ok(value) } else { Err(scanner.error(Expected::Nothing)) }
}

/// If two fields have the same name, the later one counts, as in JavaScript.
fn record(mut fields: Vec<(Arc<str>, Value)>) -> Value {
    let is_repeated = |index: usize| fields[..index].iter().any(|(name, _)| *name == fields[index].0);
    if fields.len() > 16 || (1..fields.len()).any(is_repeated) {
        let mut seen = hashbrown::HashSet::new();
        fields.reverse();
        fields.retain(|(name, _)| seen.insert(name.clone()));
        fields.reverse();
    }
    Value::Record(fields.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_at_every_depth_count_towards_the_limit() {
        let text = r#"[1, {"a": [null]}, "b"]"#;
        let padded = text.to_owned() + &"\0".repeat(PADDING_BYTES);
        let scan =
            |values_left| Scanner { text: &padded, position: 0, end: text.len(), values_left }.read_value(0);
        assert_eq!(scan(6).ok().unwrap().to_string(), r#"[1,{"a":[null]},"b"]"#);
        assert!(matches!(scan(5), Err(Expected::FewerValues)));
    }
}
