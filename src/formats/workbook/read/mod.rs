//! Reads one sheet of a workbook.
//!
//! The [`package`] is checked, the [`book`] is opened and a sheet is [chosen](choice). A [`survey`] of the first rows
//! finds the columns of the table. Then the cells become [`lines`] of CSV, and the reader of CSV does the rest. One
//! thread at a time parses the sheet, while the others work on the rows that it has passed on.

mod book;
mod choice;
mod lines;
mod ods_size;
mod package;
mod survey;
mod values;

use std::sync::Arc;

use self::book::Book;
use self::choice::SheetChoice;
use self::lines::{LineOptions, LineWriter};
use self::package::Package;
use crate::error::{Result, Stop};
use crate::formats::csv::sheet::SheetSource;
use crate::formats::csv::{CsvOptions, CsvReader, Variant};
use crate::formats::location::FormatOption;
use crate::formats::read::{
    FormatReader, OpenFile, OpenInput, ReadTask, Request, Schema, SegmentCutter, Sheet,
};

/// A byte of a workbook takes at least as long to read as this many bytes of CSV.
const WORK_PER_BYTE: u64 = 32;

#[derive(Default)]
pub struct WorkbookReader {
    choice: SheetChoice,
    options: CsvOptions,
    /// This is made from the options, after the last of them.
    csv: Option<CsvReader>,
}

impl WorkbookReader {
    fn csv(&self) -> &CsvReader {
        self.csv.as_ref().expect("the options are finished before anything is read")
    }
}

impl FormatReader for WorkbookReader {
    fn set_option(&mut self, option: &FormatOption) -> Result<()> {
        if option.name != "sheet" {
            return self.options.set(option);
        }
        self.choice = SheetChoice::of_option(option)?;
        Ok(())
    }

    fn finish_options(&mut self) -> Result<()> {
        let mut options = std::mem::take(&mut self.options);
        options.finish()?;
        let choice = std::mem::take(&mut self.choice);
        let line_options = LineOptions {
            skipped_rows: options.text.skip.unwrap_or(0),
            min_width: options.columns.as_ref().map_or(0, Vec::len),
            trims: options.trim,
        };
        let options = options.for_sheets(move |file| open_sheet(file, &choice, line_options));
        self.csv = Some(CsvReader::new(Variant::Csv, options));
        Ok(())
    }

    fn read_schema(&self, input: &OpenInput, all_keys: bool) -> Result<Schema> {
        self.csv().read_schema(input, all_keys)
    }

    fn work_bytes(&self, file: OpenFile) -> u64 {
        file.info.bytes().saturating_mul(WORK_PER_BYTE)
    }

    fn cutter(&self, file: OpenFile, request: &Request) -> Result<Box<dyn SegmentCutter>> {
        self.csv().cutter(file, request)
    }

    fn read(&self, task: ReadTask) -> Result<(), Stop> {
        self.csv().read(task)
    }

    fn line_of_origin(&self, file: OpenFile, position_in_file: u64) -> Result<u64> {
        self.csv().line_of_origin(file, position_in_file)
    }
}

fn open_sheet(file: OpenFile, choice: &SheetChoice, options: LineOptions) -> Result<SheetSource> {
    let package = Package::open(file)?;
    let mut book = Book::open(&package, &file.owner.host)?;
    let sheet = match file.sheet() {
        Some(sheet) => sheet,
        None => {
            let sheet = Sheet { name: choice.find(&mut book)?, is_own_output: book.is_own_output() };
            file.state.sheet.get_or_init(|| Arc::new(sheet))
        }
    };
    let table = book.survey(&sheet.name, options)?;
    let mut writer = LineWriter::new(table, options, &package, file.place(0));
    let mut cells = book.into_cells(&sheet.name)?;
    Ok(SheetSource {
        convert_more: Box::new(move |output| writer.write_more(&mut cells, output)),
        memory_bytes: package.memory_bytes,
        disk_bytes_read: package.bytes_read,
    })
}
