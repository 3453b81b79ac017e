//! Lets one process pass on to another the JSON keys that it has read a whole input to find.

use serde::{Deserialize, Serialize};

use super::Input;
use crate::data::Type;
use crate::error::{Result, Span};
use crate::io::{Format, Location};

/// For each input whose keys are all known: where the script names it, its paths, and its fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KnownKeys(Vec<(Span, Vec<String>, Vec<String>)>);

impl KnownKeys {
    pub fn of<'a>(inputs: impl Iterator<Item = &'a Input>) -> Self {
        let is_known =
            |input: &&Input| input.complete && matches!(input.format, Format::Json | Format::JsonLines);
        let keys = |input: &Input| input.fields.iter().map(|(name, _)| name.clone()).collect();
        Self(
            inputs
                .filter(is_known)
                .map(|input| (input.location.span, input.roots.clone(), keys(input)))
                .collect(),
        )
    }

    /// As [`Input::open`], but reads no more than a sample.
    pub fn open(&self, location: &Location) -> Result<Input> {
        let mut input = Input::open(location, false)?;
        if let Some((.., keys)) =
            self.0.iter().find(|(span, roots, _)| *span == location.span && *roots == input.roots)
        {
            input.fields = keys.iter().map(|key| (key.clone(), Type::Auto)).collect();
            input.complete = true;
        }
        Ok(input)
    }
}
