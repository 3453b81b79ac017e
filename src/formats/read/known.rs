//! Lets one process pass on to another what only it can know cheaply about the inputs: the JSON keys that
//! it has read a whole input to find, which tables are mrflow's own output, and how long the files were.

use serde::{Deserialize, Serialize};

use super::Input;
use super::storage::Versions;
use crate::data::Type;
use crate::error::{Result, Span};
use crate::formats::{Format, Location};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KnownKeys(Vec<Known>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Known {
    /// Where the script names the input, and its paths.
    span: Span,
    roots: Vec<String>,
    /// For JSON whose keys are all known, its fields.
    keys: Option<Vec<String>>,
    /// For CSV and TSV, whether mrflow stored each file.
    is_own_output: Vec<bool>,
    /// How far the files went that may still grow.
    versions: Versions,
}

impl KnownKeys {
    pub fn of<'a>(inputs: impl Iterator<Item = &'a Input>) -> Self {
        let known = |input: &Input| {
            let has_keys = input.complete && matches!(input.format, Format::Json | Format::JsonLines);
            let tables =
                if matches!(input.format, Format::Csv | Format::Tsv) { input.files.len() } else { 0 };
            Known {
                span: input.location.span,
                roots: input.roots.clone(),
                versions: input.versions(),
                keys: has_keys.then(|| input.fields.iter().map(|(name, _)| name.clone()).collect()),
                is_own_output: (0..tables).map(|file| input.is_own_output(file)).collect(),
            }
        };
        Self(inputs.map(known).collect())
    }

    /// As [`Input::open`], but reads no more than a sample.
    pub fn open(&self, location: &Location) -> Result<Input> {
        let here = self.0.iter().filter(|known| known.span == location.span);
        let mut input =
            Input::open_as_of(location, &here.flat_map(|known| known.versions.clone()).collect())?;
        let known = self.0.iter().find(|known| known.span == location.span && known.roots == input.roots);
        let Some(known) = known else { return Ok(input) };
        input.outputs().given.get_or_init(|| known.is_own_output.clone());
        if let Some(keys) = &known.keys {
            input.fields = keys.iter().map(|key| (key.clone(), Type::Auto)).collect();
            input.complete = true;
        }
        Ok(input)
    }
}
