//! `sum` and `avg` of exact numbers. A total is 64 bits wide until it needs more.

use std::sync::Arc;

use hashbrown::HashMap;

use super::counts::Counts;
use super::exact::Exact;
use super::moments::{self, Statistic};
use super::state::{finish_each_group, grow_to};
use crate::data::{Column, Faults, Number, Numbers, Type, Value, prefetch_all, value_or_fault};
use crate::error::Error;
use crate::functions::{Accumulator, StateParts};

pub(super) fn start_sum(types: &[Type]) -> Box<dyn Accumulator> {
    if types == [Type::Float] { moments::start(types, Statistic::Sum) } else { Box::new(Sums::default()) }
}

pub(super) fn start_mean(types: &[Type]) -> Box<dyn Accumulator> {
    if types == [Type::Float] { moments::start(types, Statistic::Mean) } else { Box::new(Means::default()) }
}

#[derive(Default)]
struct Sums {
    /// The total of each group, which is never null.
    totals: Numbers,
    /// For the few groups whose total does not fit in 64 bits, the rest of the total.
    overflow: HashMap<u32, Exact<10>>,
}

impl Sums {
    fn add_numbers(&mut self, groups: &[u32], numbers: &Numbers) {
        self.widen(numbers.scale);
        let factor = 10i64.pow((self.totals.scale - numbers.scale).into());
        let totals = &mut self.totals.mantissas[..];
        prefetch_all(totals, groups);
        let done =
            if factor == 1 { add_until_null_or_overflow(totals, groups, &numbers.mantissas) } else { 0 };
        for (&group, &mantissa) in groups.iter().zip(&numbers.mantissas).skip(done) {
            let total = &mut totals[group as usize];
            match mantissa.checked_mul(factor).and_then(|term| total.checked_add(term)) {
                _ if mantissa == Numbers::NULL => {}
                Some(sum) if sum != Numbers::NULL => *total = sum,
                _ => {
                    add_overflow(&mut self.overflow, group, std::mem::take(total), self.totals.scale);
                    add_overflow(&mut self.overflow, group, mantissa, numbers.scale);
                }
            }
        }
    }

    /// Raises the scale of all totals to at least this one.
    fn widen(&mut self, scale: u8) {
        if scale <= self.totals.scale {
            return;
        }
        let factor = 10i64.pow((scale - self.totals.scale).into());
        for (group, total) in (0..).zip(&mut self.totals.mantissas) {
            *total = total.checked_mul(factor).unwrap_or_else(|| {
                add_overflow(&mut self.overflow, group, *total, self.totals.scale);
                0
            });
        }
        self.totals.scale = scale;
    }

    /// Adds a number, or a total that was saved as a list.
    fn add_value(&mut self, group: u32, value: &Value) {
        match value {
            Value::Number(number) => self.add_number(group, *number),
            Value::List(saved) => self.overflow.entry(group).or_default().merge(saved),
            _ => {}
        }
    }

    fn add_number(&mut self, group: u32, number: Number) {
        if number.scale() <= Numbers::MAX_SCALE.into() {
            self.widen(number.scale() as u8);
        }
        let total = &mut self.totals.mantissas[group as usize];
        let term = number.mantissa_at(self.totals.scale.into()).and_then(|term| i64::try_from(term).ok());
        match term.and_then(|term| total.checked_add(term)) {
            Some(sum) if sum != Numbers::NULL => *total = sum,
            _ => self.overflow.entry(group).or_default().add_number(number),
        }
    }

    /// The mantissa of a total that has not overflowed.
    fn small(&self, group: u32) -> Option<i64> {
        if self.overflow.contains_key(&group) { None } else { Some(self.totals.mantissas[group as usize]) }
    }

    fn exact(&self, group: u32) -> Exact<10> {
        let mut total = self.overflow.get(&group).cloned().unwrap_or_default();
        total.add_number(Number::from_scaled(self.totals.mantissas[group as usize], self.totals.scale));
        total
    }

    fn save_group(&self, group: u32) -> Value {
        match self.small(group) {
            Some(mantissa) => Value::Number(Number::from_scaled(mantissa, self.totals.scale)),
            None => Value::list(self.exact(group).save()),
        }
    }
}

/// The fast loop for the usual case. It stops at a null or an overflow, and returns how many rows it added.
#[inline(never)]
fn add_until_null_or_overflow(totals: &mut [i64], groups: &[u32], terms: &[i64]) -> usize {
    for (row, (&group, &term)) in groups.iter().zip(terms).enumerate() {
        let total = &mut totals[group as usize];
        match total.checked_add(term) {
            Some(sum) if term != Numbers::NULL && sum != Numbers::NULL => *total = sum,
            _ => return row,
        }
    }
    groups.len()
}

#[cold]
fn add_overflow(overflow: &mut HashMap<u32, Exact<10>>, group: u32, mantissa: i64, scale: u8) {
    overflow.entry(group).or_default().add(mantissa.into(), -i32::from(scale));
}

