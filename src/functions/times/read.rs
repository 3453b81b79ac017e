//! Reads a time that comes with no format: ISO text, and the count of seconds that `%s` stands for.

use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZoneDatabase;

use super::epochs::UNITS;
use super::format::FORMAT_HELP;
use super::zones::at_offset;
use crate::data::{Number, Time, TimeKind, iso, not_in_iso_form};
use crate::error::{Error, Result};
use crate::wording::quote;

/// Reads ISO text as a date, a datetime or an instant, whichever it shows.
pub fn iso(text: &str) -> Result<Time> {
    let time = match iso::read(text) {
        Some(iso) => Time::from_iso(iso),
        None => rare_iso(text).map_err(|reason| not_iso(text, &reason))?,
    };
    time.map_err(|error| error.within(quote(text)))
}

/// Reads the forms that the fast reader leaves out, such as `20240309T1430` and `2024-03-09[Asia/Tokyo]`.
fn rare_iso(text: &str) -> Result<Result<Time>, jiff::Error> {
    let pieces = Pieces::parse(text)?;
    let kind = if pieces.time().is_some() { TimeKind::DateTime } else { TimeKind::Date };
    let clock = Time::from_civil(pieces.date().to_datetime(pieces.time().unwrap_or_default()), kind);
    Ok(match pieces.to_numeric_offset() {
        Some(offset) => at_offset(clock, offset),
        None => match pieces.to_time_zone_with(&TimeZoneDatabase::bundled())? {
            Some(zone) => Time::new(zone.to_timestamp(clock.to_civil())?.as_nanosecond(), TimeKind::Instant),
            None => Ok(clock),
        },
    })
}

/// The error for text that is not in ISO form. If the day or the month could come first, it offers both
/// formats.
fn not_iso(text: &str, reason: &jiff::Error) -> Error {
    let (date, clock) = text.split_once(' ').unwrap_or((text, ""));
    let clock = ["", " %H:%M", " %H:%M:%S"][clock.matches(':').count().min(2)];
    let mark = date.chars().find(|char| matches!(char, '/' | '.' | '-')).unwrap_or('/');
    let digits = |part: &str| if part.bytes().all(|byte| byte.is_ascii_digit()) { part.len() } else { 0 };
    let error = not_in_iso_form(text);
    match date.split(mark).map(digits).collect::<Vec<_>>()[..] {
        [1 | 2, 1 | 2, year @ (2 | 4)] => {
            let year = if year == 2 { "%y" } else { "%Y" };
            error.with_help(format!(
                "say which comes first: `time(x, \"%d{mark}%m{mark}{year}{clock}\")` for the day, \
                 or `time(x, \"%m{mark}%d{mark}{year}{clock}\")` for the month"
            ))
        }
        [4, 2, 2] if mark == '-' => Error::new(format!("{} is not a time: {reason}", quote(text)))
            .with_help("if it is not in ISO form, give its format with `time(x, format)`"),
        [4, 1 | 2, 1 | 2] => {
            error.with_help(format!("give its format: `time(x, \"%Y{mark}%m{mark}%d{clock}\")`"))
        }
        [9 | 10] | [9 | 10, 1..=9] => error.with_help("for seconds since 1970, write `from_epoch(x)`"),
        [count @ (13 | 16 | 19)] => {
            let (_, advice) = smaller_unit(count);
            error.with_help(advice)
        }
        _ => error.with_help(format!("give its format with `time(x, format)`; {FORMAT_HELP}")),
    }
}

/// For a count since 1970 with this many digits, its likely unit, and advice on how to read it.
fn smaller_unit(digits: usize) -> (&'static str, String) {
    let (short, long) = UNITS[match digits {
        ..=14 => 1,
        15..=17 => 2,
        _ => 3,
    }];
    (long, format!("for {long} since 1970, write `from_epoch(x, \"{short}\")`"))
}

/// A count of this size or more is probably not seconds: it would be after the year 5000. As milliseconds, it is
/// 1973.
const MAX_SECONDS: u128 = 100_000_000_000;

fn integer_part(count: Number) -> u128 {
    count.mantissa().unsigned_abs() / 10u128.pow(count.scale())
}

pub fn looks_like_seconds(count: Number) -> bool {
    integer_part(count) < MAX_SECONDS
}

/// Like [`after_1970`], but it refuses a count that seems to have a smaller unit. `reader` is named in the error.
pub fn from_seconds(seconds: Number, reader: &str) -> Result<Time> {
    /// These seconds are in the last days of 9999, which stand for "no end".
    const NO_END: std::ops::RangeInclusive<u128> = 253_402_128_000..=253_402_300_799;

    let integer = integer_part(seconds);
    if integer >= MAX_SECONDS && !NO_END.contains(&integer) {
        let (unit, advice) = smaller_unit(integer.ilog10() as usize + 1);
        return Err(Error::new(format!("`{reader}` reads seconds, but {seconds} looks like {unit}"))
            .with_help(advice));
    }
    after_1970(seconds)
}

/// The instant that is `seconds` after the start of 1970.
pub fn after_1970(seconds: Number) -> Result<Time> {
    Time::new(seconds.round(9)?.mantissa_at(9).unwrap_or(i128::MAX), TimeKind::Instant)
}
