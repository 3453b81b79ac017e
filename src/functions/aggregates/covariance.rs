//! `covar` and `corr`. Like `var`, they are computed from a count and exact totals.

pub(super) mod moving;

use std::sync::Arc;

use num_bigint::{BigInt, Sign};
use num_traits::Float;

use super::exact::{Exact, nearest_float};
use super::moments::too_large;
use super::state::{grow_to, integers_of, save_parts, saved_parts};
use crate::data::{Column, Faults, Number, Numbers, Type, Value, value_or_fault};
use crate::error::{Error, Result};
use crate::functions::adapter::Arguments;
use crate::functions::{Accumulator, GivenTypes, Signature, StateParts};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Statistic {
    Covariance,
    Correlation,
}

/// Accepts two numbers, or one list that holds both. The items of a list can only come in that second form.
pub(super) fn check_types(given: GivenTypes) -> Result<Signature> {
    let parameters = match given.types {
        [Type::List(item)] if **item == Type::Float => given.types.to_vec(),
        [Type::List(item)] if matches!(**item, Type::Number | Type::Auto) => {
            vec![Type::list_of(Type::Number)]
        }
        [_, list @ Type::List(_)] => {
            let help = format!("for two lists, write `xs.zip(ys).{}()`", given.help.name);
            return Err(given.wrong_type("a number as argument 2", list).with_help(help));
        }
        _ => {
            given.accept(&[given.numeric(0), given.numeric(1)], Type::Float)?;
            vec![if given.types.contains(&Type::Float) { Type::Float } else { Type::Number }; 2]
        }
    };
    Ok(Signature { parameters, result: Type::Float })
}

pub(super) fn start(types: &[Type], statistic: Statistic) -> Box<dyn Accumulator> {
    if types.iter().any(|ty| *ty == Type::Float || ty.item() == Some(Type::Float)) {
        Box::new(Covariances::<2> { statistic, states: Vec::new() })
    } else {
        Box::new(Covariances::<10> { statistic, states: Vec::new() })
    }
}

/// A number or a float, as a mantissa and an exponent.
type Term = (i128, i32);

/// The state of one group. `BASE` is 2 for floats, and 10 for exact numbers.
#[derive(Clone, Default)]
struct Totals<const BASE: u32> {
    count: i64,
    /// The number of lists that did not have two items.
    wrong_lists: i64,
    /// The totals of x and of y.
    sums: [Exact<BASE>; 2],
    /// The totals of xy, xx and yy, each in a low and a high part. Only `corr` needs the last two.
    products: [[Exact<BASE>; 2]; 3],
}

impl<const BASE: u32> Totals<BASE> {
    fn exacts(&self) -> impl Iterator<Item = &Exact<BASE>> {
        self.sums.iter().chain(self.products.as_flattened())
    }

    fn total_of_products(&self, which: usize) -> Exact<BASE> {
        let [mut total, high] = self.products[which].clone();
        total.add_total(&high);
        total
    }

    /// `n Σab - Σa Σb`, where `which` is the position of Σab, and `factors` those of Σa and Σb.
    fn spread(&self, which: usize, factors: [usize; 2]) -> Exact<BASE> {
        let mut spread = self.total_of_products(which).times(&Exact::integer(self.count));
        spread.add_total(&self.sums[factors[0]].times(&self.sums[factors[1]]).times(&Exact::integer(-1)));
        spread
    }

    /// NaN stands for null.
    fn statistic(&self, statistic: Statistic) -> Result<f64> {
        if self.wrong_lists > 0 {
            return Err(Error::new("`corr` and `covar` need pairs, but a list does not have two items")
                .with_help("for two lists, write `xs.zip(ys).corr()`; for rows, write `corr(x, y)`"));
        }
        if self.count < 2 {
            return Ok(f64::NAN);
        }
        let (shared, unit) = self.spread(0, [0, 1]).fraction();
        if statistic == Statistic::Covariance {
            let covariance = nearest_float(shared, unit * self.count * (self.count - 1));
            return if covariance.is_finite() { Ok(covariance + 0.0) } else { Err(too_large("covariance")) };
        }
        let (own, own_unit) = self.spread(1, [0, 0]).times(&self.spread(2, [1, 1])).fraction();
        if own == BigInt::ZERO {
            return Ok(f64::NAN);
        }
        // The square of the result is a fraction, so points on a line give exactly 1 or -1.
        let size = nearest_float(shared.pow(2) * own_unit, own * unit.pow(2)).sqrt();
        Ok(if shared.sign() == Sign::Minus { 0.0 - size } else { size })
    }
}

struct Covariances<const BASE: u32> {
    statistic: Statistic,
    states: Vec<Totals<BASE>>,
}

