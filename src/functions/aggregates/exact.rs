//! A total that is never rounded, so that it does not depend on the order of its terms.

use std::hint::select_unpredictable;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::ToPrimitive;

use super::fixed_point::power_of_two;
use super::moments::FLOAT_BITS;
use super::state::{integers_of, save_parts, saved_parts};
use crate::data::{Column, Number, NumberError, Value, multiply, times_power_of_ten};

/// `(small + large) * BASE^exponent`. Numbers add up in base 10, and floats in base 2.
#[derive(Clone, Debug, Default)]
pub(super) struct Exact<const BASE: u32> {
    small: i128,
    /// The part of the total that did not fit in `small`. Few totals need it.
    large: Option<Box<BigInt>>,
    /// It is not above 0, nor above the exponent of any term in the total.
    exponent: i32,
}

impl<const BASE: u32> Exact<BASE> {
    /// Adds `mantissa * BASE^exponent`.
    #[inline]
    pub fn add(&mut self, mantissa: i128, exponent: i32) {
        // The float 0 has the lowest exponent of all, which would make every later term large.
        if mantissa == 0 {
            return;
        }
        self.lower_exponent(exponent);
        match Self::shift_left(mantissa, exponent.abs_diff(self.exponent))
            .and_then(|term| self.small.checked_add(term))
        {
            Some(total) => self.small = total,
            None => self.add_large(mantissa.into(), exponent),
        }
    }

    /// As [`Self::add`], but faster for the terms of floats.
    #[inline(always)]
    pub fn add_small(&mut self, mantissa: i64, exponent: i32) {
        /// A total starts with an exponent this far below its first term, so that later terms seldom lower it.
        const MARGIN: i32 = 20;
        if BASE != 2 {
            return self.add(mantissa.into(), exponent);
        }
        let is_first = (self.small == 0) & self.large.is_none() & (mantissa != 0);
        self.exponent = select_unpredictable(is_first, (exponent - MARGIN).min(0), self.exponent);
        let exponent = select_unpredictable(mantissa == 0, self.exponent, exponent);
        if let steps @ 0..63 = exponent - self.exponent
            && let Some(total) = self.small.checked_add(i128::from(mantissa) * i128::from(1i64 << steps))
        {
            self.small = total;
        } else {
            self.add(mantissa.into(), exponent);
        }
    }

    pub fn add_total(&mut self, other: &Self) {
        self.add(other.small, other.exponent);
        if let Some(large) = &other.large {
            self.add_large((**large).clone(), other.exponent);
        }
    }

    /// `count * squares - sum²`, if that can be computed in 128 bits.
    pub fn spread(count: i64, sum: &Self, squares: &Self) -> Option<Self> {
        if sum.large.is_some() || squares.large.is_some() {
            return None;
        }
        let mut spread = Self::default();
        spread.add(squares.small.checked_mul(count.into())?, squares.exponent);
        spread.add(-sum.small.checked_mul(sum.small)?, 2 * sum.exponent);
        Some(spread)
    }

    pub fn integer(integer: i64) -> Self {
        Self { small: integer.into(), ..Self::default() }
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::default();
        let exponent = self.exponent + other.exponent;
        if self.large.is_none() && other.large.is_none() {
            product.add_product(self.small, other.small, exponent);
        } else {
            product.add_large(self.mantissa() * other.mantissa(), exponent);
        }
        product
    }

    /// Adds `first * second * BASE^exponent`.
    #[inline]
    pub fn add_product(&mut self, first: i128, second: i128, exponent: i32) {
        match multiply(first, second) {
            Some(product) => self.add(product, exponent),
            None => self.add_large(BigInt::from(first) * second, exponent),
        }
    }

