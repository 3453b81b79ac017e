//! `median` and `percentile` over a moving frame. Its values are in two sorted halves that meet at the wanted position.

use super::{Quantile, interpolate};
use crate::data::{Column, Number, Value};
use crate::error::Result;
use crate::functions::adapter::Arguments;
use crate::functions::aggregates::moving::Method;
use crate::functions::aggregates::moving::multiset::Multiset;

#[derive(Default)]
pub(in crate::functions::aggregates) struct MovingQuantile {
    /// It has no values, but only the count and the fractions of the last frame.
    last: Quantile,
    /// The position in that frame. Most frames are full, so they have the same.
    position: Option<Result<Option<(usize, Number)>>>,
}

#[derive(Default)]
pub(in crate::functions::aggregates) struct Halves {
    lower: Multiset<Value>,
    upper: Multiset<Value>,
    fractions: Multiset<Number>,
}

/// The value and the fraction of a row, unless one is null.
fn read(arguments: &[Column], row: usize) -> Option<(Value, Number)> {
    let fraction =
        if arguments.len() > 1 { Number::read(&arguments[1..], row)? } else { Number::from_scaled(5, 1) };
    if arguments[0].is_null(row) { None } else { Some((arguments[0].value(row), fraction)) }
}

impl Method for MovingQuantile {
    type State = Halves;

    fn enter(&mut self, halves: &mut Halves, arguments: &[Column], row: usize) {
        let Some((value, fraction)) = read(arguments, row) else { return };
        let is_upper = halves.upper.first().is_some_and(|least| value > *least);
        if is_upper { &mut halves.upper } else { &mut halves.lower }.add(value);
        halves.fractions.add(fraction);
    }

    fn leave(&mut self, halves: &mut Halves, arguments: &[Column], row: usize) {
        let Some((value, fraction)) = read(arguments, row) else { return };
        let is_upper = halves.upper.first().is_some_and(|least| value >= *least);
        if is_upper { &mut halves.upper } else { &mut halves.lower }.remove(&value);
        halves.fractions.remove(&fraction);
    }

    fn result(&mut self, Halves { lower, upper, fractions }: &mut Halves) -> Result<Value> {
        let count = fractions.length();
        let fractions = fractions.first().copied().zip(fractions.last().copied());
        if (count, fractions) != (self.last.count(), self.last.fractions) {
            self.last.spilled.get_or_insert_default().count = count;
            self.last.fractions = fractions;
            self.position = None;
        }
        let Some((index, weight)) = self.position.get_or_insert_with(|| self.last.position()).clone()? else {
            return Ok(Value::Null);
        };
        while lower.length() > index + 1
            && let Some(greatest) = lower.last().cloned()
        {
            lower.remove(&greatest);
            upper.add(greatest);
        }
        while lower.length() <= index
            && let Some(least) = upper.first().cloned()
        {
            upper.remove(&least);
            lower.add(least);
        }
        let low = lower.last().cloned().unwrap_or_default();
        let high = upper.first().unwrap_or(&low).clone();
        Ok(interpolate([low, high], weight)?)
    }

    fn heap_bytes(halves: &Halves) -> usize {
        halves.lower.bytes() + halves.upper.bytes() + halves.fractions.bytes()
    }
}
