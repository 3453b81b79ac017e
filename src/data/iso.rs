//! Reads dates and times in ISO form, such as `2024-03-09` and `2024-03-09 14:30:00+01:00`.
//!
//! Sorting tries this on every `auto` that is not a number, so it must reject other text quickly and without
//! building an error. That is why it does not use the parser of the `jiff` crate.

use super::calendar::days_since_1970;
use super::template::{Template, pair_at};
use super::{Column, Numbers, Slice, Texts, Time, TimeKind};

/// A date or time that was read from text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IsoTime {
    /// The seconds since the start of 1970. Text with no offset counts as UTC.
    pub seconds: i64,
    pub nanoseconds: u32,
    /// Whether the text has only a date, also a time of day, or also an offset.
    pub kind: TimeKind,
}

/// Reads a date, then perhaps `T` or a space and a time of day, then perhaps an offset.
#[inline]
pub fn read(text: &str) -> Option<IsoTime> {
    read_bytes(text.as_bytes())
}

/// Reads a column in which each row is null or a time, and all times are of one kind.
pub(super) fn read_all(texts: &Texts) -> Option<Column> {
    read_alike(texts).or_else(|| read_each(texts))
}

/// Reads the usual kind of column, whose times differ only in their digits. None of them is a leap second.
pub fn read_alike(texts: &Texts) -> Option<Column> {
    let first = (0..texts.slices.len()).find_map(|row| texts.bytes(row))?;
    let kind = read_bytes(first)?.kind;
    let layout = Layout::of(first)?;
    let buffer = texts.buffer.as_bytes();
    let mut mantissas = vec![Numbers::NULL; texts.slices.len()];
    for (mantissa, &slice) in mantissas.iter_mut().zip(&texts.slices) {
        if !slice.is_null() {
            *mantissa = layout.read(buffer, slice)?;
        }
    }
    Column::times(Numbers { mantissas, scale: layout.scale }, kind)
}

fn read_each(texts: &Texts) -> Option<Column> {
    let mut kind = None;
    let mut seconds = Numbers::default();
    for row in 0..texts.slices.len() {
        let Some(text) = texts.bytes(row) else {
            seconds.mantissas.push(Numbers::NULL);
            continue;
        };
        let time = read_bytes(text).filter(|time| time.kind == *kind.get_or_insert(time.kind))?;
        let (mantissa, scale) = Time::from_iso(time).ok()?.to_scaled()?;
        seconds.push(mantissa, scale)?;
    }
    Column::times(seconds, kind?)
}

/// How the first time of a column is written. Nearly always, the others differ from it only in their digits.
struct Layout {
    template: Template,
    has_clock: bool,
    /// The digits of the fraction of a second.
    scale: u8,
    /// The seconds that the times are ahead of UTC.
    offset: i64,
}

impl Layout {
    /// Returns `None` unless the time is a date, or has seconds with at most six decimals.
    fn of(text: &[u8]) -> Option<Self> {
        let has_clock = text.len() > 10;
        let (scale, zone) = match text {
            [b'0'..=b'9', ..] if !has_clock => (0, &[][..]),
            [b'0'..=b'9', ..] if text.get(16) == Some(&b':') => {
                let (_, zone) = fraction(text.get(19..)?)?;
                ((text.len() - zone.len()).saturating_sub(20), zone)
            }
            _ => return None,
        };
        let mut template = Template::default();
        for (position, &byte) in text.iter().enumerate() {
            let may_vary = byte.is_ascii_digit() && position < text.len() - zone.len();
            template.push(if may_vary { b'0'..=b'9' } else { byte..=byte }, 1)?;
        }
        let offset = if zone.is_empty() { 0 } else { offset(zone)? };
        if scale <= 6 { Some(Self { template, has_clock, scale: scale as u8, offset }) } else { None }
    }

    /// The seconds since 1970, times `10^scale`.
    #[inline(always)]
    fn read(&self, buffer: &[u8], slice: Slice) -> Option<i64> {
        let digits = self.template.read(buffer, slice.start as usize, slice.length as usize)?;
        let pair = |position| pair_at(&digits, position);
        let midnight =
            days_since_1970((100 * pair(0) + pair(2)) as i32, pair(5), pair(8))? * Time::SECONDS_PER_DAY;
        if !self.has_clock {
            return Some(midnight);
        }
        let (hour @ 0..24, minute @ 0..60, second @ 0..60) = (pair(11), pair(14), pair(17)) else {
            return None;
        };
        let seconds = midnight + i64::from(3600 * hour + 60 * minute + second) - self.offset;
        let fraction = &digits[20..20 + usize::from(self.scale)];
        Some(fraction.iter().fold(seconds, |mantissa, &digit| 10 * mantissa + i64::from(digit)))
    }
}

#[inline]
fn read_bytes(text: &[u8]) -> Option<IsoTime> {
    let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2, ref rest @ ..] = *text.trim_ascii() else {
        return None;
    };
    let year = two_digits(y1, y2)? * 100 + two_digits(y3, y4)?;
    let midnight =
        Time::from_date(year as i32, two_digits(m1, m2)? as u32, two_digits(d1, d2)? as u32)?.as_seconds();
    let clock = match rest {
        [] => return Some(IsoTime { seconds: midnight, nanoseconds: 0, kind: TimeKind::Date }),
        [b'T' | b't' | b' ', clock @ ..] => clock,
        _ => return None,
    };
    let (seconds, nanoseconds, rest) = time_of_day(clock)?;
    let (offset, kind) = match rest {
        [] => (0, TimeKind::DateTime),
        [b'Z'] => (0, TimeKind::Instant),
        _ => (offset(rest)?, TimeKind::Instant),
    };
    Some(IsoTime { seconds: midnight + seconds - offset, nanoseconds, kind })
}

