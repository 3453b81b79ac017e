//! Which parts of a nested value a script reads. A reader may leave out the others.

use serde::{Deserialize, Serialize};

/// A value of another kind than is expected here must be read whole, because an error will show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WantedParts {
    All,
    /// Only these fields of a record are read. No name occurs twice.
    Fields(Vec<(String, WantedParts)>),
    /// Only these parts of each item of a list are read.
    Items(Box<WantedParts>),
}

impl WantedParts {
    /// Adds the parts that some other expression reads.
    pub fn add(&mut self, other: Self) {
        match (self, other) {
            (Self::Items(parts), Self::Items(other)) => parts.add(*other),
            (Self::Fields(fields), Self::Fields(others)) => {
                for (name, other) in others {
                    match fields.iter_mut().find(|(known, _)| *known == name) {
                        Some((_, parts)) => parts.add(other),
                        None => fields.push((name, other)),
                    }
                }
            }
            (parts, _) => *parts = Self::All,
        }
    }
}
