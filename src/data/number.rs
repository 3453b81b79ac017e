//! Exact decimal numbers of up to 38 digits.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive};

use super::{NumberError, Numbers};

const LIMIT: u128 = 10u128.pow(Number::DIGITS);

const POWERS_OF_TEN: [i128; Number::DIGITS as usize + 1] = {
    let mut powers = [1; _];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// `mantissa / 10^scale`, with no trailing zero in the fraction, so equal numbers are identical.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Number {
    mantissa: i128,
    scale: u8,
}

type NumberResult = Result<Number, NumberError>;

impl Number {
    /// The most digits that a number can have.
    pub const DIGITS: u32 = 38;
    /// The number 0.
    pub const ZERO: Self = Self { mantissa: 0, scale: 0 };

    /// `mantissa / 10^scale`. Fraction digits past the 38th digit are rounded away.
    pub fn new(mantissa: i128, scale: u32) -> NumberResult {
        if mantissa.unsigned_abs() < LIMIT && scale <= Self::DIGITS {
            Ok(Self::without_trailing_zeros(mantissa, scale as u8))
        } else {
            Self::from_big(mantissa.into(), scale)
        }
    }

    /// `mantissa / 10^scale`, as a [`Numbers`] column holds it. The scale is at most 18.
    #[inline]
    pub fn from_scaled(mut mantissa: i64, mut scale: u8) -> Self {
        // This loop is repeated here for 64 bits, because 128-bit division is several times slower.
        while scale > 0 && mantissa % 10 == 0 {
            mantissa /= 10;
            scale -= 1;
        }
        Self { mantissa: mantissa.into(), scale }
    }

    fn without_trailing_zeros(mut mantissa: i128, mut scale: u8) -> Self {
        if let Ok(small) = mantissa.try_into() {
            return Self::from_scaled(small, scale);
        }
        while scale > 0 && mantissa.unsigned_abs().is_multiple_of(10) {
            mantissa /= 10;
            scale -= 1;
        }
        Self { mantissa, scale }
    }

    /// Like [`Number::new`], but for a mantissa of any size.
    pub fn from_big(mantissa: BigInt, scale: u32) -> NumberResult {
        let digits = count_digits(&mantissa);
        let excess = digits.max(scale).saturating_sub(Self::DIGITS);
        if excess > scale {
            return Err(NumberError::TooLarge);
        }
        let rounded = divide_rounding(mantissa, &power_of_ten(excess));
        let rounded = rounded.to_i128().ok_or(NumberError::TooLarge)?;
        let number = Self::without_trailing_zeros(rounded, (scale - excess) as u8);
        if number.mantissa.unsigned_abs() < LIMIT { Ok(number) } else { Err(NumberError::TooLarge) }
    }

