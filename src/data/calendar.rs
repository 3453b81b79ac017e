//! Converts between days since 1970 and dates in the Gregorian calendar.
//!
//! The `jiff` crate can do this too, but these few steps are several times as fast in a loop over a column.
//! They count years from March, so that the leap day is the last day of its year.

/// The calendar repeats after 400 years, which have this many days.
const DAYS_PER_CYCLE: u32 = 146_097;

/// Counting starts this many years before the year 0, so that no count is negative. These are whole cycles.
const YEARS_BEFORE_ZERO: i32 = 12_000;

/// The days from the start of counting to the start of 1970.
const DAYS_BEFORE_1970: i64 = 719_468 + YEARS_BEFORE_ZERO as i64 / 400 * DAYS_PER_CYCLE as i64;

/// Returns `None` if the calendar has no such day. The year must be from -9999 to 9999.
#[inline(always)]
pub fn days_since_1970(year: i32, month: u32, day: u32) -> Option<i64> {
    if !(1..=12).contains(&month) || day == 0 || day > days_in_month(year, month) {
        return None;
    }
    let years = (year + YEARS_BEFORE_ZERO) as u32 - u32::from(month <= 2);
    let months = (month + 9) % 12;
    let leap_days = years / 4 - years / 100 + years / 400;
    // From March on, every five months have 153 days.
    Some(i64::from(365 * years + leap_days + (153 * months + 2) / 5 + day - 1) - DAYS_BEFORE_1970)
}

#[inline]
pub fn days_in_month(year: i32, month: u32) -> u32 {
    const DAYS: [u8; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    // A year that ends in 00 divides by 400 exactly if it divides by 16.
    let is_leap_year = year & if year % 100 == 0 { 15 } else { 3 } == 0;
    u32::from(DAYS[month as usize - 1]) + u32::from(is_leap_year & (month == 2))
}

/// The year, the month and the day of the month.
#[inline]
pub fn date(days_since_1970: i64) -> (i32, u32, u32) {
    // In quarters of a day, each century and each year within a century has a whole length.
    let quarters = 4 * (days_since_1970 + DAYS_BEFORE_1970) as u32 + 3;
    let quarters_in_century = (quarters % DAYS_PER_CYCLE) | 3;
    let years = 100 * (quarters / DAYS_PER_CYCLE) + quarters_in_century / 1461;
    let day_of_year = quarters_in_century % 1461 / 4;
    let months = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * months + 2) / 5 + 1;
    let month = (months + 2) % 12 + 1;
    (years as i32 - YEARS_BEFORE_ZERO + i32::from(month <= 2), month, day)
}

#[cfg(test)]
mod tests {
    use jiff::civil::Date;

    use super::*;

    #[test]
    fn agrees_with_jiff() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200_000 {
            let year = if random.bool() { random.i16(-9999..=9999) } else { 100 * random.i16(-99..=99) };
            let month = random.i8(0..=13);
            let day = random.i8(0..=32);
            let expected = Date::new(year, month, day).ok();
            let expected =
                expected.map(|date| date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24);
            assert_eq!(days_since_1970(year.into(), month as u32, day as u32), expected);
            if let Some(days) = expected {
                assert_eq!(date(days), (year.into(), month as u32, day as u32));
            }
        }
    }
}
