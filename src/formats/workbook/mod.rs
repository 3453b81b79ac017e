//! Workbooks of Excel and LibreOffice. `load` reads one sheet with calamine, and `store` writes one with
//! rust_xlsxwriter.

mod properties;
mod read;
mod serial;
mod write;

use super::format::{FileFormat, Properties};
use super::read::FormatReader;
use super::write::{FormatWriter, OutputFields};

/// The most rows that Excel allows in a sheet.
const MAX_ROWS: u32 = 1 << 20;
/// The most columns that Excel allows in a sheet.
const MAX_COLUMNS: u32 = 1 << 14;
/// Excel shows this many digits of a number.
const SHOWN_DIGITS: usize = 15;

pub struct Workbook;

impl FileFormat for Workbook {
    fn properties(&self) -> Properties {
        Properties {
            name: "xlsx",
            extensions: &["xlsx"],
            load_extensions: &["xlsm", "xlsb", "xls", "ods"],
            is_known_by_name: true,
            part_extension: ".xlsx",
            load_options: &[
                "sheet",
                "skip",
                "comment",
                "footer",
                "header",
                "columns",
                "null",
                "missing",
                "trim",
                "all_rows",
                "decimal",
                "thousands",
            ],
            store_options: &["sheet"],
            has_header: true,
            has_typed_cells: true,
            is_binary: true,
            needs_a_field: true,
            keeps_copy_of_pipes: true,
            ..Properties::default()
        }
    }

    fn reader(&self) -> Box<dyn FormatReader> {
        Box::new(read::WorkbookReader::default())
    }

    fn writer(&self, output: OutputFields) -> Box<dyn FormatWriter> {
        Box::new(write::WorkbookWriter::new(output))
    }
}
