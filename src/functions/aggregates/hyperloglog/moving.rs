//! The same sketch over a moving frame. A register cannot forget a hash, so the hashes of the frame are kept in the
//! order of their registers and ranks. Then the last hash of a register gives its rank.

use super::{Histogram, MAX_HASHES, REGISTERS, count_of_many, hash, register_of};
use crate::data::{Column, Value};
use crate::error::Result;
use crate::functions::aggregates::moving::Method;
use crate::functions::aggregates::moving::multiset::Multiset;

/// It holds a buffer for [`hash`].
#[derive(Default)]
pub(in crate::functions::aggregates) struct MovingSketch(Vec<u8>);

pub(in crate::functions::aggregates) struct Hashes {
    /// Each hash comes after its register and its rank.
    hashes: Multiset<((usize, u8), i64)>,
    histogram: Histogram,
}

impl Default for Hashes {
    fn default() -> Self {
        let mut histogram = [0; _];
        histogram[0] = REGISTERS as u32;
        Self { hashes: Multiset::default(), histogram }
    }
}

impl Hashes {
    fn rank(&self, index: usize) -> usize {
        let last = self.hashes.last_below(&((index + 1, 0), 0));
        last.filter(|((other, _), _)| *other == index).map_or(0, |&((_, rank), _)| rank.into())
    }

    fn change(&mut self, hash: Option<i64>, is_removed: bool) {
        let Some(hash) = hash else { return };
        let register = register_of(hash);
        self.histogram[self.rank(register.0)] -= 1;
        if is_removed {
            self.hashes.remove(&(register, hash));
        } else {
            self.hashes.add((register, hash));
        }
        self.histogram[self.rank(register.0)] += 1;
    }
}

impl Method for MovingSketch {
    type State = Hashes;

    fn enter(&mut self, state: &mut Hashes, arguments: &[Column], row: usize) {
        state.change(hash(&arguments[0], row, &mut self.0), false);
    }

    fn leave(&mut self, state: &mut Hashes, arguments: &[Column], row: usize) {
        state.change(hash(&arguments[0], row, &mut self.0), true);
    }

    fn result(&mut self, state: &mut Hashes) -> Result<Value> {
        let count = state.hashes.different_count();
        Ok(Value::integer(if count <= MAX_HASHES { count as i64 } else { count_of_many(&state.histogram) }))
    }

    fn heap_bytes(state: &Hashes) -> usize {
        state.hashes.bytes()
    }
}
