//! Dates, times of day on a date, and instants.
//!
//! All three count from the start of 1970, so they can be compared and subtracted. The `Timestamp` of the
//! `jiff` crate is not used for this, because it ends before 9999-12-31, the usual date for "no end".

use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::iso::{self, IsoTime};
use super::{Number, Numbers, Type, calendar};
use crate::error::{Error, Result};
use crate::wording::quote;

const START_OF_1970: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// The first second of the year -9999, and the last of 9999.
const SECONDS: RangeInclusive<i64> = -377_705_116_800..=253_402_300_799;

/// Which of the types `date`, `datetime` and `time` a [`Time`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeKind {
    /// A day in the calendar, with no zone.
    Date,
    /// A day and a time of day, with no zone.
    DateTime,
    /// One moment, the same all over the world.
    Instant,
}

impl TimeKind {
    /// The three kinds.
    pub const ALL: [Self; 3] = [Self::Date, Self::DateTime, Self::Instant];

    /// The type of the values of this kind.
    pub fn to_type(self) -> Type {
        match self {
            Self::Date => Type::Date,
            Self::DateTime => Type::DateTime,
            Self::Instant => Type::Time,
        }
    }
}

/// A value of the type `date`, `datetime` or `time`. One with no zone is held and compared as if in UTC.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Time {
    seconds: i64,
    nanoseconds: u32,
    kind: TimeKind,
}

impl Time {
    /// The length of a second.
    pub const NANOSECONDS_PER_SECOND: i64 = 1_000_000_000;
    /// The length of a day. Leap seconds are not counted.
    pub const SECONDS_PER_DAY: i64 = 86_400;
    /// The length of a day in nanoseconds.
    pub const NANOSECONDS_PER_DAY: i128 = (Self::SECONDS_PER_DAY * Self::NANOSECONDS_PER_SECOND) as i128;

    /// The time that is `nanoseconds` after the start of 1970. A date drops the time of day.
    pub fn new(nanoseconds: i128, kind: TimeKind) -> Result<Self> {
        let second = i128::from(Self::NANOSECONDS_PER_SECOND);
        let seconds = i64::try_from(nanoseconds.div_euclid(second)).unwrap_or(i64::MAX);
        Ok(Self::if_in_range(seconds, nanoseconds.rem_euclid(second) as u32, kind)?.with_kind(kind))
    }

    #[inline]
    fn if_in_range(seconds: i64, nanoseconds: u32, kind: TimeKind) -> Result<Self> {
        if SECONDS.contains(&seconds) {
            Ok(Self { seconds, nanoseconds, kind })
        } else {
            Err(Error::new("the time is outside the years -9999 to 9999"))
        }
    }

    /// The time that a [`Column::Time`](super::Column::Time) holds as `mantissa / 10^scale` seconds.
    #[inline]
    pub fn from_scaled(mantissa: i64, scale: u8, kind: TimeKind) -> Self {
        if scale == 0 {
            return Self { seconds: mantissa, nanoseconds: 0, kind };
        }
        let unit = Numbers::unit(scale);
        let nanoseconds = mantissa.rem_euclid(unit) * Numbers::unit(9 - scale);
        Self { seconds: mantissa.div_euclid(unit), nanoseconds: nanoseconds as u32, kind }
    }

    /// The seconds since 1970, as a mantissa and a scale. Returns `None` if they do not fit in 64 bits.
    #[inline]
    pub fn to_scaled(self) -> Option<(i64, u8)> {
        let (fraction, scale) = match self.nanoseconds {
            0 => return Some((self.seconds, 0)),
            fraction if fraction % 1_000_000 == 0 => (fraction / 1_000_000, 3),
            fraction if fraction % 1000 == 0 => (fraction / 1000, 6),
            fraction => (fraction, 9),
        };
        Some((self.seconds.checked_mul(Numbers::unit(scale))?.checked_add(fraction.into())?, scale))
    }

    /// The mantissas that stand for a time at this scale. Returns `None` for a scale above 9.
    pub(super) fn valid_mantissas(scale: u8) -> Option<RangeInclusive<i64>> {
        if scale > 9 {
            return None;
        }
        let unit = Numbers::unit(scale);
        Some(
            SECONDS.start().saturating_mul(unit)
                ..=SECONDS.end().saturating_mul(unit).saturating_add(unit - 1),
        )
    }

    /// The time that was read from ISO text. It has the kind that the text shows.
    #[inline]
    pub fn from_iso(iso: IsoTime) -> Result<Self> {
        Self::if_in_range(iso.seconds, iso.nanoseconds, iso.kind)
    }

    /// The date with this year, month and day. Returns `None` if the calendar has no such day.
    #[inline]
    pub fn from_date(year: i32, month: u32, day: u32) -> Option<Self> {
        if year.abs() > 9999 {
            return None;
        }
        let seconds = calendar::days_since_1970(year, month, day)? * Self::SECONDS_PER_DAY;
        Some(Self { seconds, nanoseconds: 0, kind: TimeKind::Date })
    }

    /// The days since the start of 1970, rounded down.
    #[inline]
    pub fn as_days(self) -> i64 {
        self.seconds.div_euclid(Self::SECONDS_PER_DAY)
    }

    /// The year, the month and the day, in UTC.
    #[inline]
    pub fn date(self) -> (i32, u32, u32) {
        calendar::date(self.as_days())
    }

