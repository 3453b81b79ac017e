//! `sum` and `avg` of exact numbers. A total is 64 bits wide until it needs more.

use std::sync::Arc;

use hashbrown::HashMap;

use super::counts::Counts;
use super::exact::Exact;
use super::moments::{self, Statistic};
use super::state::{finish_each_group, grow_to, save_parts, saved_parts};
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
        let factor = Numbers::unit(self.totals.scale - numbers.scale);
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

    /// The total after each row. If one does not fit in 64 bits, this adds nothing and gives `None`.
    fn add_running_numbers(&mut self, groups: &[u32], numbers: &Numbers) -> Option<Numbers> {
        self.widen(numbers.scale);
        if !self.overflow.is_empty() {
            return None;
        }
        let mut terms = numbers.mantissas_at(self.totals.scale)?;
        for term in &mut terms {
            *term = if *term == Numbers::NULL { 0 } else { *term };
        }
        let totals = &mut self.totals.mantissas[..];
        prefetch_all(totals, groups);
        let mut mantissas = Vec::with_capacity(groups.len());
        for (&group, &term) in groups.iter().zip(&terms) {
            match totals[group as usize].checked_add(term) {
                Some(total) if total != Numbers::NULL => totals[group as usize] = total,
                _ => break,
            }
            mantissas.push(totals[group as usize]);
        }
        if mantissas.len() == groups.len() {
            return Some(Numbers { mantissas, scale: self.totals.scale });
        }
        for (&group, &term) in groups.iter().zip(&terms).take(mantissas.len()).rev() {
            totals[group as usize] -= term;
        }
        None
    }

    /// Raises the scale of all totals to at least this one.
    fn widen(&mut self, scale: u8) {
        if scale <= self.totals.scale {
            return;
        }
        let factor = Numbers::unit(scale - self.totals.scale);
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

    fn add_row(&mut self, group: u32, arguments: &[Column], row: usize) {
        self.add_value(group, &arguments[0].value(row));
    }

    fn add_running(&mut self, groups: &[u32], arguments: &[Column], faults: &mut Faults) -> Column {
        if let Column::Number(numbers) = &arguments[0]
            && let Some(totals) = self.add_running_numbers(groups, numbers)
        {
            return totals.into();
        }
        self.add_running_by_rows(groups, arguments, faults)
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
    fn mean(&self, group: u32) -> Option<f64> {
        let count = self.counts.counts[group as usize];
        if count == 0 {
            return None;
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
        // Counting all rows is faster, and most columns have no null.
        let has_no_null =
            matches!(&arguments[0], Column::Number(numbers) if !numbers.mantissas.contains(&Numbers::NULL));
        self.counts.add(groups, if has_no_null { &[] } else { arguments });
    }

    fn add_row(&mut self, group: u32, arguments: &[Column], row: usize) {
        self.sums.add_row(group, arguments, row);
        self.counts.counts[group as usize] += i64::from(!arguments[0].is_null(row));
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        let [sums, counts] = saved_parts(saved, groups.len());
        self.sums.merge(groups, &sums);
        self.counts.merge(groups, &counts);
    }

    fn save(&mut self) -> Column {
        let group_count = self.groups().len();
        save_parts([self.sums.save(), self.counts.save()], group_count)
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
