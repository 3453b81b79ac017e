//! Functions on times. A time is an instant; its parts and its text are those of UTC.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

use super::adapter::{each, try_each, write_each};
use super::signature::{accept, accept_either, accept_from};
use super::{Function, Help};
use crate::data::{Column, Faults, Number, Type, Value};
use crate::error::{Error, Result, quote};

const fn help(signature: &'static str, summary: &'static str, example: (&'static str, &'static str)) -> Help {
    Help { topic: "Times", signature, summary, example }
}

/// A function that gives one part of a time, and what it gives for the time in its example.
macro_rules! part {
    ($name:literal, $summary:literal, $printed:literal, $part:expr) => {
        Function {
            name: $name,
            help: help(
                concat!($name, "(time)"),
                $summary,
                (concat!($name, r#"(time("2024-03-09 14:30"))"#), $printed),
            ),
            check: |given| accept($name, given, &[Type::Time], Type::Number),
            can_fail: false,
            kernel: |arguments, rows, _| {
                each(arguments, rows, |time| i64::from($part(Offset::UTC.to_datetime(time))))
            },
        }
    };
}

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        name: "time",
        help: help(
            "time(text[, format])",
            "Reads a time in ISO form, or in a strftime format. It is in UTC unless the text says otherwise. Empty text gives null.",
            (r#"time("09/03/2024 14:30 +0100", "%d/%m/%Y %H:%M %z")"#, "2024-03-09T13:30:00Z"),
        ),
        check: |given| match given {
            [Type::Number | Type::Float] => Err(Error::new("`time` needs text, but was given a number")
                .with_help("for seconds since 1970, write `time(text(x), \"%s\")`")),
            [_] => {
                accept_either("time", given, "text", |of| matches!(of, Type::Text | Type::Time), Type::Time)
            }
            _ => accept_from("time", given, 1, &[Type::Text, Type::Text], Type::Time),
        },
        can_fail: true,
        kernel: time,
    },
    Function {
        name: "format_time",
        help: help(
            "format_time(time, format)",
            "The time as text, in a strftime format.",
            (r#"format_time(time("2024-03-09"), "%b %Y")"#, "Mar 2024"),
        ),
        check: |given| accept("format_time", given, &[Type::Time, Type::Text], Type::Text),
        can_fail: true,
        kernel: |arguments, rows, faults| {
            write_each(arguments, rows, faults, |(time, format): (Timestamp, &str), output| {
                BrokenDownTime::from(&time.to_zoned_datetime(TimeZone::UTC)).format(format, output).map_err(
                    |reason| {
                        Error::new(format!("{} is not a time format: {reason}", quote(format)))
                            .with_help(FORMAT_HELP)
                    },
                )
            })
        },
    },
    part!("year", "The year.", "2024", DateTime::year),
    part!("month", "The month, from 1 to 12.", "3", DateTime::month),
    part!("day", "The day of the month, from 1 to 31.", "9", DateTime::day),
    part!("hour", "The hour, from 0 to 23.", "14", DateTime::hour),
    part!("minute", "The minute, from 0 to 59.", "30", DateTime::minute),
    part!("weekday", "The day of the week, from 1 for Monday to 7 for Sunday.", "6", weekday),
    Function {
        name: "epoch",
        help: help(
            "epoch(time)",
            "The seconds since the start of 1970, with any fraction.",
            (r#"epoch(time("1970-01-02"))"#, "86400"),
        ),
        check: |given| accept("epoch", given, &[Type::Time], Type::Number),
        can_fail: false,
        // The range of times is far within that of numbers.
        kernel: |arguments, rows, _| {
            each(arguments, rows, |time: Timestamp| Number::new(time.as_nanosecond(), 9).ok())
        },
    },
];

const FORMAT_HELP: &str = "in a format, %Y is the year, %m the month, %b its short name, %d the day, \
                           %H:%M:%S the time of day, %z the offset and %% a percent sign";

fn weekday(time: DateTime) -> i8 {
    time.weekday().to_monday_one_offset()
}

fn time(arguments: &[Column], rows: usize, faults: &mut Faults) -> Column {
    let iso = |text: &str| unless_blank(text, |text| read_iso(text).map_err(|reason| not_iso(text, &reason)));
    match arguments {
        [Column::Text(_)] => try_each(arguments, rows, faults, iso),
        [_] => try_each(arguments, rows, faults, |value: Value| match value {
            Value::Time(_) => Ok(value),
            other => iso(&other.to_string()),
        }),
        _ => try_each(arguments, rows, faults, |(text, format): (&str, &str)| {
            unless_blank(text, |text| {
                read_formatted(text, format.trim_ascii()).map_err(|reason| {
                    Error::new(format!(
                        "{} is not a time in the format {}: {reason}",
                        quote(text),
                        quote(format)
                    ))
                    .with_help(FORMAT_HELP)
                })
            })
        }),
    }
}

fn unless_blank(text: &str, read: impl FnOnce(&str) -> Result<Timestamp>) -> Result<Value> {
    match text.trim_ascii() {
        "" => Ok(Value::Null),
        text => read(text).map(Value::Time),
    }
}

fn read_iso(text: &str) -> Result<Timestamp, jiff::Error> {
    let pieces = Pieces::parse(text)?;
    let time = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    match pieces.to_numeric_offset() {
        Some(offset) => offset.to_timestamp(time),
        None => pieces.to_time_zone()?.unwrap_or(TimeZone::UTC).to_timestamp(time),
    }
}

fn read_formatted(text: &str, format: &str) -> Result<Timestamp, jiff::Error> {
    let mut parts = BrokenDownTime::parse(format, text)?;
    if let Some(time) = parts.timestamp() {
        return Ok(time);
    }
    // A format such as "%Y-%m" means the start of the month.
    let days = [parts.day(), parts.iso_week(), parts.sunday_based_week(), parts.monday_based_week()];
    if days.iter().all(Option::is_none) && parts.day_of_year().is_none() {
        parts.set_month(parts.month().or(Some(1)))?;
        parts.set_day(Some(1))?;
    }
    match (parts.offset(), parts.iana_time_zone()) {
        (None, None) => Offset::UTC.to_timestamp(parts.to_datetime()?),
        (Some(_), _) => parts.to_timestamp(),
        (None, Some(_)) => Ok(parts.to_zoned_datetime()?.timestamp()),
    }
}

/// Never guesses between day first and month first, but names the formats to choose from.
fn not_iso(text: &str, reason: &jiff::Error) -> Error {
    let (date, clock) = text.split_once(' ').unwrap_or((text, ""));
    let clock = ["", " %H:%M", " %H:%M:%S"][clock.matches(':').count().min(2)];
    let mark = date.chars().find(|letter| matches!(letter, '/' | '.' | '-')).unwrap_or('/');
    let digits = |part: &str| if part.bytes().all(|byte| byte.is_ascii_digit()) { part.len() } else { 0 };
    let error = Error::new(format!("{} is not a time in ISO form, such as 2024-03-09 14:30:00", quote(text)));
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
        [9 | 10] => error.with_help("for seconds since 1970, write `time(x, \"%s\")`"),
        _ => error.with_help(format!("give its format with `time(x, format)`; {FORMAT_HELP}")),
    }
}
