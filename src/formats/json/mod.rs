//! JSON Lines and JSON. The keys of an object are fields, and any other value is the field `value`.

mod parser;
mod reader;
mod record_ends;
mod writer;

pub use self::record_ends::Variant;
use super::format::{FileFormat, Properties};
use super::read::FormatReader;
use super::records::TextOptions;
use super::write::{FormatWriter, OutputFields};
pub use crate::data::json::parse_value;

impl FileFormat for Variant {
    fn properties(&self) -> Properties {
        let common = Properties {
            has_typed_cells: true,
            has_json_values: true,
            store_options: &["mixed_types"],
            ..Properties::default()
        };
        match self {
            Self::Lines => Properties {
                name: "jsonl",
                extensions: &["jsonl", "ndjson"],
                part_extension: ".jsonl",
                load_options: &["encoding", "skip", "comment", "footer", "columns"],
                ..common
            },
            Self::Document => Properties {
                name: "json",
                extensions: &["json"],
                part_extension: ".json",
                load_options: &["encoding", "skip", "columns"],
                // One line may hold many records, so a row's origin must be its offset, even in a pipe.
                keeps_copy_of_pipes: true,
                ..common
            },
        }
    }

    fn reader(&self) -> Box<dyn FormatReader> {
        Box::new(reader::JsonReader { variant: *self, options: TextOptions::default(), columns: None })
    }

    fn writer(&self, output: OutputFields) -> Box<dyn FormatWriter> {
        Box::new(writer::JsonWriter::new(*self, output))
    }
}
