//! Statistics about the values of each column, from which a format chooses the column's type.
//!
//! Statistics can be merged in any order, so the choice does not depend on splits or threads.

use super::nested::{Step, leaf_entries, paths};
use super::plain;
use super::plain::PlainNumber;
use super::stored_type::Hint;
use crate::data::{Batch, Column, Number, Numbers, TextKind, Texts, Time, TimeKind, Type, Value, iso};

/// The statistics of each leaf of each field. A field that has no lists or records is one leaf.
#[derive(Debug, Default)]
pub struct Statistics(Vec<Vec<LeafStatistics>>);

/// The kinds of values that a leaf may have, as bits.
pub mod has {
    pub const INTEGER: u32 = 1 << 0;
    pub const FRACTION: u32 = 1 << 1;
    pub const DATE: u32 = 1 << 2;
    pub const DATETIME: u32 = 1 << 3;
    pub const INSTANT: u32 = 1 << 4;
    pub const BOOL: u32 = 1 << 5;
    pub const LOWER_BOOL: u32 = 1 << 6;
    pub const TITLE_BOOL: u32 = 1 << 7;
    pub const UPPER_BOOL: u32 = 1 << 8;
    /// A list or a record.
    pub const STRUCTURE: u32 = 1 << 9;
    /// Text that is none of the above.
    pub const TEXT: u32 = 1 << 10;
    /// A JSON string, whatever it looks like.
    pub const QUOTED: u32 = 1 << 11;

    pub const NUMBER: u32 = INTEGER | FRACTION;
    pub const ANY_BOOL: u32 = BOOL | LOWER_BOOL | TITLE_BOOL | UPPER_BOOL;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LeafStatistics {
    /// The kinds of values that were seen, as the bits of [`has`].
    pub kinds: u32,
    /// The most digits after the point.
    pub scale: u32,
    /// The fewest digits after the point, as they are written.
    pub places: Option<usize>,
    /// A part before the point, without its sign. No other has more digits, or is larger and has over 15.
    pub max_integer_part: u128,
    /// Whether some number would be rounded as a float.
    pub exceeds_float: bool,
    /// Whether some number would be rounded as an exact number.
    pub exceeds_number: bool,
    pub has_nanoseconds: bool,
    /// Whether some time is too far from 1970 to count its nanoseconds in 64 bits.
    pub has_far_time: bool,
    /// Whether some time has a `T`, and not a space, after its date.
    pub has_letter_t: bool,
    /// Bit `n` is set if `n.1` or `n.9` was seen.
    ends_in_1_or_9: u128,
    /// Bit `n` is set if `n.10` was seen.
    ends_in_10: u128,
    /// Whether a fraction such as `.05` or `.00` was seen, which no version number has.
    has_cents: bool,
}

impl LeafStatistics {
    fn of(column: &Column, rows: usize, is_json: bool, kinds_of_text: u32) -> Self {
        let mut leaf = Self::default();
        match column {
            Column::Text(texts) if texts.kind == TextKind::Auto => {
                leaf.add_autos(texts, is_json, if is_json { 0 } else { kinds_of_text });
            }
            Column::Text(texts) if texts.slices.iter().all(|slice| slice.is_null()) => {}
            Column::Text(_) => leaf.kinds = has::QUOTED,
            Column::Float(_) => {}
            Column::Number(numbers) => {
                let present =
                    || numbers.mantissas.iter().copied().filter(|&mantissa| mantissa != Numbers::NULL);
                let largest = present().map(i64::abs).max().unwrap_or(0);
                leaf.add_number(Number::from_scaled(largest, numbers.scale));
                for mantissa in present() {
                    if leaf.scale == u32::from(numbers.scale) {
                        break;
                    }
                    leaf.scale = leaf.scale.max(Number::from_scaled(mantissa, numbers.scale).scale());
                }
            }
            Column::Time(seconds, kind) => leaf.add_times(seconds, *kind),
            Column::List(_) | Column::Record(_) if (0..rows).any(|row| !column.is_null(row)) => {
                leaf.kinds = has::STRUCTURE
            }
            _ => (0..rows).for_each(|row| leaf.add(&column.value(row), is_json)),
        }
        leaf
    }

