//! Reads and writes the usual formats, in which every part has a fixed width, such as `%d/%m/%Y %H:%M`.
//!
//! This is several times as fast as the general code. Text that does not fit exactly is left to that code.

use std::sync::Arc;

use crate::data::template::{Template, pair_at, write_pair_at};
use crate::data::{Column, Numbers, Slice, TextKind, Texts, Time, TimeKind};
use crate::functions::adapter::MAX_TEXT_BYTES;

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// The directives for the parts that are written in digits. A year is written as its century and two more digits.
const PARTS: &[u8; 7] = b"CYmdHMS";

#[derive(Default)]
pub struct FixedFormat {
    template: Template,
    /// The position of the two digits of each of the [`PARTS`] that the format has.
    positions: [Option<usize>; PARTS.len()],
    month_name: Option<usize>,
    /// The position of an offset from UTC, such as `+0100`.
    offset: Option<usize>,
}

impl FixedFormat {
    /// Returns `None` if the format has another directive, one of these twice, or a digit of its own.
    pub fn new(format: &str) -> Option<Self> {
        let format = format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S");
        let mut bytes = format.bytes();
        let mut fixed = Self::default();
        while let Some(byte) = bytes.next() {
            match byte {
                b'%' => fixed.add_directive(bytes.next()?, bytes.len() == 0)?,
                b'0'..=b'9' => return None,
                _ => {
                    fixed.template.push(byte..=byte, 1)?;
                }
            }
        }
        Some(fixed)
    }

    fn add_directive(&mut self, letter: u8, is_last: bool) -> Option<()> {
        let earlier = match letter {
            b'b' => self.month_name.replace(self.template.push(b'A'..=b'z', 3)?),
            b'z' if is_last => {
                let start = self.template.push(b'+'..=b'-', 1)?;
                self.template.push(b'0'..=b'9', 4)?;
                self.offset.replace(start)
            }
            b'C' => return None,
            _ => {
                if letter == b'Y' {
                    self.positions[0] = Some(self.template.push(b'0'..=b'9', 2)?);
                }
                let part = PARTS.iter().position(|&part| part == letter)?;
                self.positions[part].replace(self.template.push(b'0'..=b'9', 2)?)
            }
        };
        if earlier.is_none() { Some(()) } else { None }
    }

    /// Returns `None` if the text does not fit exactly, or is no valid time.
    pub fn read(&self, text: &str) -> Option<Time> {
        let text = text.as_bytes();
        let mut padded = [0; Template::MAX_LENGTH];
        padded.get_mut(..text.len())?.copy_from_slice(text);
        let digits = self.template.read(&padded, 0, text.len())?;
        let part = |part: usize| self.positions[part].map(|position| pair_at(&digits, position));
        let month = match (part(2), self.month_name) {
            (Some(month), None) => month,
            (None, Some(start)) => {
                1 + MONTHS.iter().position(|name| name.as_bytes()[..3] == text[start..start + 3])? as u32
            }
            _ => return None,
        };
        let year = 100 * part(0).filter(|&century| century >= 10)? + part(1)?;
        let (seconds, kind) = match (part(4), part(5), part(6)) {
            (None, None, None) => (0, TimeKind::Date),
            (Some(hour @ 0..24), Some(minute @ 0..60), second @ (None | Some(0..60))) => {
                (i64::from(3600 * hour + 60 * minute + second.unwrap_or(0)), TimeKind::DateTime)
            }
            _ => return None,
        };
        let date = Time::from_date(year as i32, month, part(3)?)?;
        let Some(start) = self.offset else { return date.add_seconds(seconds, kind).ok() };
        let offset = match (text[start], pair_at(&digits, start + 1), pair_at(&digits, start + 3)) {
            (b'+', hours @ 0..24, minutes @ 0..60) => i64::from(3600 * hours + 60 * minutes),
            (b'-', hours @ 0..24, minutes @ 0..60) => -i64::from(3600 * hours + 60 * minutes),
            _ => return None,
        };
        date.add_seconds(seconds - offset, TimeKind::Instant).ok()
    }

    /// Writes what a clock shows. If it cannot, it writes nothing and returns `None`.
    pub fn write(&self, clock: Time, output: &mut String) -> Option<()> {
        let (_, length) = self.template.lowest();
        let mut text = [0; Template::MAX_LENGTH];
        self.fill(clock, &mut text)?;
        output.push_str(str::from_utf8(&text[..length]).ok()?);
        Some(())
    }

    /// Writes a column of clocks. Returns `None` if it cannot write one of them.
    pub fn write_all(&self, clocks: &Numbers) -> Option<Column> {
        let (_, length) = self.template.lowest();
        let rows = clocks.mantissas.len();
        let mut bytes = vec![0; rows * length + Template::MAX_LENGTH];
        let mut slices = vec![Slice::NULL; rows];
        let mut end = 0;
        for (slice, &clock) in slices.iter_mut().zip(&clocks.mantissas) {
            if clock != Numbers::NULL {
                self.fill(
                    Time::from_scaled(clock, clocks.scale, TimeKind::DateTime),
                    bytes[end..].first_chunk_mut()?,
                )?;
                *slice = Slice::new(end, end + length);
                end += length;
            }
        }
        if end > MAX_TEXT_BYTES {
            return None;
        }
        Some(Texts::new(Arc::new(String::from_utf8(bytes).ok()?), slices, TextKind::Plain).into())
    }

    #[inline(always)]
    fn fill(&self, clock: Time, text: &mut [u8; Template::MAX_LENGTH]) -> Option<()> {
        let (year, month, day) = clock.date();
        let (hour, minute, second) = clock.time_of_day();
        if year < 1000 || self.offset.is_some() {
            return None;
        }
        (*text, _) = self.template.lowest();
        let parts = [year as u32 / 100, year as u32 % 100, month, day, hour, minute, second];
        for (position, part) in self.positions.iter().zip(parts) {
            if let Some(position) = position {
                write_pair_at(text, *position, part);
            }
        }
        if let Some(start) = self.month_name {
            text[start..start + 3].copy_from_slice(MONTHS[month as usize - 1].as_bytes());
        }
        Some(())
    }
}
