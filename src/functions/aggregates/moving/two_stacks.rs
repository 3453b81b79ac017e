//! A moving frame for any aggregate whose states can be merged, even if no row can be taken out of a state.
//!
//! New rows go on one stack. When the oldest row must leave, they all move to a second stack, where each entry is
//! the state of its row and of all later rows there. So each row takes part in only a few merges.
//!
//! The state of many rows may be large. So the second stack is filled one *chunk* of rows at a time, and for each
//! other chunk only one such state is kept.

use super::Method;
use crate::data::{Column, Faults, Value};
use crate::error::Result;
use crate::functions::Accumulator;
use crate::functions::aggregates::state::heap_bytes_of;

/// The accumulator does the merging. Between two calls it has no groups.
pub(super) struct TwoStacks(pub Box<dyn Accumulator>);

/// Each value is a saved state.
#[derive(Default)]
pub(super) struct Stacks {
    /// For the oldest chunk. The top is the state of all the older rows.
    older: Vec<Value>,
    /// The other chunks of older rows, the oldest on top.
    chunks: Vec<Chunk>,
    /// The state of each newer row by itself, and that of all of them.
    newer: Vec<Value>,
    all_newer: Option<Value>,
    state_bytes: usize,
}

struct Chunk {
    /// The state of each row by itself, the latest first.
    rows: Vec<Value>,
    /// The state of all later chunks.
    later: Option<Value>,
}

impl Chunk {
    fn heap_bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + self.rows.iter().chain(&self.later).map(heap_bytes_of).sum::<usize>()
    }
}

impl TwoStacks {
    /// Makes all newer rows older rows. There must be no others.
    fn move_to_chunks(&mut self, stacks: &mut Stacks) {
        let mut all_later = None;
        for rows in stacks.newer.rchunks(stacks.newer.len().isqrt().max(1)) {
            let chunk = Chunk { rows: rows.iter().rev().cloned().collect(), later: all_later.clone() };
            for state in &chunk.rows {
                all_later = Some(self.merge([Some(state), all_later.as_ref()]).save().value(0));
            }
            stacks.chunks.push(chunk);
        }
        stacks.newer.clear();
        stacks.all_newer = None;
        stacks.state_bytes = stacks.chunks.iter().map(Chunk::heap_bytes).sum();
    }

    /// Fills the stack of older rows from the oldest chunk, if that stack is empty.
    fn open_chunk(&mut self, stacks: &mut Stacks) {
        let Some(chunk) = stacks.chunks.pop_if(|_| stacks.older.is_empty()) else { return };
        stacks.state_bytes -= chunk.heap_bytes();
        for state in &chunk.rows {
            let with_later =
                self.merge([Some(state), stacks.older.last().or(chunk.later.as_ref())]).save().value(0);
            stacks.state_bytes += heap_bytes_of(&with_later);
            stacks.older.push(with_later);
        }
    }

    /// Makes the accumulator's only group hold these states, the earliest first.
    fn merge(&mut self, states: [Option<&Value>; 2]) -> &mut dyn Accumulator {
        self.0.grow(1);
        for state in states.into_iter().flatten() {
            self.0.merge(&[0], &Column::from_values([state.clone()]));
        }
        &mut *self.0
    }
}

impl Method for TwoStacks {
    type State = Stacks;

    fn enter(&mut self, stacks: &mut Stacks, arguments: &[Column], row: usize) {
        self.0.grow(1);
        self.0.add_row(0, arguments, row);
        let state = self.0.save().value(0);
        stacks.all_newer = Some(self.merge([stacks.all_newer.as_ref(), Some(&state)]).save().value(0));
        stacks.state_bytes += heap_bytes_of(&state);
        stacks.newer.push(state);
    }

    fn leave(&mut self, stacks: &mut Stacks, _: &[Column], _: usize) {
        if stacks.older.is_empty() {
            self.move_to_chunks(stacks);
            self.open_chunk(stacks);
        }
        stacks.state_bytes -= stacks.older.pop().as_ref().map_or(0, heap_bytes_of);
        self.open_chunk(stacks);
    }

    fn result(&mut self, stacks: &mut Stacks) -> Result<Value> {
        let mut faults = Faults::new();
        let result =
            self.merge([stacks.older.last(), stacks.all_newer.as_ref()]).finish(&mut faults).value(0);
        self.0.save();
        faults.pop().map_or(Ok(result), |fault| Err(fault.error))
    }

    fn heap_bytes(stacks: &Stacks) -> usize {
        (stacks.older.capacity() + stacks.newer.capacity()) * size_of::<Value>()
            + stacks.state_bytes
            + stacks.all_newer.as_ref().map_or(0, heap_bytes_of)
    }
}
