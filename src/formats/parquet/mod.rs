//! Parquet. A file has row groups, and each row group stores each of its columns apart.

mod read;
mod styles;
mod types;
mod write;

// Arrow's types are mapped by the same code.
#[cfg(feature = "python")]
pub(super) use self::{
    read::{convert::convert, plain::PlainValues},
    write::{
        leaf::LeafValues,
        schema::{Leaf, output_type},
    },
};
use super::compression::FirstBytes;
use super::format::{FileFormat, Properties};
use super::read::FormatReader;
use super::write::{FormatWriter, OutputFields};

pub struct Parquet;

impl FileFormat for Parquet {
    fn properties(&self) -> Properties {
        Properties {
            name: "parquet",
            extensions: &["parquet"],
            part_extension: ".parquet",
            load_options: &["missing"],
            has_typed_cells: true,
            is_binary: true,
            needs_a_field: true,
            ..Properties::default()
        }
    }

    fn has_signature(&self, first: &FirstBytes) -> bool {
        first.is_parquet()
    }

    fn reader(&self) -> Box<dyn FormatReader> {
        Box::new(read::ParquetReader::default())
    }

    fn writer(&self, output: OutputFields) -> Box<dyn FormatWriter> {
        Box::new(write::ParquetWriter::new(output))
    }
}
