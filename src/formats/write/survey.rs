//! Watches the values of each column go by, and then chooses the column's type.
//!
//! Surveys can be merged in any order, so the choice does not depend on splits or threads.

use parquet::basic::TimeUnit;

use super::nested::{paths, visit};
use super::plain::{self, PlainNumber};
use super::{AutoStyle, ColumnType, StoredType};
use crate::data::{Batch, Column, Number, Numbers, TextKind, Time, TimeKind, Type, Value};

/// What the plan knows about where a field's values come from.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Hint {
    #[default]
    None,
    /// They come unchanged from JSON, where each value says whether it is a number.
    Json,
    /// They come unchanged from Parquet columns of this type.
    Stored(StoredType),
    /// They are calculated from decimals, so they are whole only by chance.
    Decimal,
}

/// For each field, what the values at each of its leaves have been like.
#[derive(Debug, Default)]
pub struct Survey(Vec<Vec<Seen>>);

/// The things that a column may have, as bits.
mod has {
    pub const WHOLE: u32 = 1 << 0;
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

    pub const NUMBER: u32 = WHOLE | FRACTION;
    pub const ANY_BOOL: u32 = BOOL | LOWER_BOOL | TITLE_BOOL | UPPER_BOOL;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    kinds: u32,
    /// The most digits after the point.
    scale: u32,
    /// The fewest digits after the point, as they are written.
    places: Option<usize>,
    /// The largest whole part, without its sign.
    whole: u128,
    exceeds_float: bool,
    exceeds_number: bool,
    has_nanoseconds: bool,
    /// A time too far from 1970 to count its nanoseconds in 64 bits.
    has_far_time: bool,
    has_letter_t: bool,
    /// Bit `n` is set by `n.1` or `n.9` in the first, and by `n.10` in the second.
    version_marks: [u128; 2],
    /// A fraction such as `.05` or `.00`, which no version has.
    has_cents: bool,
}