    /// Reads `12`, `+7`, `010`, `.5`, `5.` or `1e3`, with or without spaces around it.
    pub fn parse(text: &str) -> NumberResult {
        if let Some((mantissa, scale)) = super::digits::parse_plain(text.as_bytes()) {
            return Ok(Self::without_trailing_zeros(mantissa, scale));
        }
        if let Some((mantissa, scale @ -38..=38)) = super::digits::parse_scientific(text.as_bytes())
            && let Some(mantissa) = times_power_of_ten(mantissa, (-scale).max(0) as u32)
        {
            return Self::new(mantissa, scale.max(0) as u32);
        }
        let text = text.trim_ascii();
        let negative = text.starts_with('-');
        let text = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (digits, exponent) = match text.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, parse_exponent(exponent)?),
            None => (text, 0),
        };
        let (integer, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let all = || integer.bytes().chain(fraction.bytes());
        if all().next().is_none() || !all().all(|byte| byte.is_ascii_digit()) {
            return Err(NumberError::Malformed);
        }

        let significant = || all().skip_while(|&byte| byte == b'0').map(|byte| i128::from(byte - b'0'));
        let count = significant().count() as i64;
        let scale = fraction.len() as i64 - exponent;
        // The number of digits at the end that do not fit in 38 digits.
        let excess = (count.max(scale) - i64::from(Self::DIGITS)).max(0);
        if count == 0 || excess > count && scale > 0 {
            return Ok(Self::ZERO);
        }
        if count - scale > i64::from(Self::DIGITS) {
            return Err(NumberError::TooLarge);
        }
        let kept = (count - excess) as usize;
        let rounds_up = significant().nth(kept).is_some_and(|digit| digit >= 5);
        let mantissa =
            significant().take(kept).fold(0, |total, digit| total * 10 + digit) + i128::from(rounds_up);
        let mantissa = mantissa * 10i128.pow((-scale).max(0) as u32);
        Self::new(if negative { -mantissa } else { mantissa }, (scale - excess).max(0) as u32)
    }

    /// The number that a float prints as. So the float 0.1 gives exactly 0.1, and not its binary value.
    pub fn from_float(float: f64) -> NumberResult {
        let mut text = Vec::with_capacity(32);
        super::write_float(&mut text, float);
        Self::parse(str::from_utf8(&text).unwrap_or_default())
    }

    /// The mantissa and the scale, if the mantissa fits in 64 bits.
    #[inline]
    pub fn to_scaled(self) -> Option<(i64, u8)> {
        Some((self.mantissa.try_into().ok()?, self.scale))
    }

    /// The digits without the point: 125 for 1.25.
    pub fn mantissa(self) -> i128 {
        self.mantissa
    }

    /// The number of digits after the point: 2 for 1.25.
    pub fn scale(self) -> u32 {
        self.scale.into()
    }

    /// This as an integer, or `None` if it has a fraction.
    pub fn to_integer(self) -> Option<i128> {
        if self.scale == 0 { Some(self.mantissa) } else { None }
    }

    /// The nearest float.
    pub fn to_float(self) -> f64 {
        self.divide(1.into()).unwrap_or_default()
    }

    /// `/`: the float that is nearest to the exact quotient.
    #[inline]
    pub fn divide(self, other: Self) -> Result<f64, NumberError> {
        if other.mantissa == 0 {
            return Err(NumberError::DividedByZero);
        }
        let scale = self.scale().max(other.scale());
        let small = || nearest_quotient(self.mantissa_at(scale)?, other.mantissa_at(scale)?);
        Ok(small().unwrap_or_else(|| {
            // Reducing the fraction would take much longer than dividing it.
            let fraction = BigRational::new_raw(self.big_mantissa_at(scale), other.big_mantissa_at(scale));
            fraction.to_f64().unwrap_or_default()
        }))
    }

    /// The mantissa of this number at another scale. Returns `None` if the scale is smaller, or on overflow.
    #[inline]
    pub fn mantissa_at(self, scale: u32) -> Option<i128> {
        times_power_of_ten(self.mantissa, scale.checked_sub(self.scale())?)
    }

    fn big_mantissa_at(self, scale: u32) -> BigInt {
        self.mantissa * power_of_ten(scale - self.scale())
    }

    /// This number with the other sign.
    pub fn negate(self) -> Self {
        Self { mantissa: -self.mantissa, ..self }
    }

    /// `+`: the sum, rounded to 38 digits.
    pub fn plus(self, other: Self) -> NumberResult {
        let scale = self.scale().max(other.scale());
        let small = || self.mantissa_at(scale)?.checked_add(other.mantissa_at(scale)?);
        match small() {
            Some(total) => Self::new(total, scale),
            None => Self::from_big(self.big_mantissa_at(scale) + other.big_mantissa_at(scale), scale),
        }
    }

    /// `-`: the difference, rounded to 38 digits.
    pub fn minus(self, other: Self) -> NumberResult {
        self.plus(other.negate())
    }

    /// `*`: the product, rounded to 38 digits.
    pub fn times(self, other: Self) -> NumberResult {
        let scale = self.scale() + other.scale();
        match multiply(self.mantissa, other.mantissa) {
            Some(product) => Self::new(product, scale),
            None => Self::from_big(BigInt::from(self.mantissa) * other.mantissa, scale),
        }
    }

    /// The sum, or `None` if it would have to be rounded.
    pub(crate) fn plus_exactly(self, other: Self) -> Option<Self> {
        let scale = self.scale().max(other.scale());
        Self::exactly(self.mantissa_at(scale)?.checked_add(other.mantissa_at(scale)?)?, scale)
    }

    /// The product, or `None` if it would have to be rounded.
    pub(crate) fn times_exactly(self, other: Self) -> Option<Self> {
        Self::exactly(multiply(self.mantissa, other.mantissa)?, self.scale() + other.scale())
    }

    /// The remainder for a divisor above zero, or `None` if it would have to be rounded.
    pub(crate) fn modulo_exactly(self, other: Self) -> Option<Self> {
        let scale = self.scale().max(other.scale());
        Self::exactly(self.mantissa_at(scale)?.checked_rem_euclid(other.mantissa_at(scale)?)?, scale)
    }

    fn exactly(mantissa: i128, scale: u32) -> Option<Self> {
        let fits = mantissa.unsigned_abs() < LIMIT && scale <= Self::DIGITS;
        if fits { Some(Self::without_trailing_zeros(mantissa, scale as u8)) } else { None }
    }

    /// `//`: the quotient, rounded down.
    pub fn floor_divide(self, other: Self) -> NumberResult {
        let (quotient, _) = self.divide_with_remainder(other);
        quotient
    }

    /// `%`: the remainder that goes with `//`, so it has the divisor's sign.
    pub fn modulo(self, other: Self) -> NumberResult {
        let (_, remainder) = self.divide_with_remainder(other);
        remainder
    }

    fn divide_with_remainder(self, other: Self) -> (NumberResult, NumberResult) {
        if other.mantissa == 0 {
            return (Err(NumberError::DividedByZero), Err(NumberError::DividedByZero));
        }
        let scale = self.scale().max(other.scale());
        if let (Some(left), Some(right)) = (self.mantissa_at(scale), other.mantissa_at(scale)) {
            let (quotient, remainder) = floor_division(left, right);
            return (Self::new(quotient, 0), Self::new(remainder, scale));
        }
        let (quotient, remainder) = floor_division(self.big_mantissa_at(scale), other.big_mantissa_at(scale));
        (Self::from_big(quotient, 0), Self::from_big(remainder, scale))
    }

    /// Rounds half away from zero to `places` decimals. With -1 it rounds to tens, and with -2 to hundreds.
    pub fn round(self, places: i32) -> NumberResult {
        let dropped = i64::from(self.scale) - i64::from(places);
        if dropped <= 0 {
            return Ok(self);
        }
        if dropped > i64::from(Self::DIGITS) {
            return Ok(Self::ZERO);
        }
        let kept = match i64::try_from(self.mantissa) {
            // Division in 64 bits is several times as fast.
            Ok(small) if dropped <= 18 => divide_rounding(small, &Numbers::unit(dropped as u8)).into(),
            _ => divide_rounding(self.mantissa, &10i128.pow(dropped as u32)),
        };
        match u32::try_from(places) {
            Ok(places) => Self::new(kept, places),
            Err(_) => Self::new(kept * 10i128.pow(places.unsigned_abs()), 0),
        }
    }
}

