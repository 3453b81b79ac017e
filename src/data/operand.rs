//! The operands of the fast loops over columns. A constant stays one value, and is not copied for each row.

use std::borrow::Cow;

use multiversion::multiversion;

use super::{Column, Numbers, Time, Value, iso};

pub enum Operand<'a, T: Clone> {
    Column(Cow<'a, [T]>),
    Constant(T),
}

impl<'a> Operand<'a, f64> {
    pub fn floats(column: &'a Column) -> Option<Self> {
        match column {
            Column::Float(floats) => Some(Self::Column(floats[..].into())),
            Column::Constant(Value::Float(float)) => Some(Self::Constant(*float)),
            _ => None,
        }
    }
}

/// Numbers, or the seconds of times, that are each `mantissa / 10^scale`.
pub struct Scaled<'a> {
    pub mantissas: Operand<'a, i64>,
    pub scale: u8,
}

impl<'a> Scaled<'a> {
    /// An `auto` counts if it is written as a number.
    pub fn numbers(column: &'a Column) -> Option<Self> {
        match column {
            Column::Number(numbers) => Some(Self::column(numbers)),
            Column::Text(texts) if texts.kind.is_auto() => Some(Self::column(texts.numbers()?)),
            Column::Constant(value) => {
                let (mantissa, scale) = value.as_number()?.to_scaled()?;
                Self::constant(mantissa, scale)
            }
            _ => None,
        }
    }

    /// An `auto` counts if it is written as an ISO date or time.
    pub fn times(column: &'a Column) -> Option<Self> {
        let time = match column {
            Column::Time(seconds, _) => return Some(Self::column(seconds)),
            Column::Text(texts) if texts.kind.is_auto() => return Self::times(texts.times()?),
            Column::Constant(Value::Time(time)) => *time,
            Column::Constant(Value::Text(text, kind)) if kind.is_auto() => {
                Time::from_iso(iso::read(text)?).ok()?
            }
            _ => return None,
        };
        let (mantissa, scale) = time.to_scaled()?;
        Self::constant(mantissa, scale)
    }

    fn column(numbers: &'a Numbers) -> Self {
        Self { mantissas: Operand::Column(numbers.mantissas[..].into()), scale: numbers.scale }
    }

    fn constant(mantissa: i64, scale: u8) -> Option<Self> {
        let fits = mantissa != Numbers::NULL && scale <= Numbers::MAX_SCALE;
        if fits { Some(Self { mantissas: Operand::Constant(mantissa), scale }) } else { None }
    }

    /// Brings both operands to the larger of their scales. Returns `None` if a mantissa would overflow.
    pub fn align(self, other: Self) -> Option<(Self, Self)> {
        let scale = self.scale.max(other.scale);
        Some((self.at_scale(scale)?, other.at_scale(scale)?))
    }

    fn at_scale(self, scale: u8) -> Option<Self> {
        let mantissas = match self.mantissas {
            _ if scale == self.scale => return Some(self),
            Operand::Constant(mantissa) => {
                Operand::Constant(mantissa.checked_mul(Numbers::unit(scale - self.scale))?)
            }
            Operand::Column(mantissas) => {
                let mut numbers = Numbers { mantissas: mantissas.into_owned(), scale: self.scale };
                numbers.raise_scale(scale)?;
                Operand::Column(numbers.mantissas.into())
            }
        };
        Some(Self { mantissas, scale })
    }
}

/// The result of `compute` for each row, or `None` if it says that some row has failed. The loop does not stop
/// at a failure, so the compiler can use SIMD instructions for it.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub fn each_pair<T: Copy, R: Copy + Default>(
    left: &Operand<T>,
    right: &Operand<T>,
    rows: usize,
    compute: impl Fn(T, T) -> (R, bool),
) -> Option<Vec<R>> {
    let mut results = vec![R::default(); rows];
    let has_failed = match (left, right) {
        (Operand::Column(left), Operand::Column(right)) => {
            let left = &left[..rows];
            let right = &right[..rows];
            fill(&mut results, |row| left[row], |row| right[row], compute)
        }
        (Operand::Column(left), &Operand::Constant(right)) => {
            let left = &left[..rows];
            fill(&mut results, |row| left[row], |_| right, compute)
        }
        (&Operand::Constant(left), Operand::Column(right)) => {
            let right = &right[..rows];
            fill(&mut results, |_| left, |row| right[row], compute)
        }
        (&Operand::Constant(left), &Operand::Constant(right)) => {
            let (result, has_failed) = compute(left, right);
            results.fill(result);
            has_failed
        }
    };
    if has_failed { None } else { Some(results) }
}

/// Stores the results, and returns whether one of them has failed.
#[inline(always)]
fn fill<T, R>(
    results: &mut [R],
    left: impl Fn(usize) -> T,
    right: impl Fn(usize) -> T,
    compute: impl Fn(T, T) -> (R, bool),
) -> bool {
    let mut has_failed = false;
    for (row, slot) in results.iter_mut().enumerate() {
        let (result, fails) = compute(left(row), right(row));
        *slot = result;
        has_failed |= fails;
    }
    has_failed
}
