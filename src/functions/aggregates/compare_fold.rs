//! The combiner for a `fold` such as `if a > b then a else b`. Scripts cannot name it.
//!
//! It differs from `max` in two ways. The comparison decides whether `1.0` or `1` wins a tie. And a
//! comparison with null is false, so a null in the `else` branch makes the fold forget all earlier values.

use super::TOPIC;
use super::state::{State, heap_bytes_of, start};
use crate::data::{Column, Type, Value};
use crate::error::Result;

use crate::functions::{Aggregate, Help};

/// The aggregate takes a value, and a bool that says whether this row makes the fold start again. Its result
/// is a record: `best` is the winner since the last such row, and `restarted` says whether there was one.
pub fn compare_fold(larger_wins: bool, later_wins_ties: bool) -> &'static Aggregate {
    &VARIANTS[2 * usize::from(larger_wins) + usize::from(later_wins_ties)]
}

pub(super) static VARIANTS: [Aggregate; 4] =
    [define::<false, false>(), define::<false, true>(), define::<true, false>(), define::<true, true>()];

const fn define<const LARGER: bool, const LATER: bool>() -> Aggregate {
    Help::new(TOPIC, if LARGER { "keep_larger" } else { "keep_smaller" }, "keep(x, restarts)")
        .types(|given| {
            let result = Type::Record(vec![("best".into(), given.at(0)), ("restarted".into(), Type::Bool)]);
            given.accept(&[given.at(0), Type::Bool], result)
        })
        .accumulator(Some("the winner so far"), |types| {
            let is_auto = types.first() == Some(&Type::Auto);
            start(CompareFold::<LARGER, LATER> { is_auto, best: Value::Null, restarted: false })
        })
        .needs_row_order()
}

#[derive(Clone)]
struct CompareFold<const LARGER: bool, const LATER: bool> {
    is_auto: bool,
    best: Value,
    restarted: bool,
}

impl<const LARGER: bool, const LATER: bool> CompareFold<LARGER, LATER> {
    fn compare_with(&mut self, value: &Value, restarts: bool) {
        self.restarted |= restarts;
        if restarts || self.best.is_null() {
            self.best = value.clone();
        } else if !value.is_null() {
            let order = if self.is_auto { value.compare_as_autos(&self.best) } else { value.cmp(&self.best) };
            let wins = if order.is_eq() { LATER } else { order.is_gt() == LARGER };
            if wins {
                self.best = value.clone();
            }
        }
    }
}

impl<const LARGER: bool, const LATER: bool> State for CompareFold<LARGER, LATER> {
    fn add(&mut self, arguments: &[Column], row: usize) {
        self.compare_with(&arguments[0].value(row), arguments[1].value(row) == Value::Bool(true));
    }

    fn merge(&mut self, saved: &Value) {
        if let Some([best, Value::Bool(restarted)]) = saved.as_list() {
            self.compare_with(best, *restarted);
        }
    }

    fn save(self) -> Value {
        Value::list([self.best, Value::Bool(self.restarted)])
    }

    fn result(&self) -> Result<Value> {
        Ok(Value::Record(
            [("best".into(), self.best.clone()), ("restarted".into(), Value::Bool(self.restarted))].into(),
        ))
    }

    fn heap_bytes(&self) -> usize {
        heap_bytes_of(&self.best)
    }
}
