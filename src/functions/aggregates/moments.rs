//! `var` and `stddev`, and `sum` and `avg` of floats. All are computed from a count and exact totals.

use num_bigint::BigInt;
use num_traits::Float;

use super::exact::{Exact, nearest_float};
use super::state::{self, State};
use crate::data::{Column, Number, Type, Value};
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
        [Type::Float] => state::start(Moments::<2>::new(statistic)),
        _ => state::start(Moments::<10>::new(statistic)),
    }
}

#[derive(Clone)]
struct Moments<const BASE: u32> {
    statistic: Statistic,
    count: i64,
    sum: Exact<BASE>,
    squares: Exact<BASE>,
}

impl<const BASE: u32> Moments<BASE> {
    fn new(statistic: Statistic) -> Self {
        Self { statistic, count: 0, sum: Exact::default(), squares: Exact::default() }
    }

    fn needs_squares(&self) -> bool {
        matches!(self.statistic, Statistic::Variance | Statistic::Deviation)
    }

    /// A row as `mantissa * BASE^exponent`.
    fn term(arguments: &[Column], row: usize) -> Option<(i128, i32)> {
        if BASE == 10 {
            return Number::read(arguments, row).map(|number| (number.mantissa(), -(number.scale() as i32)));
        }
        let (bits, exponent, sign) = f64::read(arguments, row)?.integer_decode();
        if bits == 0 {
            return Some((0, 0));
        }
        let zeros = bits.trailing_zeros();
        Some((i128::from(sign) * i128::from(bits >> zeros), i32::from(exponent) + zeros as i32))
    }

    /// `(n Σx² - (Σx)²) / (n (n - 1))`. With floats the subtraction would lose most digits, but here it is
    /// exact.
    fn variance(&self) -> f64 {
        let (sum, sum_unit) = self.sum.fraction();
        let (squares, squares_unit) = self.squares.fraction();
        let count = BigInt::from(self.count);
        let sum_unit = sum_unit.pow(2);
        let spread = &count * squares * &sum_unit - sum.pow(2) * &squares_unit;
        nearest_float(spread, count * (self.count - 1) * sum_unit * squares_unit)
    }
}

impl<const BASE: u32> State for Moments<BASE> {
    fn add(&mut self, arguments: &[Column], row: usize) {
        let Some((mantissa, exponent)) = Self::term(arguments, row) else { return };
        self.count += 1;
        self.sum.add(mantissa, exponent);
        if self.needs_squares() {
            self.squares.add_square(mantissa, exponent);
        }
    }

    fn merge(&mut self, saved: &Value) {
        let Some(([count, sum @ ..], squares)) = saved.as_list().and_then(<[Value]>::split_first_chunk::<3>)
        else {
            return;
        };
        self.count += count.as_whole().unwrap_or(0);
        self.sum.merge(sum);
        self.squares.merge(squares);
    }

    fn save(self) -> Value {
        let mut saved = vec![Value::integer(self.count)];
        saved.extend(self.sum.save());
        if self.needs_squares() {
            saved.extend(self.squares.save());
        }
        Value::list(saved)
    }

    fn result(&self) -> Result<Value> {
        let float = match self.statistic {
            Statistic::Sum => self.sum.divided_by(1),
            Statistic::Mean if self.count > 0 => self.sum.divided_by(self.count),
            Statistic::Variance if self.count > 1 => self.variance(),
            Statistic::Deviation if self.count > 1 => self.variance().sqrt(),
            _ => return Ok(Value::Null),
        };
        Value::float(float).ok_or_else(|| {
            let what = if self.needs_squares() { "variance" } else { "total" };
            Error::new(format!("the {what} is too large for a float, which ends near 1.8e308"))
                .with_help("divide the values by a constant first")
        })
    }

    fn heap_bytes(&self) -> usize {
        self.sum.heap_bytes() + self.squares.heap_bytes()
    }

    fn parts(&self) -> StateParts {
        let count = ("count", Value::integer(self.count));
        let sum = ("sum", self.sum.to_value());
        match self.statistic {
            Statistic::Sum => Vec::new(),
            Statistic::Mean => vec![sum, count],
            Statistic::Variance | Statistic::Deviation => {
                vec![count, sum, ("squares", self.squares.to_value())]
            }
        }
    }
}
