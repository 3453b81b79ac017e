//! Reads the rows of one row group, and skips those that fail a condition of the request.
//!
//! The statistics may show that no row of the group or of a page can meet a condition. In the other rows, the
//! fields of the conditions are read first. The remaining fields are then read only in the rows that have passed.

use std::ops::Range;

use super::bounds::may_be_true;
use super::field_reader::FieldReader;
use super::footer::{Footer, SeekableFile, catch_panic};
use super::leaf::BadRow;
use crate::data::{BATCH_ROWS, Batch, Column, Faults, pick, rows_where};
use crate::error::{Result, Stop};
use crate::expr::{Expr, to_flags};
use crate::formats::read::{
    ExtraColumn, OpenFile, ReadEvent, Request, RowReceiver, WantedParts, find_column,
};

/// A row group is read in sections of this many rows. No section depends on how the one before it was read, so
/// a split may start with any section, and the same rows are skipped.
pub const SECTION_ROWS: usize = 16 * BATCH_ROWS;

pub struct RowGroup<'a> {
    file: OpenFile<'a>,
    /// The number of rows in the earlier groups.
    rows_before: u64,
    /// For each field, its reader. There is none if the script does not use the field, or the file lacks it.
    readers: Vec<Option<FieldReader<'a>>>,
    tests: Vec<Test<'a>>,
}

struct Test<'a> {
    condition: &'a Expr,
    fields: Vec<usize>,
    /// A test that drops few rows costs more than it saves. It is then not used again before this row.
    paused_until: usize,
}

/// A batch while its fields are being read.
struct PartialBatch {
    /// Its rows in the group.
    range: Range<usize>,
    /// The rows that have passed the tests so far, counted from the start of the range. `None` stands for all.
    chosen: Option<Vec<u32>>,
    /// The chosen rows.
    rows: Batch,
    is_read: Vec<bool>,
    /// The rows that cannot be used, each with its field.
    bad_rows: Vec<(BadRow, usize)>,
}

impl<'a> RowGroup<'a> {
    pub fn new(
        file: OpenFile<'a>,
        seekable: &'a SeekableFile,
        group: usize,
        request: &'a Request,
        fills_missing: bool,
    ) -> Result<Self> {
        let footer = Footer::of(file)?;
        let mut readers = Vec::new();
        for (field, (_, ty)) in file.input().own_fields().iter().enumerate() {
            let column = if request.wanted[field] { find_column(file, field, fills_missing)? } else { None };
            let parts = request.parts.get(field).unwrap_or(&WantedParts::All);
            let reader = |column| {
                FieldReader::new(&footer.nodes[column], ty, parts, footer.chunks(seekable, group, column))
            };
            readers.push(column.map(reader));
        }
        let mut tests = Vec::new();
        for condition in &request.conditions {
            let fields = condition.fields();
            // Where a folder's name gives a field, it stands in for the file's nulls.
            let has_default = file.info.defaults.iter().any(|(field, _)| fields.contains(field));
            if !has_default && fields.iter().all(|&field| readers[field].is_some()) {
                tests.push(Test { condition, fields, paused_until: 0 });
            }
        }
        Ok(Self { file, rows_before: footer.rows_of_group(group).start, readers, tests })
    }