    /// The hour, the minute and the second, in UTC.
    #[inline]
    pub fn time_of_day(self) -> (u32, u32, u32) {
        let seconds = self.seconds.rem_euclid(Self::SECONDS_PER_DAY) as u32;
        (seconds / 3600, seconds / 60 % 60, seconds % 60)
    }

    /// The nanoseconds since the last whole second.
    pub fn fraction(self) -> u32 {
        self.nanoseconds
    }

    /// The time with this day and time of day, in UTC. A date drops the time of day.
    pub fn from_civil(civil: DateTime, kind: TimeKind) -> Self {
        let without_fraction = civil.with().subsec_nanosecond(0).build().unwrap_or(civil);
        let seconds = without_fraction.duration_since(START_OF_1970).as_secs();
        Self { seconds, nanoseconds: civil.subsec_nanosecond() as u32, kind }.with_kind(kind)
    }

    /// The day and the time of day, which for an instant are those of UTC.
    pub fn to_civil(self) -> DateTime {
        START_OF_1970.saturating_add(SignedDuration::new(self.seconds, self.nanoseconds as i32))
    }

    /// Whether this is a date, a datetime or an instant.
    pub fn kind(self) -> TimeKind {
        self.kind
    }

    /// The same time as another kind. A date drops the time of day.
    #[inline]
    pub fn with_kind(self, kind: TimeKind) -> Self {
        if kind == TimeKind::Date {
            let seconds = self.seconds - self.seconds.rem_euclid(Self::SECONDS_PER_DAY);
            return Self { seconds, nanoseconds: 0, kind };
        }
        Self { kind, ..self }
    }

    /// Whether the time of day is exactly 00:00, in UTC.
    pub fn is_midnight(self) -> bool {
        self == self.with_kind(TimeKind::Date)
    }

    /// The whole seconds since the start of 1970, rounded down.
    pub fn as_seconds(self) -> i64 {
        self.seconds
    }

    /// The nanoseconds since the start of 1970.
    pub fn as_nanoseconds(self) -> i128 {
        i128::from(self.seconds) * i128::from(Self::NANOSECONDS_PER_SECOND) + i128::from(self.nanoseconds)
    }

    /// The time that is `seconds` later, as the given kind.
    #[inline]
    pub fn add_seconds(self, seconds: i64, kind: TimeKind) -> Result<Self> {
        Ok(Self::if_in_range(self.seconds.saturating_add(seconds), self.nanoseconds, kind)?.with_kind(kind))
    }

    /// The time that is `seconds` later. A fraction is rounded to nanoseconds.
    pub fn add_number_of_seconds(self, seconds: Number) -> Result<Self> {
        let nanoseconds = seconds.round(9)?.mantissa_at(9).unwrap_or(i128::MAX);
        Self::new(self.as_nanoseconds().saturating_add(nanoseconds), self.kind).map_err(|_| {
            Error::new(format!("{seconds} seconds from {self} is outside the years -9999 to 9999"))
        })
    }

    /// The whole months since the start of the year 0.
    #[inline]
    pub fn months_since_year_0(self) -> i64 {
        let (year, month, _) = self.date();
        12 * i64::from(year) + i64::from(month - 1)
    }

    /// The same day and time of day, `months` later. A day that the new month does not have becomes its last day.
    #[inline]
    pub fn add_months(self, months: i64) -> Result<Self> {
        let months = self.months_since_year_0().saturating_add(months);
        let year = months.div_euclid(12).clamp(-10_000, 10_000) as i32;
        let month = months.rem_euclid(12) as u32 + 1;
        let date = Self::from_date(year, month, self.date().2.min(calendar::days_in_month(year, month)));
        let seconds =
            date.map_or(i64::MAX, |date| date.seconds + self.seconds.rem_euclid(Self::SECONDS_PER_DAY));
        Self::if_in_range(seconds, self.nanoseconds, self.kind)
    }
}

/// Reads ISO text, such as `2024-03-09` or `2024-03-09T14:30:00Z`.
impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_iso(iso::read(text).ok_or_else(|| not_in_iso_form(text))?)
    }
}

pub(crate) fn not_in_iso_form(text: &str) -> Error {
    Error::new(format!("{} is not a time in ISO form, such as 2024-03-09 14:30:00", quote(text)))
}

impl Ord for Time {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.seconds, self.nanoseconds).cmp(&(other.seconds, other.nanoseconds))
    }
}

impl PartialOrd for Time {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Time {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Time {}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let civil = self.to_civil();
        match self.kind {
            TimeKind::Date => write!(formatter, "{}", civil.date()),
            TimeKind::DateTime => write!(formatter, "{civil}"),
            TimeKind::Instant => write!(formatter, "{civil}Z"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn covers_the_whole_calendar_and_no_more() {
        for (civil, step) in [(DateTime::MIN, -1), (DateTime::MAX, 1)] {
            let time = Time::from_civil(civil, TimeKind::DateTime);
            assert_eq!(time.to_civil(), civil);
            assert_eq!(Time::new(time.as_nanoseconds(), TimeKind::DateTime), Ok(time));
            assert!(Time::new(time.as_nanoseconds() + step, TimeKind::DateTime).is_err());
        }
    }

    #[test]
    fn rounds_down_before_1970() {
        let printed = TimeKind::ALL.map(|kind| Time::new(-250_000_000, kind).unwrap().to_string());
        assert_eq!(printed, ["1969-12-31", "1969-12-31T23:59:59.75", "1969-12-31T23:59:59.75Z"]);
    }
}
