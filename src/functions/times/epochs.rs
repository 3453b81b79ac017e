//! Converts between times and counts since the start of 1970, and gives the time of the run.

use super::{TOPIC, check_zone, dates_in_zone, read, with_zone};
use crate::data::{Column, Number, Numbers, Time, TimeKind, Type};
use crate::error::{Error, Result};
use crate::functions::FunctionProperty::*;
use crate::functions::adapter::KernelCall;
use crate::functions::constants::KnownArguments;
use crate::functions::{Function, Help};
use crate::wording::quote;

/// The short and the long name of each unit. Each is a thousandth of the one before.
pub(super) const UNITS: [(&str, &str); 4] =
    [("s", "seconds"), ("ms", "milliseconds"), ("us", "microseconds"), ("ns", "nanoseconds")];

pub(in crate::functions) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "epoch", "epoch(time[, unit])")
        .summary(
            "The seconds since the start of 1970, including any fraction. The unit may also be \"ms\", \"us\" \
             or \"ns\".",
        )
        .example(r#"epoch(time("1970-01-02"), "ms")"#, "86400000")
        .types(|given| given.accept_from(1, &[Type::Time, Type::Text], Type::Number))
        // Every time fits in a number, so this cannot fail.
        .kernel(epoch)
        .with_constants(check_unit),
    Help::new(TOPIC, "from_epoch", "from_epoch(n[, unit])")
        .summary("The time that is n seconds after the start of 1970. The unit may also be \"ms\", \"us\" or \"ns\".")
        .example(r#"from_epoch(1709994600250, "ms")"#, "2024-03-09T14:30:00.25Z")
        .types(|given| {
            let mut signature = given.accept_from(1, &[given.numeric(0), Type::Text], Type::Time)?;
            signature.parameters[0] = Type::Number;
            Ok(signature)
        })
        .kernel(from_epoch)
        .with_constants(check_unit)
        .properties(&[CanFail]),
    Help::new(TOPIC, "now", "now()")
        .summary("The time at which the run started. It is the same in every row and statement.")
        .example(r#"now() > time("2020-01-01")"#, "true")
        .types(|given| given.accept(&[], Type::Time))
        .kernel(|call| call.arguments[0].clone())
        .properties(&[ReadsClock]),
    Help::new(TOPIC, "today", "today([zone])")
        .summary("The date of `now()` in `zone` (UTC by default).")
        .example("today() == date(now())", "true")
        .types(|given| given.accept_from(0, &[Type::Text], Type::Date))
        .kernel(|call| dates_in_zone(KernelCall { arguments: &with_zone(call.arguments.to_vec(), 1), ..call }))
        .with_constants(|call| check_zone(call, 0))
        .properties(&[CanFail, ReadsClock, TakesLabel]),
];

/// How many decimal places of a second the unit stands for.
fn places_of(unit: &str) -> Option<u8> {
    let position = UNITS.iter().position(|&(short, long)| unit == short || unit == long)?;
    Some(3 * position as u8)
}

fn check_unit(call: &mut KnownArguments) -> Result<()> {
    if call.types.len() < 2 {
        return Ok(());
    }
    let unit = call.required_text(1, "unit")?;
    places_of(unit).map(drop).ok_or_else(|| {
        Error::new(format!("`{}` has no unit {}", call.name, quote(unit)))
            .with_help("the units are \"s\", \"ms\", \"us\" and \"ns\"")
    })
}

/// The places of a call's unit, if it has one. The binder has checked that it is a valid constant.
fn given_places(call: &KernelCall) -> Option<u8> {
    places_of(call.arguments.get(1)?.text(0)?)
}

fn epoch(call: KernelCall) -> Column {
    let places = given_places(&call).unwrap_or(0);
    match &call.arguments[0] {
        Column::Time(seconds, _) if places == 0 => Column::Number(seconds.clone()),
        Column::Time(seconds, _) if let Some(mantissas) = seconds.mantissas_at(seconds.scale.max(places)) => {
            Numbers { mantissas, scale: seconds.scale.saturating_sub(places) }.into()
        }
        _ => call.each(|time: Time| Number::new(time.as_nanoseconds(), (9 - places).into()).ok()),
    }
}

/// Without a unit, a count that is too large to be seconds is an error.
fn from_epoch(call: KernelCall) -> Column {
    let places = given_places(&call);
    if let Column::Number(counts) = &call.arguments[0] {
        let looks_like_seconds =
            |count: i64| read::looks_like_seconds(Number::from_scaled(count, counts.scale));
        let seconds =
            Numbers { mantissas: counts.mantissas.clone(), scale: counts.scale + places.unwrap_or(0) };
        let is_plain = |range: std::ops::RangeInclusive<i64>| {
            looks_like_seconds(*range.start()) && looks_like_seconds(*range.end())
        };
        if (places.is_some() || counts.range().is_none_or(is_plain))
            && let Some(times) = Column::times(seconds, TimeKind::Instant)
        {
            return times;
        }
    }
    call.try_each(|count: Number| match places {
        None => read::from_seconds(count, "from_epoch"),
        Some(places) => read::after_1970(Number::new(count.mantissa(), count.scale() + u32::from(places))?),
    })
}
