//! A total that is never rounded, so that it does not depend on the order of its terms.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::ToPrimitive;

use crate::data::{Number, NumberError, Value};

/// `(small + large) * BASE^exponent`. Numbers add up in base 10, and floats in base 2.
#[derive(Clone, Debug, Default)]
pub(super) struct Exact<const BASE: u32> {
    small: i128,
    /// The part of the total that did not fit in `small`. Few totals need it.
    large: Option<Box<BigInt>>,
    /// The lowest exponent of any term so far.
    exponent: i32,
}

impl<const BASE: u32> Exact<BASE> {
    /// Adds `mantissa * BASE^exponent`.
    #[inline]
    pub fn add(&mut self, mantissa: i128, exponent: i32) {
        self.lower_exponent(exponent);
        match Self::shift_left(mantissa, exponent.abs_diff(self.exponent))
            .and_then(|term| self.small.checked_add(term))
        {
            Some(total) => self.small = total,
            None => self.add_large(mantissa.into(), exponent),
        }
    }

    /// Adds the square of `mantissa * BASE^exponent`.
    pub fn add_square(&mut self, mantissa: i128, exponent: i32) {
        match mantissa.checked_mul(mantissa) {
            Some(square) => self.add(square, 2 * exponent),
            None => self.add_large(BigInt::from(mantissa).pow(2), 2 * exponent),
        }
    }

    #[cold]
    fn add_large(&mut self, mantissa: BigInt, exponent: i32) {
        self.lower_exponent(exponent);
        let term = mantissa * Self::power(exponent.abs_diff(self.exponent));
        **self.large.get_or_insert_default() += term + std::mem::take(&mut self.small);
    }

    /// Lowers the exponent to at most this one.
    #[inline]
    fn lower_exponent(&mut self, exponent: i32) {
        if exponent >= self.exponent {
            return;
        }
        let steps = exponent.abs_diff(self.exponent);
        match Self::shift_left(self.small, steps) {
            Some(small) if self.large.is_none() => self.small = small,
            _ => {
                self.large = Some(Box::new(self.mantissa() * Self::power(steps)));
                self.small = 0;
            }
        }
        self.exponent = exponent;
    }

    #[inline]
    fn shift_left(mantissa: i128, steps: u32) -> Option<i128> {
        match BASE {
            _ if steps == 0 || mantissa == 0 => Some(mantissa),
            2 => (steps < mantissa.unsigned_abs().leading_zeros()).then(|| mantissa << steps),
            _ => mantissa.checked_mul(i128::from(BASE).checked_pow(steps)?),
        }
    }

    fn power(steps: u32) -> BigInt {
        BigInt::from(BASE).pow(steps)
    }

    fn mantissa(&self) -> BigInt {
        self.large.as_deref().map_or(self.small.into(), |large| large + self.small)
    }

    /// The total as a numerator and a denominator. The exponent starts at 0 and never rises.
    pub fn fraction(&self) -> (BigInt, BigInt) {
        (self.mantissa(), Self::power(self.exponent.unsigned_abs()))
    }

    /// The float nearest to the total divided by `count`. It is infinite if the result is too large.
    pub fn divided_by(&self, count: i64) -> f64 {
        // The cast rounds once, and a power of two in the normal range scales without rounding.
        if BASE == 2 && count == 1 && self.large.is_none() && self.exponent > f64::MIN_EXP {
            let power_of_two = f64::from_bits(((1023 + self.exponent) as u64) << 52);
            return self.small as f64 * power_of_two;
        }
        let (numerator, denominator) = self.fraction();
        nearest_float(numerator, denominator * count)
    }

    /// The total as a float in base 2, and as a number in base 10. It is null if it is too large.
    pub fn to_value(&self) -> Value {
        if BASE == 2 {
            return Value::float(self.divided_by(1)).unwrap_or_default();
        }
        Number::from_big(self.mantissa(), self.exponent.unsigned_abs()).map_or(Value::Null, Value::Number)
    }

    pub fn save(&self) -> [Value; 2] {
        let mantissa = match Number::new(self.small, 0) {
            Ok(number) if self.large.is_none() => Value::Number(number),
            _ => Value::text(&self.mantissa().to_string()),
        };
        [mantissa, Value::integer(self.exponent.into())]
    }

    /// Adds what `save` gave.
    pub fn merge(&mut self, saved: &[Value]) {
        let [mantissa, exponent, ..] = saved else { return };
        let exponent = exponent.as_whole().unwrap_or(0) as i32;
        match mantissa {
            Value::Number(small) => self.add(small.mantissa(), exponent),
            large => self.add_large(large.to_string().parse().unwrap_or_default(), exponent),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.large.as_ref().map_or(0, |large| 64 + large.bits() as usize / 8)
    }
}

impl Exact<10> {
    pub fn add_number(&mut self, number: Number) {
        self.add(number.mantissa(), -(number.scale() as i32));
    }

    pub fn to_number(&self) -> Result<Number, NumberError> {
        match self.large {
            None => Number::new(self.small, self.exponent.unsigned_abs()),
            Some(_) => Number::from_big(self.mantissa(), self.exponent.unsigned_abs()),
        }
    }
}

/// The float nearest to a fraction, whose denominator must be above zero.
pub(super) fn nearest_float(numerator: BigInt, denominator: BigInt) -> f64 {
    BigRational::new_raw(numerator, denominator).to_f64().unwrap_or(f64::INFINITY)
}