impl<const BASE: u32> Covariances<BASE> {
    #[inline(always)]
    fn term(column: &Column, row: usize) -> Option<Term> {
        let columns = std::slice::from_ref(column);
        if BASE == 2 {
            let (bits, exponent, sign) = f64::read(columns, row)?.integer_decode();
            return Some((i128::from(sign) * i128::from(bits), exponent.into()));
        }
        if let Column::Number(numbers) = column {
            let mantissa = numbers.mantissas[row];
            return (mantissa != Numbers::NULL).then_some((mantissa.into(), -i32::from(numbers.scale)));
        }
        Number::read(columns, row).map(|number| (number.mantissa(), -(number.scale() as i32)))
    }

    #[inline(always)]
    fn add_pair(&mut self, group: u32, x: Option<Term>, y: Option<Term>) {
        self.change(group, x, y, 1);
    }

    /// Adds a pair if `sign` is 1, and subtracts it if `sign` is -1. A pair in which one value is null is skipped.
    #[inline(always)]
    fn change(&mut self, group: u32, x: Option<Term>, y: Option<Term>, sign: i128) {
        let (Some(x), Some(y)) = (x, y) else { return };
        let totals = &mut self.states[group as usize];
        totals.count += sign as i64;
        for (sum, (mantissa, exponent)) in totals.sums.iter_mut().zip([x, y]) {
            sum.add(sign * mantissa, exponent);
        }
        let needed = if self.statistic == Statistic::Correlation { 3 } else { 1 };
        for ([low, high], (a, b)) in totals.products[..needed].iter_mut().zip([(x, y), (x, x), (y, y)]) {
            if BASE == 2 {
                Exact::add_float_product([low, high], sign * a.0 * b.0, a.1 + b.1);
            } else {
                low.add_product(sign * a.0, b.0, a.1 + b.1);
            }
        }
    }
}

impl<const BASE: u32> Accumulator for Covariances<BASE> {
    fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.states, group_count, Totals::default());
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        if let [xs, ys] = arguments {
            for (row, &group) in groups.iter().enumerate() {
                self.add_pair(group, Self::term(xs, row), Self::term(ys, row));
            }
            return;
        }
        let pairs = arguments[0].to_lists(groups.len());
        for (&group, pair) in groups.iter().zip(&pairs.slices).filter(|(_, pair)| !pair.is_null()) {
            if pair.length == 2 {
                let start = pair.start as usize;
                self.add_pair(group, Self::term(&pairs.items, start), Self::term(&pairs.items, start + 1));
            } else {
                self.states[group as usize].wrong_lists += 1;
            }
        }
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        let rows = groups.len();
        let [counts, wrong_lists, exacts @ ..] = saved_parts::<10>(saved, rows);
        let [counts, wrong_lists] = [counts, wrong_lists].map(|column| integers_of(&column, rows));
        let mut exacts = exacts.each_ref().map(|column| Exact::read_all(column, rows));
        for (row, &group) in groups.iter().enumerate() {
            let totals = &mut self.states[group as usize];
            totals.count += counts[row];
            totals.wrong_lists += wrong_lists[row];
            let own = totals.sums.iter_mut().chain(totals.products.as_flattened_mut());
            for (total, other) in own.zip(exacts.iter_mut().filter_map(Iterator::next)) {
                total.add_total(&other);
            }
        }
    }

    fn save(&mut self) -> Column {
        let states = std::mem::take(&mut self.states);
        let parts: [Column; 10] = std::array::from_fn(|part| match part {
            0 => Column::integers(states.iter().map(|totals| totals.count).collect()),
            1 => Column::integers(states.iter().map(|totals| totals.wrong_lists).collect()),
            _ => {
                let exacts: Vec<_> =
                    states.iter().filter_map(|totals| totals.exacts().nth(part - 2)).collect();
                Exact::save_all(exacts.iter().copied())
            }
        });
        save_parts(parts, states.len())
    }

    fn finish(&self, faults: &mut Faults) -> Column {
        let of_group = |(group, totals): (usize, &Totals<BASE>)| {
            value_or_fault(totals.statistic(self.statistic), group, faults).unwrap_or(f64::NAN)
        };
        Column::Float(Arc::new(self.states.iter().enumerate().map(of_group).collect()))
    }

    fn result(&self, group: u32, faults: &mut Faults) -> Value {
        let float =
            value_or_fault(self.states[group as usize].statistic(self.statistic), group as usize, faults);
        float.and_then(Value::float).unwrap_or_default()
    }

    /// Any total may grow a large part, so each is counted twice.
    fn bytes(&self) -> usize {
        2 * self.states.capacity() * size_of::<Totals<BASE>>()
    }

    fn parts(&self, group: u32) -> StateParts {
        let totals = &self.states[group as usize];
        let product = |which| totals.total_of_products(which).to_value();
        let [x, y] = totals.sums.each_ref().map(Exact::to_value);
        let mut parts = vec![("count", Value::integer(totals.count)), ("x", x), ("y", y), ("xy", product(0))];
        if self.statistic == Statistic::Correlation {
            parts.extend([("xx", product(1)), ("yy", product(2))]);
        }
        parts
    }
}
