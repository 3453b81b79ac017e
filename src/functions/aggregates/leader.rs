//! The smallest or largest value so far, of any type: `min_by`, `max_by`, and the general form of
//! `min` and `max`.

use std::cmp::Ordering;

use super::state::{State, heap_of};
use crate::data::{Column, Fault, Number, Type, Value};
use crate::functions::adapter::Arguments;
use crate::functions::ranking::Mix;

#[derive(Clone)]
pub(super) struct Leader {
    /// How a better value compares with a worse one.
    wanted: Ordering,
    /// Only autos can be a mix of numbers and other text.
    is_auto: bool,
    value: Value,
    /// What an auto `value` reads as, kept so that it is read once.
    number: Option<Number>,
    mix: Mix,
}

impl Leader {
    pub fn new(of: Option<&Type>, wanted: Ordering) -> Self {
        Self {
            wanted,
            is_auto: of == Some(&Type::Auto),
            value: Value::Null,
            number: None,
            mix: Mix::default(),
        }
    }

    /// Sees a row of `columns`, which are the values and their origins. Gives its value unless it is
    /// plainly behind; most rows are, and their text is never copied.
    #[inline]
    fn contender(&mut self, columns: &[Column], row: usize) -> Option<Value> {
        let origin =
            || Some(Number::read(columns.get(1..).filter(|rest| !rest.is_empty())?, row)?.mantissa() as i64);
        let (Column::Text(texts), Some(best)) = (&columns[0], self.value.as_text()) else {
            let value = Value::read(columns, row)?;
            self.see(&value, origin());
            return Some(value);
        };
        let text = texts.get(row)?;
        let mut number = None;
        if self.is_auto {
            if texts.kind.is_auto() {
                number = texts.numbers().map_or_else(|| Number::parse(text).ok(), |numbers| numbers.get(row));
            }
            match number {
                Some(_) => self.mix.see_number(),
                None => self.mix.see_other(text, origin()),
            }
        }
        // A number against other text ends in a fault, so it does not matter which of them leads.
        ((self.number, best).cmp(&(number, text)) != self.wanted).then(|| columns[0].value(row))
    }

    fn see(&mut self, value: &Value, origin: Option<i64>) {
        if self.is_auto {
            self.mix.see(value, origin);
        }
    }

    /// Takes the value if it is better, and says whether it was.
    fn take_if_better(&mut self, value: &Value) -> bool {
        let better = !value.is_null() && (self.value.is_null() || value.cmp(&self.value) == self.wanted);
        if better {
            (self.number, self.value) = (value.as_number().filter(|_| self.is_auto), value.clone());
        }
        better
    }

    fn take(&mut self, value: &Value) {
        if !self.take_if_better(value) && *value == self.value && form_order(value, &self.value).is_lt() {
            self.value = value.clone();
        }
    }

    /// Takes in the mix of a saved state, and gives its value.
    fn unpack<'a>(&mut self, saved: &'a Value) -> &'a Value {
        if let (true, Some([value, mix])) = (self.is_auto, saved.as_list()) {
            self.mix.merge(&Mix::restore(mix));
            return value;
        }
        self.see(saved, None);
        saved
    }
}

impl State for Leader {
    fn add(&mut self, arguments: &[Column], row: usize) {
        if let Some(value) = self.contender(arguments, row) {
            self.take(&value);
        }
    }

    fn merge(&mut self, saved: &Value) {
        let value = self.unpack(saved);
        self.take(value);
    }

    /// Where only numbers were seen, the value tells all.
    fn save(self) -> Value {
        if self.mix.has_other() { Value::list([self.value, self.mix.save()]) } else { self.value }
    }

    fn result(&self) -> Result<Value, Fault> {
        self.mix.fault(0).map_or_else(|| Ok(self.value.clone()), Err)
    }

    fn heap(&self) -> usize {
        heap_of(&self.value) + self.mix.heap()
    }
}

/// Orders equal values by how they would be written as JSON (`1` and `"1"`, or fields in another
/// order), so that which of them is kept does not depend on the order of merges.
pub(super) fn form_order(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Text(_, left), Value::Text(_, right)) => (*left as u8).cmp(&(*right as u8)),
        (Value::List(left), Value::List(right)) => left
            .iter()
            .zip(right.iter())
            .fold(Ordering::Equal, |order, (left, right)| order.then_with(|| form_order(left, right))),
        (Value::Record(left), Value::Record(right)) => {
            left.iter().zip(right.iter()).fold(Ordering::Equal, |order, (left, right)| {
                order.then_with(|| left.0.cmp(&right.0)).then_with(|| form_order(&left.1, &right.1))
            })
        }
        _ => Ordering::Equal,
    }
}

/// `min_by` and `max_by`. Only a better row replaces the chosen one, so the earliest wins a tie.
#[derive(Clone)]
pub(super) struct Chosen {
    by: Leader,
    value: Value,
}

impl Chosen {
    pub fn new(types: &[Type], wanted: Ordering) -> Self {
        Self { by: Leader::new(types.get(1), wanted), value: Value::Null }
    }
}

impl State for Chosen {
    fn add(&mut self, arguments: &[Column], row: usize) {
        if self.by.contender(&arguments[1..], row).is_some_and(|by| self.by.take_if_better(&by)) {
            self.value = arguments[0].value(row);
        }
    }

    fn merge(&mut self, saved: &Value) {
        let Some([by, value]) = saved.as_list() else { return };
        let by = self.by.unpack(by);
        if self.by.take_if_better(by) {
            self.value = value.clone();
        }
    }

    fn save(self) -> Value {
        Value::list([self.by.save(), self.value])
    }

    fn result(&self) -> Result<Value, Fault> {
        self.by.result().map(|_| self.value.clone())
    }

    fn heap(&self) -> usize {
        self.by.heap() + heap_of(&self.value)
    }
}
