//! `start_of`, which rounds a time down to a unit of the clock or the calendar.

use super::zones::Zone;
use super::{
    Given, LastParsed, TOPIC, accept_time, check_zone, dates_in_zone, each_time, to_time, weekday,
    with_times_read, with_zone,
};
use crate::data::{Column, Numbers, Time, TimeKind, Type};
use crate::error::{Error, Result};
use crate::functions::FunctionProperty::*;
use crate::functions::adapter::KernelCall;
use crate::functions::constants::KnownArguments;
use crate::functions::{Function, Help};
use crate::wording::quote;

const SECONDS_PER_HOUR: i64 = 3600;

pub(in crate::functions) static FUNCTIONS: &[Function] = &[Help::new(
    TOPIC,
    "start_of",
    "start_of(time, unit[, zone])",
)
.summary(
    "The start of the \"year\", \"quarter\", \"month\", \"week\" (Monday) or \"day\", as a date. Or the \
         start of the \"hour\", \"minute\" or \"second\", or of a unit such as \"15 minutes\", as a time. It \
         uses the local time in `zone` (UTC by default).",
)
.example(r#"start_of(time("2024-03-09 14:30"), "week")"#, "2024-03-04")
.types(|given| accept_time(given, 2, Type::Time))
.kernel(start_of)
.with_constants(check_unit)
.properties(&[CanFail])];

#[derive(Clone, Copy)]
enum Unit {
    /// This many seconds, which divide a day into equal parts.
    Seconds(i64),
    Day,
    Week,
    /// This many months, which divide a year into equal parts.
    Months(u32),
}

impl Unit {
    fn named(name: &str) -> Result<Self> {
        let lower = name.trim().to_ascii_lowercase();
        let (count, word) = lower.split_once(' ').unwrap_or(("1", &lower));
        let count = count.parse::<u16>().map_or(0, i64::from);
        let part_of_day = |seconds: i64| {
            (seconds > 0 && Time::SECONDS_PER_DAY % seconds == 0).then_some(Self::Seconds(seconds))
        };
        let unit = match (count, word.strip_suffix('s').unwrap_or(word)) {
            (_, "second") => part_of_day(count),
            (_, "minute") => part_of_day(count * 60),
            (_, "hour") => part_of_day(count * SECONDS_PER_HOUR),
            (1, "day") => Some(Self::Day),
            (1, "week") => Some(Self::Week),
            (1..=4 | 6 | 12, "month") => Some(Self::Months(count as u32)),
            (1, "quarter") => Some(Self::Months(3)),
            (1, "year") => Some(Self::Months(12)),
            _ => None,
        };
        unit.ok_or_else(|| {
            Error::new(format!("`start_of` has no unit {}", quote(name))).with_help(
                "the units are \"year\", \"quarter\", \"month\", \"week\", \"day\", \"hour\", \"minute\" and \
                 \"second\", and equal parts of a day or a year, such as \"15 minutes\" or \"6 months\"",
            )
        })
    }

    /// The seconds since 1970 at the start of the unit that holds this time on the clock.
    #[inline]
    fn start(self, clock: Time) -> i64 {
        let days = match self {
            Self::Seconds(length) => return clock.as_seconds() - clock.as_seconds().rem_euclid(length),
            Self::Day => clock.as_days(),
            // The first day of the year -9999 is a Monday, so no week starts before it.
            Self::Week => clock.as_days() - (weekday(clock) - 1),
            Self::Months(length) => {
                let (year, month, _) = clock.date();
                Time::from_date(year, month - (month - 1) % length, 1).unwrap_or(clock).as_days()
            }
        };
        days * Time::SECONDS_PER_DAY
    }
}

/// The unit decides the type of the result.
fn check_unit(call: &mut KnownArguments) -> Result<()> {
    call.result = match (Unit::named(call.required_text(1, "unit")?)?, &call.types[0]) {
        (Unit::Seconds(_), Type::Date | Type::DateTime) => Type::DateTime,
        (Unit::Seconds(_), _) => Type::Time,
        _ => Type::Date,
    };
    check_zone(call, 2)
}

fn start_of(call: KernelCall) -> Column {
    let KernelCall { arguments: written, rows, faults } = call;
    // The binder has checked that the unit is a valid constant.
    let Some(Ok(unit)) = written[1].text(0).map(Unit::named) else { return Column::NULL };
    let mut arguments = with_zone(with_times_read(written), 2);
    arguments.remove(1);
    let call = KernelCall { arguments: &arguments, rows, faults };
    let starts = |seconds: &Numbers, from: TimeKind, kind: TimeKind| {
        let mantissas = each_time(seconds, from, |clock| unit.start(clock));
        Column::Time(Numbers { mantissas, scale: 0 }.into(), kind)
    };
    let Unit::Seconds(length) = unit else {
        return match dates_in_zone(call) {
            Column::Time(dates, kind) => starts(&dates, kind, kind),
            // A column in which every date is null may have another form.
            _ => Column::NULL,
        };
    };
    let has_no_zone =
        (0..rows).find_map(|row| written[0].time(row)).is_some_and(|time| time.kind() != TimeKind::Instant);
    let kind = if has_no_zone { TimeKind::DateTime } else { TimeKind::Instant };
    if let (Column::Time(seconds, from), 2) = (&arguments[0], written.len()) {
        return starts(seconds, *from, kind);
    }
    let mut zones = LastParsed(None);
    call.try_each(|(given, zone): (Given, &str)| {
        let zone = zones.get(zone, Zone::named)?;
        let Some(time) = to_time(&given)? else { return Ok(None) };
        let clock = zone.clock_at(time)?;
        let to_start = unit.start(clock) - clock.as_seconds();
        let whole_seconds = |time: Time| Time::from_scaled(time.as_seconds(), 0, TimeKind::DateTime);
        // Going back from the instant keeps apart the two hours that look the same when clocks go back. But a
        // longer unit may have started before the clocks were changed.
        if has_no_zone || length <= SECONDS_PER_HOUR && time.kind() != TimeKind::Date {
            whole_seconds(time).add_seconds(to_start, kind).map(Some)
        } else {
            zone.instant_of(whole_seconds(clock).add_seconds(to_start, TimeKind::DateTime)?).map(Some)
        }
    })
}
