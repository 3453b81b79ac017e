//! `store "-"`: prints the bytes that a file of the format would have.
//!
//! Rows are printed as they come. Only a format that needs a second pass is first written to a temporary file.

use std::io::Read;

use super::compression::{Compression, compress};
use super::encoder::Encoded;
use super::host::Host;
use super::store::OutputWriter;
use super::target::Target;
use super::write::FormatWriter;
use crate::error::{Result, Stop};
use crate::storage::OutputFile;

const COPIED_BYTES: u64 = 1 << 20;

/// Takes the next bytes of the output.
pub type Print<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<(), Stop> + Send);

pub struct PrintingWriter<'a> {
    target: &'a Target,
    format: Box<dyn FormatWriter>,
    print: Print<'a>,
    has_rows: bool,
    /// This is set if the format needs a second pass.
    temporary: Option<(OutputWriter, OutputFile)>,
}

impl<'a> PrintingWriter<'a> {
    /// Nothing is printed before the first row, so a run that fails early prints no header.
    pub fn new(target: &'a Target, host: &Host, print: Print<'a>) -> Result<Self> {
        let format = target.writer()?;
        let temporary = if format.needs_second_pass() { Some(target.begin_temporary(host)?) } else { None };
        Ok(Self { target, format, print, has_rows: false, temporary })
    }

    /// Whether no row is printed before the last one has come.
    pub fn holds_rows_back(&self) -> bool {
        self.temporary.is_some()
    }

    /// Appends rows. The calls come in row order.
    pub fn write(&mut self, encoded: Encoded) -> Result<(), Stop> {
        if let Some((writer, _)) = &mut self.temporary {
            return Ok(writer.write(encoded)?);
        }
        for (_, rows) in encoded.parts {
            if std::mem::replace(&mut self.has_rows, true) {
                self.compress_and_print(self.format.between_batches())?;
            } else {
                self.compress_and_print(&self.format.file_start()?)?;
            }
            if rows.is_compressed {
                (self.print)(&rows.bytes)?;
            } else if !rows.bytes.is_empty() {
                self.compress_and_print(&rows.bytes)?;
            }
        }
        Ok(())
    }

    /// Prints the rest of the output.
    pub fn finish(mut self) -> Result<(), Stop> {
        let Some((writer, file)) = self.temporary.take() else {
            let start = if self.has_rows { Vec::new() } else { self.format.file_start()? };
            return self.compress_and_print(&[&start, self.format.file_end(self.has_rows)].concat());
        };
        writer.commit()?;
        let to_error = |error| self.target.write_error(error);
        let mut reader = file.read_all().map_err(to_error)?;
        let mut bytes = Vec::new();
        while reader.by_ref().take(COPIED_BYTES).read_to_end(&mut bytes).map_err(to_error)? > 0 {
            // A terminal must be given whole characters, so each piece ends with a line if it has one.
            let end = memchr::memrchr(b'\n', &bytes).map_or(bytes.len(), |line_break| line_break + 1);
            (self.print)(&bytes[..end])?;
            bytes.drain(..end);
        }
        (self.print)(&bytes)
    }

    fn compress_and_print(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        match self.target.compression {
            Compression::None => (self.print)(bytes),
            compression => {
                (self.print)(&compress(bytes, compression).map_err(|error| self.target.write_error(error))?)
            }
        }
    }
}