    /// Adds the product of the mantissas of two floats. It has 106 bits, which would leave little room in 128. So
    /// its low and its high half have a total each.
    #[inline(always)]
    pub fn add_float_product([low, high]: [&mut Self; 2], product: i128, exponent: i32) {
        low.add_small(product as i64 & ((1 << FLOAT_BITS) - 1), exponent);
        high.add_small((product >> FLOAT_BITS) as i64, exponent + FLOAT_BITS as i32);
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

    #[inline(always)]
    fn shift_left(mantissa: i128, steps: u32) -> Option<i128> {
        match BASE {
            _ if steps == 0 || mantissa == 0 => Some(mantissa),
            2 => (steps < mantissa.unsigned_abs().leading_zeros()).then(|| mantissa << steps),
            _ => times_power_of_ten(mantissa, steps),
        }
    }

    fn power(steps: u32) -> BigInt {
        BigInt::from(BASE).pow(steps)
    }

    fn mantissa(&self) -> BigInt {
        self.large.as_deref().map_or(self.small.into(), |large| large + self.small)
    }

    /// The total as a numerator and a denominator.
    pub fn fraction(&self) -> (BigInt, BigInt) {
        (self.mantissa(), Self::power(self.exponent.unsigned_abs()))
    }

    /// The float nearest to the total divided by `count`. It is infinite if the result is too large.
    pub fn divided_by(&self, count: i64) -> f64 {
        if let Some(float) = self.divide_small(count) {
            return float;
        }
        let (numerator, denominator) = self.fraction();
        nearest_float(numerator, denominator * count)
    }

    /// The same without big integers. `None` if the numbers are too large or too small for that.
    #[inline]
    fn divide_small(&self, count: i64) -> Option<f64> {
        const LOWEST_EXPONENT: i32 = -800;
        if self.large.is_some() || self.exponent < LOWEST_EXPONENT {
            return None;
        }
        let (divisor, exponent) = match BASE {
            2 => (count as u64, self.exponent),
            _ => (u64::from(BASE).checked_pow(self.exponent.unsigned_abs())?.checked_mul(count as u64)?, 0),
        };
        let magnitude = self.small.unsigned_abs();
        // Where both operands are exact floats, the division rounds only once.
        if magnitude.max(divisor.into()) <= 1 << f64::MANTISSA_DIGITS {
            return Some(self.small as i64 as f64 / divisor as f64 * power_of_two(exponent));
        }
        // The quotient has over 60 bits. Its lowest bit is set if there is a remainder, so the cast rounds
        // it as it would round the exact quotient.
        let shift = magnitude.leading_zeros().min(127);
        let dividend = magnitude << shift;
        let quotient = dividend / u128::from(divisor);
        let has_remainder = quotient * u128::from(divisor) != dividend;
        let float = (quotient | u128::from(has_remainder)) as f64 * power_of_two(exponent - shift as i32);
        Some(if self.small < 0 { -float } else { float })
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

    /// Saves many totals as columns of integers. Only a large part needs text.
    pub fn save_all<'a>(totals: impl ExactSizeIterator<Item = &'a Self> + Clone) -> Column {
        let integers = |part: fn(&Self) -> i64| Column::integers(totals.clone().map(part).collect());
        let large_part =
            |total: &Self| total.large.as_ref().map_or(Value::Null, |large| Value::text(&large.to_string()));
        let parts = [
            integers(|total| (total.small >> 64) as i64),
            integers(|total| total.small as i64),
            integers(|total| total.exponent.into()),
            Column::from_values(totals.clone().map(large_part)),
        ];
        save_parts(parts, totals.len())
    }

    /// The totals that `save_all` was given.
    pub fn read_all(saved: &Column, rows: usize) -> impl Iterator<Item = Self> {
        let [high, low, exponents, large] = saved_parts(saved, rows);
        let [high, low, exponents] = [high, low, exponents].map(|column| integers_of(&column, rows));
        (0..rows).map(move |row| Self {
            small: i128::from(high[row]) << 64 | i128::from(low[row] as u64),
            large: large.text(row).and_then(|digits| digits.parse().ok()).map(Box::new),
            exponent: exponents[row] as i32,
        })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_total_divides_as_a_large_one_does() {
        fn check<const BASE: u32>(small: i128, exponent: i32, count: i64) {
            let total = Exact::<BASE> { small, large: None, exponent };
            let (numerator, denominator) = total.fraction();
            assert_eq!(
                total.divided_by(count),
                nearest_float(numerator, denominator * count),
                "{total:?} / {count}"
            );
        }
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20_000 {
            let small = random.i128(..) >> random.u32(..128) << (random.u32(..3) * 40);
            let count = (random.i64(1..) >> random.u32(..63)).max(1);
            check::<2>(small, random.i32(-1100..=0), count);
            check::<10>(small, random.i32(-20..=0), count);
        }
    }
}
