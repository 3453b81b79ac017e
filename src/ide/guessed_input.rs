//! Stands in for the inputs whose fields only a run can know, so that a rename can still compare plans.

use std::sync::Arc;

use crate::data::Value;
use crate::error::{Error, Result, Span};
use crate::formats::{Host, Input, Location};
use crate::plan::{Catalog, Visitor};
use crate::storage::MemoryFileSystem;

/// What an unknown input most likely is: a table with these fields, or else plain text.
pub fn guessed_inputs<'a>(fields: impl Iterator<Item = &'a str>) -> Result<[Input; 2]> {
    let record: serde_json::Map<_, _> = fields.map(|name| (name.into(), 1.into())).collect();
    Ok([open("table.jsonl", serde_json::Value::Object(record).to_string())?, open("text.txt", "a".into())?])
}

fn open(name: &str, text: String) -> Result<Input> {
    let files = MemoryFileSystem::default();
    files.put(name, text).map_err(|error| Error::internal(error.to_string()))?;
    let location =
        Location { path: Value::text(name), format: None, options: Vec::new(), span: Span::default() };
    Input::open(&location, true, &Host::new(Arc::new(files)))
}

/// A catalog that gives `guess` for each input that `known` cannot describe.
pub struct GuessingCatalog {
    pub known: Arc<dyn Catalog>,
    pub guess: Input,
}

impl Catalog for GuessingCatalog {
    fn describe(&self, location: &Location, all_keys: bool) -> Result<Input> {
        self.known.describe(location, all_keys).or_else(|_| Ok(self.guess.clone()))
    }

    fn scan_field(&self, input: &Arc<Input>, field: usize, max_bytes: u64, visit: Visitor) -> Result<bool> {
        self.known.scan_field(input, field, max_bytes, visit)
    }
}
