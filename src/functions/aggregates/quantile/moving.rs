//! `median` and `percentile` over a moving frame. Its values are in two heaps that meet at the wanted position.
//!
//! A value that leaves the frame stays in its heap until it comes to the top, or until there are too many like it.

pub(in crate::functions::aggregates) mod coded;
mod indexed_halves;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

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
    /// The tops of both heaps are always in the frame.
    lower: BinaryHeap<Entry>,
    upper: BinaryHeap<Reverse<Entry>>,
    /// How many of the frame's values are in `lower`.
    lower_count: usize,
    /// How many values have left the frame.
    left: usize,
    /// The fraction of each value in the frame.
    fractions: Multiset<Number>,
}

/// A value, and how many have entered the frame before it.
type Entry = (Value, usize);

impl Halves {
    fn drop_old_tops(&mut self) {
        while self.lower.peek().is_some_and(|(_, number)| *number < self.left) {
            self.lower.pop();
        }
        while self.upper.peek().is_some_and(|Reverse((_, number))| *number < self.left) {
            self.upper.pop();
        }
    }

    /// The values that sorting would put at `index` and `index + 1`. At the end, the last is given twice.
    fn neighbours(&mut self, index: usize) -> [Value; 2] {
        while self.lower_count != index + 1 {
            if self.lower_count > index {
                self.upper.extend(self.lower.pop().map(Reverse));
                self.lower_count -= 1;
            } else {
                self.lower.extend(self.upper.pop().map(|Reverse(entry)| entry));
                self.lower_count += 1;
            }
            self.drop_old_tops();
        }
        let low = self.lower.peek().map(|(value, _)| value.clone()).unwrap_or_default();
        [low.clone(), self.upper.peek().map_or(low, |Reverse((value, _))| value.clone())]
    }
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
        let entry = (value, halves.left + halves.fractions.length());
        halves.fractions.add(fraction);
        if halves.upper.peek().is_some_and(|Reverse(least)| entry > *least) {
            halves.upper.push(Reverse(entry));
        } else {
            halves.lower.push(entry);
            halves.lower_count += 1;
        }
    }

    fn leave(&mut self, halves: &mut Halves, arguments: &[Column], row: usize) {
        let Some((value, fraction)) = read(arguments, row) else { return };
        let entry = (value, halves.left);
        halves.lower_count -= usize::from(halves.lower.peek().is_some_and(|greatest| entry <= *greatest));
        halves.left += 1;
        halves.fractions.remove(&fraction);
        if halves.lower.len() + halves.upper.len() > 2 * halves.fractions.length() {
            halves.lower.retain(|(_, number)| *number >= halves.left);
            halves.upper.retain(|Reverse((_, number))| *number >= halves.left);
        }
        halves.drop_old_tops();
    }

    fn result(&mut self, halves: &mut Halves) -> Result<Value> {
        let fractions = &halves.fractions;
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
        Ok(interpolate(halves.neighbours(index), weight)?)
    }

    fn heap_bytes(halves: &Halves) -> usize {
        (halves.lower.capacity() + halves.upper.capacity()) * size_of::<Entry>() + halves.fractions.bytes()
    }
}
