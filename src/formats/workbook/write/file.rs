//! Turns spooled rows into workbooks. Each is streamed into its file, and several are written in parallel.

use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex};

use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};
use unicode_width::UnicodeWidthStr;

use super::cells::Cell;
use super::columns::{CellType, SheetColumn};
use crate::data::{Batch, TimeKind};
use crate::error::Error;
use crate::formats::compression::CompressingWriter;
use crate::formats::host::Host;
use crate::formats::workbook::properties;
use crate::formats::write::spool::Spool;
use crate::formats::write::{SpooledParts, Workers};
use crate::storage::OutputFile;
use crate::threads::lock;
use crate::wording::quote;

const WRITE_BUFFER_BYTES: usize = 256 << 10;
/// The library's buffers and its compressor take about this much.
const MEMORY_PER_WORKBOOK: usize = 1 << 20;
/// A low level, because one thread both writes and compresses a sheet.
const COMPRESSION_LEVEL: u8 = 2;
/// A spooled byte becomes at most this many bytes of XML.
const MAX_XML_PER_BYTE: usize = 12;
/// The widths of the columns are chosen from this many rows.
const MEASURED_ROWS: usize = 1000;
/// Widths are counted in characters.
const MIN_WIDTH: usize = 8;
const MAX_WIDTH: usize = 60;
const PADDING: usize = 2;

pub fn write_files(sheet_name: &str, columns: &[SheetColumn], parts: SpooledParts) -> io::Result<()> {
    let SpooledParts { spools, create_file, host } = parts;
    let piece_work_bytes = spools.iter().map(Spool::piece_work_bytes).max().unwrap_or(0);
    let create_file = Mutex::new(create_file);
    let write = |(part, spool): (usize, Spool)| {
        let file = BufWriter::with_capacity(WRITE_BUFFER_BYTES, lock(&create_file)(part)?);
        let output = SharedOutput(Arc::new(Mutex::new(Ok(file))));
        write_workbook(sheet_name, columns, &spool, &output, host).map_err(|error| match error {
            XlsxError::IoError(cause) => cause,
            other => io::Error::other(other.to_string()),
        })?;
        output.with_file(|file| {
            file.flush()?;
            file.get_mut().output.finish()
        })
    };
    let workers = Workers::within_memory(host, piece_work_bytes + MEMORY_PER_WORKBOOK);
    workers.run_in_order(spools.into_iter().enumerate(), write, Ok)
}

fn write_workbook(
    sheet_name: &str,
    columns: &[SheetColumn],
    spool: &Spool,
    output: &SharedOutput,
    host: &Host,
) -> Result<(), XlsxError> {
    let rows: usize = spool.pieces.iter().map(|piece| piece.size.rows).sum();
    let bytes: usize = spool.pieces.iter().map(|piece| piece.size.bytes).sum();
    let mut workbook = Workbook::new();
    workbook.set_properties(&properties::for_output(columns.iter().map(|column| &column.style))?);
    workbook.set_zip_compression_level(COMPRESSION_LEVEL);
    workbook.use_zip_large_file(bytes > u32::MAX as usize / MAX_XML_PER_BYTE);
    workbook.save_to_writer_start(output.clone())?;

    let sheet = workbook.add_worksheet_with_streaming()?;
    sheet.set_name(sheet_name)?;
    sheet.set_used_range(0, 0, rows as u32, columns.len() as u16 - 1)?;
    sheet.set_freeze_panes(1, 0)?;
    for ((index, column), width) in (0..).zip(columns).zip(widths(columns, spool)?) {
        sheet.set_column_width(index, width as f64)?;
        // A cell without a format of its own gets that of its column, which is much faster.
        sheet.set_column_format(index, &column.cell_type.format())?;
    }
    let mut writer = SheetWriter::new(sheet, columns);
    writer.write_header()?;
    for piece in &spool.pieces {
        host.check_cancelled().map_err(io::Error::other)?;
        output.with_file(|_| Ok(()))?;
        for batch in spool.read(piece)? {
            writer.write_rows(&batch?)?;
        }
    }
    workbook.save_to_writer_finish()
}

