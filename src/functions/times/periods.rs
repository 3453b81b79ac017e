//! Periods such as `days(30)`, and the functions that add them to a time or count them between two.
//!
//! A period is a record with a count of months, days or seconds, and perhaps a zone. These three units do not
//! convert to each other: months differ in length, and so do the days on which clocks are changed.

use super::zones::Zone;
use super::{
    Given, LastParsed, TOPIC, check_zone, dates_in_zone, has_no_zone, time_parameter, to_time,
    with_times_read, with_zone,
};
use crate::data::operand::{Scaled, each_pair};
use crate::data::{Column, Number, Numbers, Records, Texts, Time, TimeKind, Type};
use crate::error::{Error, Result};
use crate::functions::FunctionProperty::*;
use crate::functions::adapter::KernelCall;
use crate::functions::{Function, GivenTypes, Help, Signature};

/// The field of a period that holds its zone.
pub const ZONE_FIELD: &str = "zone";

/// What a period counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeriodUnit {
    Months,
    Days,
    Seconds,
}

use PeriodUnit::*;

impl PeriodUnit {
    /// The unit of a type, if it is that of a period.
    pub fn of(ty: &Type) -> Option<Self> {
        let Type::Record(fields) = ty else { return None };
        let name = match &fields[..] {
            [(name, Type::Number)] => name,
            [(name, Type::Number), (zone, Type::Text)] if zone == ZONE_FIELD => name,
            _ => return None,
        };
        [Months, Days, Seconds].into_iter().find(|unit| unit.field() == name)
    }

    /// The field of a period that holds its count.
    pub fn field(self) -> &'static str {
        match self {
            Months => "months",
            Days => "days",
            Seconds => "seconds",
        }
    }

    /// The function that adds this unit to a time.
    pub fn adder(self) -> &'static Function {
        match self {
            Months => &ADD_MONTHS,
            Days => &ADD_DAYS,
            Seconds => &ADD_SECONDS,
        }
    }

    /// The function that makes a period from a count of this unit.
    pub fn maker(self) -> &'static Function {
        FUNCTIONS.iter().find(|function| function.name == self.field()).expect("each unit has its function")
    }
}

/// Defines a function that makes a period, of `$factor` units for each one that is asked for.
macro_rules! period {
    ($name:literal, $zone:literal, $factor:literal * $unit:expr, $summary:literal, $example:literal => $printed:literal) => {
        Help::new(TOPIC, $name, concat!($name, "(n", $zone, ")"))
            .summary($summary)
            .example($example, $printed)
            .types(|given| accept_count(given, $unit))
            .kernel(|call| period(call, $unit, $factor))
            .with_constants(|call| check_zone(call, 1))
            .properties(&[CanFail, TakesLabel])
    };
}