/// Returns `None` on overflow.
#[inline]
pub fn times_power_of_ten(integer: i128, exponent: u32) -> Option<i128> {
    multiply(integer, *POWERS_OF_TEN.get(exponent as usize)?)
}

/// Returns `None` on overflow. Most factors have few enough bits to rule that out, which is a much faster test.
#[inline]
pub fn multiply(left: i128, right: i128) -> Option<i128> {
    let free_bits = left.unsigned_abs().leading_zeros() + right.unsigned_abs().leading_zeros();
    if free_bits > 128 { Some(left * right) } else { left.checked_mul(right) }
}

/// The nearest float to a quotient. Returns `None` if the divisor, which must not be zero, is too large.
#[inline]
fn nearest_quotient(dividend: i128, divisor: i128) -> Option<f64> {
    let top = dividend.unsigned_abs();
    let bottom = divisor.unsigned_abs();
    if top == 0 {
        return Some(0.0);
    }
    // Below this bound both are exact as floats, so the division rounds only once.
    if (top | bottom) < 1 << 53 {
        return Some(dividend as i64 as f64 / divisor as i64 as f64);
    }
    if bottom >= 1 << 72 {
        return None;
    }
    // The shifted quotient has more than 55 bits. So its lowest bit is free to show that there is a remainder,
    // which decides what would otherwise be a tie.
    let shift = top.leading_zeros();
    let quotient = (top << shift) / bottom;
    let has_remainder = quotient * bottom != top << shift;
    let magnitude = (quotient | u128::from(has_remainder)) as f64 / (1u128 << shift) as f64;
    Some(if (dividend < 0) == (divisor < 0) { magnitude } else { -magnitude })
}

fn power_of_ten(exponent: u32) -> BigInt {
    POWERS_OF_TEN.get(exponent as usize).map_or_else(|| BigInt::from(10).pow(exponent), |&power| power.into())
}

fn count_digits(number: &BigInt) -> u32 {
    // Each bit is worth a little more than 0.301 digits, so this is never too many.
    let mut digits = (number.bits() * 301 / 1000) as u32;
    while number.magnitude() >= power_of_ten(digits).magnitude() {
        digits += 1;
    }
    digits
}

/// Divides by a positive number, rounding half away from zero.
fn divide_rounding<T: Signed + Clone + PartialOrd>(dividend: T, divisor: &T) -> T {
    let remainder = (dividend.clone() % divisor.clone()).abs();
    let away = if remainder >= divisor.clone() - remainder.clone() { dividend.signum() } else { T::zero() };
    dividend / divisor.clone() + away
}

