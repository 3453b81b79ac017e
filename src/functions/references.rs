//! How a plan refers to a function or an aggregate when it is compared, or sent to another machine.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::aggregates::with_hidden;
use super::profile::{CELLS, DESCRIPTION};
use super::{Aggregate, Function, NEW_KEYS, PIVOT_ROW, functions};

/// The functions that only the binder calls.
static HIDDEN_FUNCTIONS: [&Function; 4] = [&CELLS, &DESCRIPTION, &NEW_KEYS, &PIVOT_ROW];

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for &'static Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        functions()
            .chain(HIDDEN_FUNCTIONS)
            .find(|function| function.name == name)
            .ok_or_else(|| de::Error::custom("unknown function"))
    }
}

/// Two hidden aggregates may have the same name, so the address of the `static` tells aggregates apart.
impl PartialEq for Aggregate {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// An aggregate is sent as its position among all aggregates.
impl Serialize for Aggregate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let position = with_hidden().position(|aggregate| aggregate == self);
        position.ok_or_else(|| ser::Error::custom("unknown aggregate"))?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for &'static Aggregate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        with_hidden()
            .nth(usize::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("unknown aggregate"))
    }
}
