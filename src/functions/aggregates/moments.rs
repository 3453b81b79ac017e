//! `var` and `stddev`, and `sum` and `avg` of floats. All are computed from a count and exact totals.

pub(super) mod moving;

use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::Float;

use super::exact::{Exact, nearest_float};
use super::fixed_point::{MAX_ROWS, Subtotal, subtotals};
use super::state::{grow_to, integers_of, save_parts, saved_parts};
use crate::data::{Column, Faults, Number, Numbers, Type, Value, prefetch_all, value_or_fault};
use crate::error::{Error, Result};
use crate::functions::adapter::Arguments;
use crate::functions::{Accumulator, StateParts};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Statistic {
    Sum,
    Mean,
    Variance,
    Deviation,
}

pub(super) fn start(types: &[Type], statistic: Statistic) -> Box<dyn Accumulator> {
    match types {
        [Type::Float] => Box::new(Moments::<2>::new(statistic)),
        _ => Box::new(Moments::<10>::new(statistic)),
    }
}

/// The bits of a float's mantissa.
pub(super) const FLOAT_BITS: u32 = f64::MANTISSA_DIGITS;

pub(super) fn too_large(what: &str) -> Error {
    Error::new(format!("the {what} is too large for a float (the maximum is about 1.8e308)"))
        .with_help("divide the values by a constant first")
}

/// `BASE` is 2 for floats, and 10 for exact numbers.
struct Moments<const BASE: u32> {
    statistic: Statistic,
    counts: Vec<i64>,
    sums: Vec<Exact<BASE>>,
    /// It is empty unless the statistic needs it. See [`Exact::add_float_product`] for its two parts.
    squares: Vec<[Exact<BASE>; 2]>,
}

impl<const BASE: u32> Moments<BASE> {
    fn new(statistic: Statistic) -> Self {
        Self { statistic, counts: Vec::new(), sums: Vec::new(), squares: Vec::new() }
    }

    fn needs_squares(&self) -> bool {
        matches!(self.statistic, Statistic::Variance | Statistic::Deviation)
    }

    /// Adds the exact number `mantissa * 10^exponent`. This is only for the base 10.
    #[inline(always)]
    fn add_term(&mut self, group: u32, mantissa: i128, exponent: i32) {
        let group = group as usize;
        self.counts[group] += 1;
        self.sums[group].add(mantissa, exponent);
        if let Some([squares, _]) = self.squares.get_mut(group) {
            squares.add_product(mantissa, mantissa, 2 * exponent);
        }
    }

    #[inline(always)]
    fn add_float(&mut self, group: u32, float: f64) {
        let group = group as usize;
        let (bits, exponent, sign) = float.integer_decode();
        let exponent = i32::from(exponent);
        self.counts[group] += 1;
        self.sums[group].add_small(i64::from(sign) * bits as i64, exponent);
        if let Some([low, high]) = self.squares.get_mut(group) {
            Exact::add_float_product([low, high], i128::from(bits) * i128::from(bits), 2 * exponent);
        }
    }

    fn add_floats(&mut self, groups: &[u32], floats: &[f64]) {
        const MIN_ROWS_PER_GROUP: usize = 8;
        if !self.needs_squares()
            && self.counts.len() * MIN_ROWS_PER_GROUP <= groups.len()
            && let Some(subtotals) = subtotals(groups, floats, self.counts.len())
        {
            for (group, Subtotal { count, mantissa, exponent }) in subtotals.into_iter().enumerate() {
                self.counts[group] += count;
                self.sums[group].add(mantissa, exponent);
            }
            return;
        }
        for (&group, &float) in groups.iter().zip(floats).filter(|(_, float)| !float.is_nan()) {
            self.add_float(group, float);
        }
    }

    fn total_of_squares(&self, group: usize) -> Exact<BASE> {
        let [mut total, high] = self.squares[group].clone();
        total.add_total(&high);
        total
    }

    /// `(n Σx² - (Σx)²) / (n (n - 1))`. With floats the subtraction would lose most digits, but here it is
    /// exact.
    fn variance(&self, group: usize) -> f64 {
        let count = self.counts[group];
        let total_of_squares = self.total_of_squares(group);
        if let Some(spread) = Exact::spread(count, &self.sums[group], &total_of_squares)
            && let Some(pairs) = count.checked_mul(count - 1)
        {
            return spread.divided_by(pairs);
        }
        let (sum, sum_unit) = self.sums[group].fraction();
        let (squares, squares_unit) = total_of_squares.fraction();
        let sum_unit = sum_unit.pow(2);
        let spread = BigInt::from(count) * squares * &sum_unit - sum.pow(2) * &squares_unit;
        nearest_float(spread, BigInt::from(count) * (count - 1) * sum_unit * squares_unit)
    }

