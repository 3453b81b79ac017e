//! The [monotonic queue](super::queues::MonotonicQueue) of `min` and `max`, for codes.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::coded::CodedMethod;
use super::codes::{Codes, Form, NO_CODE, SpelledCode};
use crate::data::{Column, Faults};

pub(super) struct CodedQueue {
    /// How a worse value compares with a better one.
    pub worse: Ordering,
}

#[derive(Default)]
pub(super) struct Candidates {
    /// Each value with the number of rows that have entered before it.
    queue: VecDeque<(SpelledCode, usize)>,
    /// How many rows have entered the frame, and how many have left it.
    entered: usize,
    left: usize,
}

impl CodedMethod for CodedQueue {
    type State = Candidates;
    type Picked = SpelledCode;

    fn accepts(&mut self, _: &[Column], _: usize) -> bool {
        true
    }

    fn other_arguments(&self) -> Vec<Column> {
        Vec::new()
    }

    #[inline]
    fn enter(&self, state: &mut Candidates, codes: &Codes, row: usize) {
        let new = codes.spelled(row);
        if new.code != NO_CODE {
            while state.queue.pop_back_if(|(earlier, _)| new.cmp(earlier) != self.worse).is_some() {}
            state.queue.push_back((new, state.entered));
        }
        state.entered += 1;
    }

    #[inline]
    fn leave(&self, state: &mut Candidates) {
        state.queue.pop_front_if(|(_, number)| *number == state.left);
        state.left += 1;
    }

    #[inline]
    fn pick(&mut self, state: &mut Candidates) -> SpelledCode {
        state.queue.front().map_or(SpelledCode::NULL, |&(best, _)| best)
    }

    fn results(&self, picked: Vec<SpelledCode>, form: Form, _: &mut Faults) -> Column {
        form.decode(picked.into_iter())
    }

    fn rows(state: Candidates) -> Vec<SpelledCode> {
        let mut rows = vec![SpelledCode::NULL; state.entered - state.left];
        for (value, number) in state.queue {
            rows[number - state.left] = value;
        }
        rows
    }

    fn heap_bytes(state: &Candidates) -> usize {
        state.queue.capacity() * size_of::<(SpelledCode, usize)>()
    }
}
