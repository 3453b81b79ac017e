//! The moving aggregates that give the values of some rows of the frame.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::Method;
use super::ranked::Ranked;
use crate::data::{Column, Value};
use crate::error::Result;
use crate::functions::aggregates::state::heap_bytes_of;

/// Which row of the frame gives the result.
#[derive(Clone, Copy)]
pub(super) enum Pick {
    First,
    Last,
    /// The row with the best last argument, where a better one compares in this way with a worse one.
    Best(Ordering),
}

/// Keeps only the rows that may still be picked. A row is dropped as soon as a later row is better, because that
/// one stays in the frame for longer. So the front of the queue is always the best row.
pub(super) struct MonotonicQueue(pub Pick);

#[derive(Default)]
pub(super) struct Candidates {
    queue: VecDeque<Candidate>,
    /// How many rows have entered the frame, and how many have left it.
    entered: u64,
    left: u64,
    /// The last result, with the number of its row. Many rows in turn have the same.
    result: Option<(u64, Value)>,
    value_bytes: usize,
}

struct Candidate {
    /// How many rows have entered before it.
    number: u64,
    last_argument: Ranked,
    /// The result, if that is another argument.
    first_argument: Option<Value>,
}

impl Candidate {
    fn heap_bytes(&self) -> usize {
        self.last_argument.heap_bytes() + self.first_argument.as_ref().map_or(0, heap_bytes_of)
    }

    /// On a tie, `min_by` keeps the earlier row and `min` the lowest form.
    fn beats(&self, earlier: &Self, pick: Pick) -> bool {
        let Pick::Best(wanted) = pick else { return matches!(pick, Pick::Last) };
        match self.last_argument.compare(&earlier.last_argument) {
            Ordering::Equal => {
                self.first_argument.is_none() && self.last_argument.form_order(&earlier.last_argument).is_le()
            }
            order => order == wanted,
        }
    }
}

impl Method for MonotonicQueue {
    type State = Candidates;
    const READS_LEAVING_ARGUMENTS: bool = false;

    #[inline]
    fn enter(&mut self, state: &mut Candidates, arguments: &[Column], row: usize) {
        let number = state.entered;
        state.entered += 1;
        let last_argument = &arguments[arguments.len() - 1];
        if matches!(self.0, Pick::Best(_)) && last_argument.is_null(row) {
            return;
        }
        let first_argument = if arguments.len() > 1 { Some(arguments[0].value(row)) } else { None };
        let new = Candidate { number, last_argument: Ranked::new(last_argument, row), first_argument };
        while let Some(beaten) = state.queue.pop_back_if(|earlier| new.beats(earlier, self.0)) {
            state.value_bytes -= beaten.heap_bytes();
        }
        state.value_bytes += new.heap_bytes();
        state.queue.push_back(new);
    }

    #[inline]
    fn leave(&mut self, state: &mut Candidates, _: &[Column], _: usize) {
        if let Some(oldest) = state.queue.pop_front_if(|oldest| oldest.number == state.left) {
            state.value_bytes -= oldest.heap_bytes();
        }
        state.left += 1;
    }

    #[inline]
    fn result(&mut self, state: &mut Candidates) -> Result<Value> {
        let Some(best) = state.queue.front() else { return Ok(Value::Null) };
        state.result.take_if(|(number, _)| *number != best.number);
        let value = || best.first_argument.clone().unwrap_or_else(|| best.last_argument.value());
        Ok(state.result.get_or_insert_with(|| (best.number, value())).1.clone())
    }

    fn heap_bytes(state: &Candidates) -> usize {
        state.queue.capacity() * size_of::<Candidate>() + state.value_bytes
    }
}

/// Gives the values of all rows of the frame as a list.
pub(super) struct Listing;

#[derive(Default)]
pub(super) struct Values {
    queue: VecDeque<Value>,
    value_bytes: usize,
}

impl Method for Listing {
    type State = Values;
    const READS_LEAVING_ARGUMENTS: bool = false;

    fn enter(&mut self, state: &mut Values, arguments: &[Column], row: usize) {
        let value = arguments[0].value(row);
        state.value_bytes += heap_bytes_of(&value);
        state.queue.push_back(value);
    }

    fn leave(&mut self, state: &mut Values, _: &[Column], _: usize) {
        state.value_bytes -= state.queue.pop_front().as_ref().map_or(0, heap_bytes_of);
    }

    fn result(&mut self, state: &mut Values) -> Result<Value> {
        Ok(Value::list(state.queue.iter().cloned()))
    }

    fn heap_bytes(state: &Values) -> usize {
        state.queue.capacity() * size_of::<Value>() + state.value_bytes
    }
}
