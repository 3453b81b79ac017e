//! `median` and `percentile`, which must keep every value.

pub(super) mod moving;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::state::{State, States, integers_of};
use crate::data::{Batch, Column, Number, NumberError, Numbers, Value};
use crate::error::{Error, Result};
use crate::functions::Spillable;
use crate::functions::adapter::Arguments;

#[derive(Clone, Default)]
pub(super) struct Quantile {
    /// The values, each in the smallest form that holds it. One call has floats or numbers, but never both.
    small: Numbers,
    large: Vec<Number>,
    floats: Vec<f64>,
    /// The least and the greatest fraction that a row has given. It is an error if they differ.
    fractions: Option<(Number, Number)>,
    /// In a scan, the values move here.
    halves: Option<Box<Halves>>,
    spilled: Option<Box<Spilled>>,
}

/// Two heaps that meet at the wanted position. The values next to it are on their tops.
#[derive(Clone, Default)]
struct Halves {
    lower: BinaryHeap<Value>,
    upper: BinaryHeap<Reverse<Value>>,
}

/// The values wait on disk. When they come back in order, only those next to the wanted position are kept.
#[derive(Clone, Default)]
struct Spilled {
    count: usize,
    returned: usize,
    neighbours: [Value; 2],
}

impl Halves {
    fn len(&self) -> usize {
        self.lower.len() + self.upper.len()
    }

    fn add(&mut self, value: Value) {
        if self.upper.peek().is_some_and(|Reverse(least)| value > *least) {
            self.upper.push(Reverse(value));
        } else {
            self.lower.push(value);
        }
    }

    /// See [`neighbours`].
    fn neighbours(&mut self, index: usize) -> [Value; 2] {
        while self.lower.len() > index + 1 {
            self.upper.extend(self.lower.pop().map(Reverse));
        }
        while self.lower.len() <= index
            && let Some(Reverse(least)) = self.upper.pop()
        {
            self.lower.push(least);
        }
        let low = self.lower.peek().cloned().unwrap_or_default();
        [low.clone(), self.upper.peek().map_or(low, |Reverse(least)| least.clone())]
    }
}