    /// Stops after a value of one of the `last_kinds`.
    fn add_autos(&mut self, texts: &Texts, is_json: bool, last_kinds: u32) {
        if let Some(Column::Time(seconds, kind)) = iso::read_alike(texts) {
            texts.iter().flatten().take(1).for_each(|first| self.add_auto(first, is_json));
            if kind != TimeKind::Date {
                self.add_times(&seconds, kind);
            }
            return;
        }
        // A short number changes nothing if another had as many digits on each side of its point.
        let mut is_seen = [[false; 16]; 16];
        for (row, &slice) in texts.slices.iter().enumerate() {
            if let Some(digits) = plain::short_number(texts, slice) {
                let was_seen =
                    std::mem::replace(&mut is_seen[digits.integer % 16][digits.fraction % 16], true);
                let may_tell_versions = digits.fraction > 0 && !self.has_cents && !is_json && {
                    let fraction =
                        &texts.buffer.as_bytes()[slice.range()][slice.length as usize - digits.fraction..];
                    matches!(fraction, [b'0', _, ..] | b"1" | b"9" | b"10")
                };
                if was_seen && !may_tell_versions {
                    continue;
                }
            }
            if let Some(text) = texts.get(row) {
                self.add_auto(text, is_json);
                if self.kinds & last_kinds != 0 {
                    break;
                }
            }
        }
    }

    fn add(&mut self, value: &Value, is_json: bool) {
        match value {
            Value::Null => {}
            Value::Number(number) => self.add_number(*number),
            Value::Time(time) => self.add_time(*time),
            Value::Text(text, TextKind::Auto) => self.add_auto(text, is_json),
            Value::Text(..) | Value::Regex(_) => self.kinds |= has::QUOTED,
            Value::Float(_) => self.kinds |= has::FRACTION,
            Value::Bool(_) => self.kinds |= has::BOOL,
            Value::List(_) | Value::Record(_) => self.kinds |= has::STRUCTURE,
        }
    }

    fn add_number(&mut self, number: Number) {
        self.scale = self.scale.max(number.scale());
        self.max_integer_part =
            self.max_integer_part.max(number.mantissa().unsigned_abs() / 10u128.pow(number.scale()));
    }

    fn add_time(&mut self, time: Time) {
        self.has_nanoseconds |= !time.fraction().is_multiple_of(1000);
        self.has_far_time |= i64::try_from(time.as_nanoseconds()).is_err();
    }

    fn add_times(&mut self, seconds: &Numbers, kind: TimeKind) {
        let time = |mantissa| Time::from_scaled(mantissa, seconds.scale, kind);
        if seconds.scale > 6 {
            let present = seconds.mantissas.iter().filter(|&&mantissa| mantissa != Numbers::NULL);
            present.for_each(|&mantissa| self.add_time(time(mantissa)));
        } else if let Some(range) = seconds.range() {
            self.add_time(time(*range.start()));
            self.add_time(time(*range.end()));
        }
    }

    fn add_places(&mut self, places: usize) {
        self.places = Some(self.places.map_or(places, |fewest| fewest.min(places)));
    }

    #[inline]
    fn add_auto(&mut self, text: &str, is_json: bool) {
        self.kinds |= if let Some(time) = plain::time(text) {
            self.add_plain_time(text, time)
        } else if let Some(number) = PlainNumber::read(text) {
            self.add_plain_number(&number, is_json)
        } else {
            match text {
                "true" | "false" => has::LOWER_BOOL,
                "True" | "False" => has::TITLE_BOOL,
                "TRUE" | "FALSE" => has::UPPER_BOOL,
                _ => has::TEXT,
            }
        };
    }

