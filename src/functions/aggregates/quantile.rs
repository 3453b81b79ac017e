//! `median` and `percentile`, which must keep every value.

use super::state::State;
use crate::data::{Column, Number, NumberError, Numbers, Value};
use crate::error::{Error, Result};
use crate::functions::adapter::Arguments;

#[derive(Clone, Default)]
pub(super) struct Quantile {
    /// The values, each in the smallest form that holds it. One call has floats or numbers, but never both.
    small: Numbers,
    large: Vec<Number>,
    floats: Vec<f64>,
    /// The least and the greatest fraction that a row has given. It is an error if they differ.
    fractions: Option<(Number, Number)>,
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

    fn at(&self, fraction: Number, count: usize) -> Result<Value, NumberError> {
        let position = fraction.times((count as i64 - 1).into())?;
        let index = position.floor_divide(1.into())?.mantissa() as usize;
        let weight = position.modulo(1.into())?;
        if !self.floats.is_empty() {
            let [low, high] = neighbours(self.floats.clone(), index, f64::total_cmp);
            let between = low * (1.0 - weight.to_float()) + high * weight.to_float();
            return Ok(Value::float(between.clamp(low, high)).unwrap_or_default());
        }
        let [low, high] = if self.large.is_empty() {
            neighbours(self.small.mantissas.clone(), index, i64::cmp)
                .map(|mantissa| Number::from_scaled(mantissa, self.small.scale))
        } else {
            neighbours(self.numbers().collect(), index, Number::cmp)
        };
        if weight == Number::ZERO {
            return Ok(Value::Number(low));
        }
        low.plus(high.minus(low)?.times(weight)?).map(Value::Number)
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
        let numbers = [least, greatest].into_iter().chain(self.numbers()).map(Value::Number);
        Value::list(numbers.chain(self.floats.iter().copied().map(Value::Float)))
    }

    fn result(&self) -> Result<Value> {
        let count = self.small.mantissas.len() + self.large.len() + self.floats.len();
        let Some((fraction, greatest)) = self.fractions else { return Ok(Value::Null) };
        if count == 0 {
            return Ok(Value::Null);
        }
        let problem = if fraction != greatest {
            format!("must be the same in every row, but is both {fraction} and {greatest}")
        } else if !(Number::ZERO..=1.into()).contains(&fraction) {
            format!("must be from 0 to 1, but is {fraction}")
        } else {
            return Ok(self.at(fraction, count)?);
        };
        let error = Error::new(format!("the fraction of `percentile` {problem}"));
        Err(error.with_help("for the 90th percentile, write `percentile(x, 0.9)`"))
    }

    fn heap_bytes(&self) -> usize {
        8 * (self.small.mantissas.capacity() + self.floats.capacity())
            + self.large.capacity() * size_of::<Number>()
    }
}
