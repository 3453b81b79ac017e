//! A column of exact numbers holds 64-bit integers that share one scale.

use std::ops::RangeInclusive;

use multiversion::multiversion;

use super::Number;
use super::column::pick;

/// Numbers that are each `mantissa / 10^scale`.
#[derive(Clone, Debug, Default)]
pub struct Numbers {
    pub mantissas: Vec<i64>,
    /// The number of digits after the point, which is at most 18.
    pub scale: u8,
}

impl Numbers {
    pub const NULL: i64 = i64::MIN;
    pub const MAX_SCALE: u8 = 18;

    /// The mantissa of the number 1 at this scale, which is `10^scale`.
    #[inline]
    pub fn unit(scale: u8) -> i64 {
        const POWERS: [i64; Numbers::MAX_SCALE as usize + 1] = {
            let mut powers = [1; _];
            let mut scale = 1;
            while scale < powers.len() {
                powers[scale] = 10 * powers[scale - 1];
                scale += 1;
            }
            powers
        };
        POWERS[usize::from(scale)]
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<Number> {
        let mantissa = self.mantissas[row];
        if mantissa == Self::NULL { None } else { Some(Number::from_scaled(mantissa, self.scale)) }
    }

    pub fn gather(&self, rows: &[u32]) -> Self {
        Self { mantissas: pick(&self.mantissas, rows), scale: self.scale }
    }

    /// The lowest and the highest mantissa. Returns `None` if all rows are null.
    pub fn range(&self) -> Option<RangeInclusive<i64>> {
        range_of(&self.mantissas)
    }

    /// The nearest float to each number, with NaN for null.
    pub fn to_floats(&self) -> Vec<f64> {
        let unit = Self::unit(self.scale) as f64;
        let to_float = |&mantissa: &i64| match mantissa {
            // Both operands are exact as floats, so the division rounds only once.
            _ if mantissa.unsigned_abs() < 1 << 53 => mantissa as f64 / unit,
            Self::NULL => f64::NAN,
            _ => Number::from_scaled(mantissa, self.scale).to_float(),
        };
        self.mantissas.iter().map(to_float).collect()
    }

    /// The mantissas at another scale, which must not be smaller. Returns `None` if one does not fit.
    pub fn mantissas_at(&self, scale: u8) -> Option<Vec<i64>> {
        let mut mantissas = self.mantissas.clone();
        multiply_all(&mut mantissas, 10i64.checked_pow((scale - self.scale).into())?)?;
        Some(mantissas)
    }

    /// The same number in every row. Returns `None` if it does not fit in this form.
    pub fn repeat(number: Number, rows: usize) -> Option<Self> {
        let mut one = Self::default();
        one.push_number(number)?;
        Some(Self { mantissas: vec![one.mantissas[0]; rows], ..one })
    }

    /// Returns `None` if the number does not fit in this form.
    #[inline]
    pub fn push_number(&mut self, number: Number) -> Option<()> {
        self.push(number.mantissa().try_into().ok()?, number.scale() as u8)
    }

    /// Adds `mantissa / 10^scale`, and raises the scale if needed. Returns `None` if that would overflow.
    #[inline]
    pub fn push(&mut self, mantissa: i64, scale: u8) -> Option<()> {
        if scale > self.scale {
            self.raise_scale(scale)?;
        }
        let mantissa = mantissa.checked_mul(Self::unit(self.scale - scale))?;
        if mantissa == Self::NULL {
            return None;
        }
        self.mantissas.push(mantissa);
        Some(())
    }

    /// Adds these rows of another column. If one does not fit, it adds none and returns `None`.
    pub fn extend(&mut self, other: &Self, rows: impl Iterator<Item = usize>) -> Option<()> {
        if other.scale > self.scale {
            self.raise_scale(other.scale)?;
        }
        let first = self.mantissas.len();
        self.mantissas.extend(rows.map(|row| other.mantissas[row]));
        let outcome = multiply_all(&mut self.mantissas[first..], Self::unit(self.scale - other.scale));
        if outcome.is_none() {
            self.mantissas.truncate(first);
        }
        outcome
    }

    /// Changes to a scale that is not smaller. Returns `None`, and changes nothing, if a number would not fit.
    pub fn raise_scale(&mut self, scale: u8) -> Option<()> {
        if scale > Self::MAX_SCALE {
            return None;
        }
        multiply_all(&mut self.mantissas, Self::unit(scale - self.scale))?;
        self.scale = scale;
        Some(())
    }
}

/// The lowest and the highest of the integers that are not [`Numbers::NULL`], if there are any.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub fn range_of(mantissas: &[i64]) -> Option<RangeInclusive<i64>> {
    let mut below = i64::MAX;
    let mut highest = i64::MIN;
    for &mantissa in mantissas {
        // Subtracting 1 makes null the largest integer, so that it is not the lowest.
        below = below.min(mantissa.wrapping_sub(1));
        highest = highest.max(mantissa);
    }
    Some(below.checked_add(1)?..=highest)
}

/// Multiplies each mantissa that is not null. If one would overflow, it changes none and returns `None`.
fn multiply_all(mantissas: &mut [i64], factor: i64) -> Option<()> {
    if factor == 1 {
        return Some(());
    }
    // The absolute value of null wraps around to null, which is below every limit.
    let limit = i64::MAX / factor;
    if mantissas.iter().any(|mantissa| mantissa.wrapping_abs() > limit) {
        return None;
    }
    for mantissa in mantissas {
        *mantissa = if *mantissa == Numbers::NULL { Numbers::NULL } else { *mantissa * factor };
    }
    Some(())
}
