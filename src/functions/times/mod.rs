//! Functions on dates and times.

mod format;
mod read;
mod zones;

use jiff::civil::DateTime;

use self::format::Format;
use self::zones::Zone;
use super::FunctionProperty::*;
use super::adapter::KernelCall;
use super::{Function, GivenTypes, Help, Signature};
use crate::data::{Column, Number, Time, TimeKind, Type, Value};
use crate::error::{Error, Result};

const TOPIC: &str = "Times";

/// Defines a function that gives one part of a time. `$printed` is its result for the time in the example.
macro_rules! part {
    ($name:literal, $summary:literal, $printed:literal, $part:expr) => {
        Help::new(TOPIC, $name, concat!($name, "(time[, zone])"))
            .summary($summary)
            .example(concat!($name, r#"(time("2024-03-09 14:30"))"#), $printed)
            .types(|given| accept_time(given, 1, Type::Number))
            .kernel(|call| part(call, |time| $part(time).into()))
            .properties(&[CanFail, TakesZone])
    };
}

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "time", "time(x[, format][, zone])")
        .summary(
            "An instant, from text in ISO form or in a strftime format. What has no zone of its own is in \
             `zone`, or else in UTC. Empty text gives null.",
        )
        .example(r#"time("09/03/2024 14:30", "%d/%m/%Y %H:%M", "Europe/Paris")"#, "2024-03-09T13:30:00Z")
        .types(|given| accept_conversion(given, Type::Time))
        .kernel(|call| convert(call, TimeKind::Instant))
        .properties(&[CanFail, TakesFormat, TakesZone, GivesInstant]),
    Help::new(TOPIC, "date", "date(x[, format][, zone])")
        .summary("A day, from text or from a time. Of a time it is the day in `zone`, or else in UTC.")
        .example(r#"date("2024-03-09T23:30:00Z", "Asia/Tokyo")"#, "2024-03-10")
        .types(|given| accept_conversion(given, Type::Date))
        .kernel(|call| convert(call, TimeKind::Date))
        .properties(&[CanFail, TakesFormat, TakesZone]),
    Help::new(TOPIC, "datetime", "datetime(x[, format][, zone])")
        .summary(
            "A day and a time of day, with no zone. Of a time it is what a clock in `zone` shows, or else \
             in UTC.",
        )
        .example(r#"datetime("2024-03-09T23:30:00Z", "Asia/Tokyo")"#, "2024-03-10T08:30:00")
        .types(|given| accept_conversion(given, Type::DateTime))
        .kernel(|call| convert(call, TimeKind::DateTime))
        .properties(&[CanFail, TakesFormat, TakesZone]),
    Help::new(TOPIC, "format_time", "format_time(time, format[, zone])")
        .summary(
            "The time or date as text, in a strftime format. This and the next six go by the clock in \
             `zone`, or else in UTC.",
        )
        .example(r#"format_time(time("2024-03-09"), "%b %Y")"#, "Mar 2024")
        .types(|given| accept_time(given, 2, Type::Text))
        .kernel(format_time)
        .properties(&[CanFail, TakesFormat, TakesZone, NeedsFormat]),
    part!("year", "The year.", "2024", DateTime::year),
    part!("month", "The month, from 1 to 12.", "3", DateTime::month),
    part!("day", "The day of the month, from 1 to 31.", "9", DateTime::day),
    part!("hour", "The hour, from 0 to 23.", "14", DateTime::hour),
    part!("minute", "The minute, from 0 to 59.", "30", DateTime::minute),
    part!("weekday", "The day of the week, from 1 for Monday to 7 for Sunday.", "6", weekday),
    Help::new(TOPIC, "epoch", "epoch(time)")
        .summary("The seconds since the start of 1970, with any fraction.")
        .example(r#"epoch(time("1970-01-02"))"#, "86400")
        .types(|given| given.accept(&[Type::Time], Type::Number))
        // Every time fits in a number, so this cannot fail.
        .kernel(|call| call.each(|time: Time| Number::new(time.as_nanoseconds(), 9).ok())),
];

fn weekday(time: DateTime) -> i8 {
    time.weekday().to_monday_one_offset()
}

/// Accepts text or a time, then perhaps a format and a zone.
fn accept_conversion(given: GivenTypes, result: Type) -> Result<Signature> {
    let first = given.at(0);
    match first {
        _ if !(1..=3).contains(&given.types.len()) => Err(given.wrong_count("1 to 3 arguments")),
        Type::Number | Type::Float => Err(given.wrong_type("text", &first).with_help(format!(
            "for seconds since 1970, write `{result}(text(x), \"%s\")`; \
             for milliseconds, `time(\"1970-01-01\") + x * 0.001`"
        ))),
        Type::Text | Type::Auto | Type::Null | Type::Date | Type::DateTime | Type::Time => {
            given.accept_from(1, &[first, Type::Text, Type::Text], result)
        }
        _ => Err(given.wrong_type("text", &first)),
    }
}

/// Accepts a time, then texts up to `required` arguments, then perhaps a zone.
fn accept_time(given: GivenTypes, required: usize, result: Type) -> Result<Signature> {
    let first = given.at(0);
    if first == Type::DateTime && given.types.len() == required + 1 {
        return Err(has_no_zone(given.help.name));
    }
    // The first argument is not converted. A date must stay a date, or the zone would move it to another day.
    let mut wanted = vec![Type::Text; required + 1];
    wanted[0] = if first.time_kind().is_some() || first == Type::Auto { first } else { Type::Time };
    given.accept_from(required, &wanted, result)
}

fn has_no_zone(name: &str) -> Error {
    Error::new(format!("`{name}` cannot move a datetime to a zone, because it has no zone of its own"))
        .with_help(
            "if it is local time already, leave out the zone; if it is in UTC, write `time(x)` for `x`",
        )
}

impl Function {
    /// Finds a wrong format or zone before the run, where `try` cannot hide it. Each argument comes with its
    /// type, and with its value if that is known.
    pub fn check_constants(&self, arguments: &[(&Type, Option<&Value>)]) -> Result<()> {
        if !self.has(TakesZone) {
            return Ok(());
        }
        let text = |index: usize| arguments.get(index).and_then(|(_, value)| value.as_ref()?.as_text());
        let (format, zone) = if !self.has(TakesFormat) {
            (None, text(1))
        } else if self.has(NeedsFormat) || arguments.len() > 2 {
            (text(1), text(2))
        } else {
            text(1).map_or((None, None), format_or_zone)
        };
        if let Some(format) = format {
            Format::new(format)?;
        }
        if let Some(zone) = zone {
            Zone::named(zone)?;
            if !self.has(GivesInstant) && matches!(arguments, [(Type::DateTime, _), ..]) {
                return Err(has_no_zone(self.name));
            }
        }
        Ok(())
    }
}

/// Decides whether the second argument of `time(x, …)` is a format or a zone, and returns `(format, zone)`.
fn format_or_zone(text: &str) -> (Option<&str>, Option<&str>) {
    if text.contains('%') || format::to_strftime(text).is_some() {
        (Some(text), None)
    } else {
        (None, Some(text))
    }
}

/// Caches the last format or zone that was parsed, because it is nearly always the same in every row.
struct LastParsed<'a, T>(Option<(&'a str, T)>);

impl<'a, T> LastParsed<'a, T> {
    fn get(&mut self, text: &'a str, make: impl FnOnce(&'a str) -> Result<T>) -> Result<&T> {
        let entry = match self.0.take() {
            Some((last_text, parsed)) if last_text == text => (text, parsed),
            _ => (text, make(text)?),
        };
        let (_, parsed) = self.0.insert(entry);
        Ok(parsed)
    }
}

/// A value as a time. Text is read in ISO form, and blank text gives `None`.
fn to_time(value: &Value) -> Result<Option<Time>> {
    match value {
        Value::Time(time) => Ok(Some(*time)),
        Value::Text(text, _) => unless_blank(text, read::iso),
        other => read::iso(&other.to_string()).map(Some),
    }
}

fn unless_blank(text: &str, read: impl FnOnce(&str) -> Result<Time>) -> Result<Option<Time>> {
    match text.trim_ascii() {
        "" => Ok(None),
        text => read(text).map(Some),
    }
}

fn part(call: KernelCall, part: fn(DateTime) -> i64) -> Column {
    if call.arguments.len() == 1 {
        return call.try_each(|value: Value| Ok(to_time(&value)?.map(|time| part(time.to_civil()))));
    }
    let mut zones = LastParsed(None);
    call.try_each(|(value, zone): (Value, &str)| {
        let zone = zones.get(zone, Zone::named)?;
        to_time(&value)?.map(|time| Ok(part(zone.clock_at(time)?.to_civil()))).transpose()
    })
}

fn format_time(call: KernelCall) -> Column {
    let mut arguments = call.arguments.to_vec();
    arguments.resize(3, Column::Constant(Value::text("UTC")));
    let mut formats = LastParsed(None);
    let mut zones = LastParsed(None);
    // Times are read first, so that blank text gives null.
    let reading = KernelCall { arguments: &arguments, rows: call.rows, faults: call.faults };
    arguments[0] = reading.try_each(|(value, _): (Value, (&str, &str))| to_time(&value));
    KernelCall { arguments: &arguments, ..call }.write_each(
        |(time, (format, zone)): (Time, (&str, &str)), output| {
            formats.get(format, Format::new)?.write(time, zones.get(zone, Zone::named)?, output)
        },
    )
}

/// The kernel of `time`, `date` and `datetime`.
fn convert(call: KernelCall, kind: TimeKind) -> Column {
    let mut readers = (LastParsed(None), LastParsed(None));
    match call.arguments {
        [Column::Text(_)] => {
            call.try_each(|text: &str| Ok(unless_blank(text, read::iso)?.map(|time| time.with_kind(kind))))
        }
        [_] => call.try_each(|value: Value| Ok(to_time(&value)?.map(|time| time.with_kind(kind)))),
        [_, _] => {
            let mut meanings = LastParsed(None);
            call.try_each(|(value, second): (Value, &str)| {
                let (format, zone) = *meanings.get(second, |text| Ok(format_or_zone(text)))?;
                convert_one(&value, format, zone, kind, &mut readers)
            })
        }
        _ => call.try_each(|(value, (format, zone)): (Value, (&str, &str))| {
            convert_one(&value, Some(format), Some(zone), kind, &mut readers)
        }),
    }
}

fn convert_one<'a>(
    value: &Value,
    format: Option<&'a str>,
    zone: Option<&'a str>,
    kind: TimeKind,
    (formats, zones): &mut (LastParsed<'a, Format<'a>>, LastParsed<'a, Zone>),
) -> Result<Option<Time>> {
    let format = format.map(|format| formats.get(format, Format::new)).transpose()?;
    let zone = zone.map(|zone| zones.get(zone, Zone::named)).transpose()?;
    let time = match (value, format) {
        (Value::Text(text, _), Some(format)) => unless_blank(text, |text| format.read(text, zone))?,
        // A value that is already a time needs no format.
        _ => to_time(value)?,
    };
    let Some(time) = time else { return Ok(None) };
    Ok(Some(match zone {
        None => time.with_kind(kind),
        Some(zone) if kind == TimeKind::Instant => zone.instant_of(time)?,
        Some(zone) => zone.clock_at(time)?.with_kind(kind),
    }))
}