    /// Returns the kind of the value.
    #[inline]
    fn add_plain_number(&mut self, number: &PlainNumber, is_json: bool) -> u32 {
        if number.looks_like_code() && !is_json {
            return has::TEXT;
        }
        if number.is_short() {
            let integer =
                number.integer_part.bytes().fold(0, |integer, digit| integer * 10 + u64::from(digit - b'0'));
            self.max_integer_part = self.max_integer_part.max(integer.into());
            self.scale = self.scale.max(number.fraction.len() as u32);
            match number.fraction.as_bytes() {
                _ if is_json => {}
                [b'0', _, ..] => self.has_cents = true,
                b"1" | b"9" if integer < 128 => self.ends_in_1_or_9 |= 1 << integer,
                b"10" if integer < 128 => self.ends_in_10 |= 1 << integer,
                _ => {}
            }
        } else {
            self.exceeds_float = self.exceeds_float || number.to_float().is_none();
            match number.to_number() {
                Some(number) => self.add_number(number),
                None => self.exceeds_number = true,
            }
        }
        if number.exponent.is_empty() {
            self.add_places(number.fraction.len());
        }
        if number.is_integer() { has::INTEGER } else { has::FRACTION }
    }

    /// Returns the kind of the value.
    fn add_plain_time(&mut self, text: &str, time: Time) -> u32 {
        if time.kind() == TimeKind::Date {
            return has::DATE;
        }
        self.add_time(time);
        self.has_letter_t |= text.as_bytes()["2024-03-09".len()] != b' ';
        let fraction =
            text.bytes().skip("2024-03-09T12:00:00".len()).skip_while(|&byte| byte != b'.').skip(1);
        self.add_places(fraction.take_while(u8::is_ascii_digit).count());
        if time.kind() == TimeKind::Instant { has::INSTANT } else { has::DATETIME }
    }

    fn merge(&mut self, other: Self) {
        self.kinds |= other.kinds;
        self.scale = self.scale.max(other.scale);
        if let Some(places) = other.places {
            self.add_places(places);
        }
        self.max_integer_part = self.max_integer_part.max(other.max_integer_part);
        self.exceeds_float |= other.exceeds_float;
        self.exceeds_number |= other.exceeds_number;
        self.has_nanoseconds |= other.has_nanoseconds;
        self.has_far_time |= other.has_far_time;
        self.has_letter_t |= other.has_letter_t;
        self.ends_in_1_or_9 |= other.ends_in_1_or_9;
        self.ends_in_10 |= other.ends_in_10;
        self.has_cents |= other.has_cents;
    }

    /// Whether the leaf has no other kinds of values than these.
    pub fn is_only(&self, kinds: u32) -> bool {
        self.kinds & !kinds == 0
    }

    /// Whether the leaf has both `1.9` and `1.10`, like version numbers, in which the zero at the end matters.
    pub fn has_versions(&self) -> bool {
        self.ends_in_1_or_9 & self.ends_in_10 != 0 && !self.has_cents
    }
}

impl Statistics {
    /// After a value of one of the `kinds_of_text`, the other values of its column are not looked at.
    pub fn of(fields: &[(String, Type)], hints: &[Hint], rows: &Batch, kinds_of_text: u32) -> Self {
        let mut statistics = Vec::with_capacity(fields.len());
        for (index, (_, ty)) in fields.iter().enumerate() {
            let is_json = hints[index] == Hint::Json;
            let leaf = |(path, _): &(Vec<Step>, &Type)| {
                let column = &rows.columns[index];
                if path.is_empty() {
                    return LeafStatistics::of(column, rows.row_count, is_json, kinds_of_text);
                }
                let entries = leaf_entries(column, rows.row_count, path);
                LeafStatistics::of(&entries.values, entries.value_count, is_json, kinds_of_text)
            };
            statistics.push(paths(ty).iter().map(leaf).collect());
        }
        Self(statistics)
    }

    pub fn merge(&mut self, other: Self) {
        if self.0.is_empty() {
            *self = other;
            return;
        }
        for (mine, theirs) in self.0.iter_mut().flatten().zip(other.0.into_iter().flatten()) {
            mine.merge(theirs);
        }
    }

    /// The statistics of the leaves of a field, in the order of [`paths`]. Empty statistics follow without end,
    /// because there are none at all if the output has no rows.
    pub fn leaves(&self, field: usize) -> impl Iterator<Item = LeafStatistics> {
        self.0.get(field).into_iter().flatten().copied().chain(std::iter::repeat(LeafStatistics::default()))
    }
}