/// Defines a function that counts the units from one day to another.
macro_rules! between {
    ($name:literal, $summary:literal, $printed:literal, $count:expr) => {
        Help::new(TOPIC, $name, concat!($name, "(start, end[, zone])"))
            .summary($summary)
            .example(concat!($name, r#"(date("2023-03-10"), date("2024-03-09"))"#), $printed)
            .types(accept_two_times)
            .kernel(|call| between(call, $count))
            .with_constants(|call| check_zone(call, 2))
            .properties(&[CanFail])
    };
}

pub(in crate::functions) static FUNCTIONS: &[Function] = &[
    period!("years", "[, zone]", 12 * Months, "A period of n years, to add to a time or to subtract from it.",
        r#"date("2024-02-29") + years(1)"# => "2025-02-28"),
    period!("months", "[, zone]", 1 * Months,
        "A period of n months. A day that the new month does not have becomes its last day.",
        r#"date("2024-03-31") - months(1)"# => "2024-02-29"),
    period!("weeks", "[, zone]", 7 * Days, "A period of n weeks.",
        r#"date("2024-03-09") + weeks(2)"# => "2024-03-23"),
    period!("days", "[, zone]", 1 * Days,
        "A period of n days. Adding it keeps the time of day in `zone` (UTC by default).",
        r#"date("2024-03-09") + days(30)"# => "2024-04-08"),
    period!("hours", "", 3600 * Seconds, "A period of n hours. Here n may have a fraction.",
        r#"time("2024-03-09") + hours(1.5)"# => "2024-03-09T01:30:00Z"),
    period!("minutes", "", 60 * Seconds, "A period of n minutes.",
        r#"time("2024-03-09") - minutes(5)"# => "2024-03-08T23:55:00Z"),
    period!("seconds", "", 1 * Seconds, "A period of n seconds.",
        r#"time("2024-03-09") + seconds(90)"# => "2024-03-09T00:01:30Z"),
    ADD_MONTHS,
    ADD_DAYS,
    ADD_SECONDS,
    between!(
        "days_between",
        "The days from the date of `start` to the date of `end`, in `zone` (UTC by default). It is negative \
         if `end` is earlier.",
        "365",
        |start, end| end.as_days() - start.as_days()
    ),
    between!("months_between", "The complete months from one date to the other.", "11", complete_months),
    between!(
        "years_between",
        "The complete years from one date to the other, as for an age.",
        "0",
        |start, end| { complete_months(start, end) / 12 }
    ),
];

const ADD_MONTHS: Function = Help::new(TOPIC, "add_months", "add_months(time, n[, zone])")
    .summary("The same as `time + months(n, zone)`.")
    .example(r#"add_months(date("2024-01-31"), 1)"#, "2024-02-29")
    .types(|given| accept_addition(given, Months))
    .kernel(|call| add(call, Months))
    .with_constants(|call| check_zone(call, 2))
    .properties(&[CanFail, MovesTime]);

const ADD_DAYS: Function = Help::new(TOPIC, "add_days", "add_days(time, n[, zone])")
    .summary("The same as `time + days(n, zone)`.")
    .example(r#"add_days(time("2024-03-30 11:00"), 1, "Europe/Paris")"#, "2024-03-31T10:00:00Z")
    .types(|given| accept_addition(given, Days))
    .kernel(|call| add(call, Days))
    .with_constants(|call| check_zone(call, 2))
    .properties(&[CanFail, MovesTime]);

const ADD_SECONDS: Function = Help::new(TOPIC, "add_seconds", "add_seconds(time, n)")
    .summary("The same as `time + seconds(n)`.")
    .example(r#"add_seconds(date("2024-03-09"), 90)"#, "2024-03-09T00:01:30")
    .types(|given| accept_addition(given, Seconds))
    .kernel(|call| add(call, Seconds))
    .properties(&[CanFail, MovesTime]);

/// Accepts some arguments, then a count, and then perhaps a zone. A count that is a float is made exact.
fn accept_with_count(
    given: GivenTypes,
    before: &[Type],
    unit: PeriodUnit,
    result: Type,
) -> Result<Signature> {
    let mut wanted = [before, &[given.numeric(before.len())]].concat();
    if unit != Seconds {
        wanted.push(Type::Text);
    }
    let mut signature = given.accept_from(before.len() + 1, &wanted, result)?;
    signature.parameters[before.len()] = Type::Number;
    Ok(signature)
}

fn accept_count(given: GivenTypes, unit: PeriodUnit) -> Result<Signature> {
    let mut fields = vec![(unit.field().into(), Type::Number)];
    if given.types.len() == 2 {
        fields.push((ZONE_FIELD.into(), Type::Text));
    }
    accept_with_count(given, &[], unit, Type::Record(fields))
}

/// An `auto` gives an `auto`, because only its text shows whether it is a date or has a time of day.
fn accept_addition(given: GivenTypes, unit: PeriodUnit) -> Result<Signature> {
    let time = time_parameter(given.at(0));
    let result = if time == Type::Date && unit == Seconds { Type::DateTime } else { time.clone() };
    accept_with_count(given, &[time], unit, result)
}

fn accept_two_times(given: GivenTypes) -> Result<Signature> {
    if given.types.len() == 3 && given.types.contains(&Type::DateTime) {
        return Err(has_no_zone(given.help.name));
    }
    given.accept_from(
        2,
        &[time_parameter(given.at(0)), time_parameter(given.at(1)), Type::Text],
        Type::Number,
    )
}

fn period(call: KernelCall, unit: PeriodUnit, factor: i64) -> Column {
    let KernelCall { arguments, rows, .. } = call;
    let mut fields = arguments.to_vec();
    if factor != 1 {
        fields[0] = call.try_each(|count: Number| Ok(count.times(factor.into())?));
    }
    let names = [unit.field(), ZONE_FIELD][..fields.len()].iter().map(|&name| name.into()).collect();
    Records::new(names, fields, rows).into()
}

fn add(call: KernelCall, unit: PeriodUnit) -> Column {
    let KernelCall { arguments: written, rows, .. } = call;
    let arguments = with_times_read(written);
    let sums = add_to_column(&arguments, unit, rows).unwrap_or_else(|| {
        let arguments = with_zone(arguments, 2);
        let mut zones = LastParsed(None);
        KernelCall { arguments: &arguments, ..call }.try_each(
            |(given, (count, zone)): (Given, (Number, &str))| {
                let zone = zones.get(zone, Zone::named)?;
                to_time(&given)?.map(|time| add_in_zone(time, count, unit, zone)).transpose()
            },
        )
    });
    if (0..rows).any(|row| written[0].text(row).is_some()) { as_autos(sums, &written[0], rows) } else { sums }
}

/// Writes times as the text of `auto`s. Two `auto`s are equal only if their texts are, so a space before the
/// time of day is kept from the text that was given.
fn as_autos(times: Column, given: &Column, rows: usize) -> Column {
    let has_space = |row| given.text(row).is_some_and(|text| text.as_bytes().get(10) == Some(&b' '));
    Texts::from_times(times, rows, has_space)
}

/// The fast loops, for times that need no zone. Returns `None` if a row may fail.
fn add_to_column(arguments: &[Column], unit: PeriodUnit, rows: usize) -> Option<Column> {
    let [column @ Column::Time(_, kind), counts] = arguments else { return None };
    let (mut times, mut counts) = (Scaled::times(column)?, Scaled::numbers(counts)?);
    if unit == Seconds {
        (times, counts) = times.align(counts)?;
    } else if counts.scale > 0 {
        return None;
    }
    let scale = times.scale;
    let day = Numbers::unit(scale).checked_mul(Time::SECONDS_PER_DAY)?;
    let sum = |time: i64, count: i64| match unit {
        Seconds => time.checked_add(count),
        Days => time.checked_add(count.checked_mul(day)?),
        Months => {
            let start = Time::from_scaled(time, scale, *kind);
            time.checked_add((start.add_months(count).ok()?.as_days() - start.as_days()).checked_mul(day)?)
        }
    };
    let mantissas = each_pair(&times.mantissas, &counts.mantissas, rows, |time, count| {
        if time == Numbers::NULL || count == Numbers::NULL {
            return (Numbers::NULL, false);
        }
        sum(time, count).map_or((0, true), |sum| (sum, sum == Numbers::NULL))
    })?;
    Column::times(Numbers { mantissas, scale }, kind_of_sum(*kind, unit))
}

fn kind_of_sum(kind: TimeKind, unit: PeriodUnit) -> TimeKind {
    if kind == TimeKind::Date && unit == Seconds { TimeKind::DateTime } else { kind }
}

/// A date or a datetime is already what a clock shows, so only an instant needs the zone.
fn add_in_zone(time: Time, count: Number, unit: PeriodUnit, zone: &Zone) -> Result<Time> {
    if unit == Seconds {
        return time.with_kind(kind_of_sum(time.kind(), unit)).add_number_of_seconds(count);
    }
    let count = count.to_integer().ok_or_else(|| {
        let smaller = if unit == Months { "days" } else { "hours" };
        Error::new(format!("the number of {} must be whole, but is {count}", unit.field()))
            .with_help(format!("round it, or add `{smaller}(n)`"))
    })?;
    let count = i64::try_from(count).unwrap_or(i64::MAX);
    let add_to_clock = |clock: Time| match unit {
        Months => clock.add_months(count),
        _ => clock.add_seconds(count.saturating_mul(Time::SECONDS_PER_DAY), clock.kind()),
    };
    // Adding nothing must not move a time from the second to the first of two hours that look the same.
    if time.kind() != TimeKind::Instant || count == 0 {
        return add_to_clock(time);
    }
    zone.instant_of(add_to_clock(zone.clock_at(time)?)?)
}

fn between(call: KernelCall, count: impl Fn(Time, Time) -> i64) -> Column {
    let KernelCall { arguments, rows, faults } = call;
    let zone = with_zone(arguments.to_vec(), 2).remove(2);
    let dates = [0, 1].map(|index| {
        let arguments = [arguments[index].clone(), zone.clone()];
        dates_in_zone(KernelCall { arguments: &arguments, rows, faults })
    });
    KernelCall { arguments: &dates, rows, faults }.each(|(start, end): (Time, Time)| count(start, end))
}

/// The most months that can be added to the earlier date without passing the later one.
fn complete_months(start: Time, end: Time) -> i64 {
    if end < start {
        return -complete_months(end, start);
    }
    let months = end.months_since_year_0() - start.months_since_year_0();
    months - i64::from(start.add_months(months).is_ok_and(|reached| reached > end))
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZoneDatabase;
    use jiff::{Span, Timestamp};

    use super::*;
    use crate::data::{Faults, Value};

    #[test]
    fn adds_as_jiff_does() {
        let mut random = fastrand::Rng::with_seed(2);
        for name in ["UTC", "Europe/Paris", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"] {
            let zone = TimeZoneDatabase::bundled().get(name).unwrap();
            // These are half hours, so that some sums fall where the clocks are changed.
            let rows: Vec<_> =
                (0..5000).map(|_| (1800 * random.i64(-99_999..999_999), random.i64(-40..40))).collect();
            let (mantissas, counts) = rows.iter().copied().unzip();
            let times = Column::times(Numbers { mantissas, scale: 0 }, TimeKind::Instant).unwrap();
            let mut arguments = vec![times, Column::integers(counts)];
            arguments.extend((name != "UTC").then(|| Column::Constant(Value::text(name))));
            for unit in [Days, Months] {
                let sums = unit.adder().call(&arguments, rows.len(), &mut Faults::new());
                for (row, &(seconds, count)) in rows.iter().enumerate() {
                    let start = Timestamp::from_second(seconds).unwrap().to_zoned_datetime(zone.clone());
                    let span = if unit == Days { Span::new().days(count) } else { Span::new().months(count) };
                    let expected = start.checked_add(span).unwrap().timestamp().as_second();
                    assert_eq!(sums.time(row).unwrap().as_seconds(), expected, "{start} + {span}");
                }
            }
        }
    }
}
