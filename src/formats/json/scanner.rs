//! Checks JSON and finds its values without copying them. Numbers stay text, so no digit is lost.

use std::sync::Arc;

use serde::de::{Deserializer, Visitor};
use wide::u8x16;

use crate::data::{TextKind, Value};
use crate::formats::limits::MAX_NESTING;
use crate::formats::records::PADDING_BYTES;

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

impl Scanner<'_> {
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.position).copied().unwrap_or(0)
    }

    /// Skips this byte if it is next, and says whether it was.
    #[inline(always)]
    pub fn accept(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.position += usize::from(found);
        found
    }

    /// Skips white space, and gives the byte after it.
    #[inline(always)]
    pub fn skip_space(&mut self) -> u8 {
        loop {
            let byte = self.peek();
            if byte > b' ' || self.position >= self.end || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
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
        if self.accept(b'"') { Ok(false) } else { self.skip_escaped_string().map(|()| true) }
    }

    #[inline(always)]
    fn skip_plain_characters(&mut self) {
        while let Some(lane) = self.text.as_bytes().get(self.position..).and_then(<[u8]>::first_chunk) {
            let lane = u8x16::from_array(*lane);
            let control = lane.min(u8x16::splat(0x1f)).simd_eq(lane);
            let stops =
                (control | lane.simd_eq(u8x16::splat(b'"')) | lane.simd_eq(u8x16::splat(b'\\'))).to_bitmask();
            if stops != 0 {
                self.position += stops.trailing_zeros() as usize;
                return;
            }
            self.position += 16;
        }
    }

    fn skip_escaped_string(&mut self) -> Scanned<()> {
        while self.accept(b'\\') {
            let code = self.text.as_bytes().get(self.position + 1..self.position + 5);
            let is_code =
                self.peek() == b'u' && code.is_some_and(|code| code.iter().all(u8::is_ascii_hexdigit));
            if !is_code && !b"\"\\/bfnrt".contains(&self.peek()) {
                return Err(Expected::Escape);
            }
            self.position += 1;
            self.skip_plain_characters();
        }
        if self.accept(b'"') { Ok(()) } else { Err(Expected::ClosingQuote) }
    }

    /// The text of the string that was skipped since `start`.
    pub fn unescaped_text(&self, start: usize) -> Scanned<String> {
        let mut json = serde_json::Deserializer::from_str(&self.text[start..self.position]);
        json.deserialize_bytes(LenientText).map_err(|_| Expected::Escape)
    }

    /// The text of the string that starts here.
    pub fn read_string(&mut self) -> Scanned<Arc<str>> {
        let start = self.position;
        Ok(if self.skip_string()? {
            self.unescaped_text(start)?.into()
        } else {
            self.text[start + 1..self.position - 1].into()
        })
    }

    #[inline(always)]
    pub fn skip_number(&mut self) -> Scanned<()> {
        self.accept(b'-');
        if !self.accept(b'0') {
            self.skip_digits()?;
        }
        if self.accept(b'.') {
            self.skip_digits()?;
        }
        if self.peek() | 0x20 == b'e' {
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
        while let Some(word) = self.text.as_bytes().get(self.position..).and_then(<[u8]>::first_chunk) {
            let values = u64::from_le_bytes(*word) ^ (0x30 * EACH_BYTE);
            // This has the highest bit of each byte that is not a digit.
            let others = (values | values.wrapping_add(0x76 * EACH_BYTE)) & (0x80 * EACH_BYTE);
            self.position += others.trailing_zeros() as usize / 8;
            if others != 0 {
                break;
            }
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
    fn for_each_item(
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
        match self.skip_space() {
            b'"' => self.skip_string().map(drop),
            b'-' if self.is_before_word() => self.skip_special_float(),
            b'-' | b'0'..=b'9' => self.skip_number(),
            b'[' | b'{' => self.skip_nested(depth),
            b't' => self.skip_word("true"),
            b'f' => self.skip_word("false"),
            b'n' => self.skip_word("null"),
            _ => self.skip_special_float(),
        }
    }

    /// Whether a letter follows the byte that is here, as in `-Infinity`.
    #[inline(always)]
    pub fn is_before_word(&self) -> bool {
        self.text.as_bytes().get(self.position + 1).is_some_and(u8::is_ascii_alphabetic)
    }

    /// These are not JSON, but Python and DuckDB write them.
    #[cold]
    fn skip_special_float(&mut self) -> Scanned<()> {
        self.skip_word("NaN")
            .or_else(|_| self.skip_word("-NaN"))
            .or_else(|_| self.skip_word("Infinity"))
            .or_else(|_| self.skip_word("-Infinity"))
    }

    fn skip_nested(&mut self, depth: usize) -> Scanned<()> {
        // The processor can keep this copy in its registers.
        let mut scanner = Scanner { ..*self };
        let outcome = match scanner.peek() {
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
        };
        self.position = scanner.position;
        outcome
    }

    /// Reads any value. It stands `depth` brackets deep.
    pub fn read_value(&mut self, depth: usize) -> Scanned<Value> {
        self.values_left = self.values_left.checked_sub(1).ok_or(Expected::FewerValues)?;
        let first = self.skip_space();
        let start = self.position;
        match first {
            b'"' => Ok(Value::Text(self.read_string()?, TextKind::Quoted)),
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
                    fields.push((scanner.read_key(Self::read_string)?, scanner.read_value(depth + 1)?));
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

/// Reads a string in which half of a surrogate pair, as in an emoji that was cut in two, becomes U+FFFD.
struct LenientText;

impl Visitor<'_> for LenientText {
    type Value = String;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a string")
    }

    /// `serde_json` gives such a half as three bytes that are not UTF-8, of which the first is 0xED.
    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            if chunk.invalid().starts_with(&[0xED]) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(text)
    }
}

/// Reads a text that is exactly one JSON value.
pub fn parse_value(text: &str) -> Option<Value> {
    let padded = text.to_owned() + &"\0".repeat(PADDING_BYTES);
    let mut scanner = Scanner { text: &padded, position: 0, end: text.len(), values_left: MAX_VALUES };
    let value = scanner.read_value(0).ok()?;
    scanner.skip_space();
    (scanner.position == text.len()).then_some(value)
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
