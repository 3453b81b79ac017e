//! Turns the origin of a row back into its file and line, for an error message.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::input_reader::InputReader;
use super::read::origins::{MAX_LOADS, load_and_position};
use crate::data::lock;
use crate::error::Place;

/// Remembers the inputs that were read, by the numbers of their `load`s.
#[derive(Default)]
pub struct Places {
    readers: Mutex<HashMap<usize, Arc<InputReader>>>,
}

impl Places {
    /// Makes the origins of an input known. `number` is the one in the request that reads the input.
    pub fn register(&self, reader: &Arc<InputReader>, number: usize) {
        lock(&self.readers).insert(number % MAX_LOADS, reader.clone());
    }

    /// This may read the file again, to count its lines.
    pub fn locate(&self, origin: i64) -> Option<Place> {
        let (number, position) = load_and_position(origin)?;
        let reader = lock(&self.readers).get(&number)?.clone();
        reader.place_of(position)
    }
}
