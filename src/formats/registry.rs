//! The list of all formats, and what the rest of mrflow may ask about one.

use super::compression::{Codec, FirstBytes};
use super::format::{FileFormat, Properties};
use super::location::Format;

/// Messages list the formats in this order. The first is the default.
const FORMATS: &[&dyn FileFormat] = &[
    &super::text::Text,
    &super::csv::Variant::Csv,
    &super::csv::Variant::Tsv,
    &super::json::Variant::Lines,
    &super::json::Variant::Document,
    &super::parquet::Parquet,
    &super::workbook::Workbook,
    &super::markdown::Markdown,
];

impl Format {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..FORMATS.len()).map(Self)
    }

    /// The format that has this name after `as`.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|format| format.name() == name)
    }

    /// The word after `as`.
    pub fn name(self) -> &'static str {
        self.properties().name
    }

    /// Whether the names of the fields come from a header that a person may have typed.
    pub fn has_header(self) -> bool {
        self.properties().has_header
    }

    /// Whether cells have types, so that equal values can be told apart, as JSON's `1` and `"1"` can.
    pub fn has_typed_cells(self) -> bool {
        self.properties().has_typed_cells
    }

    /// Whether the values are JSON, where each value shows by itself whether it is a number.
    pub fn has_json_values(self) -> bool {
        self.properties().has_json_values
    }

    /// Whether the files are text, so that each row has a line and an offset in bytes.
    pub fn has_lines(self) -> bool {
        !self.properties().is_binary
    }

    /// The word for what the column `line_number` counts.
    pub fn position_name(self) -> &'static str {
        if self.has_lines() { "line" } else { "row" }
    }

    pub(super) fn implementation(self) -> &'static dyn FileFormat {
        FORMATS[self.0]
    }

    /// The name, the extensions and the options of the format.
    pub(crate) fn properties(self) -> Properties {
        self.implementation().properties()
    }

    /// The format that `store` writes for the last extension of a name.
    pub(super) fn of_extension(name: &str) -> Option<Self> {
        Self::with_extension(name, |properties| properties.extensions)
    }

    fn with_extension(name: &str, extensions: fn(Properties) -> &'static [&'static str]) -> Option<Self> {
        let (_, extension) = name.rsplit_once('.')?;
        Self::all().find(|format| {
            extensions(format.properties()).iter().any(|known| known.eq_ignore_ascii_case(extension))
        })
    }

    /// The format of a file with a name such as `sales.CSV.xz`.
    pub(crate) fn of_file_name(mut name: &str) -> Option<Self> {
        while let (Some(_), stem) = Codec::of_name(name) {
            name = stem;
        }
        Self::of_extension(name)
            .or_else(|| Self::with_extension(name, |properties| properties.load_extensions))
    }

    /// The format whose signature a file starts with.
    pub(super) fn of_signature(first: &FirstBytes) -> Option<Self> {
        Self::all().find(|format| format.implementation().has_signature(first))
    }
}
