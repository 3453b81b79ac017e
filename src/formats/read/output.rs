//! Hands a parser's rows and errors on, adding where in the file they stand.

use super::blocks::Block;
use super::framing::count_line_breaks;
use super::shape::Shape;
use super::source::Source;
use super::{Input, Piece, Request, places};
use crate::data::{Batch, Column, Value};
use crate::error::{Error, Result};

pub type Receiver<'a> = &'a mut dyn FnMut(Piece) -> Result<()>;

/// Where rows go, and which file they are from.
pub struct Destination<'a> {
    pub input: &'a Input,
    pub request: &'a Request,
    pub file: usize,
    pub receive: Receiver<'a>,
}

impl Destination<'_> {
    /// The index of an extra column.
    fn extra(&self, index: usize) -> usize {
        self.input.fields.len() + index
    }

    /// Adds the folder fields and extra columns to the file's own.
    /// The functions give each row's offset, line, and position within the file's origins.
    fn batch(
        &self,
        mut columns: Vec<Column>,
        rows: usize,
        offsets: impl FnOnce() -> Vec<i64>,
        lines: impl FnOnce() -> Vec<i64>,
        positions: impl FnOnce(i64) -> Vec<i64>,
    ) -> Batch {
        let (file, wanted) = (&self.input.files[self.file], &self.request.wanted);
        for (field, default) in
            self.input.sources[self.file].defaults.iter().filter(|(field, _)| wanted[*field])
        {
            // In JSON, some records may have the key and others not.
            let cell =
                |row| if columns[*field].is_null(row) { default.clone() } else { columns[*field].value(row) };
            columns[*field] = Column::from_values((0..rows).map(cell));
        }
        let mut add = |make: &mut dyn FnMut() -> Option<Column>| {
            let column = if wanted[columns.len()] { make() } else { None };
            columns.push(column.unwrap_or(Column::NULL));
        };
        file.folder_values.iter().for_each(|value| add(&mut || Some(Column::Constant(value.clone()))));
        add(&mut || Some(Column::Constant(Value::text(&file.name))));
        let first_origin = places::first_origin(self.input, self.request.number, self.file);
        columns.push(if wanted[self.extra(1)] { Column::integers(offsets()) } else { Column::NULL });
        columns.push(if wanted[self.extra(2)] { Column::integers(lines()) } else { Column::NULL });
        columns.push(if wanted[self.extra(3)] {
            Column::integers(positions(first_origin))
        } else {
            Column::NULL
        });
        Batch::new(columns, rows)
    }

    /// Hands on the [`batch`](Self::batch) that these make.
    pub fn deliver(
        &mut self,
        columns: Vec<Column>,
        rows: usize,
        offsets: impl FnOnce() -> Vec<i64>,
        lines: impl FnOnce() -> Vec<i64>,
        positions: impl FnOnce(i64) -> Vec<i64>,
    ) -> Result<()> {
        let batch = self.batch(columns, rows, offsets, lines, positions);
        (self.receive)(Piece::Rows(batch))
    }
}

/// Follows the blocks of one segment. Calls must come in the order of their positions.
pub struct Output<'a> {
    destination: Destination<'a>,
    pub source: &'a Source,
    shape: &'a Shape,
    /// The offset of the current block.
    offset: u64,
    /// The line at `counted` bytes into the block. Lines are counted only once something needs them.
    line: Option<u64>,
    counted: usize,
}

pub fn wants_lines(input: &Input, request: &Request) -> bool {
    request.wanted[input.fields.len() + 2]
}

impl<'a> Output<'a> {
    pub fn new(destination: Destination<'a>, shape: &'a Shape, offset: u64, line: Option<u64>) -> Self {
        let source = &destination.input.sources[destination.file];
        Self { destination, source, shape, offset, line, counted: 0 }
    }

    pub fn shape(&self) -> &'a Shape {
        self.shape
    }

    /// The offset of the current block.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// `starts` are the positions of the rows in the block.
    pub fn rows(&mut self, block: &Block, starts: &[u32], columns: Vec<Column>) -> Result<()> {
        if starts.is_empty() {
            return Ok(());
        }
        let batch = self.batch(block, starts, columns)?;
        (self.destination.receive)(Piece::Rows(batch))
    }

    /// Hands on the row at `start` with the reason to think that it is no data.
    pub fn doubtful_row(
        &mut self,
        block: &Block,
        start: usize,
        columns: Vec<Column>,
        error: Error,
    ) -> Result<()> {
        let batch = self.batch(block, &[start as u32], columns)?;
        let error = self.placed(block, start, error).at(self.destination.input.location.span);
        (self.destination.receive)(Piece::Doubtful(batch, error))
    }

    fn batch(&mut self, block: &Block, starts: &[u32], columns: Vec<Column>) -> Result<Batch> {
        let Destination { input, request, .. } = self.destination;
        let by_line = places::origins_are_lines(input, self.source);
        let mut lines = Vec::new();
        if by_line || wants_lines(input, request) {
            for &start in starts {
                lines.push(self.line_at(block.text.as_bytes(), start as usize)? as i64);
            }
        }
        let (offset, has_bom) = (self.offset as i64, self.shape.has_bom);
        let from = |first: i64| starts.iter().map(|&start| first + i64::from(start)).collect::<Vec<_>>();
        let offsets = || {
            let mut offsets = from(offset);
            // As in Hadoop, the first line starts at 0 even after a BOM.
            if has_bom && offsets[0] == 3 {
                offsets[0] = 0;
            }
            offsets
        };
        let origins = |first| {
            if by_line { lines.iter().map(|line| first + line).collect() } else { from(first + offset) }
        };
        Ok(self.destination.batch(columns, starts.len(), offsets, || lines.clone(), origins))
    }

    pub fn bad_record(&mut self, block: &Block, position: usize, error: Error) -> Result<()> {
        let error = self.placed(block, position, error).at(self.destination.input.location.span);
        (self.destination.receive)(Piece::BadRecord(error))
    }

    pub fn placed(&mut self, block: &Block, position: usize, error: Error) -> Error {
        let line = self.line_at(block.text.as_bytes(), position);
        line.map_or_else(|failure| failure, |line| error.in_data(self.source.place(line)))
    }

    /// Places an error just past the last block.
    pub fn placed_after(&mut self, error: Error) -> Error {
        self.line_at(&[], 0).map_or_else(|failure| failure, |line| error.in_data(self.source.place(line)))
    }

    pub fn end_block(&mut self, block: &Block) {
        if let Some(line) = &mut self.line {
            *line += count_line_breaks(&block.text.as_bytes()[self.counted..block.length]);
        }
        self.offset += block.length as u64;
        self.counted = 0;
    }

    fn line_at(&mut self, bytes: &[u8], position: usize) -> Result<u64> {
        let before = match self.line {
            Some(line) => line,
            None => self.source.line_at(self.shape, &self.destination.input.options, self.offset)?,
        };
        let line = before + count_line_breaks(&bytes[self.counted..position]);
        (self.line, self.counted) = (Some(line), position);
        Ok(line)
    }
}
