//! Takes a parser's rows and errors, and adds where in the file they stand.

use super::chunk::Chunk;
use super::decode::BOM;
use super::framing::count_line_breaks;
use super::text_file::TextFile;
use crate::data::{Batch, Column};
use crate::error::{Error, Result, Stop};
use crate::formats::read::input::ExtraColumn;
use crate::formats::read::request::ReadEvent;
use crate::formats::read::sink::{RowPositions, RowSink};

/// Follows the chunks of one segment. The calls must come in the order of their positions.
pub struct RecordSink<'a> {
    rows: RowSink<'a>,
    pub text: &'a TextFile<'a>,
    /// The offset of the current chunk in the file.
    pub offset: u64,
    /// The line at the position `counted`. Lines are counted only once something needs them.
    line: Option<u64>,
    /// The position in the current chunk up to which lines have been counted.
    counted: usize,
}

impl<'a> RecordSink<'a> {
    pub fn new(rows: RowSink<'a>, text: &'a TextFile<'a>, offset: u64, line: Option<u64>) -> Self {
        Self { rows, text, offset, line, counted: 0 }
    }

    /// Passes on some rows. `starts` are their positions in the chunk.
    pub fn rows(&mut self, chunk: &Chunk, starts: &[u32], columns: Vec<Column>) -> Result<(), Stop> {
        if starts.is_empty() {
            return Ok(());
        }
        let batch = self.batch(chunk, starts, columns)?;
        (self.rows.receive)(ReadEvent::Rows(batch))
    }

    /// Passes on the row at `start`, with an error that says why it does not seem to be data.
    pub fn suspect_row(
        &mut self,
        chunk: &Chunk,
        start: usize,
        columns: Vec<Column>,
        error: Error,
    ) -> Result<(), Stop> {
        let batch = self.batch(chunk, &[start as u32], columns)?;
        let error = self.error_at(chunk, start, error).at(self.text.file.input().location.span);
        (self.rows.receive)(ReadEvent::SuspectRow(batch, error))
    }

    pub fn bad_record(&mut self, chunk: &Chunk, position: usize, error: Error) -> Result<(), Stop> {
        let error = self.error_at(chunk, position, error).at(self.text.file.input().location.span);
        (self.rows.receive)(ReadEvent::BadRecord(error))
    }

    /// Adds to an error the file and the line of a position in the chunk.
    pub fn error_at(&mut self, chunk: &Chunk, position: usize, error: Error) -> Error {
        self.add_place(chunk.text.as_bytes(), position, error)
    }

    /// Adds to an error the file and the line that follow the last chunk.
    pub fn error_after_chunk(&mut self, error: Error) -> Error {
        self.add_place(&[], 0, error)
    }

    pub fn end_chunk(&mut self, chunk: &Chunk) {
        if let Some(line) = &mut self.line {
            *line += count_line_breaks(&chunk.text.as_bytes()[self.counted..chunk.length]);
        }
        self.offset += chunk.length as u64;
        self.counted = 0;
    }

    fn batch(&mut self, chunk: &Chunk, starts: &[u32], columns: Vec<Column>) -> Result<Batch> {
        let mut lines = Vec::new();
        if self.text.origins_are_lines() || self.rows.wants(ExtraColumn::LineNumber) {
            for &start in starts {
                lines.push(self.line_at(chunk.text.as_bytes(), start as usize)? as i64);
            }
        }
        let positions = RecordPositions { text: self.text, chunk_offset: self.offset as i64, starts, lines };
        Ok(self.rows.batch(columns, starts.len(), &positions))
    }

    fn add_place(&mut self, bytes: &[u8], position: usize, error: Error) -> Error {
        match self.line_at(bytes, position) {
            Ok(line) => error.in_data(self.text.file.place(line)),
            Err(read_error) => read_error,
        }
    }

    fn line_at(&mut self, bytes: &[u8], position: usize) -> Result<u64> {
        let known_line = match self.line {
            Some(line) => line,
            None => self.text.line_at(self.offset)?,
        };
        let line = known_line + count_line_breaks(&bytes[self.counted..position]);
        self.line = Some(line);
        self.counted = position;
        Ok(line)
    }
}

struct RecordPositions<'a> {
    text: &'a TextFile<'a>,
    chunk_offset: i64,
    /// The positions of the records in the chunk.
    starts: &'a [u32],
    lines: Vec<i64>,
}

impl RecordPositions<'_> {
    fn starts_plus(&self, amount: i64) -> Vec<i64> {
        self.starts.iter().map(|&start| amount + i64::from(start)).collect()
    }
}

impl RowPositions for RecordPositions<'_> {
    fn offsets(&self) -> Vec<i64> {
        let mut offsets = self.starts_plus(self.chunk_offset);
        // As in Hadoop, the first line starts at 0 even after a byte order mark.
        if self.text.layout.has_bom && offsets[0] == BOM.len() as i64 {
            offsets[0] = 0;
        }
        offsets
    }

    fn line_numbers(&self) -> Vec<i64> {
        self.lines.clone()
    }

    fn origins(&self, first: i64) -> Vec<i64> {
        if self.text.origins_are_lines() {
            self.lines.iter().map(|line| first + line).collect()
        } else {
            self.starts_plus(first + self.chunk_offset)
        }
    }
}