/// The width of each column, from its name and its first rows.
fn widths(columns: &[SheetColumn], spool: &Spool) -> io::Result<Vec<usize>> {
    let mut widths: Vec<_> = columns.iter().map(|column| column.name.width().max(column.min_width)).collect();
    let mut rows_left = MEASURED_ROWS;
    for piece in &spool.pieces {
        if rows_left == 0 {
            break;
        }
        for batch in spool.read(piece)? {
            let batch = batch?;
            let rows = batch.row_count.min(rows_left);
            rows_left -= rows;
            for ((values, column), width) in batch.columns.iter().zip(columns).zip(&mut widths) {
                let width_at = |row| match Cell::at(values, row, column.cell_type) {
                    Cell::Text(text) => text.width(),
                    Cell::Number(number) => number.to_string().len().min("-1234567.890".len()),
                    Cell::Time(_, TimeKind::Date) => "2024-03-09".len(),
                    Cell::Time(..) => "2024-03-09 12:00:00".len(),
                    Cell::Empty | Cell::Bool(_) => 0,
                };
                *width = (0..rows).map(width_at).fold(*width, usize::max);
            }
        }
    }
    Ok(widths.into_iter().map(|width| (width + PADDING).clamp(MIN_WIDTH, MAX_WIDTH)).collect())
}

struct SheetWriter<'a> {
    sheet: &'a mut Worksheet,
    columns: &'a [SheetColumn],
    /// The next row, from 0.
    row: u32,
    text_format: Format,
    date_format: Format,
    datetime_format: Format,
}

impl<'a> SheetWriter<'a> {
    fn new(sheet: &'a mut Worksheet, columns: &'a [SheetColumn]) -> Self {
        Self {
            sheet,
            columns,
            row: 0,
            text_format: CellType::Text.format(),
            date_format: CellType::Time(TimeKind::Date).format(),
            datetime_format: CellType::Time(TimeKind::DateTime).format(),
        }
    }

    fn write_header(&mut self) -> Result<(), XlsxError> {
        for (index, column) in (0..).zip(self.columns) {
            let format = column.cell_type.format().set_bold();
            let outcome = self.sheet.write_string_with_format(0, index, &column.name, &format).map(drop);
            outcome.map_err(|error| self.explain(error, column))?;
        }
        self.row += 1;
        Ok(())
    }

    fn write_rows(&mut self, batch: &Batch) -> Result<(), XlsxError> {
        for row in 0..batch.row_count {
            for ((index, column), values) in (0..).zip(self.columns).zip(&batch.columns) {
                let cell = Cell::at(values, row, column.cell_type);
                self.write_cell(index, cell, column.cell_type)
                    .map_err(|error| self.explain(error, column))?;
            }
            self.row += 1;
        }
        Ok(())
    }

    fn write_cell(&mut self, column: u16, cell: Cell, cell_type: CellType) -> Result<(), XlsxError> {
        let Self { sheet, row, .. } = self;
        match cell {
            Cell::Empty => return Ok(()),
            // Null has no cell at all, so `load` can tell the two apart.
            Cell::Text(text) if text.is_empty() => sheet.write_blank(*row, column, &self.text_format),
            Cell::Text(text) => sheet.write_string(*row, column, text),
            Cell::Number(number) => sheet.write_number(*row, column, number),
            Cell::Bool(flag) => sheet.write_boolean(*row, column, flag),
            Cell::Time(serial, _) if matches!(cell_type, CellType::Time(_)) => {
                sheet.write_number(*row, column, serial)
            }
            Cell::Time(serial, TimeKind::Date) => {
                sheet.write_number_with_format(*row, column, serial, &self.date_format)
            }
            Cell::Time(serial, _) => {
                sheet.write_number_with_format(*row, column, serial, &self.datetime_format)
            }
        }
        .map(drop)
    }

    fn explain(&self, error: XlsxError, column: &SheetColumn) -> XlsxError {
        if !matches!(error, XlsxError::MaxStringLengthExceeded) {
            return error;
        }
        let message = format!(
            "a cell of Excel holds at most 32,767 characters, but the column {} has more in row {}",
            quote(&column.name),
            self.row + 1
        );
        let help = "shorten the text or drop the field, or store as csv, jsonl or parquet";
        io::Error::other(Error::new(message).with_help(help)).into()
    }
}

type BufferedFile = BufWriter<CompressingWriter<OutputFile>>;

/// The library takes its output and does not give it back, but the file must be finished afterwards. The library
/// also prints a message if a write fails while it is dropped. So a failure is kept here, and not shown to it.
#[derive(Clone)]
struct SharedOutput(Arc<Mutex<io::Result<BufferedFile>>>);

impl SharedOutput {
    /// Fails if an earlier write has failed.
    fn with_file(&self, work: impl FnOnce(&mut BufferedFile) -> io::Result<()>) -> io::Result<()> {
        match &mut *lock(&self.0) {
            Ok(file) => work(file),
            Err(error) => Err(std::mem::replace(error, error.kind().into())),
        }
    }
}

impl Write for SharedOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = lock(&self.0);
        if let Ok(file) = &mut *state
            && let Err(error) = file.write_all(bytes)
        {
            *state = Err(error);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