impl Seen {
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
        self.whole = self.whole.max(number.mantissa().unsigned_abs() / 10u128.pow(number.scale()));
    }

    fn add_time(&mut self, time: Time) {
        self.has_nanoseconds |= time.as_nanoseconds() % 1000 != 0;
        self.has_far_time |= i64::try_from(time.as_nanoseconds()).is_err();
    }

    fn add_places(&mut self, places: usize) {
        self.places = Some(self.places.map_or(places, |fewest| fewest.min(places)));
    }

    #[inline]
    fn add_auto(&mut self, text: &str, is_json: bool) {
        self.kinds |= if let Some(number) = PlainNumber::read(text) {
            self.add_plain_number(&number, is_json)
        } else if let Some(time) = plain::time(text) {
            self.add_plain_time(text, time)
        } else {
            match text {
                "true" | "false" => has::LOWER_BOOL,
                "True" | "False" => has::TITLE_BOOL,
                "TRUE" | "FALSE" => has::UPPER_BOOL,
                _ => has::TEXT,
            }
        };
    }

    /// Returns its kind.
    #[inline]
    fn add_plain_number(&mut self, number: &PlainNumber, is_json: bool) -> u32 {
        if number.looks_like_code() && !is_json {
            return has::TEXT;
        }
        if number.is_short() {
            let whole = number.whole.bytes().fold(0, |whole, digit| whole * 10 + u64::from(digit - b'0'));
            self.whole = self.whole.max(whole.into());
            self.scale = self.scale.max(number.fraction.len() as u32);
            match number.fraction.as_bytes() {
                _ if is_json => {}
                [b'0', _, ..] => self.has_cents = true,
                b"1" | b"9" if whole < 128 => self.version_marks[0] |= 1 << whole,
                b"10" if whole < 128 => self.version_marks[1] |= 1 << whole,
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
        if number.is_whole() { has::WHOLE } else { has::FRACTION }
    }

    /// Returns its kind.
    fn add_plain_time(&mut self, text: &str, time: Time) -> u32 {
        if time.kind() == TimeKind::Date {
            return has::DATE;
        }
        self.add_time(time);
        self.has_letter_t |= text.as_bytes()["2024-03-09".len()] != b' ';
        let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
        self.add_places(fraction.bytes().take_while(u8::is_ascii_digit).count());
        if time.kind() == TimeKind::Instant { has::INSTANT } else { has::DATETIME }
    }

    fn merge(&mut self, other: Self) {
        self.kinds |= other.kinds;
        self.scale = self.scale.max(other.scale);
        other.places.inspect(|&places| self.add_places(places));
        self.whole = self.whole.max(other.whole);
        self.exceeds_float |= other.exceeds_float;
        self.exceeds_number |= other.exceeds_number;
        self.has_nanoseconds |= other.has_nanoseconds;
        self.has_far_time |= other.has_far_time;
        self.has_letter_t |= other.has_letter_t;
        self.version_marks = [0, 1].map(|index| self.version_marks[index] | other.version_marks[index]);
        self.has_cents |= other.has_cents;
    }

    /// Whether it has nothing but these kinds.
    fn is_only(&self, kinds: u32) -> bool {
        self.kinds & !kinds == 0
    }

    /// Whether it has both `1.9` and `1.10`, where the zero at the end matters.
    fn has_versions(&self) -> bool {
        self.version_marks[0] & self.version_marks[1] != 0 && !self.has_cents
    }

    /// The column that holds every value of a leaf of this type exactly.
    pub fn stored_type(&self, ty: &Type, hint: &Hint) -> StoredType {
        let typed = match ty {
            Type::Bool => Some(ColumnType::Bool),
            Type::Float => Some(ColumnType::Double),
            Type::Number => self.exact_column(self.scale == 0 && *hint != Hint::Decimal),
            Type::Date => Some(ColumnType::Date),
            Type::DateTime | Type::Time => self.timestamp_column(*ty == Type::Time),
            Type::Text | Type::Regex => Some(ColumnType::String),
            _ if self.kinds == 0 => return StoredType::Unknown,
            _ => return self.auto_type(hint),
        };
        match typed {
            Some(column) => StoredType::Leaf(column, None),
            None => StoredType::Leaf(ColumnType::String, Some(AutoStyle::default())),
        }
    }

    fn auto_type(&self, hint: &Hint) -> StoredType {
        let column = if self.is_only(has::NUMBER) && !self.has_versions() {
            if self.kinds != has::WHOLE && !self.exceeds_float {
                Some(ColumnType::Double)
            } else {
                self.exact_column(self.kinds == has::WHOLE)
            }
        } else if self.kinds == has::DATE {
            Some(ColumnType::Date)
        } else if self.is_only(has::DATE | has::DATETIME) || self.kinds == has::INSTANT {
            self.timestamp_column(self.kinds == has::INSTANT)
        } else if self.is_only(has::ANY_BOOL) {
            Some(ColumnType::Bool)
        } else if self.kinds & (has::BOOL | has::STRUCTURE) != 0
            || *hint == Hint::Json && self.kinds & has::NUMBER != 0
        {
            Some(ColumnType::Json)
        } else {
            None
        };
        let mut style = AutoStyle::default();
        match column {
            // Numbers with too many digits for any column are still numbers.
            None => style.quoted = !self.is_only(has::NUMBER) || self.has_versions(),
            Some(ColumnType::Json) => {}
            Some(_) => {
                style.places = self.places.unwrap_or(0).min(Number::DIGITS as usize) as u8;
                style.space = self.kinds & (has::DATETIME | has::INSTANT) != 0 && !self.has_letter_t;
                style.true_word = match self.kinds {
                    has::TITLE_BOOL => Some("True".into()),
                    has::UPPER_BOOL => Some("TRUE".into()),
                    kinds if kinds & has::ANY_BOOL != 0 && kinds & has::BOOL == 0 => Some("true".into()),
                    _ => None,
                };
            }
        }
        StoredType::Leaf(column.unwrap_or(ColumnType::String), Some(style))
    }

    /// A decimal gets one of a few wide scales, so that its type is the same from one day to the next.
    fn exact_column(&self, is_whole: bool) -> Option<ColumnType> {
        if self.exceeds_number {
            return None;
        }
        if is_whole && i64::try_from(self.whole).is_ok() {
            return Some(ColumnType::INT64);
        }
        let whole_digits = self.whole.checked_ilog10().map_or(0, |log| log + 1);
        let scales = if is_whole { [0; 3] } else { [9, 18, self.scale] };
        let fits = |scale: &u32| *scale >= self.scale && whole_digits + scale <= Number::DIGITS;
        scales.into_iter().find(fits).map(|scale| ColumnType::Decimal { precision: Number::DIGITS, scale })
    }

    fn timestamp_column(&self, is_utc: bool) -> Option<ColumnType> {
        match (self.has_nanoseconds, self.has_far_time) {
            (false, _) => Some(ColumnType::Timestamp { unit: TimeUnit::MICROS, is_utc }),
            (true, false) => Some(ColumnType::Timestamp { unit: TimeUnit::NANOS, is_utc }),
            (true, true) => None,
        }
    }

    /// What the unquoted `auto`s of this leaf are in JSON. The quoted ones are strings in any case.
    pub fn json_type(&self) -> Type {
        if self.is_only(has::NUMBER | has::QUOTED | has::BOOL | has::STRUCTURE) && !self.has_versions() {
            Type::Number
        } else if self.is_only(has::ANY_BOOL | has::QUOTED) {
            Type::Bool
        } else {
            Type::Text
        }
    }
}

impl Survey {
    pub fn of(fields: &[(String, Type)], hints: &[Hint], rows: &Batch) -> Self {
        let field = |(((_, ty), hint), column): ((&(String, Type), &Hint), &Column)| {
            let is_json = *hint == Hint::Json;
            let leaf = |(path, _): (Vec<_>, _)| {
                let mut seen = Seen::default();
                match column {
                    Column::Text(texts) if texts.kind == TextKind::Auto => {
                        for text in texts.iter().flatten() {
                            seen.add_auto(text, is_json);
                            // After this, no further text can change the choice.
                            if seen.kinds & has::TEXT != 0 && !is_json {
                                break;
                            }
                        }
                    }
                    Column::Text(texts) if texts.slices.iter().all(|slice| slice.is_null()) => {}
                    Column::Text(_) => seen.kinds = has::QUOTED,
                    Column::Float(_) => {}
                    Column::Number(numbers) if numbers.scale == 0 => {
                        let integers = numbers.mantissas.iter().filter(|&&whole| whole != Numbers::NULL);
                        seen.whole = integers.map(|whole| whole.unsigned_abs()).max().unwrap_or(0).into();
                    }
                    _ => (0..rows.rows).for_each(|row| {
                        visit(&column.value(row), &path, &mut |value, _| seen.add(value, is_json));
                    }),
                }
                seen
            };
            paths(ty).into_iter().map(leaf).collect()
        };
        Self(fields.iter().zip(hints).zip(&rows.columns).map(field).collect())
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

    /// What was seen at each leaf of a field, in the order of [`paths`]. After the last, nothing was.
    pub fn leaves(&self, field: usize) -> impl Iterator<Item = Seen> {
        self.0.get(field).into_iter().flatten().copied().chain(std::iter::repeat(Seen::default()))
    }
}
