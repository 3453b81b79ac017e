//! Functions on dates and times.

pub(super) mod epochs;
mod fixed_format;
mod format;
pub(super) mod periods;
mod read;
pub(super) mod start_of;
mod zones;

use std::sync::Arc;

use self::fixed_format::FixedFormat;
use self::format::Format;
use self::zones::Zone;
use super::FunctionProperty::*;
use super::adapter::{Arguments, KernelCall, LastParsed};
use super::constants::KnownArguments;
use super::{Function, GivenTypes, Help, Signature};
use crate::data::{Column, Numbers, Time, TimeKind, Type, Value};
use crate::error::{Error, Result};

const TOPIC: &str = "Times";

/// Defines a function that gives one part of a time. `$printed` is its result for the time in the example.
macro_rules! part {
    ($name:literal, $summary:literal, $printed:literal, $part:expr) => {
        Help::new(TOPIC, $name, concat!($name, "(time[, zone])"))
            .summary($summary)
            .example(concat!($name, r#"(time("2024-03-09 14:30"))"#), $printed)
            .types(|given| accept_time(given, 1, Type::Number))
            .kernel(|call| part(call, |time| i64::from(($part)(time))))
            .with_constants(|call| check_zone(call, 1))
            .properties(&[CanFail])
    };
}

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "time", "time(x[, format][, zone])")
        .summary(
            "An instant, from text in ISO form or in a strftime format. A value without a zone is read in \
             `zone` (UTC by default). Empty text gives null.",
        )
        .example(r#"time("09/03/2024 14:30", "%d/%m/%Y %H:%M", "Europe/Paris")"#, "2024-03-09T13:30:00Z")
        .types(|given| accept_conversion(given, Type::Time))
        .kernel(|call| convert(call, TimeKind::Instant))
        .with_constants(check_conversion)
        .properties(&[CanFail]),
    Help::new(TOPIC, "date", "date(x[, format][, zone])")
        .summary("A day, from text or from a time. For a time, it is the day in `zone` (UTC by default).")
        .example(r#"date("2024-03-09T23:30:00Z", "Asia/Tokyo")"#, "2024-03-10")
        .types(|given| accept_conversion(given, Type::Date))
        .kernel(|call| convert(call, TimeKind::Date))
        .with_constants(check_conversion)
        .properties(&[CanFail]),
    Help::new(TOPIC, "datetime", "datetime(x[, format][, zone])")
        .summary(
            "A day and a time of day, with no zone. For a time, it is the local time in `zone` (UTC by \
             default).",
        )
        .example(r#"datetime("2024-03-09T23:30:00Z", "Asia/Tokyo")"#, "2024-03-10T08:30:00")
        .types(|given| accept_conversion(given, Type::DateTime))
        .kernel(|call| convert(call, TimeKind::DateTime))
        .with_constants(check_conversion)
        .properties(&[CanFail]),
    Help::new(TOPIC, "format_time", "format_time(time, format[, zone])")
        .summary(
            "The time or date as text, in a strftime format. Like `year` and the other parts below, it \
             uses the local time in `zone` (UTC by default).",
        )
        .example(r#"format_time(time("2024-03-09"), "%b %Y")"#, "Mar 2024")
        .types(|given| accept_time(given, 2, Type::Text))
        .kernel(format_time)
        .with_constants(check_format_and_zone)
        .properties(&[CanFail]),
    part!("year", "The year.", "2024", |time: Time| time.date().0),
    part!("quarter", "The quarter of the year, from 1 to 4.", "1", |time: Time| time.date().1.div_ceil(3)),
    part!("month", "The month, from 1 to 12.", "3", |time: Time| time.date().1),
    part!("week", "The ISO week, from 1 to 53. A week belongs to the year of its Thursday.", "10", iso_week),
    part!("day", "The day of the month, from 1 to 31.", "9", |time: Time| time.date().2),
    part!("hour", "The hour, from 0 to 23.", "14", |time: Time| time.time_of_day().0),
    part!("minute", "The minute, from 0 to 59.", "30", |time: Time| time.time_of_day().1),
    part!("second", "The whole second, from 0 to 59.", "0", |time: Time| time.time_of_day().2),
    part!("weekday", "The day of the week, from 1 for Monday to 7 for Sunday.", "6", weekday),
];

/// The first day of 1970 was a Thursday.
fn weekday(time: Time) -> i64 {
    (time.as_days() + 3).rem_euclid(7) + 1
}

fn iso_week(time: Time) -> i64 {
    // The calendar starts on a Monday and ends on a Friday, so every week has its Thursday.
    let to_thursday = (4 - weekday(time)) * Time::SECONDS_PER_DAY;
    let thursday = time.add_seconds(to_thursday, TimeKind::Date).unwrap_or(time);
    let new_year = Time::from_date(thursday.date().0, 1, 1).unwrap_or(thursday);
    (thursday.as_days() - new_year.as_days()) / 7 + 1
}

/// Accepts text or a time, then perhaps a format and a zone.
fn accept_conversion(given: GivenTypes, result: Type) -> Result<Signature> {
    let first = given.at(0);
    match first {
        _ if !(1..=3).contains(&given.types.len()) => Err(given.wrong_count("1 to 3 arguments")),
        Type::Number | Type::Float => Err(given.wrong_type("text", &first).with_help(
            "for seconds since 1970, write `from_epoch(x)`; for milliseconds, `from_epoch(x, \"ms\")`",
        )),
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
    let mut wanted = vec![Type::Text; required + 1];
    wanted[0] = time_parameter(first);
    given.accept_from(required, &wanted, result)
}

/// A time or an `auto` is not converted. A date must stay a date, or a zone would move it to another day.
fn time_parameter(given: Type) -> Type {
    if given.time_kind().is_some() || given == Type::Auto { given } else { Type::Time }
}

fn has_no_zone(name: &str) -> Error {
    Error::new(format!("`{name}` cannot convert a datetime to a zone, because a datetime has no zone"))
        .with_help(
            "if it is already local time, remove the zone; if it is in UTC, write `time(x)` instead of `x`",
        )
}

/// Checks the zone at this position, if the call has one and it is a constant.
fn check_zone(call: &KnownArguments, index: usize) -> Result<()> {
    call.text(index).map_or(Ok(()), |zone| Zone::named(zone).map(drop))
}

fn check_format_and_zone(call: &mut KnownArguments) -> Result<()> {
    call.text(1).map(Format::new).transpose()?;
    check_zone(call, 2)
}

/// Checks the constants of `time`, `date` and `datetime`.
fn check_conversion(call: &mut KnownArguments) -> Result<()> {
    let (format, zone) = match call.text(1) {
        Some(second) if call.types.len() == 2 => format_or_zone(second),
        format => (format, call.text(2)),
    };
    format.map(Format::new).transpose()?;
    let zone = zone.map(Zone::named).transpose()?;
    // Only `time` says in which zone a datetime is.
    if zone.is_some() && call.types[0] == Type::DateTime && call.result != Type::Time {
        return Err(has_no_zone(call.name));
    }
    Ok(())
}

/// Decides whether the second argument of `time(x, …)` is a format or a zone, and returns `(format, zone)`.
fn format_or_zone(text: &str) -> (Option<&str>, Option<&str>) {
    if text.contains('%') || format::to_strftime(text).is_some() {
        (Some(text), None)
    } else {
        (None, Some(text))
    }
}

/// The first argument of a function on times.
enum Given<'a> {
    Time(Time),
    Text(&'a str),
    Other(Value),
}

impl<'a> Arguments<'a> for Given<'a> {
    #[inline]
    fn read(columns: &'a [Column], row: usize) -> Option<Self> {
        let column = &columns[0];
        let time_or_text = column.time(row).map(Self::Time).or_else(|| column.text(row).map(Self::Text));
        time_or_text.or_else(|| Value::read(columns, row).map(Self::Other))
    }
}

/// Text is read in ISO form, and blank text gives `None`.
#[inline]
fn to_time(given: &Given) -> Result<Option<Time>> {
    match given {
        Given::Time(time) => Ok(Some(*time)),
        Given::Text(text) => unless_blank(text, read::iso),
        Given::Other(value) => read::iso(&value.to_string()).map(Some),
    }
}

/// The arguments, with the first read as times if it is all ISO text. Other calls then share that work.
fn with_times_read(arguments: &[Column]) -> Vec<Column> {
    let mut arguments = arguments.to_vec();
    if let Column::Text(texts) = &arguments[0]
        && let Some(times) = texts.times()
    {
        arguments[0] = times.clone();
    }
    arguments
}

/// The arguments, with UTC at this last position if the call names no zone.
fn with_zone(mut arguments: Vec<Column>, position: usize) -> Vec<Column> {
    arguments.resize(position + 1, Column::Constant(Value::text("UTC")));
    arguments
}

/// The kernel that gives the date of a time in a zone.
fn dates_in_zone(call: KernelCall) -> Column {
    let arguments = with_times_read(call.arguments);
    if let Some(clocks) = clocks_in_zone(&arguments[0], &arguments[1]) {
        return convert(KernelCall { arguments: &[clocks], ..call }, TimeKind::Date);
    }
    let mut readers = (LastParsed(None), LastParsed(None));
    KernelCall { arguments: &arguments, ..call }.try_each(|(given, zone): (Given, &str)| {
        convert_one(&given, None, Some(zone), TimeKind::Date, &mut readers)
    })
}

/// What the clocks of a constant zone show at a column of times. `None` if the rows must be converted one by one.
fn clocks_in_zone(times: &Column, zone: &Column) -> Option<Column> {
    match (times, zone) {
        (Column::Time(_, TimeKind::Date), Column::Constant(Value::Text(name, _))) => {
            Zone::named(name).ok().map(|_| times.clone())
        }
        (Column::Time(instants, _), Column::Constant(Value::Text(name, _))) if &**name == "UTC" => {
            Some(Column::Time(instants.clone(), TimeKind::DateTime))
        }
        (Column::Time(instants, _), Column::Constant(Value::Text(name, _))) => {
            Zone::named(name).ok()?.clocks_at(instants)
        }
        _ => None,
    }
}

/// The loop over a column of times, for a function that gives an integer.
#[inline]
fn each_time(seconds: &Numbers, kind: TimeKind, function: impl Fn(Time) -> i64) -> Vec<i64> {
    // A division by a constant is several times as fast, so each usual scale has its own loop.
    #[inline(always)]
    fn at_scale(seconds: &Numbers, scale: u8, kind: TimeKind, function: impl Fn(Time) -> i64) -> Vec<i64> {
        let mut results = seconds.mantissas.clone();
        for mantissa in results.iter_mut().filter(|mantissa| **mantissa != Numbers::NULL) {
            *mantissa = function(Time::from_scaled(*mantissa, scale, kind));
        }
        results
    }
    match seconds.scale {
        0 => at_scale(seconds, 0, kind, function),
        3 => at_scale(seconds, 3, kind, function),
        6 => at_scale(seconds, 6, kind, function),
        scale => at_scale(seconds, scale, kind, function),
    }
}

fn unless_blank(text: &str, read: impl FnOnce(&str) -> Result<Time>) -> Result<Option<Time>> {
    match text.trim_ascii() {
        "" => Ok(None),
        text => read(text).map(Some),
    }
}

fn part(call: KernelCall, part: impl Fn(Time) -> i64) -> Column {
    let mut arguments = with_times_read(call.arguments);
    if let [times, zone] = &arguments[..]
        && let Some(clocks) = clocks_in_zone(times, zone)
    {
        arguments = vec![clocks];
    }
    let call = KernelCall { arguments: &arguments, ..call };
    let mut zones = LastParsed(None);
    match call.arguments {
        [Column::Time(seconds, kind)] => Column::integers(each_time(seconds, *kind, part)),
        [_] => call.try_each(|given: Given| Ok(to_time(&given)?.map(&part))),
        _ => call.try_each(|(given, zone): (Given, &str)| {
            let zone = zones.get(zone, Zone::named)?;
            to_time(&given)?.map(|time| Ok(part(zone.clock_at(time)?))).transpose()
        }),
    }
}

fn format_time(call: KernelCall) -> Column {
    let mut arguments = with_zone(with_times_read(call.arguments), 2);
    // A date may start at another time than midnight, where the clocks jump over that.
    if let [times @ Column::Time(_, kind), Column::Constant(Value::Text(format, _)), zone] = &arguments[..]
        && (*kind != TimeKind::Date || call.arguments.len() == 2)
        && let Some(fixed) = FixedFormat::new(format).filter(|_| Format::new(format).is_ok())
        && let Some(Column::Time(clocks, _)) = clocks_in_zone(times, zone)
        && let Some(texts) = fixed.write_all(&clocks)
    {
        return texts;
    }
    let mut formats = LastParsed(None);
    let mut zones = LastParsed(None);
    // Times are read first, so that blank text gives null.
    if !matches!(arguments[0], Column::Time(..)) {
        let reading = KernelCall { arguments: &arguments, rows: call.rows, faults: call.faults };
        arguments[0] = reading.try_each(|(given, _): (Given, (&str, &str))| to_time(&given));
    }
    KernelCall { arguments: &arguments, ..call }.write_each(
        |(time, (format, zone)): (Time, (&str, &str)), output| {
            formats.get(format, Format::new)?.write(time, zones.get(zone, Zone::named)?, output)
        },
    )
}

/// The kernel of `time`, `date` and `datetime`.
fn convert(call: KernelCall, kind: TimeKind) -> Column {
    if let [_, zone @ Column::Constant(Value::Text(second, _))] = call.arguments
        && kind != TimeKind::Instant
        && let (None, Some(_)) = format_or_zone(second)
        && let Some(clocks) = clocks_in_zone(&with_times_read(call.arguments)[0], zone)
    {
        return convert(KernelCall { arguments: &[clocks], ..call }, kind);
    }
    let mut readers = (LastParsed(None), LastParsed(None));
    match call.arguments {
        [_] => match &with_times_read(call.arguments)[0] {
            Column::Time(seconds, from) if kind == TimeKind::Date => {
                let mantissas = each_time(seconds, *from, |time| time.with_kind(kind).as_seconds());
                Column::Time(Arc::new(Numbers { mantissas, scale: 0 }), kind)
            }
            Column::Time(seconds, _) => Column::Time(seconds.clone(), kind),
            _ => call.try_each(|given: Given| Ok(to_time(&given)?.map(|time| time.with_kind(kind)))),
        },
        [_, _] => {
            let mut meanings = LastParsed(None);
            call.try_each(|(given, second): (Given, &str)| {
                let (format, zone) = *meanings.get(second, |text| Ok(format_or_zone(text)))?;
                convert_one(&given, format, zone, kind, &mut readers)
            })
        }
        _ => call.try_each(|(given, (format, zone)): (Given, (&str, &str))| {
            convert_one(&given, Some(format), Some(zone), kind, &mut readers)
        }),
    }
}

fn convert_one<'a>(
    given: &Given,
    format: Option<&'a str>,
    zone: Option<&'a str>,
    kind: TimeKind,
    (formats, zones): &mut (LastParsed<'a, Format<'a>>, LastParsed<'a, Zone>),
) -> Result<Option<Time>> {
    let format = format.map(|format| formats.get(format, Format::new)).transpose()?;
    let zone = zone.map(|zone| zones.get(zone, Zone::named)).transpose()?;
    let time = match (given, format) {
        (Given::Text(text), Some(format)) => unless_blank(text, |text| format.read(text, zone))?,
        // A value that is already a time needs no format.
        _ => to_time(given)?,
    };
    let Some(time) = time else { return Ok(None) };
    Ok(Some(match zone {
        None => time.with_kind(kind),
        Some(zone) if kind == TimeKind::Instant => zone.instant_of(time)?,
        Some(zone) => zone.clock_at(time)?.with_kind(kind),
    }))
}