    pub fn readers(&self) -> impl Iterator<Item = &FieldReader<'a>> {
        self.readers.iter().flatten()
    }

    /// Whether the statistics of the group show that none of its rows meets the conditions.
    pub fn has_no_useful_row(&self) -> bool {
        let bounds_of = |field: usize| self.readers[field].as_ref()?.simple_chunk()?.bounds();
        !self.tests.iter().all(|test| may_be_true(test.condition, &bounds_of))
    }

    /// Reads some rows of the group. They start at the start of a section.
    pub fn read(mut self, rows: Range<usize>, receiver: &mut RowReceiver) -> Result<(), Stop> {
        if self.has_no_useful_row() {
            return (receiver.receive)(ReadEvent::Skipped(rows.len()));
        }
        let is_useless = catch_panic(self.file, || Ok(self.useless_batches(&rows)))?;
        for (start, is_useless) in rows.clone().step_by(BATCH_ROWS).zip(is_useless) {
            let range = start..rows.end.min(start + BATCH_ROWS);
            if is_useless {
                (receiver.receive)(ReadEvent::Skipped(range.len()))?;
            } else {
                let batch = catch_panic(self.file, || self.read_batch(range))?;
                self.pass_on(batch, receiver)?;
            }
        }
        Ok(())
    }

    /// For each batch of these rows, whether the page index shows that none of its rows meets the conditions.
    fn useless_batches(&self, rows: &Range<usize>) -> Vec<bool> {
        let mut is_useless = vec![false; rows.len().div_ceil(BATCH_ROWS)];
        for test in &self.tests {
            let Some(&field) = test.fields.first() else { continue };
            let chunk = self.readers[field].as_ref().and_then(FieldReader::simple_chunk);
            let Some(pages) = chunk.and_then(|chunk| chunk.page_bounds()) else { continue };
            let mut may_pass = vec![false; is_useless.len()];
            for (page_rows, bounds) in pages {
                let start = page_rows.start.max(rows.start) - rows.start;
                let end = page_rows.end.min(rows.end).saturating_sub(rows.start);
                let bounds_of = |other| if other == field { bounds.clone() } else { None };
                if start < end && may_be_true(test.condition, &bounds_of) {
                    may_pass[start / BATCH_ROWS..end.div_ceil(BATCH_ROWS)].fill(true);
                }
            }
            for (is_useless, may_pass) in is_useless.iter_mut().zip(may_pass) {
                *is_useless |= !may_pass;
            }
        }
        is_useless
    }

    fn read_batch(&mut self, range: Range<usize>) -> Result<PartialBatch> {
        let width = self.readers.len();
        let mut batch = PartialBatch {
            rows: Batch::new(vec![Column::NULL; width], range.len()),
            range,
            chosen: None,
            is_read: vec![false; width],
            bad_rows: Vec::new(),
        };
        for test in &mut self.tests {
            if batch.range.start < test.paused_until {
                continue;
            }
            batch.read_fields(&mut self.readers, test.fields.iter().copied())?;
            let mut faults = Faults::new();
            let results = test.condition.evaluate(&batch.rows, &mut faults);
            // The `where` must get these rows, to report the error.
            if !faults.is_empty() {
                break;
            }
            let passed = rows_where(&to_flags(&results, batch.rows.row_count));
            if passed.len() * 3 > batch.rows.row_count * 2 {
                test.paused_until = batch.range.end.next_multiple_of(SECTION_ROWS);
                continue;
            }
            batch.keep(passed);
            if batch.rows.row_count == 0 {
                return Ok(batch);
            }
        }
        batch.read_fields(&mut self.readers, 0..width)?;
        Ok(batch)
    }

    fn pass_on(&self, mut batch: PartialBatch, receiver: &mut RowReceiver) -> Result<(), Stop> {
        let bad_row = batch.bad_rows.drain(..).min_by_key(|(bad, field)| (bad.row, *field));
        let mut rows_seen = batch.range.len();
        // The rows before a bad row are still passed on.
        if let Some((bad, _)) = &bad_row {
            rows_seen = bad.row.min(rows_seen);
            let before = batch
                .chosen
                .as_ref()
                .map_or(rows_seen, |chosen| chosen.partition_point(|&row| (row as usize) < bad.row));
            batch.keep((0..before as u32).collect());
        }
        let rows_before = (self.rows_before + batch.range.start as u64) as i64;
        let Batch { columns, row_count } = batch.rows;
        if row_count < rows_seen {
            (receiver.receive)(ReadEvent::Skipped(rows_seen - row_count))?;
        }
        if row_count > 0 {
            // Parquet has no lines. A row's offset is its number from 0, and its line is its number from 1.
            let rows = receiver.batch(columns, row_count, |extra| {
                let first = match extra {
                    ExtraColumn::Offset => rows_before,
                    ExtraColumn::LineNumber => rows_before + 1,
                    _ => receiver.first_origin() + rows_before + 1,
                };
                match &batch.chosen {
                    Some(chosen) => chosen.iter().map(|&row| first + i64::from(row)).collect(),
                    None => (first..first + row_count as i64).collect(),
                }
            });
            (receiver.receive)(ReadEvent::Rows(rows))?;
        }
        let Some((BadRow { error, .. }, field)) = bad_row else { return Ok(()) };
        let (name, _) = &self.file.input().fields[field];
        let place = self.file.place((rows_before + rows_seen as i64 + 1) as u64);
        let help = error.help.clone().unwrap_or("leave the column out, with `map` or `drop`".into());
        Err(error.within(format!("column `{name}`")).in_data(place).with_help(help).into())
    }
}

impl PartialBatch {
    fn read_fields(
        &mut self,
        readers: &mut [Option<FieldReader>],
        fields: impl Iterator<Item = usize>,
    ) -> Result<()> {
        for field in fields {
            if let Some(reader) = &mut readers[field]
                && !self.is_read[field]
            {
                let (column, bad_row) =
                    reader.read(self.range.start, self.range.len(), self.chosen.as_deref())?;
                self.rows.columns[field] = column;
                self.is_read[field] = true;
                self.bad_rows.extend(bad_row.map(|bad| (bad, field)));
            }
        }
        Ok(())
    }

    /// Keeps some of the rows that are chosen now.
    fn keep(&mut self, rows: Vec<u32>) {
        self.rows = self.rows.gather(&rows);
        self.chosen = Some(self.chosen.as_ref().map(|chosen| pick(chosen, &rows)).unwrap_or(rows));
    }
}