impl Accumulator for Sums {
    fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.totals.mantissas, group_count, 0);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.merge(groups, &arguments[0]);
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        match saved {
            Column::Number(numbers) => self.add_numbers(groups, numbers),
            // A constant column comes from a stage such as `emit key, 1`.
            Column::Constant(Value::Number(number))
                if let Some(numbers) = Numbers::repeat(*number, groups.len()) =>
            {
                self.add_numbers(groups, &numbers)
            }
            _ => {
                for (row, &group) in groups.iter().enumerate() {
                    self.add_value(group, &saved.value(row));
                }
            }
        }
    }

    fn save(&mut self) -> Column {
        let sums = std::mem::take(self);
        if sums.overflow.is_empty() {
            return sums.totals.into();
        }
        Column::from_values((0..sums.totals.mantissas.len() as u32).map(|group| sums.save_group(group)))
    }

    fn finish(&self, faults: &mut Faults) -> Column {
        if self.overflow.is_empty() {
            self.totals.clone().into()
        } else {
            finish_each_group(self, self.totals.mantissas.len(), faults)
        }
    }

    fn result(&self, group: u32, faults: &mut Faults) -> Value {
        let total = self.exact(group).to_number();
        let total = total.map_err(|error| Error::from(error).within("the total of `sum`"));
        value_or_fault(total, group as usize, faults).map_or(Value::Null, Value::Number)
    }

    fn bytes(&self) -> usize {
        self.totals.mantissas.capacity() * size_of::<i64>()
            + self.overflow.capacity() * 2 * size_of::<Exact<10>>()
    }
}

/// The state of `avg` is a sum and a count, because the mean of several means is not the overall mean.
#[derive(Default)]
struct Means {
    sums: Sums,
    counts: Counts,
}

impl Means {
    const COUNT_BITS: u32 = 20;
    const SCALE_BITS: u32 = 5;

    /// Packs the sum, its scale and the count into one integer, if they fit. They fit when there are many
    /// small groups, and that is when the size of the shuffle matters most.
    fn pack(&self, group: u32) -> Option<i64> {
        let count = self.counts.counts[group as usize];
        if count >> Self::COUNT_BITS != 0 {
            return None;
        }
        let high = self.sums.small(group)?.checked_mul(1 << (Self::SCALE_BITS + Self::COUNT_BITS))?;
        let bits = high | i64::from(self.sums.totals.scale) << Self::COUNT_BITS | count;
        if bits == Numbers::NULL { None } else { Some(bits) }
    }

    fn add_packed(&mut self, group: u32, bits: i64) {
        let scale = (bits >> Self::COUNT_BITS) as u8 % (1 << Self::SCALE_BITS);
        self.sums
            .add_number(group, Number::from_scaled(bits >> (Self::SCALE_BITS + Self::COUNT_BITS), scale));
        self.counts.counts[group as usize] += bits & ((1 << Self::COUNT_BITS) - 1);
    }

    fn mean(&self, group: u32) -> Option<f64> {
        let count = self.counts.counts[group as usize];
        if count == 0 {
            return None;
        }
        // Where both operands are exact floats, the division rounds only once.
        let exact = |integer: i64| (integer.unsigned_abs() <= 1 << 53).then_some(integer as f64);
        if let Some(sum) = self.sums.small(group).and_then(exact)
            && let Some(divisor) = count.checked_mul(10i64.pow(self.sums.totals.scale.into())).and_then(exact)
        {
            return Some(sum / divisor);
        }
        Some(self.sums.exact(group).divided_by(count))
    }

    fn groups(&self) -> std::ops::Range<u32> {
        0..self.counts.counts.len() as u32
    }
}

impl Accumulator for Means {
    fn grow(&mut self, group_count: usize) {
        self.sums.grow(group_count);
        self.counts.grow(group_count);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.sums.add(groups, arguments);
        self.counts.add(groups, arguments);
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        for (row, &group) in groups.iter().enumerate() {
            let state = saved.value(row);
            if let Some([sum, count]) = state.as_list() {
                self.sums.add_value(group, sum);
                self.counts.counts[group as usize] += count.as_whole().unwrap_or(0);
            } else if let Some(bits) = state.as_whole() {
                self.add_packed(group, bits);
            }
        }
    }

    fn save(&mut self) -> Column {
        let means = std::mem::take(self);
        let to_list = |group| {
            Value::list([means.sums.save_group(group), Value::integer(means.counts.counts[group as usize])])
        };
        let save_group = |group| means.pack(group).map_or_else(|| to_list(group), Value::integer);
        Column::from_values(means.groups().map(save_group))
    }

    fn finish(&self, _: &mut Faults) -> Column {
        Column::Float(Arc::new(self.groups().map(|group| self.mean(group).unwrap_or(f64::NAN)).collect()))
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        self.mean(group).and_then(Value::float).unwrap_or_default()
    }

    fn bytes(&self) -> usize {
        self.sums.bytes() + self.counts.bytes()
    }

    fn parts(&self, group: u32) -> StateParts {
        let faults = &mut Faults::new();
        vec![("sum", self.sums.result(group, faults)), ("count", self.counts.result(group, faults))]
    }
}
