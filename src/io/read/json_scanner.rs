//! Checks JSON and finds its values without copying them. Numbers stay text, so no digit is lost.

use std::sync::Arc;

use wide::u8x16;

use super::blocks::SPARE_BYTES;
use super::{MAX_NESTING, MAX_VALUES};
use crate::data::{TextKind, Value};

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

/// Reads one record of a block. A line break or the block's spare zeros stop every loop.
pub struct Scanner<'a> {
    pub text: &'a str,
    pub position: usize,
    /// The end of the record.
    pub end: usize,
    /// How many more values may be built for the record.
    pub room: usize,
}

impl Scanner<'_> {
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.position).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.position += usize::from(found);
        found
    }

    /// Passes white space, and gives the byte after it.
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

    /// Passes the string that starts here, and says whether it has escapes.
    #[inline(always)]
    pub fn string(&mut self) -> Scanned<bool> {
        let start = self.position;
        self.position += 1;
        self.pass_plain_characters();
        if self.eat(b'"') { Ok(false) } else { self.escaped_string(start).map(|()| true) }
    }

    #[inline(always)]
    fn pass_plain_characters(&mut self) {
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

    fn escaped_string(&mut self, start: usize) -> Scanned<()> {
        let mut has_codes = false;
        while self.eat(b'\\') {
            has_codes |= self.peek() == b'u';
            if !b"\"\\/bfnrtu".contains(&self.peek()) {
                return Err(Expected::Escape);
            }
            self.position += 1;
            self.pass_plain_characters();
        }
        if !self.eat(b'"') {
            return Err(Expected::ClosingQuote);
        }
        if has_codes { self.unescaped(start).map(drop) } else { Ok(()) }
    }

    /// The text of the string that was passed since `start`.
    pub fn unescaped(&self, start: usize) -> Scanned<String> {
        serde_json::from_str(&self.text[start..self.position]).map_err(|_| Expected::Escape)
    }

    /// The text of the string that starts here.
    pub fn owned_string(&mut self) -> Scanned<Arc<str>> {
        let start = self.position;
        Ok(if self.string()? {
            self.unescaped(start)?.into()
        } else {
            self.text[start + 1..self.position - 1].into()
        })
    }

    #[inline(always)]
    pub fn number(&mut self) -> Scanned<()> {
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.peek() | 0x20 == b'e' {
            self.position += 1;
            let _ = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        Ok(())
    }

    /// Looks at eight bytes at once, since a loop over digits mispredicts where they end.
    #[inline(always)]
    fn digits(&mut self) -> Scanned<()> {
        const EACH: u64 = 0x0101_0101_0101_0101;
        let start = self.position;
        while let Some(word) = self.text.as_bytes().get(self.position..).and_then(<[u8]>::first_chunk) {
            let values = u64::from_le_bytes(*word) ^ (0x30 * EACH);
            let others = (values | values.wrapping_add(0x76 * EACH)) & (0x80 * EACH);
            self.position += others.trailing_zeros() as usize / 8;
            if others != 0 {
                break;
            }
        }
        if self.position > start { Ok(()) } else { Err(Expected::Digit) }
    }

    /// Passes the `{` or `[` that is here, and says whether an item follows.
    #[inline(always)]
    pub fn enter(&mut self, closing: u8) -> bool {
        self.position += 1;
        self.skip_space();
        !self.eat(closing)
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

    /// Passes a key and its colon. `read` passes the string between.
    #[inline(always)]
    pub fn key<T>(&mut self, read: impl FnOnce(&mut Self) -> Scanned<T>) -> Scanned<T> {
        if self.skip_space() != b'"' {
            return Err(Expected::Key);
        }
        let key = read(self)?;
        self.skip_space();
        if self.eat(b':') { Ok(key) } else { Err(Expected::Colon) }
    }

    /// Passes the `{` or `[` that is here, `depth` brackets deep, and all to its end. `item` passes each item.
    #[inline(always)]
    fn items(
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

    /// Checks and passes any value, building nothing.
    #[inline(always)]
    pub fn pass_value(&mut self, depth: usize) -> Scanned<()> {
        match self.skip_space() {
            b'"' => self.string().map(drop),
            b'-' | b'0'..=b'9' => self.number(),
            b'[' | b'{' => self.pass_nested(depth),
            b't' => self.word("true"),
            b'f' => self.word("false"),
            _ => self.word("null"),
        }
    }

    fn pass_nested(&mut self, depth: usize) -> Scanned<()> {
        // A copy, which can stay in registers.
        let mut scanner = Scanner { ..*self };
        let outcome = match scanner.peek() {
            b'[' => scanner.items(
                b']',
                depth,
                #[inline(always)]
                |scanner| scanner.pass_value(depth + 1),
            ),
            _ => scanner.items(
                b'}',
                depth,
                #[inline(always)]
                |scanner| {
                    scanner.key(Self::string)?;
                    scanner.pass_value(depth + 1)
                },
            ),
        };
        self.position = scanner.position;
        outcome
    }

    /// Any value, `depth` brackets deep.
    pub fn value(&mut self, depth: usize) -> Scanned<Value> {
        self.room = self.room.checked_sub(1).ok_or(Expected::FewerValues)?;
        let first = self.skip_space();
        let (start, mut items, mut fields) = (self.position, Vec::new(), Vec::new());
        match first {
            b'"' => Ok(Value::Text(self.owned_string()?, TextKind::Quoted)),
            b'[' => self
                .items(b']', depth, |scanner| scanner.value(depth + 1).map(|item| items.push(item)))
                .map(|()| Value::List(items.into())),
            b'{' => {
                self.items(b'}', depth, |scanner| {
                    fields.push((scanner.key(Self::owned_string)?, scanner.value(depth + 1)?));
                    Ok(())
                })?;
                Ok(record(fields))
            }
            _ => self.pass_value(depth).map(|()| match first {
                b't' | b'f' => Value::Bool(first == b't'),
                b'n' => Value::Null,
                _ => Value::auto(&self.text[start..self.position]),
            }),
        }
    }

    #[inline(always)]
    fn word(&mut self, word: &str) -> Scanned<()> {
        if !self.text.as_bytes()[self.position..].starts_with(word.as_bytes()) {
            return Err(Expected::Value);
        }
        self.position += word.len();
        Ok(())
    }
}

/// The value that is the whole of `text`.
pub fn parse(text: &str) -> Option<Value> {
    let padded = text.to_owned() + &"\0".repeat(SPARE_BYTES);
    let mut scanner = Scanner { text: &padded, position: 0, end: text.len(), room: MAX_VALUES };
    let value = scanner.value(0).ok()?;
    scanner.skip_space();
    (scanner.position == text.len()).then_some(value)
}

/// Of two fields with one name the later counts, as in JavaScript.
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
    fn values_at_every_depth_take_room() {
        let text = r#"[1, {"a": [null]}, "b"]"#;
        let padded = text.to_owned() + &"\0".repeat(SPARE_BYTES);
        let scan = |room| Scanner { text: &padded, position: 0, end: text.len(), room }.value(0);
        assert_eq!(scan(6).ok().unwrap().to_string(), r#"[1,{"a":[null]},"b"]"#);
        assert!(matches!(scan(5), Err(Expected::FewerValues)));
    }
}