    /// NaN stands for null.
    fn statistic_of(&self, group: usize) -> Result<f64> {
        let count = self.counts[group];
        let float = match self.statistic {
            Statistic::Sum => self.sums[group].divided_by(1),
            Statistic::Mean if count > 0 => self.sums[group].divided_by(count),
            Statistic::Variance if count > 1 => self.variance(group),
            Statistic::Deviation if count > 1 => self.variance(group).sqrt(),
            _ => return Ok(f64::NAN),
        };
        if float.is_finite() {
            // Adding zero turns a negative zero into zero.
            return Ok(float + 0.0);
        }
        Err(too_large(if self.needs_squares() { "variance" } else { "total" }))
    }
}

impl<const BASE: u32> Accumulator for Moments<BASE> {
    fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.counts, group_count, 0);
        grow_to(&mut self.sums, group_count, Exact::default());
        if self.needs_squares() {
            grow_to(&mut self.squares, group_count, Default::default());
        }
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        prefetch_all(&self.sums, groups);
        prefetch_all(&self.counts, groups);
        match &arguments[0] {
            Column::Float(floats) if BASE == 2 => {
                for (groups, floats) in groups.chunks(MAX_ROWS).zip(floats.chunks(MAX_ROWS)) {
                    self.add_floats(groups, &floats[..groups.len()]);
                }
            }
            Column::Number(numbers) if BASE == 10 => {
                let rows = groups.iter().zip(&numbers.mantissas);
                for (&group, &mantissa) in rows.filter(|(_, mantissa)| **mantissa != Numbers::NULL) {
                    self.add_term(group, mantissa.into(), -i32::from(numbers.scale));
                }
            }
            _ => {
                for (row, &group) in groups.iter().enumerate() {
                    self.add_row(group, arguments, row);
                }
            }
        }
    }

    fn add_row(&mut self, group: u32, arguments: &[Column], row: usize) {
        if BASE == 2 {
            if let Some(float) = f64::read(arguments, row) {
                self.add_float(group, float);
            }
        } else if let Some(number) = Number::read(arguments, row) {
            self.add_term(group, number.mantissa(), -(number.scale() as i32));
        }
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        let rows = groups.len();
        let [counts, sums, low_squares, high_squares] = saved_parts(saved, rows);
        let counts = integers_of(&counts, rows);
        for ((&group, count), sum) in groups.iter().zip(counts).zip(Exact::read_all(&sums, rows)) {
            self.counts[group as usize] += count;
            self.sums[group as usize].add_total(&sum);
        }
        if self.needs_squares() {
            for (half, squares) in [low_squares, high_squares].iter().enumerate() {
                for (&group, total) in groups.iter().zip(Exact::read_all(squares, rows)) {
                    self.squares[group as usize][half].add_total(&total);
                }
            }
        }
    }

    fn save(&mut self) -> Column {
        let Self { counts, sums, squares, .. } = std::mem::replace(self, Self::new(self.statistic));
        let [low, high] = [0, 1].map(|half| {
            if squares.is_empty() {
                Column::NULL
            } else {
                Exact::save_all(squares.iter().map(|both| &both[half]))
            }
        });
        save_parts([Column::integers(counts), Exact::save_all(sums.iter()), low, high], sums.len())
    }

    fn finish(&self, faults: &mut Faults) -> Column {
        let of_group = |group| value_or_fault(self.statistic_of(group), group, faults).unwrap_or(f64::NAN);
        Column::Float(Arc::new((0..self.counts.len()).map(of_group).collect()))
    }

    fn result(&self, group: u32, faults: &mut Faults) -> Value {
        let float = value_or_fault(self.statistic_of(group as usize), group as usize, faults);
        float.and_then(Value::float).unwrap_or_default()
    }

    /// Any total may grow a large part, so each is counted twice.
    fn bytes(&self) -> usize {
        let totals = self.sums.capacity() + 2 * self.squares.capacity();
        self.counts.capacity() * size_of::<i64>() + 2 * totals * size_of::<Exact<BASE>>()
    }

    fn parts(&self, group: u32) -> StateParts {
        let group = group as usize;
        let count = ("count", Value::integer(self.counts[group]));
        let sum = ("sum", self.sums[group].to_value());
        match self.statistic {
            Statistic::Sum => Vec::new(),
            Statistic::Mean => vec![sum, count],
            Statistic::Variance | Statistic::Deviation => {
                vec![count, sum, ("squares", self.total_of_squares(group).to_value())]
            }
        }
    }
}