impl Quantile {
    fn add_value(&mut self, value: &Value) {
        match *value {
            Value::Float(float) => self.floats.push(float),
            Value::Number(number) => {
                // Once a number did not fit, all later ones go to `large`. Otherwise each row might try to
                // rescale `small` again.
                let fits = self.large.is_empty() && self.small.push_number(number).is_some();
                if !fits {
                    self.large.push(number);
                }
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn add_fraction(&mut self, fraction: Number) {
        if self.fractions == Some((fraction, fraction)) {
            return;
        }
        let (least, greatest) = self.fractions.unwrap_or((fraction, fraction));
        self.fractions = Some((least.min(fraction), greatest.max(fraction)));
    }

    fn numbers(&self) -> impl Iterator<Item = Number> {
        let small =
            self.small.mantissas.iter().map(|&mantissa| Number::from_scaled(mantissa, self.small.scale));
        small.chain(self.large.iter().copied())
    }

    /// The values that are neither in the heaps nor on disk.
    fn values(&self) -> impl Iterator<Item = Value> {
        self.numbers().map(Value::Number).chain(self.floats.iter().copied().map(Value::Float))
    }

    fn count(&self) -> usize {
        let elsewhere = self.halves.as_ref().map_or(0, |halves| halves.len())
            + self.spilled.as_ref().map_or(0, |spilled| spilled.count);
        self.small.mantissas.len() + self.large.len() + self.floats.len() + elsewhere
    }

    /// The index of the lower neighbour in the sorted values, and the weight of the higher one. `None` if there
    /// are no values.
    fn position(&self) -> Result<Option<(usize, Number)>> {
        let Some((fraction, greatest)) = self.fractions.filter(|_| self.count() > 0) else { return Ok(None) };
        let problem = if fraction != greatest {
            format!("must be the same in every row, but is both {fraction} and {greatest}")
        } else if !(Number::ZERO..=1.into()).contains(&fraction) {
            format!("must be from 0 to 1, but is {fraction}")
        } else {
            let position = fraction.times((self.count() as i64 - 1).into())?;
            return Ok(Some((
                position.floor_divide(1.into())?.mantissa() as usize,
                position.modulo(1.into())?,
            )));
        };
        let error = Error::new(format!("the fraction of `percentile` {problem}"));
        Err(error.with_help("for the 90th percentile, write `percentile(x, 0.9)`"))
    }

    fn neighbours(&self, index: usize) -> [Value; 2] {
        if let Some(spilled) = &self.spilled {
            spilled.neighbours.clone()
        } else if let Some(halves) = &self.halves {
            let mut halves = halves.clone();
            self.values().for_each(|value| halves.add(value));
            halves.neighbours(index)
        } else if !self.floats.is_empty() {
            neighbours(self.floats.clone(), index, f64::total_cmp).map(Value::Float)
        } else if self.large.is_empty() {
            neighbours(self.small.mantissas.clone(), index, i64::cmp)
                .map(|mantissa| Value::Number(Number::from_scaled(mantissa, self.small.scale)))
        } else {
            neighbours(self.numbers().collect(), index, Number::cmp).map(Value::Number)
        }
    }
}

fn interpolate(neighbours: [Value; 2], weight: Number) -> Result<Value, NumberError> {
    match neighbours {
        [Value::Float(low), Value::Float(high)] => {
            let between = low * (1.0 - weight.to_float()) + high * weight.to_float();
            Ok(Value::float(between.clamp(low, high)).unwrap_or_default())
        }
        [Value::Number(low), Value::Number(high)] if weight != Number::ZERO => {
            low.plus(high.minus(low)?.times(weight)?).map(Value::Number)
        }
        [low, _] => Ok(low),
    }
}

/// The items that sorting would put at `index` and `index + 1`. At the end, the last item is given twice.
fn neighbours<T: Copy>(
    mut items: Vec<T>,
    index: usize,
    order: impl Fn(&T, &T) -> std::cmp::Ordering,
) -> [T; 2] {
    let (_, &mut low, above) = items.select_nth_unstable_by(index, &order);
    [low, above.iter().copied().min_by(&order).unwrap_or(low)]
}

impl State for Quantile {
    #[inline(always)]
    fn add(&mut self, arguments: &[Column], row: usize) {
        let fraction = if arguments.len() > 1 {
            Number::read(&arguments[1..], row)
        } else {
            Some(Number::from_scaled(5, 1))
        };
        let Some(fraction) = fraction else { return };
        match &arguments[0] {
            Column::Number(numbers) if numbers.scale == self.small.scale => match numbers.mantissas[row] {
                Numbers::NULL => return,
                mantissa => self.small.mantissas.push(mantissa),
            },
            Column::Float(floats) if !floats[row].is_nan() => self.floats.push(floats[row] + 0.0),
            column if column.is_null(row) => return,
            column => self.add_value(&column.value(row)),
        }
        self.add_fraction(fraction);
    }

    fn merge(&mut self, saved: &Value) {
        if let Some([Value::Number(least), Value::Number(greatest), values @ ..]) = saved.as_list() {
            self.add_fraction(*least);
            self.add_fraction(*greatest);
            for value in values.iter() {
                self.add_value(value);
            }
        }
    }

    fn save(self) -> Value {
        let Some((least, greatest)) = self.fractions else { return Value::Null };
        let Halves { lower, upper } = self.halves.as_deref().cloned().unwrap_or_default();
        let in_heaps = lower.into_iter().chain(upper.into_iter().map(|Reverse(value)| value));
        Value::list([least, greatest].map(Value::Number).into_iter().chain(self.values()).chain(in_heaps))
    }

    fn result(&self) -> Result<Value> {
        let Some((index, weight)) = self.position()? else { return Ok(Value::Null) };
        Ok(interpolate(self.neighbours(index), weight)?)
    }

    fn running_result(&mut self) -> Result<Value> {
        /// So few values are searched faster than they are moved, and take less memory where they are.
        const FEW: usize = 16;
        let Some((index, weight)) = self.position()? else { return Ok(Value::Null) };
        if self.count() <= FEW {
            return Ok(interpolate(self.neighbours(index), weight)?);
        }
        let mut halves = self.halves.take().unwrap_or_default();
        self.values().for_each(|value| halves.add(value));
        self.small.mantissas.clear();
        self.large.clear();
        self.floats.clear();
        Ok(interpolate(self.halves.insert(halves).neighbours(index), weight)?)
    }

    fn as_spillable(states: &mut States<Self>) -> Option<&mut dyn Spillable> {
        Some(states)
    }

    fn heap_bytes(&self) -> usize {
        let in_heaps =
            self.halves.as_ref().map_or(0, |halves| halves.lower.capacity() + halves.upper.capacity());
        8 * (self.small.mantissas.capacity() + self.floats.capacity())
            + self.large.capacity() * size_of::<Number>()
            + in_heaps * size_of::<Value>()
    }
}

impl Spillable for States<Quantile> {
    fn value_bytes(&self) -> usize {
        self.heap_bytes
    }

    fn take_values(&mut self) -> Vec<Batch> {
        self.heap_bytes = 0;
        let mut batches = Vec::new();
        for (group, state) in (0..).zip(&mut self.states) {
            let count = state.count();
            state.spilled.get_or_insert_default().count = count;
            let small = std::mem::take(&mut state.small).into();
            let large = Column::from_values(std::mem::take(&mut state.large).into_iter().map(Value::Number));
            for values in [small, large, Column::Float(std::mem::take(&mut state.floats).into())] {
                if let Some(rows @ 1..) = values.length() {
                    batches.push(Batch::new(vec![Column::Constant(Value::integer(group)), values], rows));
                }
            }
        }
        batches
    }

    fn add_sorted(&mut self, sorted: &Batch) {
        let mut first_row = 0;
        for rows in integers_of(&sorted.columns[0], sorted.row_count).chunk_by(i64::eq) {
            let state = &mut self.states[rows[0] as usize];
            if let (Ok(Some((index, _))), Some(spilled)) = (state.position(), &mut state.spilled) {
                let wanted = [index, (index + 1).min(spilled.count - 1)];
                for (neighbour, index) in spilled.neighbours.iter_mut().zip(wanted) {
                    if (spilled.returned..spilled.returned + rows.len()).contains(&index) {
                        *neighbour = sorted.columns[1].value(first_row + index - spilled.returned);
                    }
                }
                spilled.returned += rows.len();
            }
            first_row += rows.len();
        }
    }
}
