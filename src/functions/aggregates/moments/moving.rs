//! The same statistics over a moving frame. The totals are exact, so subtracting a row leaves no trace of it.

use std::sync::Arc;

use num_traits::Float;

use super::{Moments, Statistic};
use crate::data::{Column, Faults, Number, Type, multiply, value_or_fault};
use crate::functions::adapter::Arguments;
use crate::functions::{Accumulator, MovingAccumulator, Slide};

pub(in crate::functions::aggregates) fn start(
    types: &[Type],
    statistic: Statistic,
) -> Box<dyn MovingAccumulator> {
    match types {
        [Type::Float] => Box::new(Moving(Moments::<2>::new(statistic))),
        _ => Box::new(Moving(Moments::<10>::new(statistic))),
    }
}

struct Moving<const BASE: u32>(Moments<BASE>);

impl<const BASE: u32> Moments<BASE> {
    /// Undoes [`Moments::add_term`].
    #[inline(always)]
    fn remove_term(&mut self, group: usize, mantissa: i128, exponent: i32) {
        /// A number with up to 38 digits has two halves whose products fit in 128 bits.
        const HALF_DIGITS: i32 = 19;
        self.counts[group] -= 1;
        self.sums[group].add(-mantissa, exponent);
        let Some([squares, _]) = self.squares.get_mut(group) else { return };
        if let Some(square) = multiply(mantissa, mantissa) {
            return squares.add(-square, 2 * exponent);
        }
        let unit = 10i128.pow(HALF_DIGITS as u32);
        let halves = [(mantissa / unit, exponent + HALF_DIGITS), (mantissa % unit, exponent)];
        for (first, first_exponent) in halves {
            for (second, second_exponent) in halves {
                squares.add(-first * second, first_exponent + second_exponent);
            }
        }
    }

    /// Undoes [`Moments::add_float`].
    #[inline(always)]
    fn remove_float(&mut self, group: usize, float: f64) {
        const FLOAT_BITS: u32 = f64::MANTISSA_DIGITS;
        let (bits, exponent, sign) = float.integer_decode();
        let exponent = i32::from(exponent);
        self.counts[group] -= 1;
        self.sums[group].add_small(-i64::from(sign) * bits as i64, exponent);
        if let Some([low, high]) = self.squares.get_mut(group) {
            let square = u128::from(bits) * u128::from(bits);
            low.add_small(-(square as i64 & ((1 << FLOAT_BITS) - 1)), 2 * exponent);
            high.add_small(-((square >> FLOAT_BITS) as i64), 2 * exponent + FLOAT_BITS as i32);
        }
    }

    /// Adds or removes one row. The numbers of a column keep its scale, which saves finding their own.
    #[inline(always)]
    fn change(&mut self, group: u32, arguments: &[Column], row: usize, is_removed: bool) {
        if BASE == 2 {
            let Some(float) = f64::read(arguments, row) else { return };
            return if is_removed {
                self.remove_float(group as usize, float)
            } else {
                self.add_float(group, float)
            };
        }
        let (mantissa, exponent) = match &arguments[0] {
            column if column.is_null(row) => return,
            Column::Number(numbers) => (numbers.mantissas[row].into(), -i32::from(numbers.scale)),
            _ => Number::read(arguments, row)
                .map_or((0, 0), |number| (number.mantissa(), -(number.scale() as i32))),
        };
        if is_removed {
            self.remove_term(group as usize, mantissa, exponent)
        } else {
            self.add_term(group, mantissa, exponent)
        }
    }
}

impl<const BASE: u32> MovingAccumulator for Moving<BASE> {
    fn grow(&mut self, group_count: usize) {
        self.0.grow(group_count);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.0.add(groups, arguments);
    }

    fn slide(&mut self, slide: Slide, faults: &mut Faults) -> Column {
        let statistic_after = |(row, &group): (usize, &u32)| {
            self.0.change(group, slide.leaving, row, true);
            self.0.change(group, slide.entering, row, false);
            value_or_fault(self.0.statistic_of(group as usize), row, faults).unwrap_or(f64::NAN)
        };
        Column::Float(Arc::new(slide.groups.iter().enumerate().map(statistic_after).collect()))
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }
}
