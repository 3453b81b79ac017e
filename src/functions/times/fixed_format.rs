//! Reads and writes the usual formats, in which every part has a fixed width, such as `%d/%m/%Y %H:%M`.
//!
//! This is several times as fast as the general code. Text that does not fit exactly is left to that code.

use crate::data::{Time, TimeKind};

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// The directives for the parts of a time, from the year to the second.
const PARTS: &[u8; 6] = b"YmdHMS";

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Literal(u8),
    /// A part that is written in digits, by its index in [`PARTS`].
    Digits(usize),
    MonthName,
    /// An offset from UTC, such as `+0100`.
    Offset,
}

pub struct FixedFormat {
    pieces: Vec<Piece>,
    /// The kind of time that the parts make up. It is `None` if some part is missing or is given twice.
    kind: Option<TimeKind>,
}

impl FixedFormat {
    /// Returns `None` if the format has any other directive, or a digit or a character that is not ASCII.
    pub fn new(format: &str) -> Option<Self> {
        let format = format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S");
        let mut bytes = format.bytes();
        let mut pieces = Vec::new();
        let mut counts = [0; PARTS.len()];
        while let Some(byte) = bytes.next() {
            let piece = match byte {
                b'%' => match bytes.next()? {
                    b'b' => Piece::MonthName,
                    b'z' if bytes.len() == 0 => Piece::Offset,
                    letter => Piece::Digits(PARTS.iter().position(|&part| part == letter)?),
                },
                _ if byte.is_ascii() && !byte.is_ascii_digit() => Piece::Literal(byte),
                _ => return None,
            };
            match piece {
                Piece::Digits(part) => counts[part] += 1,
                Piece::MonthName => counts[1] += 1,
                _ => {}
            }
            pieces.push(piece);
        }
        let kind = match counts {
            [1, 1, 1, 0, 0, 0] => Some(TimeKind::Date),
            [1, 1, 1, 1, 1, 0 | 1] => Some(TimeKind::DateTime),
            _ => None,
        };
        Some(Self { pieces, kind })
    }

    /// Returns `None` if the text does not fit exactly, or is no valid time.
    pub fn read(&self, text: &str) -> Option<Time> {
        let mut kind = self.kind?;
        let mut rest = text.as_bytes();
        let mut parts = [0; PARTS.len()];
        let mut offset = 0;
        for &piece in &self.pieces {
            match piece {
                Piece::Literal(byte) if *rest.split_off_first()? == byte => {}
                Piece::Literal(_) => return None,
                Piece::Digits(0) => parts[0] = 100 * take_pair(&mut rest)? + take_pair(&mut rest)?,
                Piece::Digits(part) => parts[part] = take_pair(&mut rest)?,
                Piece::MonthName => {
                    let name = rest.split_off(..3)?;
                    parts[1] = 1 + MONTHS.iter().position(|month| month.as_bytes()[..3] == name[..3])? as u32;
                }
                Piece::Offset => {
                    offset = take_offset(&mut rest)?;
                    kind = TimeKind::Instant;
                }
            }
        }
        let [year @ 1000..=9999, month, day, hour @ 0..24, minute @ 0..60, second @ 0..60] = parts else {
            return None;
        };
        if !rest.is_empty() {
            return None;
        }
        let seconds = i64::from(3600 * hour + 60 * minute + second) - offset;
        Time::from_date(year as i32, month, day)?.add_seconds(seconds, kind).ok()
    }

    /// Writes what a clock shows. If it cannot, it writes nothing and returns `None`.
    pub fn write(&self, clock: Time, output: &mut String) -> Option<()> {
        let (year, month, day) = clock.date();
        let (hour, minute, second) = clock.time_of_day();
        if year < 1000 || self.pieces.last() == Some(&Piece::Offset) {
            return None;
        }
        let parts = [year as u32, month, day, hour, minute, second];
        let push_pair = |output: &mut String, number: u32| {
            output.push(char::from(b'0' + (number / 10 % 10) as u8));
            output.push(char::from(b'0' + (number % 10) as u8));
        };
        for &piece in &self.pieces {
            match piece {
                Piece::Literal(byte) => output.push(byte.into()),
                Piece::Digits(0) => {
                    push_pair(output, parts[0] / 100);
                    push_pair(output, parts[0]);
                }
                Piece::Digits(part) => push_pair(output, parts[part]),
                Piece::MonthName => output.push_str(MONTHS[month as usize - 1]),
                Piece::Offset => {}
            }
        }
        Some(())
    }
}

/// Takes two digits from the start of a text.
#[inline]
fn take_pair(text: &mut &[u8]) -> Option<u32> {
    let &[tens @ b'0'..=b'9', ones @ b'0'..=b'9'] = text.split_off(..2)? else { return None };
    Some(u32::from(10 * (tens - b'0') + (ones - b'0')))
}

/// Takes an offset such as `-0700` from the start of a text, and gives its seconds.
fn take_offset(text: &mut &[u8]) -> Option<i64> {
    let sign = match text.split_off_first()? {
        b'+' => 1,
        b'-' => -1,
        _ => return None,
    };
    let (hours @ ..24, minutes @ ..60) = (take_pair(text)?, take_pair(text)?) else { return None };
    Some(sign * i64::from(3600 * hours + 60 * minutes))
}
