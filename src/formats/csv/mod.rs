//! CSV and TSV, as programs write them and as people save them.
//!
//! Before the run, the first rows of each file decide its [`separator`] and its [`header`]. During the run, the
//! [`parser`] picks out the wanted columns. It looks closely only at the rare row that could be misread, such
//! as a total ([`row_check`]). The answer depends only on that row and on an excerpt from the start of its
//! file, so it is the same however the file is cut into splits.
//!
//! A [`sheet`] of a workbook is read by the same code, so that the rules for tables are written once.

mod cells;
mod columns;
mod csv_writer;
mod dialect;
mod early_rows;
mod file;
mod first_rows;
mod formula;
mod header;
mod kinds;
mod labels;
mod layout;
mod options;
mod parser;
mod plain_start;
mod quick_check;
mod reader;
mod record_ends;
mod row_check;
mod rows;
mod separator;
pub mod sheet;
mod sums;
mod totals;
mod tsv_writer;
mod writer;

pub use self::options::{CsvOptions, Variant};
pub use self::reader::CsvReader;
use super::format::{FileFormat, Properties};
use super::read::FormatReader;
use super::write::{FormatWriter, OutputFields};

impl FileFormat for Variant {
    fn properties(&self) -> Properties {
        let common = Properties {
            load_options: options::LOAD_OPTIONS,
            has_header: true,
            needs_a_field: true,
            ..Properties::default()
        };
        match self {
            Self::Csv => Properties {
                name: "csv",
                extensions: &["csv"],
                part_extension: ".csv",
                store_options: &["separator", "header", "null", "bom", "escape_formulas"],
                ..common
            },
            Self::Tsv => Properties {
                name: "tsv",
                extensions: &["tsv"],
                part_extension: ".tsv",
                store_options: &["header", "null", "bom", "escape_formulas"],
                ..common
            },
        }
    }

    fn reader(&self) -> Box<dyn FormatReader> {
        Box::new(CsvReader::new(*self, CsvOptions::default()))
    }

    fn writer(&self, output: OutputFields) -> Box<dyn FormatWriter> {
        Box::new(writer::CsvWriter::new(*self, output.fields))
    }
}
