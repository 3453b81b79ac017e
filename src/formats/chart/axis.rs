//! An axis turns a number into a position, and has ticks at round numbers or at round times.

use crate::data::{Time, TimeKind};

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = Time::SECONDS_PER_DAY;
/// The average length of a month.
const MONTH: f64 = 30.44 * DAY as f64;
/// The distances between the ticks of a time axis, in seconds and then in months.
#[rustfmt::skip]
const SECOND_STEPS: [i64; 19] = [
    1, 2, 5, 10, 15, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE,
    HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY,
];
const MONTH_STEPS: [i64; 4] = [1, 2, 3, 6];
/// Weeks start on Monday, and 1970 began on a Thursday.
const FIRST_MONDAY: i64 = 4 * DAY;

pub struct Axis {
    low: f64,
    high: f64,
    /// Each tick with its label.
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis from `low` to `high`, with at most about `max_ticks` ticks.
    pub fn of_numbers((low, high): (f64, f64), max_ticks: usize) -> Self {
        let (low, high) = with_some_length(low, high, (low.abs() / 10.0).max(1.0));
        let step = tick_step(low, high, max_ticks);
        let first = (low / step - 1e-9).ceil();
        let values = (0..=max_ticks).map(|index| (first + index as f64) * step);
        let values = values.take_while(|value| *value <= high + step * 1e-9 && value.is_finite());
        let mut ticks: Vec<_> = values.map(|value| (value, number_label(value, step))).collect();
        ticks.dedup_by(|right, left| left.1 == right.1);
        Self { low, high, ticks }
    }

    /// As [`Self::of_numbers`], but both ends move out to the next tick.
    pub fn with_round_ends((low, high): (f64, f64), max_ticks: usize) -> Self {
        let (low, high) = with_some_length(low, high, (low.abs() / 10.0).max(1.0));
        let step = tick_step(low, high, max_ticks);
        let (first, last) = ((low / step + 1e-9).floor(), (high / step - 1e-9).ceil());
        let values =
            (0..=((last - first) as usize).min(max_ticks + 2)).map(|index| (first + index as f64) * step);
        let ticks = values.filter(|value| value.is_finite()).map(|value| (value, number_label(value, step)));
        let (low, high) = ((first * step).max(f64::MIN).min(low), (last * step).min(f64::MAX).max(high));
        Self { low, high, ticks: ticks.collect() }
    }

    /// An axis of seconds since 1970. Its labels are in UTC.
    pub fn of_times((low, high): (f64, f64), max_ticks: usize) -> Self {
        let (low, high) = with_some_length(low, high, DAY as f64);
        let least_step = (high - low) / max_ticks.max(1) as f64;
        let mut ticks = match SECOND_STEPS.into_iter().find(|&step| step as f64 >= least_step) {
            Some(step) => ticks_by_seconds(low, high, step),
            None => ticks_by_months(low, high, least_step / MONTH),
        };
        if ticks.is_empty() {
            let start = Time::new((low * 1e3).round() as i128 * 1_000_000, TimeKind::DateTime);
            let shown = |time: Time| if time.is_midnight() { time.with_kind(TimeKind::Date) } else { time };
            ticks.extend(start.map(|time| (low, shown(time).to_string())));
        }
        Self { low, high, ticks }
    }

    /// Where a value is, from 0 at the low end to 1 at the high end.
    pub fn fraction(&self, value: f64) -> f64 {
        // The halves keep the difference of two huge floats from overflowing.
        let length = (self.high / 2.0 - self.low / 2.0).max(f64::MIN_POSITIVE);
        ((value / 2.0 - self.low / 2.0) / length).clamp(0.0, 1.0)
    }
}

fn with_some_length(low: f64, high: f64, margin: f64) -> (f64, f64) {
    if low < high { (low, high) } else { ((low - margin).max(f64::MIN), (high + margin).min(f64::MAX)) }
}

fn tick_step(low: f64, high: f64, max_ticks: usize) -> f64 {
    let ticks = max_ticks.max(2) as f64;
    round_step(high / ticks - low / ticks)
}

/// The first of 1, 2, 5, 10, 20 and so on that is not below `least`.
fn round_step(least: f64) -> f64 {
    let least = least.max(1e-300);
    let unit = libm::pow(10.0, libm::log10(least).floor());
    let steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * unit);
    steps.into_iter().find(|step| *step >= least && step.is_finite()).unwrap_or(least)
}

/// Writes a number with the digits that a difference of `precision` needs.
pub fn number_label(value: f64, precision: f64) -> String {
    if value.abs() <= precision * 1e-6 {
        return "0".into();
    }
    let magnitude =
        |number: f64| libm::log10(number.abs().max(f64::MIN_POSITIVE) * (1.0 + 1e-9)).floor() as i32;
    let without_zeros = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
            .to_owned()
    };
    if (1e-6..1e15).contains(&value.abs()) {
        let places = (-magnitude(precision)).clamp(0, 20) as usize;
        return without_zeros(&format!("{value:.places$}"));
    }
    let places = (magnitude(value) - magnitude(precision)).clamp(0, 15) as usize;
    let text = format!("{value:.places$e}");
    text.split_once('e').map_or(text.clone(), |(digits, power)| format!("{}e{power}", without_zeros(digits)))
}

/// A tick within a day has its date only if it is the first tick of that day.
fn ticks_by_seconds(low: f64, high: f64, step: i64) -> Vec<(f64, String)> {
    let offset = if step >= 7 * DAY { FIRST_MONDAY } else { 0 };
    let first = ((low - offset as f64) / step as f64).ceil() as i64;
    let mut ticks = Vec::new();
    let mut last_day = None;
    for seconds in (first..).map(|index| index * step + offset).take_while(|&seconds| seconds as f64 <= high)
    {
        let Ok(time) = Time::new(i128::from(seconds) * 1_000_000_000, TimeKind::DateTime) else { continue };
        let day = time.with_kind(TimeKind::Date);
        let (hour, minute, second) = time.time_of_day();
        let clock = if step < MINUTE {
            format!("{hour:02}:{minute:02}:{second:02}")
        } else {
            format!("{hour:02}:{minute:02}")
        };
        let label = match last_day.replace(day) {
            _ if step >= DAY => day.to_string(),
            Some(last) if last == day => clock,
            _ if time.is_midnight() => day.to_string(),
            _ => format!("{day} {clock}"),
        };
        ticks.push((seconds as f64, label));
    }
    ticks
}

fn ticks_by_months(low: f64, high: f64, least_months: f64) -> Vec<(f64, String)> {
    let step = MONTH_STEPS.into_iter().find(|&step| step as f64 >= least_months);
    let step = step.unwrap_or_else(|| 12 * round_step((least_months / 12.0).max(1.0)).round() as i64);
    let month_of = |seconds: f64| {
        let (year, month, _) = Time::from_scaled(seconds as i64, 0, TimeKind::DateTime).date();
        i64::from(year) * 12 + i64::from(month) - 1
    };
    let tick = |months: i64| {
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) + 1);
        let seconds = Time::from_date(year as i32, month as u32, 1)?.as_seconds() as f64;
        Some((seconds, if step < 12 { format!("{year}-{month:02}") } else { year.to_string() }))
    };
    let months = (month_of(low).div_euclid(step)..=month_of(high).div_euclid(step)).map(|index| index * step);
    months.filter_map(tick).filter(|(seconds, _)| (low..=high).contains(seconds)).collect()
}
