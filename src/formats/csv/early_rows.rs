//! Reads a pipe that has a [plain start](super::plain_start), so that it gives the same rows as a file.
//!
//! The *early rows* are the first rows, as long as nothing about them is unusual. They are read with the
//! provisional layout, so they wait for nothing. All later rows are read with the layout that a file would get.
//! If that layout would read the header or an early row differently, the run stops, because those rows are gone.

use std::ops::Range;

use super::dialect::has_ambiguous_point;
use super::file::CsvFile;
use super::header::read_header;
use super::layout::CsvLayout;
use super::parser::CsvParser;
use super::plain_start::WHY_HEADER_WAITS;
use super::rows::{CsvRow, Excerpt};
use super::separator::SAMPLE_ROWS;
use super::totals::RowClassifier;
use crate::error::{Error, Result, Stop};
use crate::formats::read::FormatData;
use crate::formats::records::{
    Parser, RecordReceiver, TextChunk, USUAL_HEAD_BYTES, count_line_breaks, read_text_head,
};

const HELP_LATE_HEADER: &str = "say where the table starts and how it is written, with `skip` and `separator`; \
                                or save the input to a file, and load that";
const HELP_LATE_ROW: &str = "only later rows showed this, so the row has been used already; save the input to a \
                             file and load that, or add `with all_rows = true` if the row is data";

/// The layout that the same bytes would have in a file.
pub struct ConfirmedLayout {
    layout: CsvLayout,
    /// The offset at which the early rows end.
    start: u64,
}

pub struct EarlyRowsParser<'a> {
    /// The file with its provisional layout.
    file: CsvFile<'a>,
    parser: CsvParser<'a>,
}

impl<'a> EarlyRowsParser<'a> {
    pub fn new(parser: CsvParser<'a>) -> Self {
        Self { file: parser.file, parser }
    }

    /// Where the early rows end, if only the records before the offset `arrived` are known.
    fn early_end(&self, arrived: u64) -> u64 {
        let CsvFile { text, options, layout, state } = self.file;
        if let Some(Ok(confirmed)) = state.confirmed.get() {
            return confirmed.start.min(arrived);
        }
        let is_unusual = |row: &CsvRow| {
            !options.all_rows && RowClassifier { layout, options }.may_be_non_data(row, true)
                || layout.may_group_with_points
                    && row.filled().any(|cell| has_ambiguous_point(row.cell(cell)))
        };
        let excerpt = Excerpt::before(text, arrived);
        let mut end = excerpt.offset;
        for (count, row) in excerpt.rows(layout.dialect, options).enumerate() {
            if count == SAMPLE_ROWS || is_unusual(&row) {
                return end;
            }
            end = excerpt.offset + row.range.end as u64;
        }
        if excerpt.is_last { arrived } else { end }
    }

    /// Waits for enough rows to find the layout. The early rows end at `start`.
    fn confirmed_layout(&self, start: u64) -> Result<&'a CsvLayout> {
        let confirm = || {
            let layout = self.read_layout()?;
            check_early_rows(CsvFile { layout: &layout, ..self.file }, start)?;
            Ok(ConfirmedLayout { layout, start })
        };
        Ok(&self.file.state.confirmed.get_or_init(confirm).as_ref().map_err(Clone::clone)?.layout)
    }

    fn read_layout(&self) -> Result<CsvLayout> {
        let CsvFile { text, options, layout: provisional, .. } = self.file;
        let head = text.file.while_waiting(WHY_HEADER_WAITS, || {
            read_text_head(text.file, &options.text, USUAL_HEAD_BYTES, |head| {
                FormatData::new(&read_header(head, provisional.dialect.variant, options)?)
            })
        })?;
        match head.header.get()? {
            Some(CsvLayout { header_error: Some(error), .. }) => Err(error),
            Some(layout)
                if (head.offset, layout.dialect, &layout.names)
                    == (text.head.offset, provisional.dialect, &provisional.names) =>
            {
                Ok(layout)
            }
            _ => Err(Error::new("the first lines looked like a table, but later rows do not fit them")
                .with_help(HELP_LATE_HEADER)
                .in_data(text.file.place(text.head.first_line))),
        }
    }
}

/// Fails if the file's layout shows that a row before the offset `end` is not plain data.
fn check_early_rows(file: CsvFile, end: u64) -> Result<()> {
    let CsvFile { text, options, layout, .. } = file;
    let excerpt = Excerpt::before(text, end);
    for row in excerpt.rows(layout.dialect, options) {
        let offset = excerpt.offset + row.range.start as u64;
        let mut cells = row.cells.iter().take(layout.names.len()).enumerate();
        let error = file
            .units_error(offset)
            .or_else(|| file.non_data_error(&row, &row.line(layout.dialect), offset, row.follows_blank))
            .map(|error| error.with_help(HELP_LATE_ROW))
            .or_else(|| cells.find_map(|(column, raw)| file.ambiguous_point_error(column, raw)));
        if let Some(error) = error {
            let line = text.head.first_line + count_line_breaks(&excerpt.bytes[..row.range.start]);
            return Err(error.in_data(text.file.place(line)));
        }
    }
    Ok(())
}

impl Parser for EarlyRowsParser<'_> {
    fn parse(
        &mut self,
        chunk: &TextChunk,
        range: Range<usize>,
        receiver: &mut RecordReceiver,
    ) -> Result<(), Stop> {
        let early_end = self.early_end(receiver.offset + range.end as u64);
        let middle = (early_end.saturating_sub(receiver.offset) as usize).max(range.start);
        if range.start < middle {
            self.parser.parse(chunk, range.start..middle, receiver)?;
        }
        if middle < range.end {
            self.parser.file.layout = self.confirmed_layout(early_end)?;
            self.parser.parse(chunk, middle..range.end, receiver)?;
        }
        Ok(())
    }

    fn extra_bytes(&self, record: &[u8]) -> usize {
        self.parser.extra_bytes(record)
    }

    /// A short pipe may have only early rows.
    fn finish(&mut self, receiver: &mut RecordReceiver) -> Result<()> {
        self.confirmed_layout(self.early_end(receiver.offset)).map(|_| ())
    }
}
