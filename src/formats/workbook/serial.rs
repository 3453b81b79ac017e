//! A workbook holds a date or a time as a *serial*: a float that counts days.

use crate::data::{Time, TimeKind};

/// The serial of 1970-01-01. Excel counts a 29 February 1900 that did not exist, so this holds only after that day.
const SERIAL_OF_1970: f64 = 25_569.0;
/// The serial of 1900-03-01. Programs do not agree on the dates of lower serials.
const FIRST_AGREED_SERIAL: f64 = 61.0;
/// Some workbooks count from 1904-01-01, which has this serial in the others.
const SERIAL_OF_1904: f64 = 1462.0;
/// From here on, two floats are more than a microsecond apart.
const SERIAL_OF_2079: f64 = 65_536.0;

/// How exactly a serial is read.
#[derive(Clone, Copy)]
pub enum Precision {
    /// Excel shows no more than this. Smaller parts come from the rounding of floats.
    Milliseconds,
    /// A serial can hold this much until the year 2079. Later serials are read in milliseconds.
    Microseconds,
}

impl Precision {
    /// A number of days in nanoseconds.
    pub fn nanoseconds(self, days: f64) -> i128 {
        let unit: i64 = match self {
            Self::Microseconds if days < SERIAL_OF_2079 => 1000,
            _ => 1_000_000,
        };
        let units = (days.fract() * (Time::NANOSECONDS_PER_DAY as i64 / unit) as f64).round() as i64;
        i128::from(days as i64) * Time::NANOSECONDS_PER_DAY + i128::from(units * unit)
    }
}

/// The date and time that a serial stands for, if there is one.
pub fn to_time(mut serial: f64, counts_from_1904: bool, precision: Precision) -> Option<Time> {
    if counts_from_1904 {
        serial += SERIAL_OF_1904;
    } else if (1.0..FIRST_AGREED_SERIAL - 1.0).contains(&serial) {
        serial += 1.0;
    }
    let nanoseconds = precision.nanoseconds(serial) - SERIAL_OF_1970 as i128 * Time::NANOSECONDS_PER_DAY;
    Time::new(nanoseconds, TimeKind::DateTime).ok()
}

/// The serial of a time, unless Excel has no such date or the serial would round the time.
pub fn of_time(time: Time) -> Option<f64> {
    let seconds =
        time.as_seconds().rem_euclid(Time::SECONDS_PER_DAY) as f64 + f64::from(time.fraction()) / 1e9;
    let serial = time.as_days() as f64 + SERIAL_OF_1970 + seconds / Time::SECONDS_PER_DAY as f64;
    let is_exact = to_time(serial, false, Precision::Microseconds)?.as_nanoseconds() == time.as_nanoseconds();
    (serial >= FIRST_AGREED_SERIAL && is_exact).then_some(serial)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_back_unchanged() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            // From March 1900 to the year 9999 in milliseconds, and to the year 2078 in microseconds.
            let milliseconds = random.i128(-2_203_891_200_000..253_402_000_000_000);
            let microseconds = random.i128(-2_203_891_200_000_000..3_400_000_000_000_000);
            for nanoseconds in
                [milliseconds / 1000 * 1_000_000_000, milliseconds * 1_000_000, microseconds * 1000]
            {
                let time = Time::new(nanoseconds, TimeKind::DateTime).unwrap();
                assert_eq!(to_time(of_time(time).unwrap(), false, Precision::Microseconds), Some(time));
            }
        }
    }
}
