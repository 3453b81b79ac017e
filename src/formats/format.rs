//! The trait that every file format implements.

use super::compression::FirstBytes;
use super::read::FormatReader;
use super::write::{FormatWriter, OutputFields};

pub trait FileFormat: Sync {
    fn properties(&self) -> Properties;

    /// Whether a file that starts with these bytes has this format, whatever its name is.
    fn has_signature(&self, _first: &FirstBytes) -> bool {
        false
    }

    /// Makes a reader with the default options.
    fn reader(&self) -> Box<dyn FormatReader>;

    /// Makes a writer with the default options.
    fn writer(&self, output: OutputFields) -> Box<dyn FormatWriter>;
}

/// What other code may ask about a format. The default of each flag is what plain text has.
#[derive(Clone, Copy, Default)]
pub struct Properties {
    /// The word after `as`.
    pub name: &'static str,
    /// The extensions that mark a file as having this format, in lower case and without the dot.
    pub extensions: &'static [&'static str],
    /// The extensions of related formats, which `load` reads but `store` does not write.
    pub load_extensions: &'static [&'static str],
    /// Whether the name alone decides, because the first bytes are those of another format, such as zip.
    pub is_known_by_name: bool,
    /// What follows the number in the name of a part, such as `.csv`.
    pub part_extension: &'static str,
    /// The options that `load` accepts.
    pub load_options: &'static [&'static str],
    /// The options that `store` accepts, besides `compression`.
    pub store_options: &'static [&'static str],
    /// Whether the names of the fields come from a header that a person may have typed.
    pub has_header: bool,
    /// Whether cells have types, so that equal values can be told apart, as JSON's `1` and `"1"` can.
    pub has_typed_cells: bool,
    /// Whether the values are JSON, where each value shows by itself whether it is a number.
    pub has_json_values: bool,
    /// Whether the files are binary, so that they have no lines and no offsets of lines.
    pub is_binary: bool,
    /// Whether a file needs at least one field.
    pub needs_a_field: bool,
    /// Whether all that is read from a pipe must be saved, because it may be read again.
    pub keeps_copy_of_pipes: bool,
}