/// The quotient and the remainder. Rust's division rounds toward zero, but a script's rounds down.
pub fn floor_division<T: Signed + Clone>(dividend: T, divisor: T) -> (T, T) {
    let quotient = dividend.clone() / divisor.clone();
    let remainder = dividend % divisor.clone();
    if !remainder.is_zero() && remainder.is_negative() != divisor.is_negative() {
        (quotient - T::one(), remainder + divisor)
    } else {
        (quotient, remainder)
    }
}

fn parse_exponent(text: &str) -> Result<i64, NumberError> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(NumberError::Malformed);
    }
    // Any exponent too long for 32 bits has the same effect as the largest that fits.
    let magnitude = i64::from(digits.parse().unwrap_or(u32::MAX));
    Ok(if text.starts_with('-') { -magnitude } else { magnitude })
}

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        Self { mantissa: integer.into(), scale: 0 }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.scale == other.scale {
            return self.mantissa.cmp(&other.mantissa);
        }
        let scale = self.scale().max(other.scale());
        match (self.mantissa_at(scale), other.mantissa_at(scale)) {
            (Some(left), Some(right)) => left.cmp(&right),
            // Only one side was scaled up. If it overflowed, it is the one farther from zero.
            (None, _) => self.mantissa.cmp(&0),
            (_, None) => 0.cmp(&other.mantissa),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scale == 0 {
            return formatter.write_str(itoa::Buffer::new().format(self.mantissa));
        }
        let sign = if self.mantissa < 0 { "-" } else { "" };
        let magnitude = self.mantissa.unsigned_abs();
        let unit = 10u128.pow(self.scale());
        let width = usize::from(self.scale);
        write!(formatter, "{sign}{}.{:0width$}", magnitude / unit, magnitude % unit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, NumberError> {
        Number::parse(text).map(|number| number.to_string())
    }

    #[test]
    fn reads_every_spelling_and_rounds_past_38_digits() {
        let nines = "9".repeat(38);
        for (text, expected) in [
            ("+7", "7"),
            ("010", "10"),
            ("-.50", "-0.5"),
            ("5.", "5"),
            (" 1e3 ", "1000"),
            ("12.5E-2", "0.125"),
            ("-0", "0"),
            ("0e99999999999", "0"),
            ("1e-99999999999", "0"),
            ("5e-39", "0.00000000000000000000000000000000000001"),
            (&format!("{nines}.4"), &nines),
            (&format!("0.{nines}9"), "1"),
        ] {
            assert_eq!(read(text).as_deref(), Ok(expected), "{text}");
        }
        for text in ["", ".", "-", "NaN", "0x1F", "1e", "e5", "1,5", "--1", "1.2.3", "１"] {
            assert_eq!(read(text), Err(NumberError::Malformed), "{text}");
        }
        for text in ["1e38", &format!("{nines}.5"), "1e99999999999"] {
            assert_eq!(read(text), Err(NumberError::TooLarge), "{text}");
        }
    }

    #[test]
    fn agrees_with_big_integers() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = || {
            let bound = 10i128.pow(random.u32(0..=38));
            Number::new(random.i128(1 - bound..bound), random.u32(0..=38)).unwrap()
        };
        for _ in 0..20_000 {
            let left = draw();
            let right = draw();
            let big_left = left.big_mantissa_at(38);
            let big_right = right.big_mantissa_at(38);
            assert_eq!(left.cmp(&right), big_left.cmp(&big_right));
            assert_eq!(left.plus(right), Number::from_big(&big_left + &big_right, 38));
            assert_eq!(left.times(right), Number::from_big(&big_left * &big_right, 76));
            assert_eq!(left.times(right), Number::parse(&format!("{}e-76", &big_left * &big_right)));
            assert_eq!(Ok(left.to_float()), left.to_string().parse());
            assert_eq!(
                count_digits(&big_left),
                big_left.to_string().trim_start_matches(['-', '0']).len() as u32
            );
            if right != Number::ZERO {
                assert_eq!(left.divide(right).ok(), BigRational::new(big_left, big_right).to_f64());
            }
        }
    }

    #[test]
    fn rounds_half_away_and_divides_downward() {
        let number = |text| Number::parse(text).unwrap();
        assert_eq!(number("-2.45").round(1), Ok(number("-2.5")));
        assert_eq!(number("149.9").round(-2), Ok(number("100")));
        assert_eq!(number("-1").modulo(number("4")), Ok(number("3")));
        assert_eq!(number("7.5").floor_divide(number("-2")), Ok(number("-4")));
    }
}