#[inline]
fn two_digits(tens: u8, ones: u8) -> Option<i64> {
    let tens = tens.wrapping_sub(b'0');
    let ones = ones.wrapping_sub(b'0');
    if tens < 10 && ones < 10 { Some(i64::from(tens * 10 + ones)) } else { None }
}

/// The seconds since midnight, the nanoseconds, and the text that follows.
#[inline(always)]
fn time_of_day(text: &[u8]) -> Option<(i64, u32, &[u8])> {
    let [h1, h2, b':', m1, m2, ref rest @ ..] = *text else { return None };
    let hour = two_digits(h1, h2)?;
    let minute = two_digits(m1, m2)?;
    let (second, (nanoseconds, rest)) = match *rest {
        [b':', s1, s2, ref rest @ ..] => (two_digits(s1, s2)?, fraction(rest)?),
        _ => (0, (0, rest)),
    };
    if hour > 23 || minute > 59 || second > 60 {
        return None;
    }
    // A leap second counts as the second before it.
    Some((hour * 3600 + minute * 60 + second.min(59), nanoseconds, rest))
}

/// The nanoseconds of a fraction such as `.25`, if there is one, and the text that follows.
#[inline(always)]
fn fraction(text: &[u8]) -> Option<(u32, &[u8])> {
    let [b'.' | b',', rest @ ..] = text else { return Some((0, text)) };
    let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if !(1..=9).contains(&count) {
        return None;
    }
    let digits = rest[..count].iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
    Some((digits * Numbers::unit(9 - count as u8) as u32, &rest[count..]))
}

/// The seconds that `Z`, `UTC`, `+01`, `+0100` or `+01:00` is ahead of UTC.
fn offset(text: &[u8]) -> Option<i64> {
    // Java adds the name of the zone, as in `+01:00[Europe/Paris]`. The offset is enough.
    let text = match text {
        [.., b']'] => &text[..memchr::memchr(b'[', text)?],
        _ => text,
    };
    let (sign, hours, minutes) = match *text.strip_prefix(b" ").unwrap_or(text) {
        [b'Z' | b'z'] | [b'U', b'T', b'C'] | [b'G', b'M', b'T'] => return Some(0),
        [sign, h1, h2] => (sign, two_digits(h1, h2)?, 0),
        [sign, h1, h2, m1, m2] | [sign, h1, h2, b':', m1, m2] => {
            (sign, two_digits(h1, h2)?, two_digits(m1, m2)?)
        }
        _ => return None,
    };
    match sign {
        _ if hours > 23 || minutes > 59 => None,
        b'+' => Some(hours * 3600 + minutes * 60),
        b'-' => Some(-hours * 3600 - minutes * 60),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use jiff::tz::Offset;

    use super::*;
    use crate::data::Value;

    #[test]
    fn reads_what_jiff_prints() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..10_000 {
            let seconds = random.i64(0..200_000_000_000);
            let nanoseconds = random.u32(..1_000_000_000);
            let time = Timestamp::new(seconds, nanoseconds as i32).unwrap();
            let offset = Offset::from_seconds(random.i32(-56..56) * 900).unwrap();
            let text = time.display_with_offset(offset).to_string();
            assert_eq!(
                read(&text),
                Some(IsoTime { seconds, nanoseconds, kind: TimeKind::Instant }),
                "{text}"
            );
        }
    }

    #[test]
    fn a_column_is_read_as_its_rows_are() {
        let mut random = fastrand::Rng::with_seed(6);
        let mut accepted = 0;
        for _ in 0..50_000 {
            let clock = ["", " 23:59", "T10:20:30", " 10:20:30.25", "T00:00:00,123456", "T23:59:59.1234567"];
            let zone = ["", "", "Z", "+01:00", "-0530", " UTC", " "];
            let first =
                format!("2024-02-29{}{}", random.choice(clock).unwrap(), random.choice(zone).unwrap());
            let mut second = first.clone();
            let position = random.usize(..first.len());
            second.replace_range(
                position..=position,
                random.choice(["0", "1", "3", "6", "9", ":", "/", ""]).unwrap(),
            );
            let values = [Value::auto(&first), Value::Null, Value::auto(&second)];
            let Column::Text(texts) = Column::from_values(values.clone()) else { panic!("not text") };
            let Some(times) = read_all(&texts) else { continue };
            for (row, value) in values.iter().enumerate() {
                let expected =
                    value.as_text().map(|text| Time::from_iso(read(text).unwrap()).unwrap().to_string());
                assert_eq!(times.time(row).map(|time| time.to_string()), expected, "{first} and {second}");
            }
            accepted += 1;
        }
        assert!(accepted > 10_000, "{accepted}");
    }

    #[test]
    fn knows_each_spelling() {
        for (text, seconds, kind) in [
            ("1970-01-02", 86_400, TimeKind::Date),
            ("9999-12-31", 253_402_214_400, TimeKind::Date),
            ("1969-12-31 23:59", -60, TimeKind::DateTime),
            ("1970-01-01 01:00:00 +0100", 0, TimeKind::Instant),
            ("1970-01-01 00:00:00-02", 7200, TimeKind::Instant),
            ("1970-01-01 00:00:05 UTC", 5, TimeKind::Instant),
            ("1970-01-01T01:00+01:00[Europe/Paris]", 0, TimeKind::Instant),
        ] {
            assert_eq!(read(text), Some(IsoTime { seconds, nanoseconds: 0, kind }), "{text}");
        }
        for text in
            ["2023-02-29", "2024-13-01", "2024-1-1", "2024-01-01 24:00", "2024-01-01 ok", "2024-01-01T"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
