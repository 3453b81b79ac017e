//! Checks JSON and finds its values without copying them. Numbers stay text, so no digit is lost.

use std::sync::Arc;

use wide::u8x16;

use super::MAX_NESTING;
use super::blocks::SPARE_BYTES;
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
}

pub type Scanned<T> = Result<T, Expected>;

/// Reads one record of a block. A line break or the block's spare zeros stop every loop.
pub struct Scanner<'a> {
    pub text: &'a str,
    pub position: usize,
    /// The end of the record.
    pub end: usize,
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

    /// Passes a key and its colon, and gives the key if it is to be kept.
    pub fn key(&mut self, keep: bool) -> Scanned<Option<Arc<str>>> {
        if self.skip_space() != b'"' {
            return Err(Expected::Key);
        }
        let key = if keep { Some(self.owned_string()?) } else { self.string().map(|_| None)? };
        self.skip_space();
        if self.eat(b':') { Ok(key) } else { Err(Expected::Colon) }
    }

    /// Any value, `depth` brackets deep. Without `keep` it is only checked, and nothing is built.
    pub fn value(&mut self, depth: usize, keep: bool) -> Scanned<Value> {
        let first = self.skip_space();
        let start = self.position;
        match first {
            b'"' if keep => Ok(Value::Text(self.owned_string()?, TextKind::Quoted)),
            b'"' => self.string().map(|_| Value::Null),
            b'-' | b'0'..=b'9' => {
                self.number()?;
                Ok(if keep { Value::auto(&self.text[start..self.position]) } else { Value::Null })
            }
            b'[' | b'{' if depth >= MAX_NESTING => Err(Expected::LessNesting),
            b'[' => {
                let (mut items, mut more) = (Vec::new(), self.enter(b']'));
                while more {
                    items.extend(Some(self.value(depth + 1, keep)?).filter(|_| keep));
                    more = self.has_more(b']')?;
                }
                Ok(if keep { Value::List(items.into()) } else { Value::Null })
            }
            b'{' => {
                let (mut fields, mut more) = (Vec::new(), self.enter(b'}'));
                while more {
                    let (key, value) = (self.key(keep)?, self.value(depth + 1, keep)?);
                    fields.extend(key.map(|key| (key, value)));
                    more = self.has_more(b'}')?;
                }
                Ok(if keep { record(fields) } else { Value::Null })
            }
            b't' => self.word("true").map(|()| Value::Bool(true)),
            b'f' => self.word("false").map(|()| Value::Bool(false)),
            _ => self.word("null").map(|()| Value::Null),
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
    let mut scanner = Scanner { text: &padded, position: 0, end: text.len() };
    let value = scanner.value(0, true).ok()?;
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
